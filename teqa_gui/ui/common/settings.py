"""Per-computer preferences. They are stored unencrypted, so they must contain no patient data."""

from dataclasses import dataclass

from PySide6.QtCore import QLocale, QSettings


def _open_settings() -> QSettings:
    return QSettings(QSettings.Format.IniFormat, QSettings.Scope.UserScope, "TEQA", "preferences")


@dataclass(frozen=True)
class Setting:
    """One string preference, stored under `key` in the user's INI file."""

    key: str
    default: str = ""

    def get_value(self) -> str:
        """Return the stored value, or `default` if there is none."""
        return str(_open_settings().value(self.key, self.default))

    def set_value(self, value: str) -> None:
        """Store `value`."""
        _open_settings().setValue(self.key, value)


APPEARANCE = Setting("appearance", "system")
MICROPHONE = Setting("microphone")
PAPER = Setting("paper")


def get_paper_name() -> str:
    """Return the stored paper size for reports, or else the locale's: "A4" or "LETTER"."""
    uses_letter = QLocale().territory() in (QLocale.Country.UnitedStates, QLocale.Country.Canada)
    return PAPER.get_value() or ("LETTER" if uses_letter else "A4")

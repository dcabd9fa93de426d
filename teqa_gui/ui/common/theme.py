"""Colours, the style sheet and icons, in light and dark."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from functools import cache
from string import Template

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QAction, QColor, QIcon, QPalette, QPixmap
from PySide6.QtWidgets import QAbstractButton, QApplication

from teqa_gui.assets import RESOURCES
from teqa_gui.ui.common import settings


@dataclass(frozen=True)
class ColorScheme:
    """Blue against orange carries every contrast, and always with a word or a shape beside it."""

    window: str
    surface: str
    line: str
    border: str
    text: str
    muted: str
    accent: str
    on_accent: str
    accent_wash: str
    warning: str
    warning_wash: str
    record: str


LIGHT = ColorScheme(
    window="#f2f5f7",
    surface="#ffffff",
    line="#dde3e8",
    border="#b9c3cb",
    text="#1c2730",
    muted="#5a6873",
    accent="#1f6f8b",
    on_accent="#ffffff",
    accent_wash="#e1eff4",
    warning="#a34a00",
    warning_wash="#fdf0e1",
    record="#c0362c",
)
DARK = ColorScheme(
    window="#161b20",
    surface="#20272e",
    line="#333d46",
    border="#4d5a65",
    text="#e6ebef",
    muted="#9eabb6",
    accent="#62b8d6",
    on_accent="#0e1a20",
    accent_wash="#233b46",
    warning="#f2a65a",
    warning_wash="#3d2f1f",
    record="#f07a70",
)
APPEARANCES = {"system": "As the system", "light": "Light", "dark": "Dark"}


class Theme(QObject):
    changed = Signal()

    def __init__(self, application: QApplication) -> None:
        super().__init__(application)
        self._application = application
        self.color_scheme = LIGHT
        application.setStyle("Fusion")
        application.styleHints().colorSchemeChanged.connect(self.apply_appearance)
        self.apply_appearance()

    def set_appearance(self, appearance: str) -> None:
        settings.APPEARANCE.set_value(appearance)
        self.apply_appearance()

    @contextmanager
    def suspend_style_sheet(self) -> Iterator[None]:
        """For building many widgets, which Qt would style again with each new parent."""
        sheet = self._application.styleSheet()
        self._application.setStyleSheet("")
        yield
        self._application.setStyleSheet(sheet)

    def apply_appearance(self) -> None:
        system_is_dark = self._application.styleHints().colorScheme() == Qt.ColorScheme.Dark
        appearance = settings.APPEARANCE.get_value()
        dark = appearance == "dark" or (appearance == "system" and system_is_dark)
        self.color_scheme = DARK if dark else LIGHT
        self._application.setPalette(_build_palette(self.color_scheme))
        sheet = Template((RESOURCES / "style.qss").read_text(encoding="utf-8"))
        size = self._application.font().pointSizeF()
        self._application.setStyleSheet(
            sheet.substitute(
                asdict(self.color_scheme),
                icons=(RESOURCES / "icons").as_posix(),
                small=f"{size * 0.92:.1f}pt",
                large=f"{size * 1.15:.1f}pt",
                title=f"{size * 1.5:.1f}pt",
            )
        )
        self.changed.emit()


@cache
def get_theme() -> Theme:
    application = QApplication.instance()
    assert isinstance(application, QApplication)
    return Theme(application)


def get_color_scheme() -> ColorScheme:
    return get_theme().color_scheme


class _ThemeObserver(QObject):
    """Dies with its parent, and the connection with it."""

    def __init__(self, parent: QObject, restyle: Callable[[], object]) -> None:
        super().__init__(parent)
        self._restyle = restyle
        get_theme().changed.connect(self._on_theme_changed)

    def _on_theme_changed(self) -> None:
        self._restyle()


def connect_theme_callback(owner: QObject, restyle: Callable[[], object]) -> None:
    """Call `restyle` now, and at each change of theme while `owner` lives."""
    _ThemeObserver(owner, restyle)
    restyle()


def create_icon(name: str, role: str = "text") -> QIcon:
    """One of resources/icons/material.json, in one of the `Colours`."""
    drawn = QIcon(_render_icon(name, getattr(get_color_scheme(), role)))
    drawn.addPixmap(_render_icon(name, get_color_scheme().border), QIcon.Mode.Disabled)
    return drawn


@cache
def _load_icon_paths() -> dict[str, str]:
    return json.loads((RESOURCES / "icons" / "material.json").read_bytes())


@cache
def _render_icon(name: str, colour: str) -> QPixmap:
    """Large enough for an empty state at 200%."""
    size = 'width="96" height="96" viewBox="0 0 24 24"'
    svg = f'<svg {size}><path fill="{colour}" d="{_load_icon_paths()[name]}"/></svg>'
    picture = QPixmap()
    picture.loadFromData(svg.encode(), "svg")
    return picture


def set_icon(target: QAction | QAbstractButton, name: str, role: str = "text") -> None:
    """Give `target` an icon that follows the theme."""
    if target.property("icon_name") == f"{name} {role}":
        return
    first = target.property("icon_name") is None
    target.setProperty("icon_name", f"{name} {role}")

    def restyle() -> None:
        target.setIcon(create_icon(*target.property("icon_name").split()))

    if first:
        _ThemeObserver(target, restyle)
    restyle()


def _build_palette(colours: ColorScheme) -> QPalette:
    role = QPalette.ColorRole
    palette = QPalette(QColor(colours.surface), QColor(colours.window))
    for colour, roles in (
        (colours.text, (role.WindowText, role.Text, role.ButtonText, role.ToolTipText)),
        (colours.surface, (role.Base, role.ToolTipBase)),
        (colours.window, (role.AlternateBase,)),
        (colours.muted, (role.PlaceholderText,)),
        (colours.accent, (role.Highlight, role.Accent, role.Link)),
        (colours.on_accent, (role.HighlightedText,)),
    ):
        for color_role in roles:
            palette.setColor(color_role, QColor(colour))
    for color_role in (role.WindowText, role.Text, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, color_role, QColor(colours.border))
    return palette

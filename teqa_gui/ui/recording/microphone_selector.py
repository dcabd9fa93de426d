"""The selector for the input device and its channel."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QPaintEvent
from PySide6.QtWidgets import (
    QMenu,
    QPushButton,
    QSizePolicy,
    QStyle,
    QStyleOptionButton,
    QStylePainter,
)

from teqa_gui.domain.display_text import format_microphone_name
from teqa_gui.ui.common.audio_controller import RESCAN_DEVICES_LABEL, AudioController
from teqa_gui.ui.common.menus import MenuRegistry
from teqa_gui.ui.common.theme import set_icon
from teqa_gui.ui.common.widgets import format_tooltip, set_accessible_name, set_style_class

_ICON_ONLY_WIDTH = 34


class MicrophoneSelector(QPushButton):
    """A button whose device menu is also a submenu of Take."""

    def __init__(self, audio: AudioController, menus: MenuRegistry) -> None:
        super().__init__()
        set_accessible_name(set_style_class(self, "quiet"), "Microphone").setMaximumWidth(220)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        self._audio = audio
        self._menu = QMenu("Microphone", self)
        self._menu.aboutToShow.connect(self._populate_menu)
        self.clicked.connect(lambda: self._menu.popup(self.mapToGlobal(self.rect().bottomLeft())))
        menus["Take"].addMenu(self._menu)
        menus.enable_when(self._menu, lambda _: not audio.capture)
        audio.state_changed.connect(self._update_button)
        self._update_button()

    def minimumSizeHint(self) -> QSize:
        """Allow the button to shrink to its icon."""
        return QSize(_ICON_ONLY_WIDTH, super().minimumSizeHint().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        """Elide the text when the button is narrower than its size hint."""
        self.initStyleOption(option := QStyleOptionButton())
        if self.width() < self.sizeHint().width():
            text_width = self.width() - _ICON_ONLY_WIDTH
            option.text = self.fontMetrics().elidedText(
                self.text(), Qt.TextElideMode.ElideRight, text_width
            )
        with (painter := QStylePainter(self)):
            painter.drawControl(QStyle.ControlElement.CE_PushButton, option)

    def _update_button(self) -> None:
        audio = self._audio
        name = audio.microphone or ("No microphone" if audio.devices else "Looking…")
        # The channel comes first, because a long device name is elided at its end.
        prefix = "" if audio.channel_index is None else f"{_format_channel(audio.channel_index)}: "
        self.setText(prefix + _format_device_name(name))
        self.setToolTip(
            format_tooltip(audio.capture_unavailable_reason or f"{prefix or 'Microphone: '}{name}")
        )
        set_icon(self, "microphone" if audio.microphone else "microphone-off", "accent")
        self.setEnabled(not audio.capture)

    def _populate_menu(self) -> None:
        self._menu.clear()
        audio = self._audio
        for name in audio.devices.microphones if audio.devices else ():
            select = partial(audio.select_microphone, name)
            self._add_choice(_format_device_name(name), select, is_checked=name == audio.microphone)
        if audio.channel_count > 1:
            self._menu.addSeparator()
            for index in (None, *range(audio.channel_count)):
                select = partial(audio.select_channel, index)
                is_checked = index == audio.channel_index
                self._add_choice(_format_channel(index), select, is_checked=is_checked)
        self._menu.addSeparator()
        self._menu.addAction(RESCAN_DEVICES_LABEL, audio.rescan_devices)

    def _add_choice(self, text: str, select: Callable[[], None], *, is_checked: bool) -> None:
        action = self._menu.addAction(text, select)
        action.setCheckable(True)
        action.setChecked(is_checked)


def _format_channel(index: int | None) -> str:
    return "Whichever input has the voice" if index is None else f"Input {index + 1}"


def _format_device_name(name: str) -> str:
    name = format_microphone_name(name).replace("&", "&&")
    return name.capitalize() if name.islower() else name

"""The non-modal notification bar."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QTimer
from PySide6.QtGui import QAccessible, QAccessibleAnnouncementEvent
from PySide6.QtWidgets import QFrame

from teqa_gui.ui.common.theme import set_icon
from teqa_gui.ui.common.widgets import (
    create_button,
    create_hbox,
    create_label,
    set_accessible_name,
    set_style_class,
)

NotificationAction = tuple[str, Callable[[], object]]

_INFO_TIMEOUT_MILLISECONDS = 10_000


class NotificationBar(QFrame):
    """Shows one message at a time, with an optional (label, callback) action."""

    def __init__(self) -> None:
        super().__init__()
        self._label = create_label(wrap=True)
        self._action: NotificationAction | None = None
        self.error_actions: dict[type, NotificationAction] = {}
        """The default action of `show_error` for each exception type."""
        self._action_button = create_button("", self._on_action_clicked, "quiet")
        self._close_button = set_accessible_name(
            create_button("", self.dismiss_message, "quiet"), "Dismiss"
        )
        set_icon(self._close_button, "close", "muted")
        self.setLayout(
            layout := create_hbox((self._label, 1), self._action_button, self._close_button)
        )
        layout.setContentsMargins(12, 4, 4, 4)
        self._timer = QTimer(self, singleShot=True, interval=_INFO_TIMEOUT_MILLISECONDS)
        self._timer.timeout.connect(self.dismiss_message)
        self.hide()

    @property
    def text(self) -> str:
        """The current message, or an empty string."""
        return self._label.text()

    def show_info(self, message: str, action: NotificationAction | None = None) -> None:
        """Show `message`, and dismiss it after 10 s."""
        self._show_message(message, "note", action)
        self._timer.start()

    def show_error(self, error: object, action: NotificationAction | None = None) -> None:
        """Show `error` until it is dismissed or replaced."""
        self._show_message(str(error), "alert", action or self.error_actions.get(type(error)))

    def show_prompt(self, message: str, action: NotificationAction) -> None:
        """Show `message`, styled as information, until it is dismissed or replaced."""
        self._show_message(message, "note", action)

    def take_focus(self) -> None:
        """Focus the bar and stop its timeout, so that keyboard users can reach the action."""
        if self.text:
            self._timer.stop()
            (self._action_button if self._action else self._close_button).setFocus()

    def suspend_message(self) -> Callable[[str], object] | None:
        """Dismiss the message, and return a callback that restores it if it was persistent."""
        is_persistent = self.text and not self._timer.isActive()
        restore = partial(self._show_message, look=self.property("look"), action=self._action)
        self.dismiss_message()
        return restore if is_persistent else None

    def dismiss_message(self) -> None:
        """Clear the message and hide the bar."""
        self._label.clear()
        self._timer.stop()
        self._action = None
        self.hide()

    def _show_message(self, text: str, look: str, action: NotificationAction | None) -> None:
        self._label.setText(text)
        self._timer.stop()
        self._action = action
        self._action_button.setText(action[0] if action else "")
        self._action_button.setVisible(action is not None)
        set_style_class(self, look).show()
        QAccessible.updateAccessibility(QAccessibleAnnouncementEvent(self, text))

    def _on_action_clicked(self) -> None:
        if action := self._action:
            self.dismiss_message()
            action[1]()

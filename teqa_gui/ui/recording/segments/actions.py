"""The commands that exclude and include intervals of the selected take."""

from functools import partial

from PySide6.QtCore import QEvent, QObject
from PySide6.QtGui import QKeyEvent, QKeySequence

from teqa_gui.domain.display_text import format_interval
from teqa_gui.domain.segment_choices import Interval, SegmentChoices
from teqa_gui.domain.segment_labels import LabelState, SegmentLabel
from teqa_gui.services.segment_editing import SegmentEditor
from teqa_gui.ui.common.menus import MenuRegistry
from teqa_gui.ui.common.notification_bar import NotificationBar
from teqa_gui.ui.recording.timeline import Timeline


class SegmentActions(QObject):
    """Provides the "Stretches" menu, and confirms each edit with a message that offers undo."""

    def __init__(
        self,
        editor: SegmentEditor,
        timeline: Timeline,
        menus: MenuRegistry,
        notification_bar: NotificationBar,
    ) -> None:
        super().__init__(timeline)
        self._editor, self._timeline, self._notification_bar = editor, timeline, notification_bar
        self._message: str | None = None
        self.menu = menu = menus["Take"].addMenu("Stretches")
        menus.enable_when(menu, lambda state: state.take)
        for verb, key, is_included in (
            ("Exclude", "Ctrl+K", False),
            ("Include", "Ctrl+Shift+K", True),
        ):
            action = menu.addAction(
                f"{verb} the selection", partial(self.set_selection_included, is_included)
            )
            action.setShortcut(key)
            menus.enable_when(action, lambda _: timeline.selection)
        undo = menu.addAction("Undo the last change", self._undo_edit)
        menus.enable_when(undo, lambda _: editor.can_undo)
        reset = menu.addAction("Use the automatic stretches", self._reset_choices)
        menus.enable_when(reset, lambda _: editor.choices != SegmentChoices())
        editor.changed.connect(self._dismiss_stale_message)
        timeline.installEventFilter(self)

    def set_included(self, interval: Interval, is_included: bool) -> None:
        """Include or exclude `interval` (s)."""
        self._editor.set_included(interval, is_included)
        self._confirm_edit(
            f"{'Included' if is_included else 'Excluded'} {format_interval(*interval)}."
        )

    def set_selection_included(self, is_included: bool) -> None:
        """Include or exclude the timeline's selection, and clear it."""
        if selection := self._timeline.selection:
            self._timeline.set_cursor_time(selection[0])
            self.set_included(selection, is_included)

    def toggle_label(self, label: SegmentLabel) -> None:
        """Reverse the decision that `label` displays."""
        self._editor.toggle_label(label)
        verb = {
            LabelState.EXCLUDED: "Included",
            LabelState.MANUALLY_EXCLUDED: "Withdrew your exclusion of",
            LabelState.MANUALLY_INCLUDED: "Withdrew your inclusion of",
        }.get(label.state, "Excluded")
        self._confirm_edit(f"{verb} {format_interval(*label.interval)}.")

    def confirm_task(self) -> None:
        """Keep the take's task despite a `wrong_task` finding."""
        self._editor.confirm_task()
        self._confirm_edit("The take keeps its task.")

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Handle the undo key in the timeline, where it precedes the undo of a deletion."""
        is_undo = isinstance(event, QKeyEvent) and event.matches(QKeySequence.StandardKey.Undo)
        if not (is_undo and self._editor.can_undo):
            return False
        if event.type() is QEvent.Type.KeyPress:
            self._undo_edit()
        event.accept()
        return True

    def _reset_choices(self) -> None:
        self._editor.reset_choices()
        self._confirm_edit("The take has its automatic stretches again.")

    def _undo_edit(self) -> None:
        self._editor.undo_edit()
        self._dismiss_message()

    def _confirm_edit(self, message: str) -> None:
        self._message = message
        self._notification_bar.show_info(message, ("Undo", self._undo_edit))
        self._timeline.setFocus()

    def _dismiss_stale_message(self) -> None:
        if not self._editor.can_undo:
            self._dismiss_message()

    def _dismiss_message(self) -> None:
        if self._notification_bar.text == self._message:
            self._notification_bar.dismiss_message()

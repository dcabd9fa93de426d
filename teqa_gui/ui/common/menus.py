"""The menu bar, to which each feature adds its actions."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMenu, QMenuBar

from teqa_gui.services.session_state import SessionState
from teqa_gui.ui.common.theme import set_icon

type Predicate = Callable[[SessionState], object]

_MENU_TITLES = ("&File", "&Patient", "&Take", "&View", "&Clinic", "&Help")


class MenuRegistry:
    """The top-level menus, indexed by title without the mnemonic marker."""

    def __init__(self, menu_bar: QMenuBar, get_state: Callable[[], SessionState]) -> None:
        self._get_state = get_state
        self._predicates: dict[QAction | QMenu, Predicate] = {}
        self._menus = {title.replace("&", ""): menu_bar.addMenu(title) for title in _MENU_TITLES}

    def __getitem__(self, name: str) -> QMenu:
        return self._menus[name]

    def add_action(
        self,
        menu: str,
        text: str,
        callback: Callable[[], object],
        *,
        key: str = "",
        icon: str = "",
        is_enabled: Predicate | None = None,
    ) -> QAction:
        """Append an action that calls `callback` to `menu`, and return it.

        `is_enabled` is evaluated now and by every `update_actions`.
        """
        action = self[menu].addAction(text)
        action.triggered.connect(lambda: callback())
        action.setShortcut(QKeySequence(key))
        if icon:
            set_icon(action, icon)
        if is_enabled:
            self.enable_when(action, is_enabled)
        update_tooltip(action)
        return action

    def enable_when(self, item: QAction | QMenu, is_enabled: Predicate) -> None:
        """Declare `is_enabled` for a submenu, or for an action that `add_action` did not create."""
        self._predicates[item] = is_enabled
        item.setEnabled(bool(is_enabled(self._get_state())))

    def update_actions(self) -> None:
        """Enable or disable every action that declares `is_enabled`."""
        for action, is_enabled in self._predicates.items():
            action.setEnabled(bool(is_enabled(self._get_state())))

    @contextmanager
    def insert_above(self, menu: str, anchor: QAction) -> Iterator[None]:
        """Move the actions added to `menu` within the block above `anchor`, with a separator."""
        count = len(self[menu].actions())
        yield
        self[menu].insertActions(anchor, self[menu].actions()[count:])
        self[menu].insertSeparator(anchor)


def update_tooltip(action: QAction, disabled_reason: str = "") -> None:
    """Set the tooltip to `disabled_reason` if given, or else to the action's name and shortcut."""
    shortcut = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
    name = action.text().replace("&", "").removesuffix("…")
    action.setToolTip(disabled_reason or (f"{name} ({shortcut})" if shortcut else name))

"""Searches every Python object and every widget, visible or not, for a secret."""

import gc
from collections import deque

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QAbstractItemView, QApplication, QComboBox

_TEXT_PROPERTIES = "text", "plainText", "toolTip", "windowTitle", "accessibleDescription"


def find_references(is_secret):
    """Return the referrer types of each str or bytes in Python's heap that `is_secret` accepts."""
    gc.collect()
    queue, visited_ids, matches = deque(gc.get_objects()), set(), []
    while queue:
        owner = queue.popleft()
        for value in gc.get_referents(owner):
            if type(value) in (str, bytes):
                if is_secret(value):
                    matches.append(type(owner).__name__)
            elif not gc.is_tracked(value) and id(value) not in visited_ids:
                visited_ids.add(id(value))
                queue.append(value)
    return matches


def find_widgets(is_secret):
    """Return the types of the widgets with a text or an item that `is_secret` accepts."""
    return [
        type(widget).__name__
        for widget in QApplication.allWidgets()
        if any(isinstance(text, str) and is_secret(text) for text in _iter_texts(widget))
    ]


def _iter_texts(widget):
    yield from map(widget.property, _TEXT_PROPERTIES)
    if isinstance(widget, QAbstractItemView | QComboBox) and (model := widget.model()):
        root = widget.rootModelIndex() if isinstance(widget, QComboBox) else widget.rootIndex()
        column = 0
        while model.hasIndex(0, column, root):
            for row in range(model.rowCount(root)):
                yield model.index(row, column, root).data(Qt.ItemDataRole.DisplayRole)
            column += 1

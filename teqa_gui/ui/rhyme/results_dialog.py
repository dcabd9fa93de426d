"""The results of the open patient's rhyme tests."""

from collections.abc import Callable

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QCheckBox, QGridLayout, QWidget

from teqa_gui.domain.rhyme.entities import RhymeTest
from teqa_gui.domain.rhyme.scores import score_listeners
from teqa_gui.domain.rhyme.summary import TITLE, RhymeSummary, format_conditions
from teqa_gui.formatting import format_short_date, join_with_separator
from teqa_gui.services.rhyme.automatic_scoring import AutomaticScoringService
from teqa_gui.services.session import Session
from teqa_gui.ui.common.dialogs import FormDialog
from teqa_gui.ui.common.qt_dispatcher import connect_until_destroyed
from teqa_gui.ui.common.widgets import (
    clear_layout,
    create_button,
    create_combo_box,
    create_label,
    create_scroll_area,
    create_separator,
    create_vbox,
    resize_within_parent,
    select_item_by_data,
)

type TestCallback = Callable[[RhymeTest], object]


class RhymeResultsDialog(FormDialog):
    """Shows each scorer's results side by side, and never the words."""

    def __init__(
        self,
        parent: QWidget,
        session: Session,
        scoring: AutomaticScoringService,
        test_id: str | None,
        on_listen: TestCallback,
        on_delete: TestCallback,
    ) -> None:
        super().__init__(parent, TITLE, "Close")
        self._session, self._scoring = session, scoring
        self._tests: dict[str, RhymeTest] = {}
        self._selected_id = test_id
        self.test_combo = self.add_field("Test", create_combo_box(""))
        self._grid = QGridLayout()
        self._grid.setHorizontalSpacing(20)
        self._grid.setVerticalSpacing(8)
        self.status_label = create_label(style_class="strong", wrap=True)
        self._note_label = create_label(style_class="small", wrap=True)
        contents = create_vbox(self.status_label, self._grid, self._note_label, None)
        self.form_layout.addRow(create_scroll_area(contents, "Scores"))
        self.confusions_checkbox = QCheckBox("Show the consonant errors")
        self.confusions_checkbox.setToolTip(
            "Anyone who has seen them is no longer a blind listener."
        )
        self.listen_button = create_button(
            "Score by listening…", lambda: self._close_and(on_listen)
        )
        self.delete_button = create_button("Delete", lambda: self._close_and(on_delete), "quiet")
        for widget in (self.delete_button, self.confusions_checkbox):
            self.button_layout.insertWidget(0, widget)
        self.button_layout.insertWidget(3, self.listen_button)
        self.setTabOrder(self.confusions_checkbox, self.delete_button)
        self.setTabOrder(self.delete_button, self.listen_button)
        self.setTabOrder(self.listen_button, self.confirm_button)
        self.cancel_button.hide()
        resize_within_parent(self, parent, 760, 480)
        self._load_tests()
        self._select_test()
        self.test_combo.activated.connect(self._select_test)
        self.confusions_checkbox.toggled.connect(self._update_table)
        connect_until_destroyed(self, session.changed, self._load_tests)
        connect_until_destroyed(self, scoring.changed, self._update_table)

    @property
    def _selected_test(self) -> RhymeTest | None:
        return self._tests.get(self.test_combo.currentData())

    def _close_and(self, callback: TestCallback) -> None:
        if test := self._selected_test:
            self.accept()
            callback(test)

    def _load_tests(self) -> None:
        self._tests = {}
        with QSignalBlocker(self.test_combo):
            self.test_combo.clear()
            for aggregate in reversed(self._session.state.history):
                date = format_short_date(aggregate.visit.date)
                for test in reversed(aggregate.rhyme_tests):
                    self._tests[test.id] = test
                    title = join_with_separator(date, format_conditions(test))
                    self.test_combo.addItem(title, test.id)
            select_item_by_data(self.test_combo, self._selected_id)
        self._update_table()

    def _select_test(self) -> None:
        self._selected_id, test = self.test_combo.currentData(), self._selected_test
        self.confusions_checkbox.setChecked(bool(test and score_listeners(test)))
        self._update_table()

    def _update_table(self) -> None:
        clear_layout(self._grid)
        test = self._selected_test
        self.listen_button.setEnabled(bool(test and test.items))
        if test is None:
            return
        includes_confusions = self.confusions_checkbox.isChecked()
        summary = RhymeSummary.from_test(test, includes_confusions=includes_confusions)
        self._add_row(["", *summary.column_titles], "muted", "muted")
        for index, row in enumerate(summary.overall_rows):
            self._add_row(row, "" if index else "strong", "" if index else "heading")
        self._grid.addWidget(create_separator(), self._grid.rowCount(), 0, 1, -1)
        for row in summary.feature_rows:
            self._add_row(row, "", "")
        for column in range(self._grid.columnCount()):
            self._grid.setColumnStretch(column, 0 < column <= len(summary.column_titles))
        statuses = [self._scoring.status_by_test_id.get(test.id, "")]
        statuses += (
            f"{listener.name} has {listener.responses.count(None)} of the words still to hear."
            for listener in test.listeners
            if not listener.is_finished
        )
        self.status_label.setText(" ".join(statuses).strip())
        self.status_label.setVisible(bool(self.status_label.text()))
        self._note_label.setText(summary.note)

    def _add_row(self, cells: list[str], label_style: str, value_style: str) -> None:
        row_index = self._grid.rowCount()
        for column, text in enumerate(cells):
            label = create_label(text, value_style if column else label_style, wrap=column > 0)
            self._grid.addWidget(label, row_index, column, Qt.AlignmentFlag.AlignVCenter)

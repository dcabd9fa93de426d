"""The dialog that selects the recordings and the rating scale of a new study."""

from collections.abc import Callable, Iterator
from copy import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QCheckBox,
    QHeaderView,
    QLineEdit,
    QTableWidget,
    QTableWidgetItem,
    QWidget,
)

from teqa_gui.domain.study_entities import TRANSCRIPTION_SCALE, Study
from teqa_gui.domain.study_scales import get_rating_scales
from teqa_gui.formatting import format_count
from teqa_gui.jobs import JobContext
from teqa_gui.measures.values import ALL_TASKS, Task, Voice
from teqa_gui.services.studies.design import (
    SampleCandidate,
    create_study,
    iter_clinic_candidates,
    list_directory_candidates,
)
from teqa_gui.services.studies.service import StudiesService
from teqa_gui.ui.common.dialogs import FormDialog, ask_for_directory
from teqa_gui.ui.common.fields import EnumComboBox
from teqa_gui.ui.common.widgets import (
    create_button,
    create_combo_box,
    create_hbox,
    create_label,
    resize_within_parent,
    set_accessible_name,
)

_CHECKED, _UNCHECKED = Qt.CheckState.Checked, Qt.CheckState.Unchecked
_COLUMNS = "Recording", "Speaker", "Sex", "Text spoken"
_SEX_COLUMN, _TEXT_COLUMN = 2, 3


def add_task_and_voice(dialog: FormDialog) -> tuple[EnumComboBox[Task], EnumComboBox[Voice]]:
    """Add a task and a voice type combo box to `dialog`, and return both."""
    tasks = (task for task in Task if task in ALL_TASKS)
    task_combo = dialog.add_field("Task", EnumComboBox(tasks))
    return task_combo, dialog.add_field("Voice type", EnumComboBox(Voice))


class NewStudyDialog(FormDialog):
    """Creates a study from the clinic's takes or a directory, and passes it to `on_created`."""

    def __init__(
        self, parent: QWidget, service: StudiesService, on_created: Callable[[Study], object]
    ) -> None:
        super().__init__(parent, "New listening study", "Create", jobs=service.jobs)
        self._service, self._on_created = service, on_created
        self._directory: Path | None = None
        self._candidates: list[SampleCandidate] = []
        self.name_edit = self.add_field(
            "Name", QLineEdit(placeholderText="Printed on the results", maxLength=80)
        )
        self.scale_combo = self.add_field(
            "Scale",
            create_combo_box(
                "", ((scale.title, key) for key, scale in get_rating_scales().items())
            ),
        )
        self.task_combo, self.voice_combo = add_task_and_voice(self)
        sources = (
            "This clinic's takes",
            "The second sentence of this clinic's readings",
            "A folder…",
        )
        self.source_combo = self.add_field(
            "Recordings", create_combo_box("", ((text, None) for text in sources))
        )
        self.table = set_accessible_name(QTableWidget(0, len(_COLUMNS)), "Recordings to include")
        self.table.setHorizontalHeaderLabels(_COLUMNS)
        header = self.table.horizontalHeader()
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        header.setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        header.setSectionResizeMode(_SEX_COLUMN, QHeaderView.ResizeMode.Fixed)
        self.table.setWordWrap(False)
        self.table.verticalHeader().hide()
        self.table.setTabKeyNavigation(False)
        self._count_label = create_label(style_class="muted", wrap=True)
        check_all = create_button("Tick all", partial(self._set_check_state, _CHECKED), "quiet")
        uncheck_all = create_button(
            "Untick all", partial(self._set_check_state, _UNCHECKED), "quiet"
        )
        self.degraded_checkbox = QCheckBox(
            "Add noise, crackle, packet loss and reduced bandwidth to some"
        )
        self.form_layout.addRow(self.table)
        self.form_layout.addRow(create_hbox((self._count_label, 1), check_all, uncheck_all))
        self.form_layout.addRow(self.degraded_checkbox)
        self.scale_combo.currentIndexChanged.connect(self._update_text_column)
        self._update_text_column()
        self.source_combo.activated.connect(self._on_source_activated)
        for combo in (self.task_combo, self.voice_combo):
            combo.activated.connect(lambda: self._list_takes())
        resize_within_parent(self, parent, 720, 620)
        self._list_takes()

    def _update_text_column(self) -> None:
        is_hidden = self.scale_combo.currentData() != TRANSCRIPTION_SCALE
        self.table.setColumnHidden(_TEXT_COLUMN, is_hidden)

    def _on_source_activated(self) -> None:
        self._directory = None
        self._set_candidates([])
        if self.source_combo.currentIndex() == self.source_combo.count() - 1:
            ask_for_directory(self, "Choose a folder of recordings", self._list_directory)
        else:
            self._list_takes()

    def _list_directory(self, directory: Path) -> None:
        self._directory = directory
        self._load_candidates(lambda _: list_directory_candidates(directory))

    def _list_takes(self) -> None:
        task, voice = self.task_combo.selected_member, self.voice_combo.selected_member
        second_sentence = self.source_combo.currentIndex() == 1
        if self.source_combo.currentIndex() < self.source_combo.count() - 1:
            self._set_candidates([])
            iter_candidates = partial(
                iter_clinic_candidates,
                self._service.clinic,
                task,
                voice,
                second_sentence=second_sentence,
            )
            self._load_candidates(lambda _: list(iter_candidates()))

    def _load_candidates(self, load: Callable[[JobContext], list[SampleCandidate]]) -> None:
        self._service.jobs.submit(
            load,
            owner=self,
            replace_key="candidates",
            on_success=self._set_candidates,
            on_error=self.show_error,
        )

    def _set_candidates(self, candidates: list[SampleCandidate]) -> None:
        self._candidates = candidates
        self.table.setRowCount(len(candidates))
        for index, candidate in enumerate(candidates):
            texts = candidate.title, candidate.speaker, candidate.gender, candidate.text
            for column, text in enumerate(texts):
                item = QTableWidgetItem(text)
                if column == 0 or (column == 1 and not candidate.path):
                    item.setFlags(item.flags() & ~Qt.ItemFlag.ItemIsEditable)
                self.table.setItem(index, column, item)
        self._set_check_state(_CHECKED)
        advice = (
            " Give one person's files the same speaker." if self._directory and candidates else ""
        )
        self._count_label.setText(f"{format_count(len(candidates), 'recording')} found.{advice}")

    def _iter_rows(self) -> Iterator[list[QTableWidgetItem]]:
        for index in range(self.table.rowCount()):
            cells = (self.table.item(index, column) for column in range(len(_COLUMNS)))
            yield [cell for cell in cells if cell is not None]

    def _set_check_state(self, state: Qt.CheckState) -> None:
        for title, *_ in self._iter_rows():
            title.setCheckState(state)

    def submit_form(self) -> None:
        """Create the study from the checked rows, on the worker."""
        selected = [
            replace(candidate, speaker=speaker.text(), gender=gender.text(), text=text.text())
            for candidate, (title, speaker, gender, text) in zip(
                self._candidates, self._iter_rows(), strict=False
            )
            if title.checkState() == _CHECKED
        ]
        study = Study(
            self.name_edit.text(),
            scale=self.scale_combo.currentData(),
            task=self.task_combo.selected_member,
            voice=self.voice_combo.selected_member,
            includes_degradations=self.degraded_checkbox.isChecked(),
        )
        create = partial(create_study, self._service.clinic, study, selected)
        self.submit_async(create, self._on_created)

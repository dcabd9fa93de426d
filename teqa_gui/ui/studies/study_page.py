"""The page for one study: its samples, its participants, and its imports and exports."""

from collections.abc import Callable
from copy import replace
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QLineEdit, QListWidget, QMenu, QPushButton, QWidget

from teqa_gui.csv_writer import encode_csv
from teqa_gui.domain.study_entities import Study, StudyParticipant, format_sample_code
from teqa_gui.domain.study_scales import get_rating_scales
from teqa_gui.formatting import join_with_separator
from teqa_gui.services.studies.csv_io import iter_rating_rows
from teqa_gui.services.studies.design import create_listener
from teqa_gui.services.studies.import_export import export_recordings, import_ratings, import_scores
from teqa_gui.services.studies.service import StudiesService
from teqa_gui.services.studies.stimulus_loader import StimulusLoader
from teqa_gui.ui.common.dialogs import FormDialog, ask_for_directory, ask_for_files, ask_question
from teqa_gui.ui.common.fields import SEX_OPTIONS, create_editable_combo_box
from teqa_gui.ui.common.lists import RecordList
from teqa_gui.ui.common.notification_bar import NotificationBar
from teqa_gui.ui.common.widgets import (
    ElidedLabel,
    create_button,
    create_frame,
    create_hbox,
    create_label,
    create_vbox,
    set_accessible_name,
)
from teqa_gui.ui.studies.file_dialogs import TABLE_FILE_FILTER, ask_to_export
from teqa_gui.ui.studies.job_progress_bar import JobProgressBar


class ListenerDialog(FormDialog):
    """Asks for a participant's optional demographics before a listening test."""

    def __init__(
        self,
        parent: QWidget,
        listener: StudyParticipant,
        on_start: Callable[[StudyParticipant], object],
    ) -> None:
        text = (
            "These details are optional. While the listener rates, the rest of TEQA is out of "
            "reach, and leaving locks the records."
        )
        super().__init__(parent, listener.name, "Start listening", text)
        self._listener, self._on_start = listener, on_start
        self.age_edit = self.add_field("Age", QLineEdit(maxLength=10))
        self.gender_combo = self.add_field("Sex", create_editable_combo_box(SEX_OPTIONS, ""))
        self.language_edit = self.add_field("First language", QLineEdit(maxLength=40))

    def submit_form(self) -> None:
        """Close the dialog and pass the updated participant to `on_start`."""
        texts = self.age_edit.text(), self.gender_combo.currentText(), self.language_edit.text()
        age, gender, language = (text.strip() for text in texts)
        self.accept()
        self._on_start(replace(self._listener, age=age, gender=gender, language=language))


class StudyPage(QWidget):
    """Lists a study's samples and participants. `start_test` opens the listening test."""

    def __init__(
        self,
        service: StudiesService,
        notification_bar: NotificationBar,
        start_test: Callable[[Study, StudyParticipant], object],
    ) -> None:
        super().__init__()
        self._service, self._notification_bar = service, notification_bar
        self._start_test = start_test
        self._study = Study("")
        self._title_label = ElidedLabel("title")
        self._summary_label = create_label(style_class="muted", wrap=True)
        self.listener_list: RecordList[StudyParticipant] = RecordList("Listeners")
        self._sample_list = set_accessible_name(QListWidget(), "Samples")
        self._resume_button = create_button("Carry on", self._resume_test)
        self._remove_button = create_button("Remove", self._delete_listener, "quiet")
        self.job_bar = JobProgressBar(service.jobs, notification_bar.show_error)
        self.file_menu = QMenu(self)
        self.file_menu.addAction(
            "Import ratings…", partial(self._import_files, "ratings", import_ratings)
        )
        self.file_menu.addAction(
            "Import other scores, such as POLQA…",
            partial(self._import_files, "scores", import_scores),
        )
        self.file_menu.addSeparator()
        self.file_menu.addAction("Export the ratings…", self._export_ratings)
        self.file_menu.addAction("Export the recordings…", self._export_recordings)
        menu_button = QPushButton("Import and export")
        menu_button.setMenu(self.file_menu)
        new_button = create_button("New listener…", self._add_listener, "primary")
        listener_layout = create_vbox(
            create_label("Listeners", "heading"),
            self.listener_list,
            create_hbox(new_button, self._resume_button, None, self._remove_button),
            margin=12,
        )
        sample_layout = create_vbox(
            create_label("Samples", "heading"), self._sample_list, margin=12
        )
        toolbar = create_hbox(
            (self._title_label, 1),
            menu_button,
            create_button("Delete study", self._delete_study, "quiet"),
        )
        cards = create_hbox(
            (create_frame(listener_layout, "card"), 1),
            (create_frame(sample_layout, "card"), 1),
            spacing=12,
        )
        self.setLayout(
            create_vbox(toolbar, self._summary_label, self.job_bar, (cards, 1), margin=8)
        )
        self.listener_list.itemSelectionChanged.connect(self._update_buttons)

    def set_study(self, study: Study | None, listeners: list[StudyParticipant]) -> None:
        """Show `study`. Keeps the selected participant, or selects the last unfinished one."""
        study = study or Study("")
        if study.samples != self._study.samples:
            self._sample_list.clear()
            for index, entry in enumerate(study.samples):
                details = (
                    format_sample_code(index),
                    f"Speaker {entry.speaker}",
                    entry.gender,
                    entry.source_file_name,
                )
                self._sample_list.addItem(join_with_separator(*details))
        self._study, selected = study, self.listener_list.selected_record
        self._title_label.setText(study.name)
        summary = (
            get_rating_scales()[study.scale].title,
            study.task.label,
            f"Voice type: {study.voice.label.lower()}",
        )
        self._summary_label.setText(
            join_with_separator(
                *summary,
                "With degraded copies" * study.includes_degradations,
                *study.external_scores,
            )
        )
        self.listener_list.set_rows(
            [(entry, entry.name, _format_progress(entry)) for entry in listeners]
        )
        unfinished = (entry for entry in reversed(listeners) if entry.next_trial_index is not None)
        self.listener_list.select_record(selected or next(unfinished, None))
        self._update_buttons()

    def _update_buttons(self) -> None:
        selected = self.listener_list.selected_record
        self._resume_button.setEnabled(
            selected is not None and selected.next_trial_index is not None
        )
        self._remove_button.setEnabled(selected is not None)

    def _add_listener(self) -> None:
        study = self._study

        def on_start(listener: StudyParticipant) -> None:
            self._service.add_listener(listener, partial(self._start_test, study, listener))

        ListenerDialog(self, create_listener(study, self.listener_list.records), on_start).open()

    def _resume_test(self) -> None:
        if listener := self.listener_list.selected_record:
            self._start_test(self._study, listener)

    def _delete_listener(self) -> None:
        if listener := self.listener_list.selected_record:
            self._soft_delete(listener)

    def _delete_study(self) -> None:
        self._soft_delete(self._study)

    def _soft_delete(self, record: Study | StudyParticipant) -> None:
        undo = "Undo", partial(self._service.restore_record, record)
        message = f"“{record.name}” is in the bin."
        self._service.delete_record(
            record, partial(self._notification_bar.show_info, message, undo)
        )

    def _import_files(self, description: str, importer: Callable[..., str]) -> None:
        study_id = self._study.id

        def on_selected(paths: list[Path]) -> None:
            change = partial(importer, study_id=study_id, paths=paths)
            self._service.submit_change(change, self._notification_bar.show_info)

        ask_for_files(self, f"Import {description}", TABLE_FILE_FILTER, on_selected)

    def _export_ratings(self) -> None:
        encode = partial(encode_csv, iter_rating_rows(self._study, self.listener_list.records))
        ask_to_export(self._service, self._notification_bar, "study ratings", "ratings.csv", encode)

    def _export_recordings(self) -> None:
        loader = StimulusLoader(self._service.clinic, self._study)

        def start_export(output_directory: Path) -> None:
            job = partial(export_recordings, loader, output_directory)
            self.job_bar.start_job("Saving the recordings…", job, self._notification_bar.show_info)

        text = (
            "They are saved under their codes, without encryption. A voice can be recognised, so "
            "share them only with the speakers' consent."
        )
        ask_directory = partial(ask_for_directory, self, "Choose an empty folder", start_export)
        ask_question(self, "Export the recordings?", text, {"Choose a folder…": ask_directory})


def _format_progress(listener: StudyParticipant) -> str:
    state = (
        "Imported"
        if listener.trial_list_index is None
        else "Finished" * (listener.next_trial_index is None)
    )
    answered = f"{listener.response_count} of {len(listener.trials)} rated"
    return join_with_separator(
        state, answered, listener.age and f"aged {listener.age}", listener.gender, listener.language
    )

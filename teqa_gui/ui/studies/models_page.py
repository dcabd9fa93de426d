"""The page for training, inspecting and enabling a clinic's custom models."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QStackedWidget, QWidget

from teqa_gui.domain.study_entities import Study
from teqa_gui.formatting import format_count, format_short_date, join_with_separator
from teqa_gui.learning.feature_extraction import RatedTake
from teqa_gui.learning.training import TrainingResult, train_model
from teqa_gui.measures.custom_models import model_card
from teqa_gui.measures.custom_models.model import MODEL_FILE_SUFFIX, CustomModel
from teqa_gui.measures.custom_models.training_config import TrainingConfig
from teqa_gui.services.custom_models import (
    InstalledModel,
    import_models,
    install_model,
    remove_model,
    set_model_enabled,
)
from teqa_gui.services.studies.service import StudiesService
from teqa_gui.ui.common.dialogs import ask_for_files, ask_question
from teqa_gui.ui.common.lists import RecordList
from teqa_gui.ui.common.notification_bar import NotificationBar
from teqa_gui.ui.common.widgets import (
    EmptyState,
    clear_layout,
    create_button,
    create_frame,
    create_hbox,
    create_label,
    create_scroll_area,
    create_vbox,
)
from teqa_gui.ui.studies.file_dialogs import ask_to_export
from teqa_gui.ui.studies.job_progress_bar import JobProgressBar
from teqa_gui.ui.studies.training_dialog import TrainModelDialog


class ModelsPage(QWidget):
    """Lists the installed models beside the selected model's card."""

    def __init__(self, service: StudiesService, notification_bar: NotificationBar) -> None:
        super().__init__()
        self._service, self._notification_bar = service, notification_bar
        self._studies: Sequence[Study] = ()
        self._study: Study | None = None
        self._enabled_ids: set[str] = set()
        self._selected_id = ""
        self._card_model: CustomModel | None = None
        self.job_bar = JobProgressBar(service.jobs, notification_bar.show_error)
        self.model_list: RecordList[CustomModel] = RecordList("Models")
        self.model_list.setFixedWidth(200)
        self._card_layout = create_vbox(spacing=10)
        self.toggle_button = create_button("Switch on", self._toggle_model, "primary")
        actions = create_hbox(
            self.toggle_button,
            create_button("Save as a file…", self._export_model),
            None,
            create_button("Remove…", self._remove_model, "quiet"),
        )
        scroll_area = create_scroll_area(create_vbox(self._card_layout, None), "About this model")
        card = create_frame(create_vbox((scroll_area, 1), actions, margin=16), "card")
        advice = "A model fitted to your own listeners' ratings becomes a measure like any other."
        self._stack = QStackedWidget()
        self._stack.addWidget(EmptyState("chart-scatter-plot", "No models yet", advice))
        self._stack.addWidget(create_frame(create_hbox(self.model_list, (card, 1))))
        train_button = create_button("Fit a model…", self._open_training)
        toolbar = create_hbox(
            train_button, create_button("Open a model file…", self._import_models), None
        )
        self.setLayout(create_vbox(toolbar, self.job_bar, (self._stack, 1), margin=8))
        self.model_list.record_selected.connect(lambda model: self._select_model(model.id))
        self.job_bar.changed.connect(lambda: train_button.setEnabled(not self.job_bar.is_running))

    def set_models(
        self,
        installed: Sequence[InstalledModel],
        studies: Sequence[Study],
        selected_study: Study | None,
    ) -> None:
        """List the `installed` models. `studies` are offered as sources of training ratings."""
        self._studies, self._study = studies, selected_study
        self._enabled_ids = {entry.model.id for entry in installed if entry.is_enabled}
        self.model_list.set_rows(
            [(entry.model, entry.model.name, _format_status(entry)) for entry in installed]
        )
        self._stack.setCurrentIndex(bool(installed))
        self._select_model(self._selected_id)

    def _select_model(self, model_id: str) -> None:
        self._selected_id, models = model_id, self.model_list.records
        model = next(
            (entry for entry in models if entry.id == model_id), models[-1] if models else None
        )
        self.model_list.select_record(model)
        if model:
            is_enabled = model.id in self._enabled_ids
            self.toggle_button.setText("Switch off" if is_enabled else "Switch on")
            self.toggle_button.setEnabled(is_enabled or not model.disabled_reason)
        if model != self._card_model:
            self._card_model = model
            clear_layout(self._card_layout)
            for widget in _create_card(model) if model else ():
                self._card_layout.addWidget(widget)

    def _open_training(self) -> None:
        TrainModelDialog(
            self, self._service, self._studies, self._study, self._start_training
        ).open()

    def _start_training(
        self, config: TrainingConfig, takes: Sequence[RatedTake], warnings: Sequence[str]
    ) -> None:
        def on_trained(result: TrainingResult) -> None:
            reasons = Counter(result.excluded_takes.values()).most_common(3)
            messages = [
                *warnings,
                *(f"{format_count(count, 'take')} left out: {reason}" for reason, count in reasons),
            ]
            self._selected_id = result.model.id
            self._service.submit_change(partial(install_model, model=result.model))
            if messages:
                self._notification_bar.show_error(" ".join(messages))

        self._notification_bar.dismiss_message()
        self.job_bar.start_job(
            "Fitting and testing…", partial(train_model, config, takes), on_trained
        )

    def _toggle_model(self) -> None:
        if model := self.model_list.selected_record:
            enabled = model.id not in self._enabled_ids
            self._service.submit_change(
                partial(set_model_enabled, model_id=model.id, enabled=enabled)
            )

    def _export_model(self) -> None:
        if model := self.model_list.selected_record:
            file_name = f"{model.id}{MODEL_FILE_SUFFIX}"
            ask_to_export(self._service, self._notification_bar, "model", file_name, model.to_bytes)

    def _remove_model(self) -> None:
        if model := self.model_list.selected_record:
            text = "Its results leave visits, trends and new reports. Save it as a file to keep it."
            remove = partial(self._service.submit_change, partial(remove_model, model_id=model.id))
            ask_question(self, "Remove this model?", text, {"Remove": remove})

    def _import_models(self) -> None:
        def on_selected(paths: list[Path]) -> None:
            self._service.submit_change(partial(import_models, paths=paths), self._select_model)

        ask_for_files(self, "Open a model file", f"TEQA models (*{MODEL_FILE_SUFFIX})", on_selected)


def _format_status(installed: InstalledModel) -> str:
    return join_with_separator(
        "On" if installed.is_enabled else "Off",
        f"fitted {format_short_date(installed.model.training_date)}",
    )


def _create_card(model: CustomModel) -> list[QWidget]:
    grid = QGridLayout()
    grid.setHorizontalSpacing(16)
    grid.setContentsMargins(0, 6, 6, 6)
    grid.setColumnStretch(0, 1)
    for row_index, cells in enumerate(model_card.build_metrics_table(model)):
        for column_index, cell in enumerate(cells):
            alignment = Qt.AlignmentFlag.AlignRight if column_index else Qt.AlignmentFlag.AlignLeft
            style_class = {0: "small", 1: "strong"}.get(row_index, "")
            cell_label = create_label(cell, style_class, wrap=not (row_index and column_index))
            cell_label.setAlignment(alignment)
            grid.addWidget(cell_label, row_index, column_index)
    return [
        create_label(model.name, "title", wrap=True),
        create_label(model_card.describe_meaning(model.config), wrap=True),
        create_label(
            model_card.describe_verdict(model),
            "warning" if model.disabled_reason else "strong",
            wrap=True,
        ),
        create_frame(grid),
        *(
            create_label(message, "muted", wrap=True)
            for message in (model_card.describe_evidence(model), *model_card.list_caveats(model))
        ),
    ]

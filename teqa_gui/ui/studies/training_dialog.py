"""The dialog that selects the ratings and the configuration for training a custom model."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QLineEdit, QWidget

from teqa_gui.domain.forms import FormField
from teqa_gui.domain.study_entities import Study
from teqa_gui.domain.study_scales import get_rating_scales
from teqa_gui.errors import TeqaError
from teqa_gui.learning.feature_extraction import RatedTake
from teqa_gui.learning.training import MIN_SPEAKER_COUNT
from teqa_gui.measures.custom_models.training_config import (
    LEVEL_COUNTS,
    MAX_NAME_LENGTH,
    TrainingConfig,
    TrainingMethod,
)
from teqa_gui.measures.listener.head import SCALES
from teqa_gui.measures.measure import Better
from teqa_gui.services.studies.service import StudiesService
from teqa_gui.services.studies.training_sets import (
    RatingSource,
    TableSource,
    list_rated_fields,
    load_training_set,
)
from teqa_gui.ui.common.dialogs import FormDialog, ask_for_files
from teqa_gui.ui.common.fields import EnumComboBox
from teqa_gui.ui.common.widgets import (
    create_button,
    create_combo_box,
    create_frame,
    create_hbox,
    create_label,
    select_item_by_data,
    set_accessible_name,
)
from teqa_gui.ui.studies.file_dialogs import TABLE_FILE_FILTER
from teqa_gui.ui.studies.new_study_dialog import add_task_and_voice

TrainCallback = Callable[[TrainingConfig, Sequence[RatedTake], Sequence[str]], object]
"""Receives the configuration, the rated takes, and warnings about skipped table rows."""


class TrainModelDialog(FormDialog):
    """Collects a `TrainingConfig` and its rated takes, and passes them to `on_start`."""

    MIN_WIDTH = 520

    def __init__(
        self,
        parent: QWidget,
        service: StudiesService,
        studies: Sequence[Study],
        selected_study: Study | None,
        on_start: TrainCallback,
    ) -> None:
        text = (
            f"It needs rated takes from {MIN_SPEAKER_COUNT} speakers or more, and is tested on "
            "speakers that it has not heard. The first method needs the fewest ratings."
        )
        super().__init__(parent, "Fit a model", "Fit", text, jobs=service.jobs)
        self._service, self._on_start = service, on_start
        self._path: Path | None = None
        self._sources: list[RatingSource] = [*studies, *list_rated_fields(), TableSource()]
        self.source_combo = self.add_field(
            "Ratings",
            create_combo_box("", ((_format_source(option), None) for option in self._sources)),
        )
        self.source_combo.setCurrentIndex(
            self._sources.index(selected_study) if selected_study else 0
        )
        self.file_button = create_button("Choose…", self._ask_for_table)
        self.column_edit = set_accessible_name(QLineEdit("severity"), "Column of ratings")
        self.min_edit = set_accessible_name(QLineEdit("0"), "Scale from")
        self.max_edit = set_accessible_name(QLineEdit("100"), "Scale to")
        self.direction_combo = create_combo_box(
            "Direction", ((option.description.capitalize(), option.value) for option in Better)
        )
        select_item_by_data(self.direction_combo, Better.LOWER.value)
        table = create_hbox((self.file_button, 1), create_label("Column"), (self.column_edit, 1))
        scale = create_hbox(self.min_edit, create_label("to"), self.max_edit, self.direction_combo)
        self._table_rows = (
            self.add_field("Table", create_frame(table)),
            self.add_field("Scale", create_frame(scale)),
        )
        self.task_combo, self.voice_combo = add_task_and_voice(self)
        self.method_combo = self.add_field("Method", EnumComboBox(TrainingMethod))
        self.levels_combo = self.add_field(
            "Levels", create_combo_box("", ((str(option), option) for option in LEVEL_COUNTS))
        )
        self.name_edit = self.add_field("Name of the measure", QLineEdit(maxLength=MAX_NAME_LENGTH))
        for combo in (self.source_combo, self.method_combo):
            combo.currentIndexChanged.connect(self._update_fields)
        self._update_fields()

    @property
    def _source(self) -> RatingSource:
        return self._sources[self.source_combo.currentIndex()]

    def _update_fields(self) -> None:
        source, field = self._source, _get_field(self._source)
        for widget in self._table_rows:
            self.form_layout.setRowVisible(widget, isinstance(source, TableSource))
        for combo in (self.task_combo, self.voice_combo):
            self.form_layout.setRowVisible(combo, not isinstance(source, Study))
        self.form_layout.setRowVisible(
            self.levels_combo, self.method_combo.selected_member.is_classifier
        )
        self.name_edit.setPlaceholderText(field.label if field else "As the column")
        self.grow_to_fit()

    def _ask_for_table(self) -> None:
        def on_selected(paths: list[Path]) -> None:
            self._path = paths[0]
            self.file_button.setText(paths[0].name.replace("&", "&&"))

        ask_for_files(self, "Choose a ratings table", TABLE_FILE_FILTER, on_selected)

    def _build_config(self) -> TrainingConfig:
        source, field = self._source, _get_field(self._source)
        column_name = self.column_edit.text().strip()
        task, voice = self.task_combo.selected_member, self.voice_combo.selected_member
        if isinstance(source, Study):
            task, voice = source.task, source.voice
        try:
            low, high = (
                field.scale if field else (float(self.min_edit.text()), float(self.max_edit.text()))
            )
        except ValueError:
            raise TeqaError("Give the two ends of the scale as numbers.") from None
        base_scale = field.measure_id if field else column_name.lower()
        return TrainingConfig(
            name=self.name_edit.text().strip()
            or (field.label if field else column_name.capitalize())[:MAX_NAME_LENGTH],
            method=self.method_combo.selected_member,
            voice=voice,
            task=task,
            scale=(low, high),
            better=field.better if field else Better(self.direction_combo.currentData()),
            level_count=self.levels_combo.currentData(),
            reference_scale=base_scale if base_scale in SCALES else SCALES[0],
        )

    def submit_form(self) -> None:
        """Load and validate the rated takes on the worker, then call `on_start`."""
        source, config = self._source, self._build_config()
        if isinstance(source, TableSource):
            source = TableSource(self._path, self.column_edit.text())
        load = partial(load_training_set, self._service.clinic, config, source)
        self.submit_async(load, lambda training_set: self._on_start(config, *training_set))


def _get_field(source: RatingSource) -> FormField | None:
    if isinstance(source, Study):
        return get_rating_scales()[source.scale].field
    return source[1] if isinstance(source, tuple) else None


def _format_source(source: RatingSource) -> str:
    if isinstance(source, Study):
        return f"Study: {source.name}"
    if isinstance(source, TableSource):
        return "A ratings table"
    return f"Score sheets: {source[0].title}, {source[1].label}"

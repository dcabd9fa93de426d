"""Selector for confirming the suggested signal type of an alaryngeal vowel."""

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QFrame

from teqa_gui.measures.values import ALARYNGEAL
from teqa_gui.services.analysis import AnalysisService
from teqa_gui.ui.common.widgets import (
    create_button,
    create_combo_box,
    create_hbox,
    create_icon_button,
    create_label,
    create_vbox,
    select_item_by_data,
)

MEASURE_ID = "te_signal_type"
_LABELS = (
    "I: stable, harmonics to 1,000 Hz",
    "II: stable, at least the fundamental",
    "III: unstable, or partly harmonic",
    "IV: hardly any harmonics",
)


class SignalTypeSelector(QFrame):
    """Displays the suggested signal type, which the clinician confirms or overrides.

    `harmonics_action` switches the spectrogram to the window length used for typing.
    """

    def __init__(self, analysis: AnalysisService, harmonics_action: QAction) -> None:
        super().__init__()
        self._service = analysis
        self.title_label = create_label()
        self.type_combo = create_combo_box(
            "Signal type", ((name, code) for code, name in enumerate(_LABELS, 1))
        )
        self.type_combo.setMinimumWidth(200)  # so that the longest item cannot widen the panel
        self.type_combo.setPlaceholderText("Not judged")
        self.type_combo.activated.connect(self._confirm_type)
        self.confirm_button = create_button("Confirm", self._confirm_type, "quiet")
        self.undo_button = create_button(
            "Undo that", lambda: analysis.confirm_signal_type(None), "quiet"
        )
        self.harmonics_button = create_icon_button(harmonics_action)
        buttons = create_hbox(
            self.harmonics_button, None, self.confirm_button, self.undo_button, spacing=0
        )
        self.setLayout(create_vbox(self.title_label, self.type_combo, buttons, margin=4, spacing=3))
        analysis.changed.connect(self._on_analysis_changed)
        self.hide()

    def _confirm_type(self) -> None:
        self._service.confirm_signal_type(self.type_combo.currentData())

    def _on_analysis_changed(self) -> None:
        job, assessment = self._service.job, self._service.assessment
        result = assessment.results.get(MEASURE_ID) if assessment else None
        take = job.take if job and job.should_persist else None
        applies = take and take.task.spec.is_reference_vowel and take.voice in ALARYNGEAL
        self.setVisible(bool(applies and result))
        if not (job and result):
            return
        confirmed = job.request.signal_type
        if value := confirmed or result.value:
            select_item_by_data(self.type_combo, round(value))
        else:
            self.type_combo.setCurrentIndex(-1)
        suffix = ", confirmed" if confirmed else ", suggested" if value else ""
        self.title_label.setText(f"Signal type{suffix}")
        self.confirm_button.setVisible(bool(value and not confirmed))
        self.undo_button.setVisible(bool(confirmed))

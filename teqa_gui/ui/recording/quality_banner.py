"""Banner that reports the quality of a recording."""

from collections.abc import Callable
from copy import replace

from PySide6.QtWidgets import QFrame, QWidget

from teqa_gui.domain.display_text import describe_assessments
from teqa_gui.services.analysis import AnalysisService
from teqa_gui.services.session import Session
from teqa_gui.ui.common.menus import MenuRegistry
from teqa_gui.ui.common.widgets import (
    create_button,
    create_hbox,
    create_label,
    create_vbox,
    set_style_class,
)

NOT_MEASURED_TEXT = "Nothing could be measured"


class QualityBanner(QFrame):
    """Displays quality findings, `question`, and buttons to record again or override the check."""

    def __init__(
        self,
        session: Session,
        analysis: AnalysisService,
        menus: MenuRegistry,
        on_retake: Callable[[], object],
        question: QWidget,
    ) -> None:
        super().__init__()
        self._session, self._analysis = session, analysis
        self.title_label, self.detail_label = (
            create_label(style_class="strong", wrap=True),
            create_label(wrap=True),
        )
        self.retake_button = create_button("Record again", on_retake, "quiet")
        self._override_action = menus.add_action(
            "Take", "Measure despite a poor recording", self._toggle_override
        )
        menus.enable_when(self._override_action, lambda _: self._has_bad_finding())
        self._override_action.setCheckable(True)
        self.override_button = create_button("", self._toggle_override, "quiet")
        buttons = create_hbox(self.retake_button, self.override_button, None, spacing=0)
        self._layout = create_vbox(
            self.title_label, self.detail_label, question, buttons, margin=7, spacing=2
        )
        self.setLayout(self._layout)
        analysis.changed.connect(self._on_analysis_changed)
        self._on_analysis_changed()

    def insert_button(self, button: QWidget) -> None:
        """Insert `button` above the banner's own buttons, and before them in the tab order."""
        self._layout.insertLayout(self._layout.count() - 1, create_hbox(button, None))
        self.setTabOrder(self.retake_button, button)
        self.setTabOrder(button, self.retake_button)

    def _has_bad_finding(self) -> bool:
        assessment = self._analysis.assessment
        return assessment is not None and any(finding.bad for finding in assessment.findings)

    def _on_analysis_changed(self) -> None:
        job, assessment = self._analysis.job, self._analysis.assessment
        error = job.error_message if job else None
        is_poor = self._has_bad_finding()
        overruled = bool(job and job.take.quality_check_overridden)
        title, detail = describe_assessments(
            [assessment] if assessment else [],
            quality_check_overridden=overruled,
            list_unclear=False,
        )
        self.title_label.setText(NOT_MEASURED_TEXT if error else title)
        self.detail_label.setText(error or detail)
        self.detail_label.setVisible(bool(self.detail_label.text()))
        self.retake_button.setVisible(bool(error or is_poor))
        self.override_button.setVisible(is_poor)
        self.override_button.setText("Undo that" if overruled else "Measure anyway")
        self._override_action.setChecked(overruled)
        needs_answer = assessment and (assessment.is_wrong_task or assessment.has_unclear_segments)
        set_style_class(self, "alert" if error or is_poor or needs_answer else "note").setVisible(
            bool(error or assessment)
        )

    def _toggle_override(self) -> None:
        if take := self._session.state.take:
            self._session.save_record(
                replace(take, quality_check_overridden=not take.quality_check_overridden)
            )

"""The tab for rating a visit while listening to its takes."""

from functools import partial

from PySide6.QtWidgets import QButtonGroup, QCheckBox, QWidget

from teqa_gui.domain.display_text import format_rating, format_take_title
from teqa_gui.domain.forms import FieldType, Form, load_forms
from teqa_gui.domain.rating_visibility import list_rater_copies
from teqa_gui.services.ratings import RatingEditor, RatingVisibilityFilter
from teqa_gui.services.session import Session
from teqa_gui.ui.common.context import AppContext
from teqa_gui.ui.common.player import PlaybackController
from teqa_gui.ui.common.score_inputs import create_toggle_button
from teqa_gui.ui.common.settings import Setting
from teqa_gui.ui.common.widgets import (
    ElidedLabel,
    create_action_button,
    create_frame,
    create_hbox,
    create_label,
    create_scroll_area,
    create_vbox,
)
from teqa_gui.ui.ratings.form_view import FormView

_LAST_FORM = Setting("form", "cape_v_style")


class _FormController:
    """Keeps the view of one form in step with its `RatingEditor`."""

    def __init__(self, form: Form, session: Session) -> None:
        self.view, self._editor = FormView(form), RatingEditor(session, form)
        self.view.set_answers(self._editor.answers)
        self.view.edited.connect(lambda: self._editor.save_answers(self.view.answers))

    def sync_view(self) -> None:
        """Display the stored answers if the visit, the rater or the answers have changed."""
        entered = {field_id: answer for field_id, answer in self.view.answers.items() if answer}
        if self._editor.reload_answers() or self._editor.answers != entered:
            self.view.set_answers(self._editor.answers)


class RatingsTab(QWidget):
    """The rating forms, with model estimates and colleagues' ratings on request."""

    def __init__(
        self, context: AppContext, visibility: RatingVisibilityFilter, player: PlaybackController
    ) -> None:
        super().__init__()
        self._session, self._analysis_service = context.session, context.analysis_service
        self._visibility = visibility
        self._forms: dict[str, _FormController] = {}
        self._visit_key: object = None
        self._take_label = ElidedLabel()
        self.estimates_checkbox = QCheckBox("Show TEQA's estimates (▼)")
        self.colleagues_checkbox = QCheckBox()
        self.colleagues_label = create_label(wrap=True)
        self._colleagues_frame = create_frame(create_vbox(self.colleagues_label, margin=8), "note")
        self._caveat_label = create_label(style_class="small", wrap=True)
        self._hint_label = create_label(style_class="muted", wrap=True)
        self._form_box = create_vbox()
        self.form_buttons = {
            form.id: create_toggle_button(form.title, f"Form: {form.title}")
            for form in load_forms().values()
        }
        group = QButtonGroup(self)
        for form_id, button in self.form_buttons.items():
            group.addButton(button)
            button.clicked.connect(partial(self._on_form_clicked, form_id))
        toolbar = create_hbox(
            create_action_button(player.play_action),
            (self._take_label, 1),
            self.colleagues_checkbox,
            self.estimates_checkbox,
        )
        content = create_vbox(
            self._hint_label,
            self._caveat_label,
            self._colleagues_frame,
            self._form_box,
            None,
            spacing=4,
        )
        picker = create_hbox(*self.form_buttons.values(), None, spacing=4)
        card = create_frame(create_vbox(picker, create_scroll_area(content), margin=10), "card")
        self.setLayout(layout := create_vbox(toolbar, (card, 1)))
        layout.setContentsMargins(0, 8, 0, 0)
        self.estimates_checkbox.toggled.connect(self._update_estimates)
        self.colleagues_checkbox.toggled.connect(self._update_colleagues)
        context.session.changed.connect(self._on_session_changed)
        context.analysis_service.changed.connect(self._update_estimates)
        self.open_last_form()

    def open_last_form(self) -> None:
        """Open the most recently selected form that is not a self-report."""
        self._open_form(load_forms().get(_LAST_FORM.get_value(), load_forms()[_LAST_FORM.default]))

    def _on_form_clicked(self, form_id: str, *_: object) -> None:
        if not load_forms()[form_id].is_self_report:
            _LAST_FORM.set_value(form_id)
        self._open_form(load_forms()[form_id])

    def _open_form(self, form: Form) -> None:
        if form.id not in self._forms:
            self._forms[form.id] = _FormController(form, self._session)
            self._form_box.addWidget(self._forms[form.id].view)
        self.form_view = self._forms[form.id].view
        for controller in self._forms.values():
            controller.view.setVisible(controller.view is self.form_view)
        self.form_buttons[form.id].setChecked(True)
        self.setFocusProxy(self.form_buttons[form.id])
        scales = [field for field in form.fields if field.field_type is FieldType.VISUAL_ANALOG]
        hint = " Click, or type a number." if scales else ""
        self._hint_label.setText(f"{form.instructions}{hint} It saves itself.")
        self.estimates_checkbox.setVisible(any(field.measure_id for field in scales))
        self._visit_key = None
        self._on_session_changed()

    def _on_session_changed(self) -> None:
        state = self._session.state
        self._take_label.setText(
            format_take_title(state.take) if state.take else "No take in this visit"
        )
        for controller in self._forms.values():
            controller.sync_view()
        rater = state.repository.clinician_name
        for form in load_forms().values():
            copies = list_rater_copies(state.visit_aggregate, form, rater)
            has_answers = any(rating.answers for rating in copies)
            self.form_buttons[form.id].setText(form.title + " ✓" * has_answers)
        if self._visit_key != (key := (state.repository, state.visit.id, rater)):
            self._visit_key = key
            self.estimates_checkbox.setChecked(False)
            self.colleagues_checkbox.setChecked(False)
        self._update_estimates()
        self._update_colleagues()

    def _update_colleagues(self) -> None:
        form = self.form_view.form
        others = self._visibility.list_colleague_ratings(form)
        self.colleagues_checkbox.setText(f"Show colleagues' ratings ({len(others)})")
        self.colleagues_checkbox.setVisible(bool(others))
        visible = others if self.colleagues_checkbox.isChecked() else []
        self._visibility.reveal_ratings(visible)
        self.colleagues_label.setText(
            "\n".join(f"{rating.rater}: {format_rating(form, rating)}" for rating in visible)
        )
        self._colleagues_frame.setVisible(bool(visible))

    def _update_estimates(self) -> None:
        assessment = self._analysis_service.assessment
        enabled = self.estimates_checkbox.isChecked()
        results = assessment.results if assessment and enabled else {}
        estimates = []
        for field_row in self.form_view.rows.values():
            if field_row.scale:
                result = results.get(field_row.field.measure_id)
                field_row.scale.set_estimate(result.value if result else None)
                estimates += [result] if result else []
        caveats = dict.fromkeys(result.reason or result.caveat or "" for result in estimates)
        self._caveat_label.setText(
            " ".join(caveats) if estimates else "This take has no estimates."
        )
        self._caveat_label.setVisible(enabled and bool(self._caveat_label.text()))

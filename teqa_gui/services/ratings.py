"""Editing of the signed-in clinician's ratings, and blinding to those of colleagues."""

from collections.abc import Iterable, Mapping
from copy import replace

from teqa_gui.domain.entities import AuditAction, FieldAnswer, Rating, VisitAggregate
from teqa_gui.domain.forms import Form
from teqa_gui.domain.rating_visibility import (
    list_form_ratings,
    list_hidden_ratings,
    list_rater_copies,
    merge_ratings,
)
from teqa_gui.services.events import EventEmitter
from teqa_gui.services.session import Session


class RatingEditor:
    """The signed-in clinician's answers on `form` for the open visit."""

    def __init__(self, session: Session, form: Form) -> None:
        self._session, self._form = session, form
        self._owner_key: object = None
        self._copies: list[Rating] = []
        self.reload_answers()

    def reload_answers(self) -> bool:
        """Follow the session. Return whether the visit or the rater has changed."""
        session, state = self._session, self._session.state
        rater = state.repository.clinician_name
        key = state.repository, state.visit.id, rater
        copies = list_rater_copies(state.visit_aggregate, self._form, rater)
        is_switched = key != self._owner_key
        # While a save is pending, `answers` is newer than the repository.
        if is_switched or (copies != self._copies and not session.has_unsaved_edits):
            self._owner_key, self._copies, self._visit_ref = key, copies, state.visit_ref
            self._rating = merge_ratings(copies or [Rating(state.visit.id, self._form.id, rater)])
        return is_switched

    @property
    def answers(self) -> Mapping[str, FieldAnswer]:
        """The non-empty answers by field id, including any that are not stored yet."""
        return self._rating.answers

    def save_answers(self, answers: Mapping[str, FieldAnswer]) -> None:
        """Schedule saving `answers`, and emptying any duplicate left by a merge of visits."""
        self._rating = replace(self._rating, answers=answers)
        for rating in (self._rating, *(replace(copy, answers={}) for copy in self._copies[1:])):
            self._session.schedule_save(rating, self._visit_ref)


class RatingVisibilityFilter:
    """Hides colleagues' ratings until the signed-in clinician has rated or reveals them."""

    def __init__(self, session: Session) -> None:
        self.revealed = EventEmitter[()]()
        self._session = session
        self._revealed_keys: set[tuple[str, str]] = set()

    @property
    def _clinician(self) -> str:
        return self._session.state.repository.clinician_name

    def list_hidden_ratings(self, visits: Iterable[VisitAggregate]) -> list[Rating]:
        """Return the ratings in `visits` that are hidden from the signed-in clinician."""
        clinician = self._clinician
        hidden = (rating for visit in visits for rating in list_hidden_ratings(clinician, visit))
        return [rating for rating in hidden if (clinician, rating.id) not in self._revealed_keys]

    def list_colleague_ratings(self, form: Form) -> list[Rating]:
        """Return other raters' ratings of the open visit on `form`, whether hidden or not."""
        aggregate = self._session.state.visit_aggregate
        ratings = [] if form.is_self_report else list_form_ratings(aggregate, form)
        return [rating for rating in ratings if rating.rater != self._clinician]

    def reveal_ratings(self, ratings: Iterable[Rating]) -> None:
        """Reveal `ratings` to the signed-in clinician, and record that in the audit log."""
        if keys := {(self._clinician, rating.id) for rating in ratings} - self._revealed_keys:
            self._revealed_keys |= keys
            patient_id = self._session.state.visit.patient_id
            self._session.append_audit_entry(AuditAction.VIEWED, "colleagues' ratings", patient_id)
            self.revealed.emit()

"""Selection of a visit's ratings by rater, and blinding of raters to each other."""

from collections.abc import Collection, Iterable
from copy import replace

from teqa_gui.domain.entities import Rating, VisitAggregate
from teqa_gui.domain.forms import Form, load_forms
from teqa_gui.errors import TeqaError


def list_rater_copies(aggregate: VisitAggregate, form: Form, rater: str) -> list[Rating]:
    """Return the copies of `form` by `rater`. Merging two same-day visits can leave several."""
    form_ratings = (rating for rating in aggregate.ratings if rating.form_id == form.id)
    return [rating for rating in form_ratings if form.is_self_report or rating.rater == rater]


def merge_ratings(ratings: Iterable[Rating]) -> Rating:
    """Return the first of `ratings` with the answers of all. Later answers take precedence."""
    first, *later = ratings
    answers = {
        field_id: answer
        for rating in (first, *later)
        for field_id, answer in rating.answers.items()
    }
    return replace(first, answers=answers)


def list_form_ratings(aggregate: VisitAggregate, form: Form) -> list[Rating]:
    """Return one merged, non-empty rating of `form` per rater."""
    raters = dict.fromkeys(
        rating.rater for rating in aggregate.ratings if rating.form_id == form.id
    )
    ratings_by_id = {
        rating.id: rating
        for rating in (merge_ratings(list_rater_copies(aggregate, form, rater)) for rater in raters)
    }
    return [rating for rating in ratings_by_id.values() if rating.answers]


def list_all_ratings(aggregate: VisitAggregate) -> list[tuple[Form, Rating]]:
    """Return (form, rating) for every form. Raises TeqaError rather than omit an unknown form."""
    if any(rating.answers and rating.form_id not in load_forms() for rating in aggregate.ratings):
        raise TeqaError("This visit was rated on a form that needs a newer version of TEQA.")
    return [
        (form, rating)
        for form in load_forms().values()
        for rating in list_form_ratings(aggregate, form)
    ]


def list_hidden_ratings(clinician: str, aggregate: VisitAggregate) -> list[Rating]:
    """Return other raters' ratings on each form on which `clinician` has not given a score."""
    if not aggregate.ratings:  # avoids loading the forms at startup
        return []
    hidden_ratings = []
    for form in load_forms().values():
        ratings = [] if form.is_self_report else list_form_ratings(aggregate, form)
        own_answers = (rating.answers.values() for rating in ratings if rating.rater == clinician)
        if not any(answer.score is not None for answers in own_answers for answer in answers):
            hidden_ratings += [rating for rating in ratings if rating.rater != clinician]
    return hidden_ratings


def exclude_ratings(
    aggregate: VisitAggregate, hidden_ratings: Collection[Rating]
) -> VisitAggregate:
    """Return `aggregate` without any copy of `hidden_ratings`."""
    hidden_keys = {(rating.visit_id, rating.form_id, rating.rater) for rating in hidden_ratings}
    visible = (
        item
        for item in aggregate.ratings
        if (item.visit_id, item.form_id, item.rater) not in hidden_keys
    )
    return replace(aggregate, ratings=tuple(visible))

"""Synthetic repeatability limits, and guided visits with synthetic values of the real measures."""

from teqa_gui.domain.analysis_requests import build_request
from teqa_gui.domain.entities import StoredAnalysis, Take
from teqa_gui.domain.trends.repeatability import RepeatabilityLimit
from teqa_gui.measures.catalogue import select_measures
from teqa_gui.measures.measure import Group
from teqa_gui.measures.values import Assessment, Request, Result, Task, Voice
from tests.factories import add_visit, make_patient_segments, make_sawtooth

GUIDED_TASKS = [Task.VOWEL] * 3 + [Task.PASSAGE] + [Task.PHONATION] * 3
CAVEAT = "Estimated from laryngeal voices, and not validated on tracheoesophageal speech."


def patch_repeatability_limits(
    monkeypatch, *, microphone_dependent=(), version="1", seconds=0.0, **widths
):
    """Patch in a constant half-width for each measure in `widths`, for speech and for vowels."""
    limits = {
        f"{material}/{name}": RepeatabilityLimit(
            version, (0,), (width,), seconds, name in microphone_dependent
        )
        for name, width in widths.items()
        for material in ("speech", "vowel")
    }
    monkeypatch.setattr(
        "teqa_gui.domain.trends.repeatability.load_repeatability_limits", lambda: limits
    )


def _make_result(measure, fraction):
    low, high = measure.scale
    position = 1 - fraction if measure.better == "lower" else fraction
    value = low if measure.category_labels else low + position * (high - low)
    if measure.group in (Group.LISTENER, Group.PREDICTION, Group.NETWORKS):
        return Result(
            value, None, (0.8 * value, 1.2 * value), caveat=CAVEAT, version=measure.version
        )
    return Result(value, version=measure.version)


def add_guided_visit(
    clinic,
    patient,
    day,
    fraction,
    *,
    voice=Voice.TE,
    tasks=GUIDED_TASKS,
    microphone="Headset",
    recording=None,
):
    """Add a visit with values `fraction` of the way from worst to best, plus 0.005 per take."""
    visit = add_visit(clinic, patient, day)
    for task in tasks:
        clinic.add_take(
            Take(visit.id, task, voice, microphone=microphone), recording or make_sawtooth(8)
        )
    aggregate = clinic.load_visit_aggregate(visit.id)
    for index, take in enumerate(aggregate.takes):
        results = {
            measure.id: _make_result(measure, fraction + index / 200)
            for measure in select_measures(Request(take.task))
        }
        vowel_id = build_request(take, aggregate).vowel_id
        assessment = Assessment(
            (0, take.duration),
            results,
            vowel_id=vowel_id,
            segments=make_patient_segments(0, take.duration),
        )
        clinic.save_records(StoredAnalysis(take.id, take.task, voice, assessment))
    return visit

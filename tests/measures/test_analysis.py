import threading
from concurrent.futures import CancelledError
from copy import replace

import pytest

from teqa_gui.assets import RESOURCES
from teqa_gui.audio.files import read_audio
from teqa_gui.measures import analysis
from teqa_gui.measures.catalogue import catalogue
from teqa_gui.measures.excerpt import shared
from teqa_gui.measures.measure import Group
from teqa_gui.measures.values import Request, Task, Voice

TAKE = read_audio(RESOURCES / "demo" / "passage.flac").slice_interval(0, 7)


@pytest.fixture
def set_measures(monkeypatch):
    """A function that replaces the selected measures with its arguments, one per family."""

    def install_measures(*functions):
        measures = [
            replace(catalogue()["cpps"], id=str(index), function=function, group=group)
            for index, (function, group) in enumerate(zip(functions, Group, strict=False))
        ]
        monkeypatch.setattr(analysis, "select_measures", lambda _: measures)

    return install_measures


@pytest.mark.parametrize("voice", [Voice.TE, Voice.LARYNGEAL, Voice.ELECTROLARYNX])
@pytest.mark.parametrize(("task", "name"), [(Task.PASSAGE, "passage"), (Task.VOWEL, "vowel")])
def test_every_measure_has_value_or_specific_reason(task, name, voice):
    take = read_audio(RESOURCES / "demo" / f"{name}.flac").slice_interval(0, 4)
    results = analysis.analyze(take, Request(task, voice, only=tuple(catalogue()))).results
    assert list(results) == list(catalogue())
    for result in results.values():
        assert (result.value is None) == bool(result.reason)
        assert "internal error" not in (result.reason or "")
        assert result.cutoff is None or voice is Voice.LARYNGEAL


def test_failing_measure_does_not_affect_others(set_measures):
    set_measures(lambda _: 1 / 0, lambda _: float("nan"), lambda _: 4)
    assert [result.value for result in analysis.analyze(TAKE).results.values()] == [None, None, 4]


def test_shared_intermediate_is_computed_once(set_measures):
    calls = []

    @shared
    def count_calls(_):
        calls.append(1)
        return len(calls)

    set_measures(count_calls, count_calls, count_calls)
    assert [result.value for result in analysis.analyze(TAKE).results.values()] == [1, 1, 1]


def test_partial_results_are_yielded_and_cancellation_stops_pending_measure(set_measures):
    cancelled = threading.Event()

    def wait_for_cancellation(excerpt):
        cancelled.wait(60)
        excerpt.raise_if_cancelled()

    set_measures(lambda _: 1, wait_for_cancellation)
    assessments = analysis.iter_assessments(analysis.prepare(TAKE, Request(), cancelled))
    assert list(next(item for item in assessments if item.results).results) == ["0"]
    cancelled.set()
    with pytest.raises(CancelledError):
        list(assessments)

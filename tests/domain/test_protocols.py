import pytest
from hypothesis import given
from hypothesis import strategies as st

from teqa_gui.assets import RESOURCES
from teqa_gui.domain.entities import Take, Visit, VisitAggregate
from teqa_gui.domain.protocols import (
    GuidedVisitState,
    ProtocolRun,
    StepState,
    load_protocol,
    needs_retest,
)
from teqa_gui.measures.values import Task, Voice


def create_run(group_ids=(), voice=Voice.TE):
    return ProtocolRun(load_protocol(), group_ids, voice)


def record_step(run, *, is_interrupted=False):
    task = run.current_step.task
    run.start_step()
    if task and not is_interrupted:
        run.request_stop()
    return run.end_step(Take("visit", task) if task else None)


@pytest.mark.parametrize("path", sorted(RESOURCES.glob("protocols/*.toml")), ids=lambda p: p.stem)
def test_protocol_has_unique_titles_and_declares_its_groups(path):
    protocol = load_protocol(path.stem)
    titles = [title for spec in protocol.steps for title in spec.list_titles()]
    assert all(titles) and len(set(titles)) == len(titles)
    assert {spec.group_id for spec in protocol.steps} - {None} == protocol.groups.keys()


def test_standard_protocol_depends_on_groups_and_voice():
    assert [step.title for step in create_run({"phonation"}).enabled_steps] == [
        "Room silence",
        *(f"{Task.VOWEL.label}, {number} of 3" for number in (1, 2, 3)),
        Task.PASSAGE.label,
        "Second reading",
        Task.PHONATION.label,
    ]
    tasks = [step.task for step in create_run({"cape-v"}, Voice.LARYNGEAL).enabled_steps]
    assert tasks[4:] == [Task.PASSAGE, Task.VOWEL_I, Task.SENTENCES, Task.SPEECH]


def test_retest_is_needed_until_one_visit_has_two_takes_in_that_voice():
    once, twice = (
        VisitAggregate(Visit("patient"), (Take("visit", Task.PASSAGE, Voice.TE),) * count, {}, ())
        for count in (1, 2)
    )
    assert needs_retest([once, once], Task.PASSAGE, Voice.TE)
    assert not needs_retest([twice, once], Task.PASSAGE, Voice.TE)
    assert needs_retest([twice], Task.PASSAGE, Voice.ELECTROLARYNX)
    assert not needs_retest([], Task.PASSAGE, Voice.LARYNGEAL)


def test_interrupted_take_leaves_its_step_current_and_is_superseded_by_the_retake():
    run = create_run()
    record_step(run)
    step = run.current_step
    assert record_step(run, is_interrupted=True) is None
    assert (run.current_step, run.state) == (step, GuidedVisitState.READY)
    assert record_step(run) is step is run.previous_step
    assert step.superseded_take_ids == {step.takes[0].id}


def test_retake_of_maximum_phonation_supersedes_nothing():
    run = create_run({"phonation"})
    step = run.enabled_steps[-1]
    for _ in range(2):
        run.select_step(step)
        record_step(run)
    assert len(step.takes) == 2 and not step.superseded_take_ids
    run.set_enabled_groups(())
    assert step in run.enabled_steps


def test_step_cannot_change_during_a_capture_and_a_take_outside_one_is_ignored():
    run = create_run()
    ambient_step, vowel_step = run.steps[:2]
    assert run.end_step(Take("visit")) is None and not ambient_step.takes
    run.start_step()
    run.select_step(vowel_step)
    assert (run.current_step, run.state) == (ambient_step, GuidedVisitState.LISTENING)


def test_enabling_a_group_reopens_a_finished_run():
    run = create_run()
    while run.current_step:
        run.skip_step(run.current_step)
    assert (run.state, run.prompt.text) == (GuidedVisitState.FINISHED, "Thank you.")
    run.set_enabled_groups({"phonation"})
    assert (run.state, run.current_step.task) == (GuidedVisitState.READY, Task.PHONATION)


@given(st.lists(st.sampled_from(["record", "interrupt", "skip", "redo", "pause"]), max_size=30))
def test_run_finishes_only_when_no_step_is_pending(events):
    run = create_run({"phonation"})
    for event in events:
        if event == "redo" and run.previous_step:
            run.select_step(run.previous_step)
        elif event == "pause":
            run.pause_run()
            run.set_idle()
        elif event == "skip" and run.current_step:
            run.skip_step(run.current_step)
        elif run.current_step:
            record_step(run, is_interrupted=event == "interrupt")
        pending_steps = [step for step in run.enabled_steps if step.state is StepState.PENDING]
        assert (run.state is GuidedVisitState.FINISHED) == (run.current_step is None)
        assert run.current_step or not pending_steps

import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from teqa_gui.errors import TeqaError
from teqa_gui.jobs import UNEXPECTED_ERROR_MESSAGE, JobContext, JobQueueId
from tests.event_loop import EventLoop

STORAGE = JobQueueId.STORAGE


@pytest.fixture
def loop():
    loop = EventLoop()
    yield loop
    loop.jobs.shutdown()


def run_until_cancelled(context):
    assert context.cancel_event.wait(20)
    context.raise_if_cancelled()


def test_function_runs_on_a_worker_and_callbacks_on_the_main_thread(loop):
    events = []

    def compute(context):
        context.report_progress(1, 4)
        return threading.current_thread()

    def record(value):
        events.append((value, threading.current_thread()))

    loop.jobs.submit(compute, on_progress=record, on_success=record)
    loop.wait_until_idle()
    (fraction, progress_thread), (worker_thread, success_thread) = events
    assert fraction == 0.25
    assert progress_thread is success_thread is threading.current_thread() is not worker_thread


@given(st.lists(st.sampled_from(JobQueueId), max_size=40))
def test_jobs_of_one_queue_and_owner_run_in_order(queues):
    loop, calls = EventLoop(), []
    for call in enumerate(queues):
        loop.jobs.submit(lambda _, call=call: calls.append(call), queue=call[1], owner=loop)
    loop.wait_until_idle()
    loop.jobs.shutdown()
    for queue in JobQueueId:
        expected = [call for call in enumerate(queues) if call[1] is queue]
        assert [call for call in calls if call[1] is queue] == expected


def test_general_jobs_of_different_owners_run_concurrently(loop):
    barrier, results, owners = threading.Barrier(2), [], (object(), object())
    for owner in owners:
        loop.jobs.submit(lambda _: barrier.wait(20), owner=owner, on_success=results.append)
    loop.wait_until_idle()
    assert sorted(results) == [0, 1]


def test_replace_key_cancels_only_the_predecessor(loop):
    results = []
    loop.jobs.submit(run_until_cancelled, owner=loop, replace_key="a", on_success=results.append)
    loop.jobs.submit(lambda _: "other", owner=loop, replace_key="b", on_success=results.append)
    loop.jobs.submit(lambda _: "latest", owner=loop, replace_key="a", on_success=results.append)
    loop.wait_until_idle()
    assert sorted(results) == ["latest", "other"]


@pytest.mark.parametrize(("has_on_cancel", "expected"), [(False, []), (True, ["done"])])
def test_job_that_finishes_despite_cancellation(loop, has_on_cancel, expected):
    results, finished = [], threading.Event()
    job = loop.jobs.submit(
        lambda _: finished.set() or "done",
        on_success=results.append,
        on_cancel=(lambda: results.append("cancelled")) if has_on_cancel else None,
    )
    assert finished.wait(20)
    job.cancel()
    loop.wait_until_idle()
    assert results == expected


def test_on_cancel_is_called_once_the_job_has_stopped(loop):
    results = []
    loop.jobs.submit(run_until_cancelled, on_cancel=lambda: results.append("cancelled")).cancel()
    loop.wait_until_idle()
    assert results == ["cancelled"]


def test_known_error_goes_to_the_default_handler(loop):
    def raise_error(_):
        raise TeqaError("The disk is full.")

    loop.jobs.submit(raise_error)
    loop.wait_until_idle()
    assert list(map(str, loop.errors)) == ["The disk is full."]


def test_unexpected_error_is_reported_without_its_message_and_raised(loop):
    loop.jobs.submit(lambda _: int("a patient's name"))
    with pytest.raises(ValueError, match="invalid literal"):
        loop.wait_until_idle()
    assert list(map(str, loop.errors)) == [UNEXPECTED_ERROR_MESSAGE]


def test_idle_callback_waits_for_follow_up_jobs(loop):
    events = []

    def submit_follow_up(_):
        loop.jobs.submit(lambda _: "follow-up", queue=STORAGE, on_success=events.append)

    loop.jobs.submit(lambda _: None, queue=STORAGE, on_success=submit_follow_up)
    loop.jobs.call_when_idle(STORAGE, lambda: events.append("idle"))
    loop.wait_until_idle()
    assert events == ["follow-up", "idle"]


def test_shutdown_finishes_writes_and_cancels_other_jobs(loop):
    events = []
    job = loop.jobs.submit(run_until_cancelled)
    loop.jobs.submit(lambda _: job.cancel_event.wait(20), queue=STORAGE)
    loop.jobs.submit(lambda _: events.append("written"), queue=STORAGE, on_success=events.append)
    loop.jobs.shutdown()
    loop.wait_until_idle()
    assert events == ["written"]
    assert job.cancel_event.is_set()


def test_nested_progress_is_scaled_to_the_whole():
    fractions = []
    for _, _, context in JobContext(on_progress=fractions.append).iter_with_progress("ab"):
        context.report_progress(1, 2)
    assert fractions == [0, 0.25, 0.5, 0.75]

"""Captures and files become stored takes, without a window."""

import time
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile

from teqa_gui.audio.portaudio_worker import AudioBlock
from teqa_gui.audio.recording import CaptureMode
from teqa_gui.audio.streams import Capture
from teqa_gui.measures.values import Task, Voice
from teqa_gui.services.analysis import AnalysisService
from teqa_gui.services.recording import RecordingService
from teqa_gui.services.session import Session
from teqa_gui.storage.clinic_directory import create_clinic
from teqa_gui.storage.recovery_journal import RecoveryJournal
from tests import signals
from tests.event_loop import EventLoop
from tests.factories import PASSPHRASE

VOWEL = signals.make_recording(0.5 * signals.make_vowel(110, 1.0))


@pytest.fixture
def app():
    loop = EventLoop()
    session = Session(loop.jobs, loop.errors.append)
    analysis = AnalysisService(session)
    service = RecordingService(session, analysis, loop.errors.append)
    yield SimpleNamespace(loop=loop, session=session, service=service)
    analysis.close()
    session.close()
    loop.jobs.shutdown()


def start_capture(app, voice=Voice.TE):
    capture = Capture("Headset", channel_index=0)
    app.service.start_take(capture, Task.PHONATION, voice)
    data = VOWEL.samples.tobytes()
    capture.handle_message(
        AudioBlock(data, VOWEL.rate, 1, CaptureMode.SHARED, time.monotonic(), False)
    )
    return capture


def record_take(app, voice=Voice.TE):
    capture = start_capture(app, voice)
    capture.stop_stream()
    app.service.finish_take(capture.get_recording())
    app.loop.wait_until_idle()
    return app.session.state.take


def test_capture_is_stored_and_analyzed_and_its_voice_type_carries_over(app):
    take = record_take(app)
    assert (take.microphone, take.voice, take.prompt_text) == ("Headset", Voice.TE, "aaah")
    analysis = app.session.state.visit_aggregate.analyses[take.id]
    assert analysis.assessment.results["mpt"].value == pytest.approx(1, abs=0.1)
    second_take = record_take(app, Voice.LARYNGEAL)
    assert second_take.id != take.id and second_take.voice is Voice.TE
    assert not app.loop.errors


def test_deleted_takes_can_be_restored(app):
    take = record_take(app)
    assert app.service.delete_takes({"unknown"}) is None
    restore_takes = app.service.delete_takes({take.id})
    app.loop.wait_until(lambda: not app.session.state.take)
    restore_takes()
    assert app.loop.wait_until(lambda: app.session.state.take) == take


def test_capture_in_progress_is_recoverable_from_the_journal(app, clinic_directory):
    clinic = create_clinic(clinic_directory, "Clinician", PASSPHRASE)[0]
    app.session.open_clinic(clinic)
    app.loop.wait_until_idle()
    start_capture(app)
    app.loop.wait_until(lambda: any(clinic_directory.glob("drafts/*")), 10)
    app.loop.wait_until(lambda: not app.loop.jobs.pending_jobs)
    [recovered] = RecoveryJournal().recover_visits(clinic, pytest.fail)
    [take] = recovered.store.list_takes(recovered.visit.id)
    assert take.microphone == "Headset"
    assert np.array_equal(recovered.store.load_recording(take.id).samples, VOWEL.samples)


def test_unusable_files_are_reported_and_the_others_are_imported(app, tmp_path):
    paths = [tmp_path / name for name in ("silent.wav", "vowel.wav", "missing.wav")]
    soundfile.write(paths[0], np.zeros(VOWEL.rate), VOWEL.rate)
    soundfile.write(paths[1], VOWEL.samples, VOWEL.rate)
    app.service.import_files(Task.PHONATION, paths)
    app.loop.wait_until_idle()
    assert [take.task for take in app.session.state.visit_aggregate.takes] == [Task.PHONATION]
    lines = str(app.loop.errors[-1]).splitlines()
    assert [line.split(":")[0] for line in lines] == ["silent.wav", "missing.wav"]

from copy import replace

import numpy as np
import pytest

from teqa_gui.audio.portaudio_worker import AudioBlock
from teqa_gui.audio.recording import CaptureMode
from teqa_gui.audio.streams import Capture
from teqa_gui.domain.entities import Patient
from teqa_gui.domain.rhyme.entities import RhymeResponse, RhymeTest
from teqa_gui.dsp.word_location import locate_word
from teqa_gui.errors import TeqaError
from teqa_gui.jobs import JobContext
from teqa_gui.measures.asr.model_location import DIRECTORY_VARIABLE
from teqa_gui.measures.values import Voice
from teqa_gui.services.import_export.archive_export import export_archive
from teqa_gui.services.import_export.archive_import import import_archive
from teqa_gui.services.listening import ListeningState
from teqa_gui.services.reporting import ReportRequest
from teqa_gui.services.rhyme.automatic_scoring import AutomaticScoringService
from teqa_gui.services.rhyme.listening import RhymeListening, find_or_create_listener
from teqa_gui.services.rhyme.reading import RhymeReading
from teqa_gui.services.verification import verify_clinic
from teqa_gui.storage import backup_config, snapshots
from teqa_gui.storage.clinic_directory import open_clinic, restore_clinic
from teqa_gui.storage.recovery_journal import RecoveryJournal, has_journal_files
from tests import signals
from tests.factories import PASSPHRASE, list_audio_files

RATE = signals.RATE
WORD = signals.make_whisper(0.3)


class SimulatedPatient:
    """Feeds a capture in blocks of 50 ms, over room noise."""

    def __init__(self, session, loop, language="en"):
        self.capture, self._rng = Capture("Test microphone"), np.random.default_rng(0)
        self.reading = RhymeReading(session, self.capture, language, Voice.TE, loop.errors.append)
        self.wait_seconds(1.2)

    def emit_samples(self, samples):
        noisy = (samples + self._rng.normal(0, 5e-4, len(samples))).astype(np.float32)
        for block in np.split(noisy, range(RATE // 20, len(noisy), RATE // 20)):
            self.capture.handle_message(make_block(block, self.capture.duration))
            self.reading.poll_capture()

    def wait_seconds(self, seconds):
        self.emit_samples(np.zeros(round(seconds * RATE)))

    def say_words(self, count):
        words = []
        for _ in range(count):
            words.append(self.reading.displayed_word)
            self.emit_samples(WORD)
            self.wait_seconds(1)
        return words

    def stop_test(self):
        self.capture.stop_stream()
        return self.reading.save_test(self.capture.get_recording())


def make_block(samples, start):
    return AudioBlock(
        data=samples.tobytes(),
        rate=RATE,
        channel_count=1,
        has_overflowed=False,
        mode=CaptureMode.SHARED,
        arrival_time=start + len(samples) / RATE,
    )


def record_test(session, loop, word_count=3):
    patient = SimulatedPatient(session, loop)
    patient.say_words(word_count)
    assert patient.stop_test()
    loop.wait_until_idle()
    return session.state.visit_aggregate.rhyme_tests[-1]


@pytest.fixture
def visit(session, loop, disk_clinic):
    session.open_clinic(disk_clinic)
    disk_clinic.save_records(patient := Patient("Ana"))
    session.open_patient(patient)
    loop.wait_until_idle()
    return session.state.visit


def test_words_advance_on_speech_only_and_a_stop_retains_the_last(session, loop):
    patient = SimulatedPatient(session, loop)
    words = patient.say_words(2)
    patient.emit_samples(WORD[: RATE // 50])  # a click
    patient.wait_seconds(1)
    patient.emit_samples(0.05 * WORD)  # a breath
    patient.wait_seconds(3)
    assert len(patient.reading.test.items) == 2
    patient.reading.repeat_last_word()
    assert patient.say_words(1) == words[1:]
    patient.reading.advance_word()
    patient.wait_seconds(1)
    patient.emit_samples(WORD)
    assert patient.stop_test()
    loop.wait_until_idle()
    [test], state = session.state.visit_aggregate.rhyme_tests, session.state
    assert [item.target for item in test.items[:2]] == words and test.items[1].start > 8
    audio = state.repository.load_recording(test.id)
    clips = [audio.slice_interval(item.start, item.end).samples for item in test.items]
    assert [bool(locate_word(clip, RATE)) for clip in clips] == [True, True, False, True]
    assert not state.visit_aggregate.takes and session.has_unsaved_visit


def test_without_hands_free_only_the_key_advances(session, loop):
    patient = SimulatedPatient(session, loop)
    patient.reading.is_hands_free = False
    assert len(set(patient.say_words(2))) == 1
    patient.reading.advance_word()
    patient.wait_seconds(0.5)
    assert len(patient.reading.test.items) == 1
    patient.stop_test()


def test_a_test_without_words_leaves_no_record_or_journal(session, loop, visit, clinic_directory):
    patient = SimulatedPatient(session, loop)
    loop.wait_until(lambda: has_journal_files(clinic_directory))
    assert not patient.stop_test()
    loop.wait_until_idle()
    assert not session.state.history and not has_journal_files(clinic_directory)


def test_an_interrupted_reading_is_recovered(session, loop, visit, disk_clinic):
    patient = SimulatedPatient(session, loop)
    words = patient.say_words(2)
    patient.capture.stop_stream()
    loop.wait_until(lambda: has_journal_files(disk_clinic.directory))
    loop.wait_until_idle()
    [recovered] = RecoveryJournal().recover_visits(disk_clinic, pytest.fail)
    [test] = disk_clinic.load_visit_aggregate(recovered.visit.id).rhyme_tests
    assert [item.target for item in test.items] == words
    assert disk_clinic.load_recording(test.id).duration == pytest.approx(patient.capture.duration)


def test_an_unsaved_visit_is_journaled_and_saved_with_its_test(session, loop, disk_clinic):
    session.open_clinic(disk_clinic)
    test = record_test(session, loop)
    [recovered] = RecoveryJournal().recover_visits(disk_clinic, pytest.fail)
    saved = disk_clinic.copy_visit(recovered.store, recovered.visit.id, Patient("Ana"))
    assert disk_clinic.load_visit_aggregate(saved.id).rhyme_tests == (test,)
    assert disk_clinic.load_recording(test.id).duration == test.duration


def test_move_verify_and_erase_include_the_test(session, loop, visit, disk_clinic):
    test = record_test(session, loop)
    disk_clinic.save_records(other := Patient("Bo"))
    target = disk_clinic.move_record(visit, other)
    expected = replace(test, visit_id=target.id)
    assert disk_clinic.load_visit_aggregate(target.id).rhyme_tests == (expected,)
    report = verify_clinic(disk_clinic)
    assert not report.problems and report.intact_counts["audio_files"] == 1
    disk_clinic.erase_record(other)
    assert not disk_clinic.has_record(RhymeTest, test.id)
    assert not list_audio_files(disk_clinic.directory)
    loop.wait_until_idle()


def test_export_import_and_backup_carry_the_test(
    session, loop, visit, disk_clinic, clinic, tmp_path, qapp
):
    test = replace(record_test(session, loop), recognizer_responses=tuple(RhymeResponse))
    disk_clinic.save_records(test)
    samples = disk_clinic.load_recording(test.id).samples
    export = export_archive(disk_clinic, [session.state.patient], tmp_path, JobContext())
    assert len((export.directory / "rhyme_tests.csv").read_text("utf-8").splitlines()) == 4
    for expected_count in (1, 0):
        result = import_archive(clinic, export.directory, JobContext())
        assert result.added_counts["rhyme test"] == expected_count
        assert not (result.warnings or result.unresolved_conflicts)
    (tmp_path / "backups").mkdir()
    backup_config.set_target_directory(disk_clinic.directory, tmp_path / "backups")
    [snapshot] = snapshots.list_snapshots(disk_clinic.create_backup().all_directories[0])
    restore_clinic(tmp_path / "restored", snapshot, PASSPHRASE)
    with open_clinic(tmp_path / "restored", PASSPHRASE) as restored:
        for repository in (clinic, restored):
            assert repository.get_record(RhymeTest, test.id) == test
            assert np.array_equal(repository.load_recording(test.id).samples, samples)
    loop.wait_until_idle()


def test_a_listener_resumes_and_appears_in_the_note(session, loop):
    test, word_count = record_test(session, loop, 12), 12
    for response_count in (5, 7):
        listening = RhymeListening(session, test, find_or_create_listener(test, "Bo "))
        for _ in range(response_count):
            loop.wait_until(lambda item=listening: item.state is ListeningState.READY)
            assert 0.3 < listening.begin_playback().duration < 1.5
            listening.end_playback(is_complete=True)
            listening.save_response(RhymeResponse.TARGET)
        loop.wait_until_idle()
        [test] = session.state.visit_aggregate.rhyme_tests
    assert test.listeners[0].responses == (RhymeResponse.TARGET,) * word_count
    assert "Listener: Bo\n- Words correct (95% interval): 100% (76 to 100)" in (
        ReportRequest(session.state).compose_note()
    )
    with pytest.raises(TeqaError, match="already scored"):
        find_or_create_listener(test, "bo")


def test_the_target_is_on_either_side(session, loop):
    test = replace(record_test(session, loop, 12), id="fixed")
    listener, first_choices = find_or_create_listener(test, "Bo"), set()
    listening = RhymeListening(session, test, listener)
    listening.close()
    for index in range(12):
        responses = tuple(None if other == index else RhymeResponse.TARGET for other in range(12))
        listening.listener = replace(listener, responses=responses)
        first_choices.add(listening.list_choices()[0][1])
    assert first_choices == {RhymeResponse.TARGET, RhymeResponse.ALTERNATIVE}


def test_a_missing_recognizer_names_its_command_and_is_retried(
    session, loop, monkeypatch, tmp_path, recognizer
):
    scoring = AutomaticScoringService(session)
    with monkeypatch.context() as patch:
        patch.setenv(DIRECTORY_VARIABLE, str(tmp_path))
        test = record_test(session, loop, 1)
    assert "teqa models install" in scoring.status_by_test_id[test.id]
    scoring.retry_failed_tests()
    loop.wait_until_idle()
    assert len(session.state.visit_aggregate.rhyme_tests[0].recognizer_responses) == 1
    assert not scoring.status_by_test_id

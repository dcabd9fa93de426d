import datetime
import threading
from concurrent.futures import ThreadPoolExecutor
from copy import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from teqa_gui.audio.recording import RecordingFlag
from teqa_gui.domain.entities import (
    AuditAction,
    FieldAnswer,
    Patient,
    Rating,
    RecordChange,
    StoredAnalysis,
    Take,
    Visit,
)
from teqa_gui.errors import TeqaError
from teqa_gui.measures.values import Assessment, Curve, Request, Result, Task, Voice
from teqa_gui.storage import audio_codec
from teqa_gui.storage.repository import ClinicRepository
from tests.factories import CLIPPING, FORM_ID, add_take, add_visit, list_audio_files, make_sawtooth


@given(st.text(), st.none() | st.dates())
def test_any_text_round_trips(text, birth_date):
    patient = Patient(text, text, birth_date, text, text, text)
    with ClinicRepository.create_in_memory() as clinic:
        visit = add_visit(clinic, patient, notes=text)
        assert clinic.list_patients(text) == [patient]
        assert clinic.list_visits(patient.id) == [visit]


def test_take_metadata_time_zone_and_flags_round_trip(clinic):
    visit = add_visit(clinic, Patient("Bo"))
    time = datetime.datetime.fromisoformat("2026-03-01T10:02:00+05:30")
    take = Take(
        visit.id,
        Task.VOWEL,
        Voice.TE,
        "Finger",
        "Headset",
        time,
        "ah",
        quality_check_overridden=True,
    )
    stored = clinic.add_take(
        take, replace(make_sawtooth(2), flags=frozenset({RecordingFlag.LOSSY}))
    )
    assert stored == replace(take, duration=2.0, flags={RecordingFlag.LOSSY})
    assert clinic.list_takes(visit.id)[0].time.isoformat() == time.isoformat()
    assert clinic.load_recording(take.id).flags == {RecordingFlag.LOSSY}
    clinic.save_records(replace(take, occlusion="Valve"))
    assert clinic.list_takes(visit.id) == [replace(stored, occlusion="Valve")]


def test_assessment_round_trips_in_order(clinic):
    take = add_take(clinic, add_visit(clinic, Patient("Bo")), {})
    curve = Curve((0.5, 1.0), (np.float32(2), float("inf")))
    results = {
        "z": Result(np.float64(1 / 3), None, (0.1, 0.5), 0.4, curve, "Careful.", (CLIPPING,), "7"),
        "a": Result(None, "Needs a held vowel.", version="2"),
    }
    request = Request(take.task, take.voice, start=0.25)
    analysis = StoredAnalysis.from_request(
        take.id, request, Assessment((0.25, 1.0), results, (CLIPPING,), True)
    )
    clinic.save_records(analysis)
    assert clinic.get_analysis(take.id) == analysis
    assert list(clinic.get_analysis(take.id).assessment.results) == ["z", "a"]
    assert analysis.selection == (0.25, 1.0)


def test_analysis_for_another_voice_type_is_hidden(clinic):
    visit = add_visit(clinic, Patient("Bo"))
    take = add_take(clinic, visit, {"m1": 3.0}, voice=Voice.LARYNGEAL)
    clinic.save_records(replace(take, voice=Voice.TE))
    assert clinic.get_analysis(take.id) is None
    assert not clinic.load_visit_aggregate(visit.id).analyses


def test_empty_answer_is_dropped_and_zero_is_retained(clinic):
    visit = add_visit(clinic, Patient("Bo"))
    clinic.save_records(
        Rating(visit.id, FORM_ID, "Ana", {"strain": FieldAnswer(0), "pitch": FieldAnswer()})
    )
    assert clinic.list_ratings(visit.id)[0].answers == {"strain": FieldAnswer(0)}


def test_visits_are_listed_by_date(clinic):
    patient = Patient("Bo")
    late, early = add_visit(clinic, patient, day=9), add_visit(clinic, patient, day=2)
    assert clinic.list_visits(patient.id) == [early, late]


def test_soft_deleted_record_is_hidden_until_restored(clinic):
    patient = Patient("Bo")
    visit = add_visit(clinic, patient)
    retained_take, deleted_take = add_take(clinic, visit, {}), add_take(clinic, visit, {})
    clinic.soft_delete_record(deleted_take)
    clinic.soft_delete_record(patient)
    clinic.save_records(replace(patient, sex="M"))
    assert clinic.list_patients() == clinic.list_patients("bo") == []
    clinic.restore_record(patient)
    assert len(clinic.list_patients()) == 1 and clinic.list_takes(visit.id) == [retained_take]
    clinic.restore_record(deleted_take)
    assert clinic.list_takes(visit.id) == [retained_take, deleted_take]
    assert (
        clinic.get_analysis(deleted_take.id)
        and clinic.load_recording(deleted_take.id).duration == 1
    )


def test_subscribers_are_notified_only_of_actual_changes(clinic):
    notifications = []
    clinic.add_subscriber(notifications.append)
    patient = Patient("Bo")
    visit, renamed = Visit(patient.id), replace(patient, name="Bob")
    clinic.save_records(patient, visit)
    for _ in range(2):
        clinic.save_records(renamed)
        clinic.soft_delete_record(visit)
    clinic.restore_record(visit)
    assert notifications == [
        (RecordChange(AuditAction.ADDED, patient), RecordChange(AuditAction.ADDED, visit)),
        (RecordChange(AuditAction.EDITED, renamed),),
        (RecordChange(AuditAction.DELETED, visit),),
        (RecordChange(AuditAction.RESTORED, visit),),
    ]


@pytest.mark.parametrize(
    ("record", "error", "message"),
    [
        (Visit("nobody"), TeqaError, "That patient is not in this clinic"),
        (Take("silent"), TeqaError, "That take is not in this clinic"),
        (Patient("half a character \ud83d"), TeqaError, "character"),
        (Patient("Cy", birth_date="yesterday"), TypeError, "birth_date"),
    ],
)
def test_save_is_atomic(clinic, record, error, message):
    notifications = []
    clinic.add_subscriber(notifications.append)
    with pytest.raises(error, match=message):
        clinic.save_records(Patient("Bo"), record)
    assert clinic.list_patients() == notifications == []


@pytest.fixture
def unsaved_visit(clinic):
    visit = add_visit(clinic, Patient(""), notes="Walk-in.")
    add_take(clinic, visit, {"m1": 3.0})
    add_take(clinic, visit, {"m1": 4.0})
    clinic.soft_delete_record(add_take(clinic, visit, {}))
    clinic.save_records(Rating(visit.id, FORM_ID, "", {"strain": FieldAnswer(5)}))
    return clinic.load_visit_aggregate(visit.id)


def test_copy_visit_retains_ids(clinic, unsaved_visit, disk_clinic):
    patient = Patient("Bo")
    for _ in range(2):
        visit = disk_clinic.copy_visit(clinic, unsaved_visit.visit.id, patient)
    assert disk_clinic.list_patients() == [patient]
    assert visit == replace(unsaved_visit.visit, patient_id=patient.id)
    ratings = (replace(unsaved_visit.ratings[0], rater=disk_clinic.clinician_name),)
    assert disk_clinic.load_patient_history(patient.id) == [
        replace(unsaved_visit, visit=visit, ratings=ratings)
    ]
    assert np.array_equal(
        disk_clinic.load_recording(unsaved_visit.takes[1].id).samples, make_sawtooth().samples
    )


def test_copy_visit_merges_into_target_visit(clinic, unsaved_visit, disk_clinic):
    patient = Patient("Bo")
    existing = add_visit(disk_clinic, patient, notes="Booked.")
    add_take(disk_clinic, existing, {})
    disk_clinic.copy_visit(clinic, unsaved_visit.visit.id, patient, target_visit=existing)
    [merged] = disk_clinic.load_patient_history(patient.id)
    assert (len(merged.takes), merged.visit.notes) == (3, "Booked.\n\nWalk-in.")


def test_failed_copy_leaves_no_records_or_files(clinic, unsaved_visit, disk_clinic):
    [(file,)] = clinic._database.fetch_rows(
        "SELECT file FROM sounds WHERE id = ?", unsaved_visit.takes[1].id
    )
    clinic._audio_store._blob_store.remove_blob(file)
    with pytest.raises(TeqaError, match="sound is missing"):
        disk_clinic.copy_visit(clinic, unsaved_visit.visit.id, Patient("Bo"))
    assert disk_clinic.list_patients() == []
    assert list_audio_files(disk_clinic.directory) == []


def test_in_memory_clinic_has_no_file(clinic):
    assert [file for *_, file in clinic._database.fetch_rows("PRAGMA database_list")] == [""]
    assert clinic._database.fetch_rows("PRAGMA temp_store") == [(2,)]


def test_concurrent_reads_and_writes(disk_clinic):
    def save_and_read(number):
        patient = Patient(f"Patient {number}")
        add_take(disk_clinic, add_visit(disk_clinic, patient), {"m1": float(number)})
        [contents] = disk_clinic.load_patient_history(patient.id)
        return contents.rank_analyses()[0].assessment.results["m1"].value

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(save_and_read, range(24))) == list(range(24))
    assert len(disk_clinic.list_patients()) == 24


def test_audio_encoding_does_not_block_other_calls(clinic, monkeypatch):
    visit = add_visit(clinic, Patient("Bo"))
    earlier = add_take(clinic, visit, {})
    barrier, encode = threading.Barrier(2, timeout=20), audio_codec._encode_block

    def encode_after_barrier(block):
        barrier.wait()
        barrier.wait()
        return encode(block)

    monkeypatch.setattr(audio_codec, "_encode_block", encode_after_barrier)
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(clinic.add_take, Take(visit.id), make_sawtooth())
        barrier.wait()
        clinic.save_records(replace(visit, notes="typed meanwhile"))
        assert clinic.load_recording(earlier.id).duration == 1
        barrier.wait()
        assert future.result() in clinic.list_takes(visit.id)


def test_closed_repository_raises(clinic):
    clinic.close()
    with pytest.raises(TeqaError, match="closed"):
        clinic.list_patients()

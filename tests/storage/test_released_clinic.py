"""The reference clinic, backup and export beside the corpora must match their manifest."""

import hashlib
import json
import shutil
import stat

import pytest

from teqa_gui.domain.entities import ClinicalEvent, Goal, SignedReport
from teqa_gui.domain.study_entities import StudyParticipant
from teqa_gui.jobs import JobContext
from teqa_gui.services.import_export.archive_import import import_archive
from teqa_gui.storage.clinic_directory import open_clinic, recover_clinic, restore_clinic
from teqa_gui.storage.snapshots import find_snapshots
from tests.conftest import skip_outside_ci
from tests.storage.stored_contents import hash_samples, to_json_values


@pytest.fixture
def released_directory(corpora, tmp_path):
    """A writable copy of the reference files, which are read-only."""
    source = corpora.parent / "released" / "format_1"
    if not source.is_dir():
        skip_outside_ci("Needs released/format_1 beside the TEQA_CORPORA directory.")
    directory = shutil.copytree(source, tmp_path / "released")
    for path in (directory, *directory.rglob("*")):
        path.chmod(path.stat().st_mode | stat.S_IWUSR)
    return directory


@pytest.fixture
def manifest(released_directory):
    return json.loads((released_directory / "manifest.json").read_bytes())


def describe_take(clinic, take):
    recording = clinic.load_recording(take.id)
    results = clinic.get_analysis(take.id).assessment.results
    return {
        "id": take.id,
        "task": take.task,
        "voice": take.voice,
        "sample_rate": recording.rate,
        "sample_count": len(recording.samples),
        "sha256": hash_samples(recording),
        "results": {measure_id: result.value for measure_id, result in results.items()},
    }


def describe_rating(rating):
    answers = {key: [item.score, item.choices, item.text] for key, item in rating.answers.items()}
    return {"form": rating.form_id, "rater": rating.rater, "answers": answers}


def describe_report(report):
    return {
        "signer": report.signer,
        "is_amendment": report.amends is not None,
        "reason": report.reason,
        "sha256": hashlib.sha256(report.pdf).hexdigest(),
    }


def describe_visit(clinic, visit):
    return {
        "date": visit.date,
        "notes": visit.notes,
        "takes": [describe_take(clinic, take) for take in clinic.list_takes(visit.id)],
        "ratings": [describe_rating(rating) for rating in clinic.list_ratings(visit.id)],
        "reports": [
            describe_report(report) for report in clinic.list_children(SignedReport, visit.id)
        ],
    }


def describe_patient(clinic, patient):
    return {
        "name": patient.name,
        "record_number": patient.record_number,
        "birth_date": patient.birth_date,
        "goals": [[goal.trend_key, goal.target] for goal in clinic.list_children(Goal, patient.id)],
        "events": [
            [item.kind, item.date, item.note]
            for item in clinic.list_children(ClinicalEvent, patient.id)
        ],
        "visits": [describe_visit(clinic, visit) for visit in clinic.list_visits(patient.id)],
    }


def describe_study(clinic, study):
    answer_counts = [
        listener.response_count for listener in clinic.list_children(StudyParticipant, study.id)
    ]
    return {"name": study.name, "sample_count": len(study.samples), "answer_counts": answer_counts}


def assert_patients_match(clinic, manifest):
    patients = [describe_patient(clinic, patient) for patient in clinic.list_patients()]
    assert to_json_values(patients) == manifest["patients"]


def assert_clinic_matches(clinic, manifest, new_audit_entry_count=0):
    assert_patients_match(clinic, manifest)
    actual = {
        "clinicians": [account.name for account in clinic.list_clinicians()],
        "binned_takes": [
            describe_take(clinic, deleted.record) for deleted in clinic.list_deleted()
        ],
        "studies": [describe_study(clinic, study) for study in clinic.list_studies()],
        "audit_entry_count": len(clinic.list_audit_entries()) - new_audit_entry_count,
    }
    assert to_json_values(actual) == manifest["not_in_export"]


def test_clinic_matches_the_manifest_for_every_clinician(released_directory, manifest):
    for name, passphrase in manifest["passphrases"].items():
        with open_clinic(released_directory / "clinic", passphrase) as clinic:
            assert clinic.clinician_name == name
            assert_clinic_matches(clinic, manifest)


def test_restored_backup_matches_the_manifest(released_directory, manifest, tmp_path):
    [snapshot] = find_snapshots(released_directory / "backup")
    directory, recovery_key = tmp_path / "restored", manifest["recovery_key"]
    assert restore_clinic(directory, snapshot, recovery_key) == 0
    name = next(iter(manifest["passphrases"]))
    with recover_clinic(directory, recovery_key, "a new passphrase", name) as clinic:
        assert_clinic_matches(clinic, manifest, new_audit_entry_count=1)


def test_imported_export_matches_the_manifest(released_directory, manifest, clinic):
    assert import_archive(clinic, released_directory / "export", JobContext()).warnings == []
    assert_patients_match(clinic, manifest)

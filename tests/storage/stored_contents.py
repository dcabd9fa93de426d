"""Dumps of a clinic's contents, keyed by stored names so that no Python rename can change them."""

import hashlib

import msgspec

from teqa_gui.domain.entities import (
    ClinicalEvent,
    Goal,
    Patient,
    Preference,
    Rating,
    SignedReport,
    StoredAnalysis,
    Take,
    Visit,
)
from teqa_gui.domain.study_entities import Study, StudyParticipant
from teqa_gui.services.authentication import AUTO_LOCK_PREFERENCE, AutoLockSettings
from teqa_gui.services.custom_models import list_installed_models
from teqa_gui.services.reporting import load_letterhead

RECORD_TYPES = {
    "patients": Patient,
    "visits": Visit,
    "takes": Take,
    "analyses": StoredAnalysis,
    "ratings": Rating,
    "goals": Goal,
    "events": ClinicalEvent,
    "signed_reports": SignedReport,
    "preferences": Preference,
    "studies": Study,
    "listeners": StudyParticipant,
}


def to_json_values(value):
    return msgspec.json.decode(msgspec.json.encode(value))


def hash_samples(recording):
    return hashlib.sha256(recording.samples.astype("<f4")).hexdigest()


def load_table(clinic, table):
    """Return the records of `table` in order of id, including soft-deleted ones."""
    rows = clinic._database.fetch_rows(f"SELECT id FROM {table} ORDER BY id")
    return [clinic.get_record(RECORD_TYPES[table], record_id) for (record_id,) in rows]


def dump_records(clinic):
    """Return every record by table name, and the sample rate and digest of every recording."""
    records = {table: load_table(clinic, table) for table in RECORD_TYPES}
    recordings = {take.id: clinic.load_recording(take.id) for take in records["takes"]}
    for study in records["studies"]:
        recordings |= {audio_id: clinic.load_study_audio(audio_id) for audio_id in study.audio_ids}
    audio = {key: [value.rate, hash_samples(value)] for key, value in recordings.items()}
    return to_json_values({**records, "sounds": audio})


def dump_preferences(clinic):
    """Return each preference as decoded by the type that reads it."""
    return to_json_values(
        {
            "letterhead": load_letterhead(clinic),
            "locking": clinic.get_preference(AUTO_LOCK_PREFERENCE, AutoLockSettings()),
            "own models": list_installed_models(clinic),
        }
    )


def dump_clinic(clinic):
    """Return `dump_records` with the soft-deleted ids, the accounts and the audit log."""
    account_rows = clinic.list_clinicians()
    audit_entries = {
        str(entry.number): {
            "number": entry.number,
            "time": entry.time,
            "clinician": entry.clinician_name,
            "action": entry.action,
            "what": entry.description,
            "patient_id": entry.patient_id,
            "patient": entry.patient,
        }
        for entry in clinic.list_audit_entries()
    }
    return dump_records(clinic) | to_json_values(
        {
            "deleted": [deleted.id for deleted in clinic.list_deleted()],
            "clinicians": [{"id": account.id, "name": account.name} for account in account_rows],
            "audit": audit_entries,
        }
    )

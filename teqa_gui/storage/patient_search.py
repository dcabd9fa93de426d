"""Patient search by name and record number, ignoring case, accents and punctuation."""

from operator import itemgetter

from teqa_gui.domain.entities import Patient
from teqa_gui.formatting import fold_text
from teqa_gui.storage import row_mapping
from teqa_gui.storage.database import Database

type _Entry = tuple[str, str, Patient]
"""The folded name, the searchable text and the patient."""


class PatientSearch:
    """A linear scan over a cache of the active patients, which the first search loads."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._entries: dict[str, _Entry] = {}

    def find_patients(self, query: str, limit: int | None = None) -> list[Patient]:
        """Return the patients who match every word of `query`, sorted by name."""
        with self._database.acquire_lock():
            if not self._entries:
                patients = row_mapping.list_all(self._database, Patient)
                self._entries = {patient.id: _create_entry(patient) for patient in patients}
            entries = list(self._entries.values())
        for word in fold_text(query).split():
            entries = [entry for entry in entries if word in entry[1]]
        return [entry[2] for entry in sorted(entries, key=itemgetter(0))[:limit]]

    def update_patient(self, patient: Patient) -> None:
        """Update the cache after `patient` was saved. The caller holds the database's lock."""
        if self._entries and row_mapping.is_stored_and_not_deleted(self._database, patient):
            self._entries[patient.id] = _create_entry(patient)

    def clear_cache(self) -> None:
        """Drop the cache, as after a deletion or a rollback."""
        self._entries = {}


def _create_entry(patient: Patient) -> _Entry:
    name = fold_text(patient.name)
    return name, f"{name} {fold_text(patient.record_number).replace(' ', '')}", patient

"""A small clinic with every record type, and text that exports commonly corrupt."""

import csv
import datetime
from copy import replace

import numpy as np

from teqa_gui.audio.recording import CaptureMode, Recording, RecordingFlag
from teqa_gui.domain.entities import (
    ClinicalEvent,
    EventKind,
    FieldAnswer,
    Goal,
    Patient,
    Rating,
    SignedReport,
    Take,
)
from teqa_gui.measures.values import Curve, Result
from teqa_gui.storage.repository import ClinicRepository
from tests.factories import FORM_ID, PATIENT_NAMES, add_take, add_visit, make_sawtooth

NOTES = [
    "voice <soft> today; R&D, <img src=x>\r\n\n" + 'Three "pages" long. ' * 600,
    "=1+1",
    "'=already guarded",
    "-5 dB \u200f\t",
    "  @home",
]
PATIENTS = [
    Patient(name, f"0071{number}", datetime.date(1951, 2, 1 + number), "Female", "+TL", "'t Hooft")
    for number, name in enumerate(PATIENT_NAMES)
]


def create_edge_case_clinic():
    """Return an in-memory clinic that contains PATIENTS."""
    clinic = ClinicRepository.create_in_memory("Dr Quillfeather")
    visits = [
        add_visit(clinic, patient, 1, notes) for patient, notes in zip(PATIENTS, NOTES, strict=True)
    ]
    first_visit, patient = visits[0], PATIENTS[0]
    result = Result(-1 / 3, curve=Curve((0.1, 0.2), (1 / 7, 2.0)), version="1")
    add_take(
        clinic, first_visit, {"cpps": result}, microphone="Łukasz's phone", occlusion="Thumbwise"
    )
    later_visit = add_visit(clinic, patient, 31)
    float_recording = Recording(
        make_sawtooth(0.2).samples * np.float32(2.3), 44_100, frozenset({RecordingFlag.LOSSY})
    )
    take = Take(later_visit.id, prompt_text="Read aloud", capture_mode=CaptureMode.RAW_SHARED)
    clinic.add_take(take, float_recording)
    answers = {
        "free_1": FieldAnswer(12.5, ("Consistent",), "@gurgle"),
        "comments": FieldAnswer(text="Wet"),
    }
    signed = SignedReport(first_visit.id, "visit", "Dr Quillfeather", b"%PDF as issued")
    clinic.save_records(
        Rating(first_visit.id, FORM_ID, "Dr Quillfeather", answers),
        Goal(patient.id, "cpps", 9.5),
        ClinicalEvent(patient.id, EventKind.THERAPY, first_visit.date, later_visit.date, "+block"),
        signed,
        replace(signed, id="amendment", amends=signed.id, reason="-typo", pdf=b"%PDF amended"),
    )
    return clinic


def dump_clinic(clinic):
    """Return every record and every audio sample in `clinic`, for equality checks."""
    return [
        (
            patient,
            clinic.load_patient_history(patient.id),
            clinic.list_children(Goal, patient.id),
            clinic.list_children(ClinicalEvent, patient.id),
            [
                clinic.list_children(SignedReport, visit.id)
                for visit in clinic.list_visits(patient.id)
            ],
            [
                (
                    take.time.isoformat(),
                    recording.rate,
                    recording.flags,
                    recording.samples.tobytes(),
                )
                for visit in clinic.list_visits(patient.id)
                for take in clinic.list_takes(visit.id)
                for recording in [clinic.load_recording(take.id)]
            ],
        )
        for patient in clinic.list_patients()
    ]


def read_csv_rows(path):
    """Return the rows of the CSV file at `path` as dicts."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))

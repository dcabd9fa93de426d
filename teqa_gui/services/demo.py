"""A demo patient whose voice improves. The audio is synthetic; the results are computed."""

import datetime
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass
from functools import partial

from teqa_gui.assets import RESOURCES
from teqa_gui.audio.files import read_audio
from teqa_gui.audio.recording import Recording
from teqa_gui.domain.entities import (
    ClinicalEvent,
    EventKind,
    Goal,
    Patient,
    Take,
    Visit,
    get_local_time,
)
from teqa_gui.errors import TeqaError
from teqa_gui.jobs import JobContext
from teqa_gui.measures.batch import map_in_processes
from teqa_gui.measures.values import Task, Voice
from teqa_gui.services.session import Session
from teqa_gui.services.session_state import VisitRef
from teqa_gui.storage.repository import ClinicRepository

DEMO_CLINICIAN = "Demo"
_SEED = 3
_SEVERITY_GOAL = 30
# (days ago, simulator severity). Today's visit is first because it is displayed first.
_VISIT_SCHEDULE = ((0, 15), (126, 85), (42, 35), (84, 60))
# Classifying change in a TE voice needs repeats, so the baseline has two takes per task.
_BASELINE_DAYS_AGO = 126
DEMO_NOTES = "Synthetic example. No person spoke these takes: a text-to-speech voice was degraded."


@dataclass(frozen=True)
class DemoTake:
    """A synthesized recording with its unsaved take and visit."""

    visit: Visit
    take: Take
    recording: Recording


def open_demo_clinic(session: Session) -> None:
    """Open an in-memory clinic at the demo patient, and add the takes as they are synthesized."""
    clinic, patient = ClinicRepository.create_in_memory(DEMO_CLINICIAN), create_demo_patient()
    current_visit = Visit(patient.id, notes=DEMO_NOTES)
    clinic.save_records(patient, current_visit, *create_demo_goals_and_events(patient))
    session.open_clinic(clinic)
    session.open_visit(VisitRef(clinic, current_visit))

    def add_takes(context: JobContext) -> None:
        with closing(synthesize_demo_takes(current_visit)) as demo_takes:
            for item in demo_takes:
                context.raise_if_cancelled()
                add_take = partial(VisitRef(clinic, item.visit).add_take, item.take, item.recording)
                context.dispatch(partial(session.submit_storage_job, add_take))

    session.jobs.submit(add_takes)


def create_demo_patient() -> Patient:
    """Return the unsaved demo patient."""
    return Patient(
        "Demo patient (synthetic)", "DEMO-1", surgery="None (simulated tracheoesophageal voice)"
    )


def create_demo_goals_and_events(patient: Patient) -> list[Goal | ClinicalEvent]:
    """Return an unsaved severity goal and therapy block for `patient`."""

    def subtract_days(days: int) -> datetime.date:
        return datetime.date.today() - datetime.timedelta(days)

    return [
        Goal(patient.id, "passage/severity", _SEVERITY_GOAL),
        ClinicalEvent(
            patient.id,
            EventKind.THERAPY,
            subtract_days(112),
            subtract_days(56),
            "synthetic example",
        ),
    ]


def synthesize_demo_takes(current_visit: Visit) -> Generator[DemoTake]:
    """Yield a passage reading and a sustained vowel for each visit, as they are synthesized."""
    planned_takes = []
    for days_ago, severity in _VISIT_SCHEDULE:
        time = get_local_time() - datetime.timedelta(days=days_ago)
        visit = (
            Visit(current_visit.patient_id, time.date(), DEMO_NOTES) if days_ago else current_visit
        )
        repeat_count = 2 if days_ago == _BASELINE_DAYS_AGO else 1
        for index, task in enumerate([Task.PASSAGE, Task.VOWEL] * repeat_count):
            take_time = time - datetime.timedelta(minutes=index)
            take = Take(visit.id, task, Voice.TE, "", "Simulated", take_time, task.spec.prompt.text)
            planned_takes.append((visit, take, (task, severity, _SEED + index // 2)))
    # Use worker processes, because the simulator calls Praat, which holds the GIL.
    recordings = map_in_processes(
        _synthesize_recording, [parameters for _, _, parameters in planned_takes]
    )
    for (visit, take, _), recording in zip(planned_takes, recordings, strict=True):
        if isinstance(recording, TeqaError):
            raise recording
        yield DemoTake(visit, take, recording)


def _synthesize_recording(parameters: tuple[Task, int, int]) -> Recording:
    from teqa_gui.dsp.simulator import draw_disorder_parameters, resynthesize_voice

    task, severity, noise_seed = parameters
    clean = read_audio(RESOURCES / "demo" / f"{task}.flac")
    artifacts = draw_disorder_parameters(severity, seed=_SEED)
    return Recording(
        resynthesize_voice(clean.samples, clean.rate, disorder=artifacts, seed=noise_seed),
        clean.rate,
    )

"""Synthetic measures, takes and visits, and fault injection, for the record and report tests."""

import datetime
import errno
import os
from contextlib import contextmanager
from unittest import mock

import numpy as np

from teqa_gui.audio.recording import Recording
from teqa_gui.domain.entities import StoredAnalysis, Take, TakeAnnotations, Visit
from teqa_gui.measures.measure import Better, Group, Measure
from teqa_gui.measures.values import (
    ALL_TASKS,
    ALL_VOICES,
    Assessment,
    Finding,
    Result,
    Segment,
    SegmentKind,
    Task,
    Voice,
)

PATIENT_NAMES = ["Łukasz Wałęsa", "Siobhán O'Brien", "Νίκος Παπάς", "محمد علي", "王芳"]
FORM_ID = "cape_v_style"
PASSPHRASE = "café au lait, no sugar"
CLIPPING = Finding("clipping", "2% of the take is clipped.", bad=True)


def _make_measure(id, name, *, is_primary=False):
    return Measure(
        id=id,
        name=name,
        group=Group.ACOUSTICS,
        unit="/100" if is_primary else "dB",
        better=Better.LOWER if is_primary else Better.HIGHER,
        scale=(0, 100),
        decimals=0 if is_primary else 1,
        meaning="It stands in for a real measure.",
        evidence="",
        version="1",
        function=lambda excerpt: 0.0,
        tasks=ALL_TASKS,
        primary_for=ALL_VOICES if is_primary else frozenset(),
    )


_PRIMARY_IDS = ["severity", "roughness", "breathiness", "strain", "pitch", "loudness"]
FAKE_MEASURES = {
    name: _make_measure(name, f"Estimated {name}", is_primary=True) for name in _PRIMARY_IDS
} | {
    f"m{number}": _make_measure(f"m{number}", f"Acoustic measure {number}") for number in range(25)
}


def patch_measure_catalogue(monkeypatch):
    """Replace the measure catalogue with FAKE_MEASURES in every module that imports it."""
    trend_modules = "domain.trends.builder", "domain.trends.take_groups"
    for module in ("measures.catalogue", *trend_modules, "reports.results_section"):
        monkeypatch.setattr(f"teqa_gui.{module}.catalogue", lambda: FAKE_MEASURES)


def make_sawtooth(seconds=1.0, rate=16_000):
    """Return a 120 Hz sawtooth quantized to 16 bits."""
    wave = (np.arange(round(seconds * rate)) * 120 / rate) % 1 - 0.5
    return Recording(np.round(wave * 2**14) / 2**15, rate)


def make_patient_segments(start, end):
    """Return the segments of a take that holds only the patient."""
    return (Segment(start, end, SegmentKind.PATIENT, True),)


def add_visit(clinic, patient, day=1, notes=""):
    """Save `patient` and a visit on `day`, where day 1 is 1 March 2026."""
    visit = Visit(patient.id, datetime.date(2026, 3, 1) + datetime.timedelta(day - 1), notes)
    clinic.save_records(patient, visit, validate=False)
    return visit


def add_take(
    clinic,
    visit,
    results,
    *,
    task=Task.PASSAGE,
    voice=Voice.TE,
    has_quality_error=False,
    selection=None,
    findings=(),
    segments=(),
    **kwargs,
):
    """Save an analyzed 1 s take. `results` maps measure ids to Results or to plain values."""
    take = clinic.add_take(Take(visit.id, task, voice, **kwargs), make_sawtooth())
    results = {
        name: result if isinstance(result, Result) else Result(result, version="1")
        for name, result in results.items()
    }
    span, findings = selection or (0, 1), (CLIPPING,) if has_quality_error else findings
    assessment = Assessment(
        span, results, findings, segments=segments or make_patient_segments(*span)
    )
    clinic.save_records(StoredAnalysis(take.id, task, voice, assessment, selection))
    if selection:
        clinic.save_records(TakeAnnotations(take.id, selection))
    return take


def read_directory_tree(directory):
    """Return the bytes of every file under `directory`, by relative path."""
    paths = (path for path in directory.rglob("*") if path.is_file())
    return {str(path.relative_to(directory)): path.read_bytes() for path in paths}


def list_audio_files(directory):
    """Return the sorted paths of the audio files in the clinic `directory`."""
    return sorted(directory.glob("sounds/*/*"))


def raise_disk_full(*_):
    raise OSError(errno.ENOSPC, "No space left on device")


def flip_bit(path):
    """Corrupt the file at `path` by flipping one bit of its middle byte."""
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


@contextmanager
def simulate_unreachable(directory):
    """Make `os.stat` fail with EIO at and under `directory`, like a disconnected network drive."""
    stat = os.stat

    def failing_stat(path, **options):
        if str(path).startswith(str(directory)):
            raise OSError(errno.EIO, os.strerror(errno.EIO))
        return stat(path, **options)

    with mock.patch("os.stat", failing_stat):
        yield

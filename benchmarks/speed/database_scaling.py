"""Times the repository and the window on a small clinic and a large one."""

import datetime
import random
import statistics
import time
import timeit
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

from PySide6.QtCore import QEventLoop, QSettings, QTimer, SignalInstance
from PySide6.QtWidgets import QApplication

from benchmarks.speed.event_loop_latency import EventLoopLatencyMonitor
from benchmarks.speed.inputs import InputSizes, load_reading
from benchmarks.speed.markdown_tables import format_max_row, format_table
from teqa_gui.domain.entities import FieldAnswer, Patient, Rating, StoredAnalysis, Take, Visit
from teqa_gui.measures.catalogue import select_measures
from teqa_gui.measures.values import Assessment, Request, Result, Segment, SegmentKind, Task
from teqa_gui.services.events import EventEmitter
from teqa_gui.storage import backup_config, row_mapping
from teqa_gui.storage.clinic_directory import create_clinic, open_clinic
from teqa_gui.storage.repository import ClinicRepository
from teqa_gui.ui.application import launch_window
from teqa_gui.ui.main_window import MainWindow

VISITS_PER_PATIENT, PASSPHRASE = 10, "a passphrase"
TARGET_PATIENT, OTHER_PATIENT = Patient("Łukasz O'Brien", "X-77"), Patient("Νίκος Παπάς", "X-88")
QUERIES = {"name": "lukasz", "record number": "x77", "one letter": "o"}
Timings = dict[str, float]


def populate_clinic(clinic: ClinicRepository, patient_count: int) -> None:
    """Insert `patient_count` patients with visits. Audio is omitted: no timed call reads it."""
    draw_letters = partial(random.Random(0).choices, "abcdefghijklmnopqrstuvwxyz", k=7)
    others = (
        Patient(f"{''.join(draw_letters())} {''.join(draw_letters())}", f"H-{index}")
        for index in range(patient_count - 2)
    )
    results = {
        measure.id: Result(1 / 3, version=measure.version)
        for measure in select_measures(Request(Task.SPEECH))
    }
    assessment = Assessment((0, 30), results, segments=(Segment(0, 30, SegmentKind.PATIENT, True),))
    with clinic._database.begin_transaction() as connection:
        for patient in (TARGET_PATIENT, OTHER_PATIENT, *others):
            row_mapping.upsert_row(connection, patient)
            for month in range(1, VISITS_PER_PATIENT + 1):
                visit = Visit(patient.id, datetime.date(2026, month, 1), "Steady progress.")
                take = Take(visit.id, Task.SPEECH)
                analysis = StoredAnalysis(take.id, take.task, take.voice, assessment)
                rating = Rating(visit.id, "cape_v_style", "Ana", {"strain": FieldAnswer(40)})
                for record in (visit, take, analysis, rating):
                    row_mapping.upsert_row(connection, record)


def time_repository(clinic: ClinicRepository) -> Timings:
    """Return the time in s of searching, opening a patient and saving a take."""
    calls = {
        f"Python: search by {kind}": partial(clinic.list_patients, query, limit=31)
        for kind, query in QUERIES.items()
    } | {"Python: open a patient": partial(clinic.load_patient_history, TARGET_PATIENT.id)}
    times = {name: min(timeit.repeat(call, number=1, repeat=200)) for name, call in calls.items()}
    visit, save_times = clinic.list_visits(OTHER_PATIENT.id)[0], []
    for seconds in (30, 30.1, 30.2):  # identical audio would be deduplicated
        save = partial(clinic.add_take, Take(visit.id), load_reading(seconds))
        save_times.append(timeit.timeit(save, number=1))
    return times | {"Python: save a 30 s take": statistics.median(save_times)}


def wait_until_idle(window: MainWindow) -> None:
    """Run the event loop until all workers are idle at two consecutive polls."""
    loop, idle_count = QEventLoop(), 0
    while idle_count < 2:
        QTimer.singleShot(5, loop.quit)
        loop.exec()
        idle_count = (
            0
            if window.context.jobs.pending_jobs or window.context.jobs.pending_jobs
            else idle_count + 1
        )


def time_until_painted(
    window: MainWindow, action: Callable[[], object], signal: SignalInstance | EventEmitter[()]
) -> float:
    """Return the time in s from calling `action` until the repaint after `signal`."""
    loop, start = QEventLoop(), time.perf_counter()
    signal.connect(loop.quit)
    action()
    loop.exec()
    QApplication.processEvents()
    elapsed = time.perf_counter() - start
    signal.disconnect(loop.quit)
    wait_until_idle(window)
    return elapsed


def time_window(window: MainWindow, clinic: ClinicRepository) -> Timings:
    """Return the median times and the longest event loop stalls of the window, in s."""
    session, search = window.context.session, window.sidebar.search
    monitor, durations = (
        EventLoopLatencyMonitor(),
        {f"Window: search by {kind}": [] for kind in QUERIES},
    )
    session.open_clinic(clinic)
    wait_until_idle(window)
    monitor.pop_max_stall()
    for patient in (TARGET_PATIENT, OTHER_PATIENT) * 10:
        for name, query in zip(durations, QUERIES.values(), strict=False):
            search.query_edit.clear()
            wait_until_idle(window)
            durations[name].append(
                time_until_painted(
                    window, partial(search.query_edit.setText, query), search.results_changed
                )
            )
        durations.setdefault("Window: open a patient", []).append(
            time_until_painted(window, partial(session.open_patient, patient), session.changed)
        )
    max_stalls = {"Window: longest stall in use": monitor.pop_max_stall()}
    window.backups.start_backup()
    wait_until_idle(window)
    max_stalls["Window: longest stall while backing up"] = monitor.pop_max_stall()
    session.close_clinic()
    wait_until_idle(window)
    return {name: statistics.median(times) for name, times in durations.items()} | max_stalls


def run_section(sizes: InputSizes, temp_directory: Path) -> Iterator[str]:
    """Yield the Markdown blocks of the database scaling section."""
    # Use a subprocess, because `launch` changes threading and garbage collection settings.
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        small, large = pool.submit(time_clinics, sizes.patient_counts, temp_directory).result()
    rows = []
    for name in small:
        ratio, is_stall = large[name] / small[name], "stall" in name
        cells = (
            format_max_row(name, 1000 * large[name], 50, "{:.0f} ms")
            if is_stall
            else format_max_row(name, ratio, 2, "{:.2f} times")
        )
        rows.append(
            (name, f"{1000 * small[name]:.3g} ms", f"{1000 * large[name]:.3g} ms", *cells[1:])
        )
    size_labels = (
        f"{count:,} patients, {VISITS_PER_PATIENT * count:,} visits"
        for count in sizes.patient_counts
    )
    yield "### Scaling with clinic size"
    yield format_table(("Quantity", *size_labels, "Large clinic: ratio or stall", "Target"), *rows)


def time_clinics(counts: tuple[int, int], temp_directory: Path) -> list[Timings]:
    """Return the timings of one new clinic for each patient count in `counts`."""
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(temp_directory))
    window, timings = launch_window(QApplication(["teqa", "-platform", "xcb"]), None), []
    for patient_count in counts:
        directory, drive = (
            temp_directory / str(patient_count),
            temp_directory / f"drive {patient_count}",
        )
        clinic, _ = create_clinic(directory, "Ana", PASSPHRASE)
        populate_clinic(clinic, patient_count)
        wait_until_idle(window)
        drive.mkdir()
        backup_config.set_target_directory(directory, drive)
        timings.append(time_window(window, clinic))
        with open_clinic(directory, PASSPHRASE) as clinic:
            timings[-1] |= time_repository(clinic)
    window.force_close()
    return timings

import multiprocessing
import os
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import suppress

import parselmouth
import pytest

from teqa_gui.measures.analysis import analyze, prepare
from teqa_gui.measures.measure import Withheld
from teqa_gui.measures.praat import acoustic_jobs
from teqa_gui.measures.praat.client import (
    PRAAT_VERSION_LABEL,
    run_in_praat_worker,
    start_praat_worker,
)
from teqa_gui.measures.values import Request
from tests.signals import make_recording, make_vowel

TAKE = make_recording(make_vowel(120, 0.5))
F0_REQUEST = Request(only=("f0_mean",))


@pytest.fixture
def excerpt():
    return prepare(TAKE, Request())


def test_version_label_matches_installed_praat():
    assert PRAAT_VERSION_LABEL.split() == ["Praat", parselmouth.PRAAT_VERSION]


def test_one_worker_serves_every_thread(excerpt):
    start_praat_worker()
    with ThreadPoolExecutor(4) as pool:
        worker_pids = set(pool.map(lambda _: run_in_praat_worker(excerpt, os.getpid), range(8)))
        replies = list(
            pool.map(lambda number: run_in_praat_worker(excerpt, abs, -number), range(20))
        )
    assert len(worker_pids) == 1
    assert os.getpid() not in worker_pids
    assert replies == list(range(20))


def test_crash_fails_only_current_job(excerpt):
    with pytest.raises(Withheld, match="stopped unexpectedly"):
        run_in_praat_worker(excerpt, os._exit, 1)
    assert run_in_praat_worker(excerpt, abs, -1) == 1


def test_worker_survives_job_error_and_console_output(excerpt):
    worker_pid = run_in_praat_worker(excerpt, os.getpid)
    with pytest.raises(Withheld, match="could not compute"):
        run_in_praat_worker(
            excerpt, acoustic_jobs.compute_harmonicity, TAKE.samples[:10], TAKE.rate, 75
        )
    run_in_praat_worker(excerpt, print, "chatter", flush=True)
    assert run_in_praat_worker(excerpt, os.getpid) == worker_pid


def test_cancelled_job_does_not_block_next_job(excerpt):
    cancelled = threading.Event()
    threading.Timer(0.5, cancelled.set).start()
    start_time = time.monotonic()
    with pytest.raises(CancelledError):
        run_in_praat_worker(prepare(TAKE, Request(), cancelled), time.sleep, 120)
    assert run_in_praat_worker(excerpt, abs, -1) == 1
    assert time.monotonic() - start_time < 60


def test_analysis_works_inside_process_pool():
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assessment = pool.apply(analyze, (TAKE, F0_REQUEST))
    assert assessment.results["f0_mean"].value == pytest.approx(120, abs=1)


SCRIPT = """
import os, sys
from teqa_gui.measures.analysis import prepare
from teqa_gui.measures.pitch import track_pitch
from teqa_gui.measures.praat.client import run_in_praat_worker
from teqa_gui.measures.values import Request
from tests.signals import make_recording, make_vowel

excerpt = prepare(make_recording(make_vowel()), Request())
assert track_pitch(excerpt).voiced.all() and "parselmouth" not in sys.modules
source = f"import os, socket; os.line = socket.create_connection({sys.argv[1]})"
run_in_praat_worker(excerpt, exec, source)
"""


@pytest.mark.parametrize("ending", ["", "os._exit(0)"], ids=["exit", "sudden death"])
def test_worker_exits_with_script_that_has_no_main_guard(ending, pytestconfig):
    with socket.create_server(("127.0.0.1", 0)) as server:
        command = [sys.executable, "-c", SCRIPT + ending, repr(server.getsockname())]
        subprocess.run(command, cwd=pytestconfig.rootpath, check=True, timeout=120)
        with server.accept()[0] as connection, suppress(ConnectionResetError):
            connection.settimeout(30)
            assert connection.recv(1) == b""  # closed when the worker exits

import os
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, suppress
from unittest.mock import Mock, call

import pytest

from teqa_gui.measures import parent_watchdog

TIMEOUT_SECONDS = 60

# Each worker opens a connection and sends its PID. The connection closes when the worker exits.
PARENT_SCRIPT = """
import sys, time
from teqa_gui.jobs import JobContext
from teqa_gui.measures.batch import map_in_processes_cancellable

CONNECT = f'''
import os, socket, time
os.connection = socket.create_connection({sys.argv[1]})
os.connection.sendall(b"%10d" % os.getpid())
'''
BUSY_SECONDS = sys.argv[2]

def run_job(_):
    from teqa_gui.audio.recording import Recording
    from teqa_gui.measures.excerpt import Excerpt
    from teqa_gui.measures.praat.client import run_in_praat_worker
    from teqa_gui.measures.values import Request

    exec(CONNECT, {})
    excerpt = Excerpt(Recording([0.0] * 100, 100), (0, 1), Request())
    run_in_praat_worker(excerpt, exec, f"{CONNECT}time.sleep({BUSY_SECONDS})", {})

for _ in map_in_processes_cancellable(run_job, [None], JobContext()):
    print("idle", flush=True)
    time.sleep(600)
"""


@pytest.mark.parametrize("busy_seconds", [0, 600], ids=["idle", "busy"])
def test_killing_parent_terminates_pool_worker_praat_and_tracker(busy_seconds, pytestconfig):
    with socket.create_server(("127.0.0.1", 0)) as server, ExitStack() as cleanup:
        server.settimeout(TIMEOUT_SECONDS)
        parent = subprocess.Popen(
            [sys.executable, "-c", PARENT_SCRIPT, repr(server.getsockname()), str(busy_seconds)],
            cwd=pytestconfig.rootpath,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        cleanup.callback(parent.kill)
        connections = [cleanup.enter_context(server.accept()[0]) for _ in ("pool", "Praat")]
        running_workers = {int(connection.recv(10)): connection for connection in connections}
        if not busy_seconds:
            assert parent.stdout.readline().strip() == b"idle"

        parent.kill()

        try:
            for pid, connection in list(running_workers.items()):
                connection.settimeout(TIMEOUT_SECONDS / 4)
                with suppress(ConnectionResetError):
                    assert connection.recv(1) == b""
                del running_workers[pid]
        finally:
            for pid in running_workers:
                with suppress(OSError):
                    os.kill(pid, signal.SIGTERM)
        # The resource tracker inherits the output pipe, which reaches EOF only when it has exited.
        parent.communicate(timeout=TIMEOUT_SECONDS)


@pytest.mark.parametrize("has_exited", [False, True], ids=["running", "already exited"])
def test_windows_watchdog_waits_on_parent_handle_then_exits(has_exited, monkeypatch):
    system = Mock()
    system.OpenProcess.side_effect = [OSError() if has_exited else "handle"]
    monkeypatch.setitem(sys.modules, "_winapi", system)
    monkeypatch.setattr(parent_watchdog, "os", system)
    monkeypatch.setattr(parent_watchdog, "sys", Mock(platform="win32"))

    with suppress(OSError):
        parent_watchdog._exit_after(1234)

    waits = [] if has_exited else [call.WaitForSingleObject("handle", system.INFINITE)]
    expected = [call.OpenProcess(system.SYNCHRONIZE, False, 1234), *waits, call._exit(1)]
    assert system.mock_calls == expected

import ctypes
import runpy
import subprocess
import sys
from unittest import mock

import pytest

from teqa_gui import crash_dumps

RUN_CHILD_AFTER_MAIN = """
import resource, subprocess
from teqa_gui.cli.main import main
_, hard_limit = resource.getrlimit(resource.RLIMIT_CORE)
resource.setrlimit(resource.RLIMIT_CORE, (hard_limit, hard_limit))
open("/proc/self/coredump_filter", "w").write("0x33")
try:
    main(["--version"])
finally:
    subprocess.run("ulimit -Hc; cat /proc/self/coredump_filter", shell=True)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="Reads /proc.")
def test_child_processes_of_the_entry_point_cannot_dump_memory():
    output = subprocess.check_output([sys.executable, "-c", RUN_CHILD_AFTER_MAIN], text=True)
    assert [line for line in output.splitlines() if "TEQA" not in line] == ["0", "00000000"]


def test_windows_error_reporting_is_disabled(monkeypatch):
    windll = mock.Mock(**{"kernel32.GetErrorMode.return_value": 0x8001})
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        patch.setattr(ctypes, "windll", windll, raising=False)
        runpy.run_path(crash_dumps.__file__)["disable_crash_dumps"]()
    windll.kernel32.SetErrorMode.assert_called_once_with(0x8003)
    windll.kernel32.WerSetFlags.assert_called_once_with(1)

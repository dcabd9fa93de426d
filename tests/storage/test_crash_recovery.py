import re
import shutil
import subprocess
import sys

from tests.conftest import skip_outside_ci


def run_benchmark(request, *arguments):
    command = [sys.executable, "-m", "benchmarks.crash_recovery", *arguments]
    return subprocess.check_output(command, cwd=request.config.rootpath, text=True)


def test_confirmed_writes_survive_kills(request):
    output = run_benchmark(request, "6", "--window-kills", "0")
    assert output.startswith("6 kills: the clinic opened every time")


def test_killed_window_loses_at_most_two_seconds(request):
    if not shutil.which("pulseaudio"):
        skip_outside_ci("Needs PulseAudio for a virtual microphone.")
    output = run_benchmark(request, "0", "--window-kills", "1")
    losses = [float(seconds) for seconds in re.findall(r"([\d.]+) s of", output)]
    assert len(losses) == 6 and max(losses) <= 2

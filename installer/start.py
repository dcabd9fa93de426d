"""Installs missing dependencies, then runs TEQA: `python3 installer/start.py [TEQA's arguments]`.

With `--test` it runs the tests instead, and with `--prepare-tests` it only installs for them.
Python packages go into `.venv` in this checkout, which has the Python of `.python-version`
whichever one runs this script. Only the standard library of Python 3.11 is used here.
"""

import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
INTERPRETER = "Scripts/python.exe" if os.name == "nt" else "bin/python"
PYTHON = VENV / INTERPRETER
VERSION = (ROOT / ".python-version").read_text().strip()
PIP_INSTALL = "-m", "pip", "install", "--quiet", "--constraint", "constraints.txt"

_XCB_LIBRARIES = "cursor0 icccm4 image0 keysyms1 randr0 render-util0 shape0 xkb1 sync1 xfixes0 shm0"
DEBIAN_PACKAGES = [
    *("libportaudio2", "libegl1", "libgl1", "libglib2.0-0", "libdbus-1-3", "libfontconfig1"),
    *("libxkbcommon0", "libxkbcommon-x11-0", "libx11-xcb1", "fonts-dejavu-core"),
    "fonts-wqy-microhei",  # Chinese, Japanese and Korean names
    *(f"libxcb-{name}" for name in _XCB_LIBRARIES.split()),
]
# A virtual microphone, a PDF reader, and a compiler for the `pesq` oracle, which has no wheels.
DEBIAN_TEST_PACKAGES = [
    *("pulseaudio", "pulseaudio-utils", "libasound2-plugins", "poppler-utils"),
    *("build-essential", "python3-dev"),
]


def run_command(*command: str | Path) -> None:
    """Run `command` in the repository root, and exit with a message if it fails."""
    if subprocess.run(command, cwd=ROOT).returncode:
        sys.exit(f"Set-up stopped, because this failed: {' '.join(map(str, command))}")


def install_system_packages(required: list[str]) -> None:
    """Install the missing `required` Debian packages. Does nothing without apt-get."""
    if not shutil.which("apt-get"):
        return
    query = ["dpkg-query", "--show", "--showformat=${db:Status-Status} ${Package}, ${Provides}\n"]
    listing = subprocess.run(query, capture_output=True, text=True).stdout.splitlines()
    # A renamed package provides its old name.
    installed = {
        token.strip(",")
        for line in listing
        if line.startswith("installed ")
        for token in line.split()
    }
    if missing := [name for name in required if name not in installed]:
        print("Installing system packages:", *missing, flush=True)
        apt = [
            *(["sudo"] if os.geteuid() else []),
            "env",
            "DEBIAN_FRONTEND=noninteractive",
            "apt-get",
        ]
        run_command(*apt, "update", "-qq")
        run_command(*apt, "install", "-y", "-qq", "--no-install-recommends", *missing)


def has_required_version(python: str | Path) -> bool:
    """Return whether the interpreter `python` exists and is Python `VERSION`."""
    if not Path(python).exists():
        return False
    output = subprocess.run([python, "--version"], capture_output=True, text=True).stdout
    return output.startswith(f"Python {VERSION}.")


def make_environment() -> None:
    """Create `.venv` unless it has the required version, using uv if this Python differs."""
    if has_required_version(PYTHON):
        return
    if has_required_version(sys.executable):
        run_command(sys.executable, "-m", "venv", "--clear", VENV)
        return
    print(f"TEQA runs on Python {VERSION}. Finding it, or else downloading it.", flush=True)
    with TemporaryDirectory() as directory:
        python = Path(directory, INTERPRETER)
        run_command(sys.executable, "-m", "venv", directory)
        run_command(python, *PIP_INSTALL, "uv")
        run_command(
            python, "-m", "uv", "venv", "--clear", "--no-project", "--python", VERSION, VENV
        )


def install_python_packages(*, for_tests: bool) -> None:
    """Install into `.venv` and warm the JIT cache, unless the stamp file is current."""
    requirements = b"".join(
        (ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt")
    )
    digest = hashlib.sha256(requirements + os.fsencode(ROOT)).hexdigest()
    stamp = VENV / ("installed-for-tests" if for_tests else "installed")
    if stamp.exists() and stamp.read_text() == digest:
        return
    print("Installing TEQA's Python packages. This takes a few minutes, once.", flush=True)
    run_command(PYTHON, "-m", "ensurepip")
    run_command(PYTHON, *PIP_INSTALL, "--editable", ".[test]" if for_tests else ".")
    if for_tests:
        # Its requirements would bring in torch.
        run_command(PYTHON, *PIP_INSTALL, "--no-deps", "pyclarity")
    print("Compiling the estimators for this computer.", flush=True)
    run_command(PYTHON, "-c", "from teqa_gui.measures.warm_up import warm_up; warm_up()")
    stamp.write_text(digest)


def install_recognizer() -> None:
    """Run `teqa models install`. TEQA also runs without the recognizer, so a failure only warns."""
    command = [str(PYTHON), "-m", "teqa_gui", "models", "install"]
    if subprocess.run(command, stdout=subprocess.DEVNULL).returncode:
        print("Continuing without the speech recognizer.", file=sys.stderr, flush=True)


def main(arguments: list[str]) -> int:
    """Install what is missing, then run TEQA or its tests. Return the exit status."""
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("Setting TEQA up needs Python 3.11 or later.")
    mode = arguments[0] if arguments else ""
    for_tests = mode in ("--test", "--prepare-tests")
    # Debian leaves the venv module out of its own Python.
    venv_package = ["python3-venv"] if sys.base_prefix == "/usr" else []
    install_system_packages(
        [*DEBIAN_PACKAGES, *venv_package, *(DEBIAN_TEST_PACKAGES if for_tests else [])]
    )
    make_environment()
    install_python_packages(for_tests=for_tests)
    if mode != "models":  # which may name a local source with --from
        install_recognizer()
    if mode == "--prepare-tests":
        return 0
    if for_tests:
        return subprocess.run([PYTHON, "-m", "pytest", *arguments[1:]], cwd=ROOT).returncode
    return subprocess.run([PYTHON, "-m", "teqa_gui", *arguments]).returncode


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

"""Checks that the setup script creates the required environment from any supported Python."""

import ast
import subprocess
import sys
import tomllib

import pytest

from installer import start


@pytest.fixture
def venv(tmp_path, monkeypatch):
    monkeypatch.setattr(start, "VENV", tmp_path)
    monkeypatch.setattr(start, "PYTHON", tmp_path / start.INTERPRETER)
    return tmp_path


def test_script_parses_as_python_3_11():
    source = (start.ROOT / "installer" / "start.py").read_text("utf-8")
    assert ast.parse(source, feature_version=(3, 11)).body


def test_requires_python_matches_the_installed_version():
    project = tomllib.loads((start.ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    assert project["requires-python"] == f">={start.VERSION}"


def test_outdated_environment_is_recreated_once(venv):
    start.PYTHON.parent.mkdir()
    start.PYTHON.write_text("#!/bin/sh\necho Python 3.11.7\n")
    start.PYTHON.chmod(0o755)
    (stamp := venv / "installed").touch()
    start.make_environment()
    output = subprocess.check_output([start.PYTHON, "-c", "import sys; print(sys.version)"])
    assert (output.decode().strip(), stamp.exists()) == (sys.version, False)
    stamp.touch()
    start.make_environment()
    assert stamp.exists()


def test_failed_recognizer_download_does_not_stop_the_start(monkeypatch, capsys):
    commands = []

    def run_command(command, **_):
        commands.append(command[3:])
        return subprocess.CompletedProcess(command, int("models" in command))

    for name in ("install_system_packages", "make_environment", "install_python_packages"):
        monkeypatch.setattr(start, name, lambda *_, **__: None)
    monkeypatch.setattr(subprocess, "run", run_command)
    assert start.main(["--demo"]) == 0
    assert commands == [["models", "install"], ["--demo"]]
    assert "without the speech recognizer" in capsys.readouterr().err

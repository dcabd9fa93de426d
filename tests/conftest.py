import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

from teqa_gui.measures.asr.model_location import is_recognizer_installed
from teqa_gui.storage import key_slots
from teqa_gui.storage.clinic_directory import create_clinic
from teqa_gui.storage.repository import ClinicRepository
from tests.factories import PASSPHRASE

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

settings.register_profile("seeded", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("seeded")


def skip_outside_ci(reason):
    """Skip a test that lacks a prerequisite, or fail it in CI, which must have them all."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


@pytest.fixture(scope="session")
def corpora():
    directory = os.environ.get("TEQA_CORPORA")
    if not directory or not Path(directory).is_dir():
        skip_outside_ci("Needs the rated corpora: set TEQA_CORPORA to their directory.")
    return Path(directory)


@pytest.fixture(scope="session")
def recognizer():
    if not is_recognizer_installed():
        skip_outside_ci("Needs the speech recognizer: run `teqa models install`.")


@pytest.fixture
def audio_loopback(monkeypatch):
    from tests.audio_loopback import AudioLoopback

    if not shutil.which("pulseaudio"):
        skip_outside_ci("Needs PulseAudio for a virtual microphone.")
    loopback = AudioLoopback(monkeypatch.setenv)
    yield loopback
    loopback.close()


@pytest.fixture
def clinic_directory(tmp_path, monkeypatch):
    """A path with special characters for a new clinic, with cheap key derivation."""
    monkeypatch.setattr(key_slots, "_ARGON2_MEMORY_KIB", 64)
    return tmp_path / "Hölla ☃ #1?" / "clinic"


@pytest.fixture
def disk_clinic(clinic_directory):
    with create_clinic(clinic_directory, "Dr Quillfeather", PASSPHRASE)[0] as clinic:
        yield clinic


@pytest.fixture
def clinic():
    with ClinicRepository.create_in_memory() as clinic:
        yield clinic

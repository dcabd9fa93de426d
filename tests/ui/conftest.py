import threading

import pytest
import soundfile
from PySide6.QtCore import QSettings

from teqa_gui.assets import RESOURCES
from teqa_gui.audio.files import read_audio
from teqa_gui.measures import catalogue
from teqa_gui.storage import key_slots
from tests.ui.window_driver import WindowDriver, wait_until

THREAD_NAME_PREFIXES = "job", "audio-stream", "measure"


@pytest.fixture(autouse=True)
def isolated_preferences(tmp_path):
    for settings_format in (QSettings.Format.IniFormat, QSettings.Format.NativeFormat):
        QSettings.setPath(settings_format, QSettings.Scope.UserScope, str(tmp_path / "preferences"))


@pytest.fixture(scope="session")
def sentence():
    return read_audio(RESOURCES / "demo" / "passage.flac").slice_interval(0, 7)


@pytest.fixture
def sentence_file(sentence, tmp_path):
    soundfile.write(tmp_path / "sentence.wav", sentence.samples, sentence.rate)
    return tmp_path / "sentence.wav"


@pytest.fixture
def window_driver(qtbot, tmp_path):
    """Request `audio_loopback` first to give the window a microphone. Fails if a thread leaks."""
    initial_threads = set(threading.enumerate())
    driver = WindowDriver(tmp_path / "data" / "clinic")
    yield driver
    driver.destroy_window()

    def list_leaked_threads():
        names = (thread.name for thread in set(threading.enumerate()) - initial_threads)
        return [name for name in names if name.startswith(THREAD_NAME_PREFIXES)]

    wait_until(lambda: not list_leaked_threads(), 20)


@pytest.fixture
def quick_clinic(monkeypatch):
    """Use cheap key derivation and a single measure, for tests that depend on neither."""
    from teqa_gui.measures import analysis

    def select_cpps_only(request):
        return [catalogue.catalogue()["cpps"]]

    monkeypatch.setattr(key_slots, "_ARGON2_MEMORY_KIB", 64)
    monkeypatch.setattr(analysis, "select_measures", select_cpps_only)
    monkeypatch.setattr("teqa_gui.domain.analysis_requests.select_measures", select_cpps_only)

import numpy as np
import pytest
import soundfile

from teqa_gui.assets import RESOURCES
from teqa_gui.audio.files import read_audio
from teqa_gui.dsp.degrade import DEGRADATIONS


@pytest.fixture
def clean_path(tmp_path):
    speech = read_audio(RESOURCES / "demo" / "passage.flac").slice_interval(0, 4)
    soundfile.write(tmp_path / "clean.wav", speech.samples / 2, speech.rate)
    return tmp_path / "clean.wav"


@pytest.mark.parametrize("kind", DEGRADATIONS)
def test_degradation_is_deterministic_and_lowers_both_scores(teqa, clean_path, tmp_path, kind):
    for name in ("a.wav", "b.wav"):
        assert teqa("degrade", clean_path, tmp_path / name, "--kind", kind, "--seed", 4).status == 0
    assert (tmp_path / "a.wav").read_bytes() == (tmp_path / "b.wav").read_bytes()
    identical, degraded = (
        teqa("compare", clean_path, path, "--json").lines[0]["measures"]
        for path in (clean_path, tmp_path / "a.wav")
    )
    assert all(degraded[name]["value"] < identical[name]["value"] for name in ("hasqi", "pesq"))


def test_level_sets_snr(teqa, clean_path, tmp_path):
    teqa("degrade", clean_path, tmp_path / "noisy.flac", "--kind", "pink", "--level", 12)
    speech = read_audio(clean_path).samples
    noise = read_audio(tmp_path / "noisy.flac").samples - speech
    assert 20 * np.log10(speech.std() / noise.std()) == pytest.approx(12, abs=0.05)


def test_usage_errors_write_no_file(teqa, clean_path, tmp_path):
    original_bytes = clean_path.read_bytes()
    assert teqa("degrade", clean_path, clean_path, "--kind", "pink").status == 2
    assert teqa("degrade", clean_path, tmp_path / "a.mp3", "--kind", "pink").status == 2
    assert (
        teqa("degrade", clean_path, tmp_path / "a.wav", "--kind", "pink", "--level", 999).status
        == 2
    )
    assert (list(tmp_path.iterdir()), clean_path.read_bytes()) == ([clean_path], original_bytes)


def test_compare_error_names_unreadable_file(teqa, clean_path):
    result = teqa("compare", clean_path, "missing.wav", "--json")
    assert result.status == 1
    assert result.lines[0]["error"].startswith("missing.wav")

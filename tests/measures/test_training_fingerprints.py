import numpy as np
import soxr

from teqa_gui.audio.files import read_audio
from teqa_gui.audio.recording import Recording
from teqa_gui.measures.training_fingerprints import compute_fingerprint, is_training_recording


def test_training_files_are_recognized_at_any_level_and_rate(corpora):
    for path in sorted((corpora / "pvqd" / "speech").glob("*.flac"))[::20]:
        take = read_audio(path)
        assert is_training_recording(take)
        assert is_training_recording(
            Recording(soxr.resample(take.samples, take.rate, 44_100) / 10, 44_100)
        )


def test_other_speakers_are_not_training_files(corpora):
    assert not any(
        is_training_recording(read_audio(path)) for path in (corpora / "rainbow").glob("*.flac")
    )


def test_readings_of_same_text_have_distinct_fingerprints(corpora):
    paths = sorted((corpora / "pvqd" / "speech").glob("*.flac"))[:30]
    fingerprints = [compute_fingerprint(read_audio(path)) for path in paths]
    assert (
        min((a ^ b).bit_count() for i, a in enumerate(fingerprints) for b in fingerprints[:i]) > 40
    )


def test_empty_and_silent_recordings_are_not_training_files():
    assert not is_training_recording(Recording(np.zeros(0), 16_000))
    assert not is_training_recording(Recording(np.zeros(16_000), 16_000))

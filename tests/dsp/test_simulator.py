import numpy as np
import parselmouth
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from parselmouth.praat import call
from scipy import signal

from teqa_gui.assets import RESOURCES
from teqa_gui.dsp.lattice_filter import LatticeFilter
from teqa_gui.dsp.simulator import DisorderParameters, resynthesize_voice, simulate

PASSAGE, RATE = soundfile.read(RESOURCES / "demo/passage.flac", dtype="float32")
SPEECH = PASSAGE[: 7 * RATE]
VOWEL = soundfile.read(RESOURCES / "demo/vowel.flac", dtype="float32")[0][RATE : 5 * RATE]


def resynthesize_vowel(**parameters):
    return resynthesize_voice(VOWEL, RATE, disorder=DisorderParameters(intonation=0, **parameters))


def track_pitch(samples):
    return parselmouth.Sound(samples, RATE).to_pitch_cc(pitch_floor=40, pitch_ceiling=300)


def measure_median_f0(samples):
    return call(track_pitch(samples), "Get quantile", 0, 0, 0.5, "Hertz")


def measure_perturbation(samples):
    sound = parselmouth.Sound(samples, RATE)
    pulses = call(sound, "To PointProcess (periodic, cc)", 70, 200)
    return (
        100 * call(pulses, "Get jitter (local)", 0, 0, 1e-4, 0.03, 1.3),
        100 * call([sound, pulses], "Get shimmer (local)", 0, 0, 1e-4, 0.03, 1.3, 1.6),
    )


def measure_hnr(samples):
    return call(parselmouth.Sound(samples, RATE).to_harmonicity_cc(0.05, 45), "Get mean", 0, 0)


def measure_band_levels(samples, edges):
    freqs, density = signal.welch(samples, RATE, nperseg=4096)
    return 10 * np.log10(np.histogram(freqs, edges, weights=density)[0])


def test_inverse_filter_recovers_known_source():
    source = np.random.default_rng(0).standard_normal(RATE).astype(np.float32)
    sound = signal.lfilter([1], [1, -1.6, 0.9], source).astype(np.float32)
    assert (
        np.corrcoef(LatticeFilter.from_speech(sound, RATE).extract_source(sound), source)[0, 1]
        > 0.95
    )


def test_laryngeal_severity_zero_is_identity():
    assert simulate(SPEECH, RATE, severity=0, voice="laryngeal") == pytest.approx(SPEECH, abs=1e-5)


@pytest.mark.parametrize("f0", [45, 55, 90, 200])
def test_output_has_requested_f0(f0):
    assert measure_median_f0(resynthesize_vowel(f0=f0)) == pytest.approx(f0, rel=0.002)


def test_speech_f0_is_replaced_or_preserved():
    assert measure_median_f0(simulate(SPEECH, RATE, severity=20, f0=65)) == pytest.approx(
        65, rel=0.04
    )
    hoarse = simulate(SPEECH, RATE, severity=50, voice="laryngeal")
    assert measure_median_f0(hoarse) == pytest.approx(measure_median_f0(SPEECH), rel=0.04)


@pytest.mark.parametrize("f0", [None, 100])
def test_praat_measures_requested_jitter_and_shimmer(f0):
    assert measure_perturbation(resynthesize_vowel(f0=f0, jitter=2))[0] == pytest.approx(2, rel=0.2)
    assert measure_perturbation(resynthesize_vowel(f0=f0, shimmer=10))[1] == pytest.approx(
        10, rel=0.2
    )


def test_subharmonics_lie_between_the_harmonics():
    band = [740, 760]
    diplophonic, regular = (
        resynthesize_vowel(f0=100, subharmonics=fraction) for fraction in (1, 0)
    )
    assert measure_band_levels(diplophonic, band) > measure_band_levels(regular, band) + 20


def test_maximum_breath_gives_whisper():
    whisper = resynthesize_vowel(breath=1)
    assert whisper.std() == pytest.approx(VOWEL.std(), rel=0.1)
    assert track_pitch(whisper).count_voiced_frames() < 0.05 * track_pitch(VOWEL).n_frames


def test_breaks_remove_requested_fraction_of_voicing():
    track = track_pitch(resynthesize_vowel(breaks=0.3))
    assert track.count_voiced_frames() / track.n_frames == pytest.approx(0.7, abs=0.07)


def test_stoma_noise_has_requested_level():
    added = resynthesize_vowel(stoma=0.1) - VOWEL
    assert added.std() / VOWEL.std() == pytest.approx(0.1, rel=0.25)


@pytest.mark.parametrize("voice", ["te", "laryngeal"])
def test_harmonicity_falls_with_severity(voice):
    voices = (simulate(VOWEL, RATE, severity=step, voice=voice) for step in range(0, 101, 25))
    assert np.all(np.diff([measure_hnr(samples) for samples in voices]) < 0)


def test_background_noise_and_bandwidth_are_preserved():
    severe = simulate(SPEECH, RATE, severity=90)
    assert severe[: RATE // 3] == pytest.approx(SPEECH[: RATE // 3], abs=1e-5)
    edges = [100, 500, 1000, 2000, 4000, 7000, 10_000]
    assert measure_band_levels(severe, edges) == pytest.approx(
        measure_band_levels(SPEECH, edges), abs=5
    )


@given(
    severity=st.floats(0, 100),
    voice=st.sampled_from(["te", "laryngeal"]),
    seed=st.integers(0, 2**32),
    rate=st.sampled_from([8000, 16_000, 44_100]),
    start=st.integers(0, 6 * RATE),
    length=st.integers(4410, RATE),
)
def test_simulation_is_deterministic_and_preserves_level(
    severity, voice, seed, rate, start, length
):
    clean = SPEECH[start : start + length]
    first, second = (
        simulate(clean, rate, severity=severity, voice=voice, seed=seed) for _ in range(2)
    )
    assert first.shape == clean.shape and first.dtype == np.float32
    assert np.array_equal(first, second)
    assert 0.25 < first.std() / clean.std() < 1.5


def test_silence_is_preserved():
    assert not simulate(np.zeros(RATE, np.float32), RATE, severity=50).any()


@pytest.mark.parametrize(
    ("samples", "options", "message"),
    [
        (SPEECH, {"severity": 101}, "0 to 100"),
        (SPEECH, {"severity": 5, "voice": "alto"}, "'te' or 'laryngeal'"),
        (SPEECH[:100], {"severity": 5}, "at least 0.1 s"),
    ],
)
def test_invalid_arguments_report_valid_range(samples, options, message):
    with pytest.raises(ValueError, match=message):
        simulate(samples, RATE, **options)

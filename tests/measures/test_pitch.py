import numpy as np
import parselmouth
import pytest
import soundfile
from hypothesis import example, given
from hypothesis import strategies as st
from scipy.signal import butter, sosfilt

from teqa_gui.audio.files import read_audio
from teqa_gui.audio.recording import Recording
from teqa_gui.measures.analysis import prepare
from teqa_gui.measures.excerpt import Excerpt
from teqa_gui.measures.pitch import estimate_frame_f0, track_pitch
from teqa_gui.measures.values import Request, Task, Voice
from tests.audio_artifacts import add_hum
from tests.signals import (
    RATE,
    apply_formants,
    make_electrolarynx,
    make_phrases,
    make_recording,
    make_vowel,
    make_whisper,
)

FORMANTS_OF_I = ((270, 60), (2290, 90), (3010, 150))


def track_samples(*parts, voice=Voice.UNKNOWN):
    return track_pitch(prepare(make_recording(*parts), Request(voice=voice)))


@given(st.floats(45, 500), st.floats(10, 40))
@example(45, 10)
@example(500, 10)
def test_any_f0_is_tracked_without_voice_type(f0, hnr):
    result = track_samples(make_vowel(f0, 1, jitter=0.01, shimmer=0.05, hnr=hnr))
    assert result.voiced.mean() > 0.95
    assert np.nanmean(result.f0) == pytest.approx(f0, rel=0.01)


@pytest.mark.parametrize("voice", [Voice.TE, Voice.UNKNOWN])
@pytest.mark.parametrize("hnr", [5, 30])
def test_low_irregular_voice_is_tracked(voice, hnr):
    result = track_samples(make_vowel(55, 3, jitter=0.08, shimmer=0.15, hnr=hnr), voice=voice)
    assert result.voiced.mean() > 0.95
    assert np.nanmean(result.f0) == pytest.approx(55, rel=0.03)


@given(st.floats(500, 1500))
@example(600)
@example(1500)
def test_high_voice_is_tracked_offline_and_live(f0):
    times = np.arange(16_000) / 16_000
    phase = 2 * np.pi * np.cumsum(f0 * (1 + 0.005 * np.sin(2 * np.pi * 5 * times))) / 16_000
    harmonics = sum(gain * np.sin(k * phase) for k, gain in enumerate((0.06, 0.1, 0.03), 1))
    vowel = (harmonics + 0.05 * make_whisper(1, 16_000)).astype(np.float32)
    result = track_pitch(Excerpt(Recording(vowel, 16_000), (0, 1), Request(Task.VOWEL)))
    assert result.voiced.mean() > 0.95
    assert np.nanmean(result.f0) == pytest.approx(f0, rel=0.01)
    assert estimate_frame_f0(vowel[4000:5600], alaryngeal=False) == pytest.approx(f0, rel=0.01)


@pytest.mark.parametrize(("usual", "other"), [(110, 220), (130, 390), (300, 150), (400, 800)])
def test_pitch_break_is_retained(usual, other):
    result = track_samples(make_vowel(usual, 1.6, jitter=0.005), make_vowel(other, 0.4))
    expected = np.repeat([usual, other], [4, 1])
    assert np.nanmean(result.f0) == pytest.approx(expected.mean(), rel=0.03)
    assert np.nanstd(result.f0) == pytest.approx(expected.std(), rel=0.1)


@pytest.mark.parametrize("mains_hz", [49.9, 60.1])
@pytest.mark.parametrize("f0", [70, 93, 120, 200])
def test_mains_hum_is_not_tracked(mains_hz, f0):
    vowel = add_hum(make_vowel(f0, jitter=0.01, hnr=20), RATE, mains_hz, snr_db=3)
    result = track_pitch(prepare(Recording(vowel, RATE), Request(Task.VOWEL)))
    assert np.nanmean(result.f0) == pytest.approx(f0, rel=0.01)


@pytest.mark.parametrize("f0", [50, 60])
@pytest.mark.parametrize("jitter", [0, 0.03])
def test_voice_at_mains_frequency_is_tracked(f0, jitter):
    result = track_samples(make_vowel(f0, jitter=jitter, hnr=15), voice=Voice.TE)
    assert result.voiced.mean() > 0.95
    assert np.nanmean(result.f0) == pytest.approx(f0, rel=0.02)


@pytest.mark.parametrize("voice", [Voice.ELECTROLARYNX, Voice.UNKNOWN])
@pytest.mark.parametrize(("f0", "alternation"), [(60, 1), (100, 1), (100, 0.4), (133, 0.6)])
def test_electrolarynx_is_tracked_at_pulse_rate(voice, f0, alternation):
    result = track_samples(make_electrolarynx(f0, 2, alternation=alternation), voice=voice)
    assert np.nanmean(result.f0) == pytest.approx(f0, rel=0.01)


@pytest.mark.parametrize(
    ("name", "task", "mean", "sd"),
    [
        ("f0_648", Task.VOWEL, 648, None),
        ("f0_880", Task.VOWEL, 880, None),
        ("pitch_break_220", Task.VOWEL, 132, 44),
        ("loud_hum", Task.SPEECH, 90, None),
    ],
)
def test_f0_of_field_recordings(corpora, name, task, mean, sd):
    f0 = track_pitch(prepare(read_audio(corpora / f"field/{name}.flac"), Request(task))).f0
    assert np.nanmean(f0) == pytest.approx(mean, rel=0.02)
    assert sd is None or np.nanstd(f0) == pytest.approx(sd, rel=0.05)


def test_formant_ringing_is_not_tracked_as_f0():
    periods = (1 + 0.08 * np.random.default_rng(0).standard_normal(165)) / 55
    pulses = np.bincount((np.cumsum(periods) * RATE).astype(int))
    result = track_samples(apply_formants(np.diff(pulses), RATE, FORMANTS_OF_I) / 1e6)
    assert np.nanmean(result.f0) == pytest.approx(55, rel=0.03)


def test_whisper_is_unvoiced():
    noise = np.random.default_rng(0).standard_normal(3 * RATE)
    hum = 0.005 * np.sin(2 * np.pi * 60 * np.arange(3 * RATE) / RATE)
    for sound in (
        make_whisper(3),
        make_whisper(3) + hum,
        apply_formants(noise, RATE, FORMANTS_OF_I) / 1e6,
    ):
        assert not track_samples(sound).voiced.any()


def test_track_follows_f0_contour_and_skips_pauses():
    result = track_samples(make_phrases(np.r_[make_vowel(150, 0.5), make_vowel(220, 0.5)], count=2))
    sampled_f0 = result.f0[np.searchsorted(result.times, [0.25, 0.75, 1.25, 1.75, 2.25])]
    assert sampled_f0 == pytest.approx([150, 220, np.nan, 150, 220], rel=0.01, nan_ok=True)


def test_f0_of_healthy_readers_matches_default_praat(corpora):
    for name in ("p225_sentence2", "p226_sentence2", "p227_008"):
        samples, rate = soundfile.read(corpora / f"rainbow/{name}.flac")
        reference_f0 = parselmouth.Sound(samples, rate).to_pitch().selected_array["frequency"]
        actual_f0 = track_pitch(prepare(Recording(samples, rate), Request())).f0
        assert np.nanmedian(actual_f0) == pytest.approx(
            np.median(reference_f0[reference_f0 > 0]), rel=0.03
        )


def test_missing_fundamental_is_recovered_from_telephone_band(corpora):
    samples, rate = soundfile.read(corpora / "rainbow/p226_sentence2.flac")
    telephone = sosfilt(butter(8, (300, 3400), "bandpass", fs=rate, output="sos"), samples)
    full, narrow = (
        np.nanmean(track_pitch(prepare(Recording(variant, rate), Request())).f0)
        for variant in (samples, telephone)
    )
    assert narrow == pytest.approx(full, rel=0.05)

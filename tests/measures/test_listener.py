import os
import subprocess
import sys
import threading
from concurrent.futures import CancelledError

import numpy as np
import pytest
import soxr
from scipy import signal

from models.corpora import load_pvqd_speakers
from models.listener.augmentation import ROBUSTNESS_CONDITIONS
from models.listener.feature_layout import WHISPER_INDICES
from teqa_gui.assets import RESOURCES
from teqa_gui.audio.files import read_audio
from teqa_gui.audio.recording import Recording
from teqa_gui.dsp.simulator import DisorderParameters, resynthesize_voice, simulate
from teqa_gui.measures.analysis import analyze, prepare
from teqa_gui.measures.listener.encoder import MODEL_DIRECTORY, get_encoder_output
from teqa_gui.measures.listener.estimates import embedding
from teqa_gui.measures.listener.head import SCALES
from teqa_gui.measures.speech_intervals import get_speech_intervals
from teqa_gui.measures.values import Request, Task, Voice
from tests import signals


@pytest.fixture(scope="module")
def passage():
    return read_audio(RESOURCES / "demo" / "passage.flac")


@pytest.fixture(scope="module")
def speech(passage):
    return passage.slice_interval(0, 14)


def analyze_ratings(take, **request):
    return analyze(take, Request(only=SCALES, **request))


def estimate_severity(take, **request):
    return analyze_ratings(take, **request).results["severity"]


def simulate_take(take, **settings):
    return Recording(simulate(take.samples, take.rate, **settings), take.rate)


def resynthesize_take(take, **faults):
    return Recording(
        resynthesize_voice(take.samples, take.rate, disorder=DisorderParameters(**faults)),
        take.rate,
    )


def is_out_of_distribution(take, **request):
    return "unfamiliar_voice" in [
        finding.id for finding in analyze_ratings(take, **request).findings
    ]


def test_every_estimate_is_inside_its_interval_and_scale(speech):
    for take in (speech, simulate_take(speech, severity=100)):
        results = analyze_ratings(take).results
        assert tuple(results) == SCALES
        for result in results.values():
            low, high = result.interval
            assert 0 <= low <= result.value <= high <= 100
            assert low < high


@pytest.mark.parametrize("voice", ["laryngeal", "te"])
def test_simulated_disorders_rank_in_order(speech, voice):
    values = [
        estimate_severity(simulate_take(speech, severity=level, voice=voice)).value
        for level in (0, 35, 70, 100)
    ]
    assert values == sorted(values)
    assert values[-1] > 60


def test_roughness_and_breathiness_respond_to_matching_perturbations(speech):
    rough = analyze_ratings(
        resynthesize_take(speech, jitter=6, shimmer=25, subharmonics=0.5)
    ).results
    breathy = analyze_ratings(resynthesize_take(speech, breath=0.8)).results
    assert rough["roughness"].value > rough["breathiness"].value
    assert breathy["breathiness"].value > breathy["roughness"].value


def test_severity_curve_locates_disordered_interval(passage):
    samples = passage.samples.copy()
    disordered = slice(15 * passage.rate, 23 * passage.rate)
    samples[disordered] = simulate(
        samples[disordered], passage.rate, severity=90, voice="laryngeal"
    )
    curve = estimate_severity(Recording(samples, passage.rate), start=5).curve
    times, values = np.array(curve.times), np.array(curve.values)
    assert times[0] >= 5
    assert (np.diff(times) > 0).all()
    assert ((values >= 0) & (values <= 100)).all()
    assert values[(times > 17) & (times < 21)].min() > values[(times < 13) | (times > 25)].max()


def test_short_sample_has_wider_interval(speech):
    take = simulate_take(speech, severity=60, voice="laryngeal")
    short, whole = estimate_severity(take, end=3.5), estimate_severity(take)
    assert np.diff(short.interval) > np.diff(whole.interval)


def test_severity_is_invariant_to_level_rate_and_room_tone(speech):
    take = simulate_take(speech, severity=50, voice="laryngeal")
    tone = signals.make_room_noise(5, take.rate)
    copies = [
        Recording(take.samples / 10 + 0.05, take.rate),
        Recording(soxr.resample(take.samples, take.rate, 96_000), 96_000),
        signals.make_recording(tone, take.samples, tone, rate=take.rate),
    ]
    expected = estimate_severity(take).value
    assert [estimate_severity(copy).value for copy in copies] == pytest.approx(
        [expected] * 3, abs=1.5
    )


def test_severity_is_invariant_to_polarity(speech):
    take = simulate_take(speech, severity=50, voice="laryngeal")
    inverted = Recording(-take.samples, take.rate)
    assert estimate_severity(inverted).value == pytest.approx(
        estimate_severity(take).value, abs=0.05
    )


@pytest.mark.parametrize("trial", list(ROBUSTNESS_CONDITIONS)[:5])
def test_severity_is_robust_to_recording_degradations(corpora, trial):
    takes = [
        read_audio(corpora / "rainbow" / f"p22{n}_passage.flac").slice_interval(0, 16)
        for n in (5, 6)
    ]
    for take in takes:
        changed = estimate_severity(ROBUSTNESS_CONDITIONS[trial](take, seed=1))
        assert changed.value == pytest.approx(estimate_severity(take).value, abs=5)


def test_healthy_readers_of_the_passage_score_as_healthy(corpora):
    takes = [read_audio(path) for path in (corpora / "rainbow").glob("*.flac")]
    values = [estimate_severity(take).value for take in takes]
    assert np.median(values) <= 15
    assert round(max(values)) <= 25  # rounded as displayed
    assert not any(map(is_out_of_distribution, takes))


@pytest.mark.parametrize("voice", list(Voice))
def test_voice_type_determines_caveat(speech, voice):
    result = estimate_severity(speech, voice=voice)
    if voice is Voice.ELECTROLARYNX:
        assert result.value is None
        assert "electrolarynx" in result.reason
    else:
        assert result.value == estimate_severity(speech).value
        assert (result.caveat is not None) == (voice in (Voice.TE, Voice.ESOPHAGEAL))


def test_undeclared_electrolarynx_is_detected(speech):
    monotone = resynthesize_take(speech, f0=95, intonation=0)
    assert "electrolarynx" in estimate_severity(monotone).reason
    assert is_out_of_distribution(monotone, voice=Voice.TE)


def _make_times(seconds=5):
    return np.arange(seconds * signals.RATE) / signals.RATE


def _synthesize_melody():
    notes = [
        signal.sawtooth(2 * np.pi * 220 * 2 ** (step / 12) * _make_times(0.4))
        * np.exp(-5 * _make_times(0.4))
        for step in (0, 4, 7, 12, 7, 4, 5, 9, 12, 2, 7, 11)
    ]
    return np.concatenate(notes)


NOT_SPEECH = {
    "held vowel": lambda: signals.make_vowel(130, 5, jitter=0.01, hnr=15),
    "whispered vowel": lambda: signals.make_whisper(5),
    "tone": lambda: np.sin(2 * np.pi * 440 * _make_times()),
    "low tone": lambda: np.sin(2 * np.pi * 360 * _make_times()),
    "high tone": lambda: np.sin(2 * np.pi * 3000 * _make_times()),
    "sweep": lambda: signal.chirp(_make_times(), 100, 5, 4000),
    "bursts of noise": lambda: (
        signals.make_room_noise(5, level=-10) * np.sin(4 * np.pi * _make_times()) ** 2
    ),
    "tune": _synthesize_melody,
}


@pytest.mark.parametrize("sound", NOT_SPEECH)
def test_non_speech_is_withheld(sound):
    take = signals.make_recording(0.3 * NOT_SPEECH[sound]())
    result = estimate_severity(take, overrule=True)
    assert result.value is None
    assert "connected speech" in result.reason


def test_whisper_is_scored_as_severe_speech(speech):
    results = analyze_ratings(resynthesize_take(speech, breath=1)).results
    assert results["severity"].value > 55
    assert results["breathiness"].value > 55


def test_too_little_speech_is_withheld(speech):
    reason = estimate_severity(speech, end=1.8).reason
    assert "too little speech" in reason and "At least 1.5 s is needed" in reason


def test_vowel_task_is_withheld(speech):
    assert "connected speech" in estimate_severity(speech, task=Task.VOWEL).reason


def test_out_of_distribution_voice_is_scored_and_flagged(speech):
    pitch_shifted = Recording(speech.samples, speech.rate * 2)
    assert estimate_severity(pitch_shifted).value is not None
    assert is_out_of_distribution(pitch_shifted)


def test_the_most_severe_speakers_are_scored(corpora):
    for speaker in sorted(load_pvqd_speakers(), key=lambda speaker: speaker.ratings["severity"])[
        -6:
    ]:
        assert estimate_severity(read_audio(speaker.speech)).value > 70


def test_encoder_output_size_is_bounded_for_long_take(passage):
    repeated = Recording(np.tile(passage.samples, 4), passage.rate)
    long, short = (get_encoder_output(prepare(take, Request())) for take in (repeated, passage))
    assert len(long.sums) == 240
    assert long.speech_seconds == pytest.approx(4 * short.speech_seconds, rel=0.01)
    # Moonshine's deeper units depend slightly on window positions, so check them via severity.
    units = WHISPER_INDICES.ravel()
    assert np.corrcoef(long.pool_states()[units], short.pool_states()[units])[0, 1] > 0.999
    assert estimate_severity(repeated).value == pytest.approx(
        estimate_severity(passage).value, abs=1
    )


def test_embedding_stops_when_cancelled(speech):
    cancelled = threading.Event()
    excerpt = prepare(speech, Request(), cancelled)
    get_speech_intervals(excerpt)
    cancelled.set()
    with pytest.raises(CancelledError):
        embedding(excerpt)


def test_the_weights_stay_under_20_megabytes():
    assert sum(path.stat().st_size for path in MODEL_DIRECTORY.glob("*.*")) < 20e6


def test_onnx_runtime_has_no_thread_pool_and_writes_no_telemetry(tmp_path):
    script = (
        "from teqa_gui.measures.listener.encoder import _get_session\n"
        "assert _get_session().get_session_options().intra_op_num_threads == 1"
    )
    homes = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "LOCALAPPDATA"), str(tmp_path))
    subprocess.run(
        [sys.executable, "-c", script],
        env=os.environ | homes | {"ORT_DISABLE_TELEMETRY": "0"},
        cwd=MODEL_DIRECTORY.parents[1],
        check=True,
    )
    assert not list(tmp_path.iterdir())

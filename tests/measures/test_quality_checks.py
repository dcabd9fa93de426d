import re
from copy import replace

import numpy as np
import pytest
import soxr
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from benchmarks.recording_check import (
    SEVERE_ARTIFACTS,
    apply_artifact,
    check_recording,
    iter_recordings,
    make_degradation,
)
from models.channel_simulation import add_reverberation, apply_telephone_band
from teqa_gui.assets import RESOURCES
from teqa_gui.audio.files import read_audio
from teqa_gui.audio.recording import Recording, RecordingFlag
from teqa_gui.dsp.degrade import degrade
from teqa_gui.dsp.simulator import simulate
from teqa_gui.measures.analysis import analyze, prepare
from teqa_gui.measures.catalogue import select_measures
from teqa_gui.measures.excerpt import Excerpt
from teqa_gui.measures.measure import Withheld
from teqa_gui.measures.quality_checks import (
    check_recording_quality,
    get_bandwidth,
    raise_if_invalidated,
)
from teqa_gui.measures.values import Request, Task
from tests import audio_artifacts, signals
from tests.audio.encoding import write_with_ffmpeg

PASSAGE = read_audio(RESOURCES / "demo/passage.flac")
RATE = PASSAGE.rate
SPEECH = PASSAGE.slice_interval(0, 11.6).samples
VOWEL = read_audio(RESOURCES / "demo/vowel.flac").samples
TRIMMED_VOWEL = VOWEL[RATE : 5 * RATE]
SAMPLES_BY_TASK = {Task.SPEECH: SPEECH, Task.VOWEL: VOWEL}

MEASURE = replace(
    select_measures(Request(only=("cpps",)))[0], min_bandwidth=0, spoiled_by=frozenset()
)


def build_excerpt(samples, rate=RATE, **request):
    return prepare(Recording(samples, rate), Request(**request))


def get_verdict(samples, rate=RATE, **request):
    """Map the id of each finding to whether it is bad."""
    actual = check_recording_quality(build_excerpt(samples, rate, **request))
    return {finding.id: finding.bad for finding in actual}


def get_message(samples, **request):
    (finding,) = check_recording_quality(build_excerpt(samples, **request))
    return finding.message


def list_artifact_cases():
    return [(name, task) for name, (*_, tasks) in SEVERE_ARTIFACTS.items() for task in tasks]


def add_artifact(name, task):
    return apply_artifact(
        Recording(SAMPLES_BY_TASK[task], RATE), SEVERE_ARTIFACTS[name][1], 0
    ).samples


@pytest.mark.parametrize(("name", "task"), list_artifact_cases())
def test_clear_artifact_yields_only_its_finding(name, task):
    expected = {SEVERE_ARTIFACTS[name][0]: True}
    if name == "gated":
        expected = {"gated": False, "noise_suppression": False}
    assert get_verdict(add_artifact(name, task), task=task) == expected


@pytest.mark.parametrize("task", list(Task))
@pytest.mark.parametrize("sound", [SPEECH, VOWEL, TRIMMED_VOWEL], ids=["speech", "vowel", "bare"])
def test_clean_recording_has_no_findings_for_any_task(sound, task):
    assert get_verdict(sound, task=task) == {}


@pytest.mark.parametrize("task", SAMPLES_BY_TASK)
@pytest.mark.parametrize(
    "voice",
    [
        {"severity": 10},
        {"severity": 100},
        {"severity": 0, "f0": 40},
        {"severity": 60, "breaks": 0.5},
        {"severity": 60, "breath": 1},
    ],
    ids=["mild", "severe", "slow pulses", "breaks", "whisper"],
)
def test_te_voice_has_no_findings(voice, task):
    assert get_verdict(simulate(SAMPLES_BY_TASK[task], RATE, **voice), task=task) == {}


@pytest.mark.parametrize(
    "sound",
    [
        signals.make_vowel(55, jitter=0.08),
        signals.make_vowel(441, hnr=200),
        signals.make_vowel(hnr=0),
        signals.make_whisper(),
        0.5 * np.sin(np.arange(signals.RATE) * 2 * np.pi / 441),
    ],
    ids=["55 Hz", "like cycles", "breathy", "whisper", "tone"],
)
def test_synthetic_signal_has_no_findings(sound):
    assert get_verdict(sound, signals.RATE, task=Task.VOWEL) == {}


def pad_with(samples, padding):
    return np.concatenate([padding, samples, padding])


HARMLESS_TRANSFORMS = {
    "zeros": lambda samples: (pad_with(samples, np.zeros(5 * RATE)), RATE),
    "room tone": lambda samples: (pad_with(samples, signals.make_room_noise(5, RATE)), RATE),
    "softer": lambda samples: (np.round(samples * 2**15 / 10) / 2**15, RATE),
    "offset": lambda samples: (samples + 0.1, RATE),
    "48 kHz": lambda samples: (soxr.resample(samples, RATE, 48_000), 48_000),
    "96 kHz": lambda samples: (soxr.resample(samples, RATE, 96_000), 96_000),
}


@pytest.mark.parametrize("transform", HARMLESS_TRANSFORMS)
@pytest.mark.parametrize("task", SAMPLES_BY_TASK)
def test_findings_are_invariant_to_harmless_transforms(transform, task):
    copies = [
        add_artifact(name, task)
        for name, artifact_task in list_artifact_cases()
        if artifact_task is task
    ]
    for samples in [SAMPLES_BY_TASK[task], *copies]:
        assert get_verdict(*HARMLESS_TRANSFORMS[transform](samples), task=task) == get_verdict(
            samples, task=task
        )


@pytest.mark.parametrize(("container", "codec"), [("ipod", "aac"), ("mp3", "libmp3lame")])
@pytest.mark.parametrize(
    "name", [None, "pink noise, 10 dB", "10% of packets lost", "telephone", "5% clipped"]
)
def test_compression_adds_only_lossy_finding(tmp_path, container, codec, name):
    samples = add_artifact(name, Task.SPEECH) if name else SPEECH
    path = tmp_path / "take"
    write_with_ffmpeg(
        path, soxr.resample(samples, RATE, 44_100), 44_100, container=container, codec=codec
    )
    actual = {finding.id: finding.bad for finding in check_recording(read_audio(path), Task.SPEECH)}
    assert actual == get_verdict(samples) | {"lossy": False}


@pytest.mark.parametrize("fraction", [0.02, 0.1, 0.5])
def test_reported_clipped_fraction_is_accurate(fraction):
    assert get_message(audio_artifacts.apply_clipping(TRIMMED_VOWEL, fraction) / 10).startswith(
        f"{fraction:.0%} of the take"
    )


def test_one_sided_clipping_is_detected():
    assert get_verdict(np.minimum(SPEECH, np.quantile(SPEECH, 0.97))) == {"clipping": True}


@pytest.mark.parametrize(("ratio", "expected"), [(13, {"noise": True}), (20, {"noise": False})])
def test_noise_is_measured_in_silence_around_vowel(ratio, expected):
    hum = np.sqrt(2) * np.sin(2 * np.pi * 240 * np.arange(len(VOWEL)) / RATE)
    noisy = VOWEL + hum * TRIMMED_VOWEL.std() * 10 ** (-ratio / 20)
    assert get_verdict(noisy, task=Task.VOWEL) == expected
    assert get_verdict(noisy, task=Task.VOWEL, start=2, end=4) == expected


def test_reported_snr_is_accurate():
    noise = signal.sosfilt(
        signal.butter(4, (200, 5000), "bandpass", fs=RATE, output="sos"),
        np.random.default_rng(0).standard_normal(len(VOWEL)),
    )
    noisy = VOWEL + noise / noise.std() * TRIMMED_VOWEL.std() / 10
    assert "only 20 dB above" in get_message(noisy, task=Task.VOWEL)


@pytest.mark.parametrize("task", SAMPLES_BY_TASK)
def test_noise_that_biases_cpps_adds_caveat(task):
    sound, request = SAMPLES_BY_TASK[task], Request(task, only=("cpps_speech", "f0_mean"))
    quiet, noisy = (
        analyze(Recording(samples, RATE), request)
        for samples in (sound, degrade(sound, RATE, kind="pink", level=25))
    )
    assert [(finding.id, finding.bad) for finding in noisy.findings] == [("noise", False)]
    assert noisy.results["cpps_speech"].value < quiet.results["cpps_speech"].value
    assert "Background noise" in noisy.results["cpps_speech"].caveat
    assert quiet.results["cpps_speech"].caveat is noisy.results["f0_mean"].caveat is None


@pytest.mark.parametrize("task", SAMPLES_BY_TASK)
@pytest.mark.parametrize("mains_hz", [50.1, 59.9])
@pytest.mark.parametrize(("snr_db", "bad"), [(24, False), (8, True)])
def test_mains_hum_is_reported_with_its_level(task, mains_hz, snr_db, bad):
    voice = TRIMMED_VOWEL if task is Task.VOWEL else SPEECH[RATE : 6 * RATE]
    noisy = audio_artifacts.add_hum(voice, RATE, mains_hz, snr_db)
    (finding,) = check_recording_quality(build_excerpt(noisy, task=task))
    assert (finding.id, finding.bad) == ("noise", bad)
    reported_db = int(re.search(r"(\d+) dB above a mains hum", finding.message)[1])
    assert reported_db == pytest.approx(snr_db, abs=2)


@pytest.mark.parametrize("f0", [50, 60, 100, 120])
@pytest.mark.parametrize("jitter", [0, 0.02])
def test_voice_at_mains_harmonic_is_not_reported_as_hum(f0, jitter):
    assert get_verdict(signals.make_vowel(f0, rate=RATE, jitter=jitter), task=Task.VOWEL) == {}


def build_electrolarynx_phrase(f0, dip_db, snr_db):
    phrase = np.pad(signals.make_electrolarynx(f0, rate=RATE, dip_db=dip_db), round(0.15 * RATE))
    return phrase + signals.make_room_noise(len(phrase) / RATE, RATE, level=-20 - snr_db)


@pytest.mark.parametrize("f0", [60, 83, 100])
@pytest.mark.parametrize("dip_db", [6, 12, 20])
def test_continuous_electrolarynx_buzz_is_not_reported_as_noise(f0, dip_db):
    assert "noise" not in get_verdict(build_electrolarynx_phrase(f0, dip_db, snr_db=40))


@pytest.mark.parametrize(("snr_db", "bad"), [(22, False), (6, True)])
def test_noise_behind_electrolarynx_is_reported(snr_db, bad):
    assert get_verdict(build_electrolarynx_phrase(83, 8, snr_db))["noise"] is bad


def test_gap_of_digital_silence_invalidates_maximum_phonation():
    with_gap = VOWEL.copy()
    with_gap[3 * RATE :][: round(0.3 * RATE)] = 0
    assert get_verdict(with_gap, task=Task.PHONATION) == {"dropouts": True}


@pytest.mark.parametrize(
    ("gains_db", "expected"), [([0, 0, -35, -35, -35], {"gated": True}), ([0, 0, -5, -20, -45], {})]
)
def test_suppressed_phonation_is_told_from_failing_breath(gains_db, expected):
    times = np.arange(len(TRIMMED_VOWEL)) / RATE
    gain = 10 ** (np.interp(times, [0, 1.2, 1.6, 3, 4], gains_db) / 20)
    samples = np.pad(TRIMMED_VOWEL * gain, RATE // 2)
    noise = np.random.default_rng(0).standard_normal(len(samples)) * TRIMMED_VOWEL.std() / 500
    assert get_verdict(samples + noise, task=Task.PHONATION) == expected


@pytest.mark.parametrize(
    ("name", "task", "expected"),
    [
        ("f0_648", Task.VOWEL, set()),
        ("vowel_fills_file", Task.VOWEL, {"narrow_band"}),
        ("hum_50", Task.SPEECH, {"noise"}),
        ("suppressed_35_db", Task.PHONATION, {"gated"}),
        ("zero_gap_300_ms", Task.PHONATION, {"dropouts"}),
    ],
)
def test_findings_of_field_recordings(corpora, name, task, expected):
    findings = check_recording(read_audio(corpora / f"field/{name}.flac"), task)
    assert {finding.id for finding in findings} == expected


def test_noise_is_detected_in_vowel_without_silence():
    assert get_verdict(degrade(TRIMMED_VOWEL, RATE, kind="pink"), task=Task.VOWEL) == {
        "noise": True
    }


@pytest.mark.parametrize(
    "name", [name for name, task in list_artifact_cases() if task is Task.SPEECH]
)
def test_selection_is_checked_independently_of_rest_of_take(name):
    mixed = np.concatenate([SPEECH, add_artifact(name, Task.SPEECH), SPEECH])
    length = len(SPEECH) / RATE
    assert get_verdict(mixed, end=length) == {}
    assert SEVERE_ARTIFACTS[name][0] in get_verdict(mixed, start=length, end=2 * length)


def test_vowel_selection_before_fade_has_no_findings():
    assert get_verdict(audio_artifacts.apply_fade(VOWEL), task=Task.VOWEL, start=0.7, end=1.8) == {}


def test_reverberation_is_not_detected_as_fade():
    assert (
        get_verdict(add_reverberation(np.pad(VOWEL, RATE), RATE, rt60=0.8), task=Task.VOWEL) == {}
    )


def test_single_gap_invalidates_vowel_but_not_speech():
    for sound, task, expected in (VOWEL, Task.VOWEL, {"dropouts": True}), (SPEECH, Task.SPEECH, {}):
        with_gap = sound.copy()
        with_gap[np.argmax(sound) :][: round(0.04 * RATE)] = 0
        assert get_verdict(with_gap, task=task) == expected


def test_sample_and_hold_packet_loss_is_detected_as_dropout():
    lost = degrade(SPEECH + 1, RATE, kind="packet-loss") == 0
    last = np.maximum.accumulate(np.where(lost, 0, np.arange(len(SPEECH))))
    assert get_verdict(SPEECH[last]) == {"dropouts": True}


@pytest.mark.parametrize("sound", [SPEECH, VOWEL], ids=["speech", "vowel"])
@pytest.mark.parametrize("edge", [2000, 3400, 5500, 7000])
def test_bandwidth_matches_filter_cutoff(sound, edge):
    narrow = soxr.resample(degrade(sound, RATE, kind="lowpass", level=edge), RATE, 48_000)
    assert get_bandwidth(build_excerpt(narrow, 48_000)) == pytest.approx(edge, abs=200)


def test_shallow_telephone_filter_and_imaging_resampler_are_detected():
    gentle = signal.sosfilt(signal.butter(8, (300, 3400), "band", fs=RATE, output="sos"), SPEECH)
    assert "narrow_band" in get_verdict(gentle)
    cheap = signal.resample_poly(soxr.resample(SPEECH, RATE, 8000), 6, 1)
    assert get_verdict(cheap, 48_000) == {"narrow_band": True}


@pytest.mark.parametrize("in_48_khz_file", [False, True])
@pytest.mark.parametrize(("rate", "max_band"), [(8000, 3400), (16_000, 8000), (22_050, 10_000)])
def test_measure_is_withheld_below_its_minimum_bandwidth(rate, max_band, in_48_khz_file):
    samples = soxr.resample(SPEECH, RATE, rate)
    if in_48_khz_file:
        samples, rate = soxr.resample(samples, rate, 48_000), 48_000
    excerpt = build_excerpt(samples, rate)
    raise_if_invalidated(replace(MEASURE, min_bandwidth=max_band), excerpt)
    with pytest.raises(Withheld, match="Needs sound up to") as raised:
        raise_if_invalidated(replace(MEASURE, min_bandwidth=1.4 * max_band), excerpt)
    assert raised.value.code == "insufficient_bandwidth"


def test_only_bad_finding_in_spoiled_by_withholds_measure():
    bad, mild = (build_excerpt(degrade(SPEECH, RATE, kind="pink", level=snr)) for snr in (8, 20))
    sensitive = replace(MEASURE, spoiled_by=frozenset({"noise"}))
    with pytest.raises(Withheld, match="record again") as raised:
        raise_if_invalidated(sensitive, bad)
    assert raised.value.code == "noise"
    raise_if_invalidated(MEASURE, bad)
    assert [finding.id for finding in check_recording_quality(mild)] == ["noise"]
    raise_if_invalidated(sensitive, mild)


def test_quality_check_can_be_overruled():
    take, request = Recording(apply_telephone_band(SPEECH, RATE), RATE), Request(only=("cpps",))
    assert analyze(take, request).results["cpps"].value is None
    overruled = analyze(take, replace(request, overrule=True))
    assert overruled.overruled and overruled.results["cpps"].value > 0


def test_flags_become_unique_findings_with_bad_ones_first():
    take = Recording(
        add_artifact("10% of packets lost", Task.SPEECH), RATE, frozenset(RecordingFlag)
    )
    actual = [finding.id for finding in check_recording(take, Task.SPEECH)]
    assert actual == ["dropouts", "channels_differ", "lossy", "dead_channel"]


@pytest.mark.filterwarnings("error::RuntimeWarning")
@given(
    rate=st.sampled_from([1000, 4000, 8000, 11_025, 44_100, 192_000]),
    seconds=st.floats(0.25, 1),
    scale=st.sampled_from([1e-6, 1, 32_768]),
    silent_fraction=st.sampled_from([0, 0.5, 0.99]),
    shape=st.sampled_from([np.positive, np.sign, np.cumsum]),
    task=st.sampled_from(list(Task)),
)
def test_checks_accept_arbitrary_signals(rate, seconds, scale, silent_fraction, shape, task):
    samples = scale * shape(np.random.default_rng(rate).standard_normal(round(seconds * rate)))
    samples[: round(silent_fraction * len(samples))] = 0
    take = Recording(samples, rate)
    excerpt = Excerpt(take, (0, take.duration), Request(task=task))
    assert all(type(finding.bad) is bool for finding in check_recording_quality(excerpt))
    assert 0 <= get_bandwidth(excerpt) <= rate / 2


def test_healthy_readings_have_no_findings(corpora):
    paths = sorted((corpora / "rainbow").glob("*.flac"))
    assert [check_recording(read_audio(path), Task.PASSAGE) for path in paths] == [()] * 10


@pytest.mark.usefixtures("corpora")
@pytest.mark.parametrize("task", SAMPLES_BY_TASK)
def test_false_positive_rate_on_real_voices_is_low(task):
    bad = [
        any(finding.bad for finding in check_recording(take, task))
        for _, take in iter_recordings(task)
    ]
    assert np.mean(bad) <= 0.02


@pytest.mark.usefixtures("corpora")
def test_faint_noise_is_detected_in_most_real_vowels_without_silence():
    sampled_takes = [take for _, take in iter_recordings(Task.VOWEL)][::4]
    findings_per_take = [
        check_recording(apply_artifact(take, make_degradation("pink", 25), 0), Task.VOWEL)
        for take in sampled_takes
    ]
    assert (
        np.mean(
            [
                any(finding.id == "noise" for finding in take_findings)
                for take_findings in findings_per_take
            ]
        )
        >= 0.5
    )


@pytest.mark.usefixtures("corpora")
def test_artifacts_in_real_speech_are_detected():
    sampled_takes = [take for _, take in iter_recordings(Task.SPEECH)][::22]
    detections = [
        expected_id
        in {
            finding.id
            for finding in check_recording(apply_artifact(take, artifact, 0), Task.SPEECH)
        }
        for expected_id, artifact, tasks in SEVERE_ARTIFACTS.values()
        for take in sampled_takes
        if Task.SPEECH in tasks
    ]
    assert np.mean(detections) >= 0.95

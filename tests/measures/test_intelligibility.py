"""Checks the intelligibility measures on real speech, with the recognizer."""

import numpy as np
import pytest
import soxr

from models.channel_simulation import add_reverberation
from teqa_gui.assets import RESOURCES
from teqa_gui.audio.files import read_audio
from teqa_gui.audio.recording import Recording
from teqa_gui.dsp.degrade import add_pink_noise, drop_packets
from teqa_gui.dsp.room_acoustics import estimate_offset_decay, estimate_pause_snr
from teqa_gui.dsp.simulator import simulate
from teqa_gui.dsp.voice_activity import detect_speech_intervals, is_in_intervals
from teqa_gui.measures.analysis import analyze
from teqa_gui.measures.asr import model_location
from teqa_gui.measures.catalogue import list_primary_measures
from teqa_gui.measures.families.intelligibility import MIN_DECAY_DB, MIN_SNR_DB
from teqa_gui.measures.values import KNOWN_TEXT_TASKS, Request, Task, Voice

RATE = 16_000
MEASURE_IDS = "intelligibility", "word_recognition"


@pytest.fixture(scope="module")
def speech():
    """The first 37 words of the Rainbow Passage, in a synthetic healthy voice."""
    recording = read_audio(RESOURCES / "demo" / "passage.flac").slice_interval(0, 14.7)
    return soxr.resample(recording.samples, recording.rate, RATE)


@pytest.fixture(scope="module")
def clean_assessment(recognizer, speech):
    return assess_reading(speech)


def assess_reading(samples, task=Task.PASSAGE, rate=RATE, **options):
    return analyze(Recording(samples, rate), Request(task, only=MEASURE_IDS, **options))


def list_values(assessment):
    return [assessment.results[measure_id].value for measure_id in MEASURE_IDS]


def list_reason_codes(assessment):
    return [assessment.results[measure_id].reason_code for measure_id in MEASURE_IDS]


def test_healthy_partial_reading_scores_near_100(clean_assessment):
    assert min(list_values(clean_assessment)) > 88
    is_scored = [word.is_recognized is not None for word in clean_assessment.words]
    assert is_scored == [True] * 37 + [False] * 61


def test_gain_and_sample_rate_are_ignored(clean_assessment, speech):
    assessment = assess_reading(soxr.resample(speech / 10, RATE, 44_100), rate=44_100)
    assert list_values(assessment) == pytest.approx(list_values(clean_assessment), abs=4)


def test_excluded_word_is_not_an_error(clean_assessment, speech):
    word = clean_assessment.words[3]
    assessment = assess_reading(speech, excluded_intervals=((word.start, word.end),))
    assert word.is_recognized and assessment.words[3].is_recognized is None


def test_very_unclear_reading_scores_low_and_is_not_withheld(recognizer, speech):
    severe = simulate(speech, RATE, severity=100, seed=1, breath=1, stoma=0.6)
    assert max(list_values(assess_reading(severe, voice=Voice.TE))) < 60
    assert max(list_values(assess_reading(drop_packets(speech, RATE, level=70)))) < 30


def test_noise_and_echo_withhold_both_measures(recognizer, speech):
    noisy = add_pink_noise(speech, RATE, level=3)
    assert list_reason_codes(assess_reading(noisy)) == ["noise"] * 2
    assert max(list_values(assess_reading(noisy, overrule=True))) < 80
    distant = add_reverberation(speech, RATE, rt60=1.0, direct_db=-8)
    assert list_reason_codes(assess_reading(distant)) == ["reverberation"] * 2


@pytest.mark.parametrize("voice", ["te", "laryngeal"])
def test_noisy_voice_is_not_mistaken_for_a_noisy_room(speech, voice):
    samples = simulate(speech, RATE, severity=100, voice=voice, breath=1)
    assert estimate_pause_snr(samples, RATE, assume_pauses=True) > MIN_SNR_DB
    assert estimate_offset_decay(samples, RATE, percentile=85) > MIN_DECAY_DB


def test_noisy_voice_with_few_pauses_is_not_mistaken_for_a_noisy_room(speech):
    samples = simulate(
        speech[: round(11.7 * RATE)], RATE, severity=100, seed=1, breath=1, stoma=0.6
    )
    trimmed = samples[round(0.55 * RATE) : round(11.3 * RATE)]
    assert estimate_pause_snr(trimmed, RATE, assume_pauses=True) > MIN_SNR_DB + 10


def test_electrolarynx_buzz_is_not_mistaken_for_noise_or_echo(recognizer, speech):
    voice = simulate(speech, RATE, severity=0, f0=100, intonation=0, wander=0)
    indices = np.arange(len(voice))
    is_on = is_in_intervals(indices / RATE, detect_speech_intervals(speech, RATE, min_pause=0.5))
    buzz = np.convolve(is_on * (indices % 160 == 0), 0.8 ** np.arange(30), "same")
    samples = (voice + 0.4 * voice.std() / buzz.std() * buzz).astype(np.float32)
    values = list_values(assess_reading(samples, voice=Voice.ELECTROLARYNX))
    assert None not in values and min(values) < 90


def test_clear_reading_of_another_text_is_withheld(recognizer, speech):
    assessment = assess_reading(speech, Task.SENTENCES)
    assert list_reason_codes(assessment) == ["text_mismatch"] * 2


def test_other_languages_are_withheld(speech):
    assessment = assess_reading(speech, Task.READING, text="Der Nordwind", language="de")
    assert list_reason_codes(assessment) == ["unsupported_language"] * 2


def test_missing_recognizer_gives_the_command_and_a_stale_result(speech, monkeypatch, tmp_path):
    monkeypatch.setenv(model_location.DIRECTORY_VARIABLE, str(tmp_path))
    for result in assess_reading(speech).results.values():
        assert (result.value, result.version) == (None, "")
        assert "teqa models install" in result.reason


@pytest.mark.parametrize("voice", Voice)
def test_index_is_among_at_most_seven_headline_results(voice):
    for task in Task:
        measure_ids = [measure.id for measure in list_primary_measures(task, voice)]
        assert len(measure_ids) <= 7
        assert ("intelligibility" in measure_ids) == (task in KNOWN_TEXT_TASKS)

from copy import replace
from itertools import islice, pairwise

import numpy as np
import pytest

from benchmarks import recognizer as benchmark
from benchmarks.readings import (
    CHANGES,
    RATE,
    TOLERANCE_SECONDS,
    AnnotatedRecording,
    compute_max_error,
    iter_unrelated_speech,
    load_rainbow_readings,
)
from models.corpora import read_resampled
from teqa_gui.audio.files import read_audio
from teqa_gui.audio.recording import Recording
from teqa_gui.errors import TeqaError
from teqa_gui.measures.analysis import analyze, prepare
from teqa_gui.measures.passage_alignment import (
    get_sentence_marks,
)
from teqa_gui.measures.values import Request, Task
from tests.signals import make_recording, make_vowel

READING_RATE_REQUEST = Request(Task.PASSAGE, only=("words_per_minute",))
CHUNK_CACHE = {}


@pytest.fixture(scope="module")
def readers(corpora, recognizer):
    return load_rainbow_readings()


@pytest.fixture(scope="module")
def passage(readers):
    return Recording(readers[0].samples, RATE)


def detect_marks(reading):
    return benchmark.detect_marks(reading, benchmark.RAINBOW_TEXT, CHUNK_CACHE)


def compute_reading_rate(recording, **request):
    assessment = analyze(recording, replace(READING_RATE_REQUEST, **request))
    return assessment.results["words_per_minute"], {item.id for item in assessment.findings}


def test_the_passage_has_six_sentences_and_98_words():
    assert [len(item.split()) for item in Task.PASSAGE.spec.passage.sentences] == [
        17,
        12,
        22,
        13,
        8,
        26,
    ]


@pytest.mark.parametrize(("index", "transform"), list(enumerate(CHANGES)))
def test_every_mark_falls_in_correct_pause(readers, index, transform):
    reading = CHANGES[transform](readers[index % 2], 2 + index % 2)
    assert compute_max_error(reading, detect_marks(reading)) <= TOLERANCE_SECONDS


def test_other_speech_gets_no_marks(corpora, recognizer):
    assert not any(detect_marks(item) for item in islice(iter_unrelated_speech(), 0, 34, 11))


def test_extraneous_speech_before_within_and_after_reading_is_skipped(corpora, readers):
    extraneous = np.pad(read_resampled(corpora / "librispeech" / "103.flac"), RATE // 2)
    reading = readers[1]
    first, second = np.split(reading.samples, [round(reading.boundaries[2] * RATE)])
    extraneous *= reading.samples.std() / extraneous.std()
    marks = detect_marks(
        AnnotatedRecording(
            np.r_[extraneous, first, extraneous, second, extraneous], reading.boundaries
        )
    )
    delays = len(extraneous) / RATE * np.array([1, 1, 1, 1, 2, 2, 2])
    errors = marks - delays - detect_marks(reading)
    assert np.abs(np.delete(errors, 3)).max() < 0.5
    assert -1 < errors[3] < len(extraneous) / RATE + 1


def test_skipped_sentence_ends_alignment(readers):
    reading = readers[0]
    parts = np.split(reading.samples, (reading.boundaries * RATE).astype(int))
    for skipped in range(1, 5):
        remaining = np.concatenate(parts[:skipped] + parts[skipped + 1 :])
        assert len(detect_marks(AnnotatedRecording(remaining, reading.boundaries))) == skipped + 1


def test_reading_rate_is_98_words_over_duration(passage):
    assessment = analyze(passage, READING_RATE_REQUEST)
    expected = 98 * 60 / np.diff(assessment.span)[0]
    assert assessment.results["words_per_minute"].value == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize(("seconds", "sentences"), [(13.9, 2), (18, 2), (34, 5)])
def test_unfinished_reading_has_marks_but_no_rate(passage, seconds, sentences):
    result, findings = compute_reading_rate(passage.slice_interval(0, seconds))
    assert result.value is None
    assert f"sentence {sentences} of 6" in result.reason
    assert "unfinished_reading" in findings


def test_other_audio_is_not_recognized_as_passage(corpora, recognizer):
    for other in (
        read_audio(corpora / "rainbow" / "p230_023.flac"),
        make_recording(make_vowel(seconds=0.4)),
    ):
        result, findings = compute_reading_rate(other)
        assert result.value is None
        assert "not_the_passage" in findings


def test_assessment_includes_sentence_marks(readers, passage):
    assessment = analyze(passage.slice_interval(0, readers[0].boundaries[0]), Request(Task.PASSAGE))
    assert assessment.sentences == (pytest.approx(assessment.span, abs=0.3),)
    assert not assessment.marks_by_clinician


def test_selecting_second_sentence_preserves_marks_and_counts_its_words(passage):
    marks = get_sentence_marks(prepare(passage, READING_RATE_REQUEST))
    start, end = list(pairwise(marks))[1]
    selected = replace(READING_RATE_REQUEST, start=start, end=end)
    assert get_sentence_marks(prepare(passage, selected)) == pytest.approx(marks, abs=0.3)
    result, findings = compute_reading_rate(passage, start=start, end=end)
    speech_seconds = np.diff(
        analyze(passage.slice_interval(start, end), READING_RATE_REQUEST).span
    )[0]
    assert result.value == pytest.approx(12 * 60 / speech_seconds, rel=0.02)
    assert "sentence 2" in result.caveat
    assert not findings & {"unfinished_reading", "not_the_passage"}
    assert compute_reading_rate(passage, start=start + 2, end=end)[0].value is None


def test_manual_marks_override_detection():
    recording = make_recording(make_vowel(seconds=8))
    marks = tuple(map(float, range(1, 8)))
    assessment = analyze(recording, replace(READING_RATE_REQUEST, sentence_marks=marks))
    assert (assessment.sentence_marks, assessment.marks_by_clinician) == (marks, True)
    assert assessment.results["words_per_minute"].value == pytest.approx(98 * 60 / 6)


@pytest.mark.parametrize("marks", [(2, 1), (0, 9), (-1, 1), (0, np.nan), np.linspace(0, 2, 8)])
def test_invalid_marks_are_rejected(marks):
    with pytest.raises(TeqaError, match="sentence marks"):
        analyze(
            make_recording(make_vowel()), replace(READING_RATE_REQUEST, sentence_marks=tuple(marks))
        )

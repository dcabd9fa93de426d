"""Tests of the words and the reading rate of any known text."""

import json
from copy import replace

import numpy as np
import pytest
import soundfile

from benchmarks.readings import RATE, load_rainbow_readings
from models.corpora import load_tuning_speakers
from teqa_gui.audio.files import read_audio
from teqa_gui.audio.recording import Recording
from teqa_gui.cli.main import main
from teqa_gui.domain.analysis_requests import get_take_text
from teqa_gui.domain.entities import Take
from teqa_gui.errors import TeqaError
from teqa_gui.measures.analysis import analyze
from teqa_gui.measures.asr import recognizer as recognizer_module
from teqa_gui.measures.text_files import read_text_file
from teqa_gui.measures.values import Request, Task, WordStatus

SENTENCES = Task.PASSAGE.spec.passage.sentences
TEXT = " ".join(SENTENCES[index] for index in (1, 3, 4))  # 12, 13 and 8 words
REQUEST = Request(Task.READING, only=("words_per_minute",), text=TEXT)


@pytest.fixture(scope="module")
def clips(corpora, recognizer):
    """The three sentences of `TEXT`, and then one that is not in it."""
    reading = load_rainbow_readings()[0]
    parts = np.split(reading.samples, (reading.boundaries * RATE).astype(int))
    return [parts[index] for index in (1, 3, 4, 2)]


def join_clips(clips, *indices):
    return Recording(np.concatenate([clips[index] for index in indices]), RATE)


@pytest.fixture(scope="module")
def recording(clips):
    return join_clips(clips, 0, 1, 2)


@pytest.fixture
def chunk_lengths(monkeypatch):
    """The sample count of every chunk that the recognizer runs on."""
    lengths, recognize_chunk = [], recognizer_module.recognize_chunk
    monkeypatch.setattr(
        recognizer_module,
        "recognize_chunk",
        lambda samples: lengths.append(len(samples)) or recognize_chunk(samples),
    )
    return lengths


def assert_rate(assessment, word_count):
    expected = 60 * word_count / np.diff(assessment.span)[0]
    assert assessment.results["words_per_minute"].value == pytest.approx(expected, rel=0.02)


def test_any_text_gets_its_words_and_rate(recording):
    assessment = analyze(recording, REQUEST)
    assert [word.word for word in assessment.words] == TEXT.split()
    times = [time for word in assessment.words for time in (word.start, word.end)]
    assert times == sorted(times)
    assert (times[0], times[-1]) == pytest.approx(assessment.span, abs=0.3)
    assert_rate(assessment, 33)


def test_skipped_sentence_is_not_counted(clips):
    assessment = analyze(join_clips(clips, 0, 2), REQUEST)
    assert [word.status for word in assessment.words[12:25]] == [WordStatus.SKIPPED] * 13
    assert_rate(assessment, 20)
    assert "20 words read, of 33" in assessment.results["words_per_minute"].caveat


def test_restart_adds_time_but_no_words(clips):
    assessment = analyze(join_clips(clips, 0, 1, 1, 2), REQUEST)
    assert [word.repeat_count for word in assessment.words] == [0] * 12 + [1] * 13 + [0] * 8
    assert_rate(assessment, 33)


def test_own_aside_is_measured_but_not_timed(clips, recording):
    assessment = analyze(join_clips(clips, 0, 1, 3, 2), REQUEST)
    expected = analyze(recording, REQUEST).results["words_per_minute"].value
    # The pause of 1.5 s between the joined clips is replaced by an ordinary one.
    assert expected < assessment.results["words_per_minute"].value < 1.2 * expected
    assert not any(segment.is_interruption for segment in assessment.segments)


@pytest.mark.parametrize(
    ("changes", "code"),
    [
        ({"text": SENTENCES[0]}, "not_the_passage"),
        ({"text": None}, "missing_text"),
        ({"language": "de-AT"}, "unsupported_language"),
    ],
)
def test_rate_and_words_need_the_right_english_text(recording, changes, code):
    assessment = analyze(recording, replace(REQUEST, **changes))
    assert (assessment.results["words_per_minute"].reason_code, assessment.words) == (code, ())


def test_original_cape_v_wording_is_chosen_unless_a_text_is_given(corpora, recognizer):
    take = read_audio(load_tuning_speakers()[0].speech)
    request = Request(Task.SENTENCES, only=("words_per_minute",))
    assert "Easter." in [word.word for word in analyze(take, request).words]
    prompted = analyze(take, replace(request, text=Task.SENTENCES.spec.text))
    assert [word.word for word in prompted.words] == Task.SENTENCES.spec.text.split()


def test_recognizer_runs_once_and_only_if_needed(clips, chunk_lengths):
    take = join_clips(clips, 0, 1)
    assert analyze(take, replace(REQUEST, only=("cpps",))).words == ()
    assert chunk_lengths == []
    for _ in range(2):
        assert analyze(take, REQUEST).words
    assert 0 < sum(chunk_lengths) <= len(take.samples)


def test_missing_recognizer_withholds_only_what_needs_it(clips, monkeypatch, tmp_path):
    monkeypatch.setattr(recognizer_module, "get_model_path", lambda: tmp_path / "absent.onnx")
    request = replace(REQUEST, only=("cpps", "words_per_minute"))
    results = analyze(join_clips(clips, 0), request).results
    assert results["cpps"].value > 0
    assert "teqa models install" in results["words_per_minute"].reason
    assert results["words_per_minute"].version == ""  # so that it is computed again


@pytest.mark.parametrize("name", ["take.txt", "take.lab", "other.txt"])
def test_command_reads_the_text_from_an_option_or_beside_the_file(clips, tmp_path, capsys, name):
    soundfile.write(tmp_path / "take.wav", clips[0], RATE)
    (tmp_path / name).write_text(TEXT, "utf-16" if name == "take.lab" else "utf-8-sig")
    options = ["--text", str(tmp_path / name)] if name == "other.txt" else []
    arguments = [str(tmp_path / "take.wav"), "--task", "reading", "--only", "words_per_minute"]
    assert main(["analyze", *arguments, *options, "--json"]) == 0
    output = json.loads(capsys.readouterr().out)
    assert [word["word"] for word in output["words"]] == SENTENCES[1].split()
    assert all(0 < w["start"] < w["end"] and 0 < w["score"] <= 1 for w in output["words"])
    assert output["unaligned_words"][0] == {"index": 12, "word": "There", "status": "not_reached"}


@pytest.mark.parametrize(
    ("content", "message"),
    [(b" \n", "no words"), (b"\xff\xd8", "UTF-8"), (b"a" * 200_001, "200 kB")],
    ids=["blank", "binary", "long"],
)
def test_unusable_text_file_is_refused(tmp_path, content, message):
    (path := tmp_path / "text.txt").write_bytes(content)
    with pytest.raises(TeqaError, match=message):
        read_text_file(path)


@pytest.mark.parametrize(
    ("task", "prompt_text", "expected"),
    [
        (Task.READING, "Any text.", "Any text."),
        (Task.SENTENCES, Task.SENTENCES.spec.text, Task.SENTENCES.spec.text),
        (Task.SENTENCES, "", None),
        (Task.SENTENCES, Task.SPEECH.spec.text, None),
        (Task.SPEECH, "Any text.", None),
    ],
)
def test_stored_take_is_aligned_with_its_prompt_text(task, prompt_text, expected):
    assert get_take_text(Take("visit", task, prompt_text=prompt_text)) == expected

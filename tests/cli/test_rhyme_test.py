import csv

import numpy as np
import pytest
import soundfile

from tests import signals


def write_table(directory, rows, header=("file", "target", "alternative")):
    with (directory / "words.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])
    return directory / "words.csv"


def find_word_file(corpora, word):
    return min((corpora / "rhyme_test" / "english").glob(f"{word}_*.flac"))


def test_devoiced_words_are_errors_of_voicing_only(teqa, corpora, recognizer, tmp_path):
    spoken_words = {"bean": "peen", "dense": "tense", "meat": "meat", "show": "show"}
    alternatives = "peen", "tense", "beat", "so"
    rows = [
        (find_word_file(corpora, spoken), target, alternative)
        for (target, spoken), alternative in zip(spoken_words.items(), alternatives, strict=True)
    ]
    result = teqa("rhyme-test", write_table(tmp_path, rows), "--json")
    [output] = result.lines
    assert (result.status, output["percent_correct"]) == (0, 50)
    assert output["by_feature"] == {"voicing": 0, "nasality": 100, "compactness": 100}
    assert [item["chosen"] for item in output["items"]] == list(spoken_words.values())


def test_silence_and_noise_are_never_correct_and_a_bad_file_is_not_scored(teqa, tmp_path):
    sounds = {"zeros.wav": np.zeros(signals.RATE), "room.wav": signals.make_room_noise(level=-40)}
    for name, samples in sounds.items():
        soundfile.write(tmp_path / name, samples, signals.RATE)
    pairs = ("bag", "back"), ("back", "bag")
    table = write_table(tmp_path, [(name, *pair) for name in (*sounds, "x.wav") for pair in pairs])
    result = teqa("rhyme-test", table, "--json")
    [output] = result.lines
    assert (result.status, output["percent_correct"]) == (1, 0) and "x.wav" in result.err
    assert [item.get("chosen", "error") for item in output["items"]] == [None] * 4 + ["error"] * 2
    assert "No word heard, counted as wrong: 4" in teqa("rhyme-test", table).out


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([("a.wav", "bag", "?")], "Line 2: its alternative must be a word"),
        ([("a.wav", "bag", "Bag")], "are both"),
        ([("", "bag", "back")], "names no file"),
        ([("a.wav", "bag", "back")], "None of the table's files"),
    ],
)
def test_invalid_table_names_the_cause(teqa, tmp_path, rows, expected):
    result = teqa("rhyme-test", write_table(tmp_path, rows))
    assert result.status == 1 and expected in result.err and not result.out

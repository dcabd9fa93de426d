"""Praat, through Parselmouth, is the reader of every exported TextGrid."""

import numpy as np
import parselmouth
import pytest
import soundfile
from parselmouth.praat import call

from teqa_gui.assets import RESOURCES
from teqa_gui.audio.files import read_audio
from teqa_gui.cli.main import main
from teqa_gui.errors import TeqaError
from teqa_gui.measures.values import Assessment, Segment, SegmentKind, Task, Word, WordStatus
from teqa_gui.services.textgrid_export import save_with_textgrid
from tests.factories import make_sawtooth

EMPTY_ASSESSMENT = Assessment((0, 1), {})


def read_tiers(path):
    """Return the (start, end, label) of each labeled interval, by tier name."""
    grid, tiers = parselmouth.read(str(path)), {}
    for tier in range(1, call(grid, "Get number of tiers") + 1):
        intervals = (
            tuple(
                call(grid, f"Get {attribute} of interval", tier, index)
                for attribute in ("start time", "end time", "label")
            )
            for index in range(1, call(grid, "Get number of intervals", tier) + 1)
        )
        tiers[call(grid, "Get tier name", tier)] = [item for item in intervals if item[2]]
    return tiers


def test_praat_reads_every_tier_with_quotes_and_other_scripts(tmp_path):
    texts = ['"so,"', "O'Brien", "Łódź", "محمد", "王芳", "𠮷", "a!b<c>"]
    words = [
        Word(text, WordStatus.READ, index / 8, (index + 1) / 8) for index, text in enumerate(texts)
    ]
    overlapping = Word("last", WordStatus.READ, 0.8, 1.01)
    assessment = Assessment(
        (0.25, 1),
        {},
        sentence_marks=(0.25, 0.5, 1),
        segments=(
            Segment(0, 1e-5, SegmentKind.SILENCE, False),
            Segment(1e-5, 0.25, SegmentKind.TONE, False),
            Segment(0.25, 1, SegmentKind.OTHER_SPEAKER, True),
        ),
        words=(*words, Word("skipped", WordStatus.SKIPPED), overlapping),
    )
    path = save_with_textgrid(make_sawtooth(), assessment, Task.PASSAGE, tmp_path, "take")
    sentences = Task.PASSAGE.spec.passage.sentences
    assert read_tiers(path) == {
        "segments": [(0, 1e-5, "silence"), (1e-5, 0.25, "tone"), (0.25, 1, "other_speaker?")],
        "sentences": [(0.25, 0.5, sentences[0]), (0.5, 1, sentences[1])],
        "words": [*((word.start, word.end, word.word) for word in words), (0.875, 1, "last")],
    }
    sound = parselmouth.Sound(str(path.with_suffix(".wav")))
    assert sound.values[0] == pytest.approx(make_sawtooth().samples)


def test_only_identical_files_are_replaced(tmp_path):
    def export():
        return save_with_textgrid(
            make_sawtooth(), EMPTY_ASSESSMENT, Task.VOWEL, tmp_path, "a.b"
        ).name

    assert [export(), export()] == ["a.b.TextGrid"] * 2
    (tmp_path / "a.b.TextGrid").write_text("corrected by hand")
    (tmp_path / "a.b-2.wav").write_text("an original")
    assert export() == "a.b-3.TextGrid"
    assert (tmp_path / "a.b.TextGrid").read_text() == "corrected by hand"
    assert (tmp_path / "a.b-2.wav").read_text() == "an original"


def test_output_directory_that_is_a_file_is_reported(tmp_path):
    (path := tmp_path / "file").touch()
    with pytest.raises(TeqaError, match="could not be written"):
        save_with_textgrid(make_sawtooth(), EMPTY_ASSESSMENT, Task.VOWEL, path, "take")


def test_command_writes_the_analyzed_channel(tmp_path):
    vowel = read_audio(RESOURCES / "demo" / "vowel.flac")
    soundfile.write(tmp_path / "two.flac", np.outer(vowel.samples, [1, 0.5]), vowel.rate)
    options = ["--task", "vowel", "--only", "cpps", "--channel", "2", "--textgrid", str(tmp_path)]
    assert main(["analyze", str(tmp_path / "two.flac"), *options]) == 0
    assert np.allclose(read_audio(tmp_path / "two.wav").samples, vowel.samples / 2, atol=1e-4)


def test_command_writes_a_pair_for_each_input_of_the_same_name(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("loky.cpu_count", lambda: 1)
    for name in ("first", "second"):
        (tmp_path / name).mkdir()
        (RESOURCES / "demo" / "vowel.flac").copy_into(tmp_path / name)
    output_directory = tmp_path / "new" / "grids"
    options = ["--task", "vowel", "--only", "cpps", "--exclude", "1-1.5"]
    assert main(["analyze", str(tmp_path), *options, "--textgrid", str(output_directory)]) == 0
    names = {f"{stem}.{suffix}" for stem in ("vowel", "vowel-2") for suffix in ("wav", "TextGrid")}
    assert {path.name for path in output_directory.iterdir()} == names
    assert "written as vowel-2.TextGrid" in capsys.readouterr().err
    assert (1, 1.5, "manual") in read_tiers(output_directory / "vowel-2.TextGrid")["segments"]

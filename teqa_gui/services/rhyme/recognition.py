"""The recognizer's response to a word of a rhyme test, and tables of separately recorded words."""

from pathlib import Path

from teqa_gui.audio.recording import Recording
from teqa_gui.csv_reader import CsvRow, is_missing, read_csv_table
from teqa_gui.domain.rhyme.entities import RhymeItem, RhymeResponse
from teqa_gui.domain.rhyme.word_lists import RECOGNIZER_LANGUAGE, find_feature
from teqa_gui.errors import TeqaError
from teqa_gui.measures.asr.forced_choice import choose_word
from teqa_gui.measures.asr.text_normalization import normalize_text

_REQUIRED_COLUMNS = "file", "target", "alternative"


def recognize_item(recording: Recording, item: RhymeItem) -> RhymeResponse:
    """Return which of the two words of `item` the recognizer hears in `recording`, if any."""
    if (word := choose_word(recording, item.target, item.alternative)) is None:
        return RhymeResponse.NO_WORD
    return RhymeResponse.TARGET if word == item.target else RhymeResponse.ALTERNATIVE


def read_word_table(path: Path) -> list[tuple[str, RhymeItem]]:
    """Return the `file` cell and the item of each row. Raises TeqaError for an invalid table.

    A row without a feature gets that of the English list's pair, if it is one.
    """
    rows = read_csv_table(path, _REQUIRED_COLUMNS).rows
    if not rows:
        raise TeqaError("The table lists no words.")
    return [(row.cells["file"], _parse_item(row)) for row in rows]


def _parse_item(row: CsvRow) -> RhymeItem:
    if not row.cells["file"]:
        raise row.create_error("it names no file.")
    target, alternative = row.cells["target"], row.cells["alternative"]
    for column in ("target", "alternative"):
        if not normalize_text(row.cells[column]):
            raise row.create_error(f"its {column} must be a word, got “{row.cells[column]}”.")
    if normalize_text(target) == normalize_text(alternative):
        raise row.create_error(f"its target and its alternative are both “{target}”.")
    if is_missing(feature := row.cells.get("feature", "")):
        feature = find_feature(RECOGNIZER_LANGUAGE, target, alternative) or ""
    return RhymeItem(target, alternative, feature.casefold())

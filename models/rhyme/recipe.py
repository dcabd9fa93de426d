"""Fits the decision offset of each English pair of the rhyme test. See card.md."""

import csv
import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import mean

from models.corpora import get_corpora_directory
from teqa_gui.audio.files import read_audio
from teqa_gui.measures.asr.forced_choice import OFFSETS_PATH, compute_log_ratio

SHRINKAGE = 0.7  # toward 0, since each word has only about four recordings


@dataclass(frozen=True)
class ScoredWord:
    """A healthy speaker's word: its `row` of recordings.csv, and the log ratio of its target."""

    row: dict[str, str]
    log_ratio: float | None


def score_corpus() -> list[ScoredWord]:
    """Run the recognizer on every recording of the corpus."""
    directory = get_corpora_directory() / "rhyme_test"
    with (directory / "recordings.csv").open(newline="", encoding="utf-8") as table:
        rows = list(csv.DictReader(table))
    recordings = (read_audio(directory / row["file"]) for row in rows)
    return [
        ScoredWord(row, compute_log_ratio(recording, row["target"], row["alternative"]))
        for row, recording in zip(rows, recordings, strict=True)
    ]


def fit_offsets(words: Iterable[ScoredWord]) -> dict[str, float]:
    """Return the shrunken midpoint of the two words' mean log ratios, for each pair with both."""
    ratios = defaultdict(list)
    for word in words:
        if word.log_ratio is not None:
            ratios[word.row["target"].upper(), word.row["alternative"].upper()].append(
                word.log_ratio
            )
    means = {pair: mean(values) for pair, values in sorted(ratios.items())}
    return {
        f"{first}/{second}": round(SHRINKAGE * (value - means[second, first]) / 2, 2)
        for (first, second), value in means.items()
        if first < second and (second, first) in means
    }


def main() -> None:
    """Write the offsets that are fitted on all speakers."""
    OFFSETS_PATH.write_text(json.dumps(fit_offsets(score_corpus()), indent=0) + "\n", "utf-8")


if __name__ == "__main__":
    main()

"""The recognizer's accuracy on the rhyme test's healthy English recordings.

The method was chosen on the odd-numbered speakers. No speaker is scored with offsets that were
fitted on that speaker's own words.
"""

from collections.abc import Mapping, Sequence
from itertools import groupby
from statistics import mean

from models.rhyme.recipe import ScoredWord, fit_offsets, score_corpus
from teqa_gui.measures.asr.forced_choice import get_offset

type Outcome = tuple[Mapping[str, str], bool]


def list_outcomes(words: Sequence[ScoredWord], offsets: Mapping[str, float]) -> list[Outcome]:
    """Return each word's row, and whether its target is chosen under `offsets`."""
    return [
        (
            word.row,
            word.log_ratio is not None
            and word.log_ratio > get_offset(offsets, word.row["target"], word.row["alternative"]),
        )
        for word in words
    ]


def print_accuracy(title: str, outcomes: Sequence[Outcome]) -> None:
    """Print the accuracy of the recognizer and of the corpus's listeners, overall and by group."""
    groups = {"all": list(outcomes)}
    for outcome in outcomes:
        groups.setdefault(outcome[0]["feature"], []).append(outcome)
        if outcome[0]["feature"] == "voicing":
            groups.setdefault(outcome[0]["state_label"], []).append(outcome)
    print(title)
    for name, group in groups.items():
        accuracy = mean(is_correct for _, is_correct in group)
        listeners = mean(
            float(row["correct_count"]) / float(row["listener_count"]) for row, _ in group
        )
        print(f"  {name}: {accuracy:.1%} of {len(group)}; listeners {listeners:.1%}")


def main() -> None:
    """Print the accuracy on the even-numbered speakers, then with each speaker left out in turn."""
    words = sorted(score_corpus(), key=lambda word: word.row["speaker"])
    even, odd = (
        [word for word in words if int(word.row["speaker"][3:]) % 2 == parity] for parity in (0, 1)
    )
    print_accuracy("Even speakers, no offsets", list_outcomes(even, {}))
    print_accuracy("Even speakers, offsets from the odd", list_outcomes(even, fit_offsets(odd)))
    outcomes: list[Outcome] = []
    for speaker, own_words in groupby(words, key=lambda word: word.row["speaker"]):
        offsets = fit_offsets(word for word in words if word.row["speaker"] != speaker)
        outcomes += list_outcomes(list(own_words), offsets)
    even_rows = [word.row for word in even]
    even_outcomes = [outcome for outcome in outcomes if outcome[0] in even_rows]
    print_accuracy("Even speakers, offsets from all the others", even_outcomes)
    print_accuracy("All speakers, no offsets", list_outcomes(words, {}))
    print_accuracy("All speakers, offsets from all the others", outcomes)


if __name__ == "__main__":
    main()

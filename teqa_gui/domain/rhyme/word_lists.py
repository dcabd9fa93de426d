"""The word pairs of each language, and the random draw of a test's words."""

import csv
import random
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import cycle

from teqa_gui.assets import RESOURCES
from teqa_gui.domain.rhyme.entities import RhymeItem

LANGUAGE_NAMES = {"en": "English", "fr": "French", "de": "German", "es": "Spanish"}
RECOGNIZER_LANGUAGE = "en"
FEATURE_LABELS = {
    "voicing": "Voiced or voiceless",
    "nasality": "Nasal or oral",
    "sustention": "Fricative or stop",
    "sibilation": "Sibilant or not",
    "graveness": "Place: labial or lingual",
    "compactness": "Place: back or front",
    "vowel-likeness": "Approximant or obstruent",
}
"""Display labels in display order, keyed by the lists' names for the distinctive features."""

BLOCK_COUNT = 6
_SAMPA_TO_IPA = str.maketrans("BCDGJNRSTZc", "βçðɣɲŋʁʃθʒk")

type _WordPair = tuple[RhymeItem, RhymeItem]


def draw_items(language: str, rng: random.Random) -> tuple[RhymeItem, ...]:
    """Return `BLOCK_COUNT` shuffled blocks, each with one word from each side of each feature.

    So a test that is stopped early is still balanced to within two words for each feature. A pair
    recurs only if its feature has too few.
    """
    pair_cycles = [
        cycle(rng.sample(pairs, len(pairs))) for pairs in load_word_pairs()[language].values()
    ]
    items: list[RhymeItem] = []
    for _ in range(BLOCK_COUNT):
        block = [next(pairs)[side] for pairs in pair_cycles for side in (0, 1)]
        items += rng.sample(block, len(block))
    return tuple(items)


def find_feature(language: str, target: str, alternative: str) -> str | None:
    """Return the feature that the two words test, or None if they are not a listed pair."""
    words = {target.casefold(), alternative.casefold()}
    for feature, pairs in load_word_pairs()[language].items():
        if any(words == {item.target.casefold() for item in pair} for pair in pairs):
            return feature
    return None


@cache
def load_word_pairs() -> Mapping[str, Mapping[str, Sequence[_WordPair]]]:
    """Return the pairs by language and feature, each as two items with opposite targets."""
    pairs: dict[str, dict[str, list[_WordPair]]] = {
        language: defaultdict(list) for language in LANGUAGE_NAMES
    }
    with (RESOURCES / "rhyme_test" / "word_pairs.csv").open(newline="", encoding="utf-8") as table:
        for row in csv.DictReader(table):
            pairs[row["language"]][row["feature"]].append(
                (_create_item(row, "present", "absent"), _create_item(row, "absent", "present"))
            )
    return pairs


def _create_item(row: Mapping[str, str], target_side: str, alternative_side: str) -> RhymeItem:
    target_consonant, alternative_consonant = (
        row[f"{side}_sampa"].replace("jj", "ʝ").translate(_SAMPA_TO_IPA)
        for side in (target_side, alternative_side)
    )
    words = row[f"feature_{target_side}"], row[f"feature_{alternative_side}"]
    return RhymeItem(*words, row["feature"], target_consonant, alternative_consonant)

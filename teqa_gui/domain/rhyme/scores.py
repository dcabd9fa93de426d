"""Scores of a rhyme test: the percentage correct, its interval and the profile by feature."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import NormalDist

from teqa_gui.domain.rhyme.entities import RhymeItem, RhymeResponse, RhymeTest
from teqa_gui.domain.rhyme.word_lists import FEATURE_LABELS

Z_95 = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True)
class RhymeScore:
    """One scorer's responses to at least one item. A missing word counts as incorrect."""

    answers: Sequence[tuple[RhymeItem, RhymeResponse]]

    @property
    def item_count(self) -> int:
        """The number of scored items."""
        return len(self.answers)

    @property
    def percent_correct(self) -> float:
        """From 0 to 100, uncorrected for guessing, which scores 50."""
        return 100 * self.count_responses(RhymeResponse.TARGET) / self.item_count

    @property
    def corrected_score(self) -> float:
        """The DRT score, 100 × (right − wrong) / total, which is 0 for guessing."""
        return 2 * self.percent_correct - 100

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% Wilson interval of `percent_correct`."""
        fraction, weight = self.percent_correct / 100, Z_95**2 / self.item_count
        center = fraction + weight / 2
        half_width = math.sqrt(weight * fraction * (1 - fraction) + weight**2 / 4)
        low, high = (100 * (center + sign * half_width) / (1 + weight) for sign in (-1, 1))
        return max(low, 0.0), min(high, 100.0)

    def count_responses(self, response: RhymeResponse) -> int:
        """Return the number of items that received `response`."""
        return sum(given is response for _, given in self.answers)

    def split_by_feature(self) -> Mapping[str, RhymeScore]:
        """Return the score of each named feature that has an item, in display order."""
        features = dict.fromkeys([*FEATURE_LABELS, *(item.feature for item, _ in self.answers)])
        return {
            feature: RhymeScore(answers)
            for feature in filter(None, features)
            if (answers := [answer for answer in self.answers if answer[0].feature == feature])
        }

    def count_confusions(self) -> Counter[tuple[str, str]]:
        """Count the errors by (intended consonant, heard consonant)."""
        return Counter(
            (item.target_consonant, item.alternative_consonant)
            for item, response in self.answers
            if response is RhymeResponse.ALTERNATIVE
        )


def score_responses(
    items: Iterable[RhymeItem], responses: Iterable[RhymeResponse | None]
) -> RhymeScore | None:
    """Return the score of the `items` that have a response, or None if none has."""
    answers = [
        (item, response) for item, response in zip(items, responses, strict=False) if response
    ]
    return RhymeScore(answers) if answers else None


def score_listeners(test: RhymeTest) -> list[tuple[str, RhymeScore]]:
    """Return the name and score of each listener who has finished.

    A partial score is withheld, because it would be feedback to a listener who resumes.
    """
    return [
        (listener.name, score)
        for listener in test.listeners
        if listener.is_finished and (score := score_responses(test.items, listener.responses))
    ]

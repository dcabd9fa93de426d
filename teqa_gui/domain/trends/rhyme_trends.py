"""Trends of the rhyme test: one for each language and kind of scorer."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from teqa_gui.domain.entities import VisitAggregate
from teqa_gui.domain.rhyme.entities import RhymeTest
from teqa_gui.domain.rhyme.scores import RhymeScore, score_listeners, score_responses
from teqa_gui.domain.rhyme.word_lists import LANGUAGE_NAMES
from teqa_gui.domain.trends.trend import Trend, TrendPoint, TrendSeries
from teqa_gui.measures.measure import Better
from teqa_gui.measures.values import Voice


def iter_rhyme_trends(history: Sequence[VisitAggregate]) -> Iterator[Trend]:
    """Yield the trends of the percentage correct, from each visit's last complete test."""
    points: dict[tuple[str, str], dict[Voice, dict[str, TrendPoint]]] = defaultdict(
        lambda: defaultdict(dict)
    )
    for aggregate in history:
        visit = aggregate.visit
        for test in aggregate.rhyme_tests:
            for scorer, rater, score in _iter_scores(test):
                points[test.language, scorer][test.voice][visit.id] = TrendPoint(
                    visit.id,
                    visit.date,
                    score.percent_correct,
                    score.interval,
                    rater=rater,
                    is_proportion=True,
                )
    for (language, scorer), points_by_voice in sorted(points.items()):
        yield Trend(
            key=f"rhyme_{language}/{scorer}",
            name="Rhyming words correct",
            source=f"{LANGUAGE_NAMES[language]} rhyme test, {scorer}",
            unit="%",
            better=Better.HIGHER,
            scale=(50, 100),
            decimals=0,
            is_primary=True,
            is_rating=False,
            series=tuple(
                TrendSeries(voice, "", None, tuple(points_by_visit.values()))
                for voice, points_by_visit in points_by_voice.items()
            ),
        )


def _iter_scores(test: RhymeTest) -> Iterator[tuple[str, str, RhymeScore]]:
    """Yield (kind of scorer, listener's name, score) for the recognizer and the first listener."""
    if len(test.items) == test.planned_item_count:
        if score := score_responses(test.items, test.recognizer_responses):
            yield "recognizer", "", score
        for name, score in score_listeners(test)[:1]:
            yield "listener", name, score

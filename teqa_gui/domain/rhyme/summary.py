"""The text of a rhyme test's results, shared by the window, the report and the note."""

from dataclasses import dataclass
from typing import Self

from teqa_gui.audio.recording import RecordingFlag
from teqa_gui.domain.rhyme.entities import RhymeResponse, RhymeTest
from teqa_gui.domain.rhyme.scores import RhymeScore, score_listeners, score_responses
from teqa_gui.domain.rhyme.word_lists import FEATURE_LABELS, LANGUAGE_NAMES, RECOGNIZER_LANGUAGE
from teqa_gui.formatting import format_count, join_with_separator
from teqa_gui.measures.values import Voice

TITLE = "Diagnostic Rhyme Test"
RECOGNIZER_LABEL, LISTENER_LABEL = "Speech recognizer", "Listener"
_NOT_SCORED = "Not scored"
_CHANCE_NOTE = "Each word is one of a pair, so guessing scores 50%, or 0 when corrected."
_RECOGNIZER_NOTE = (
    "The recognizer misses 6% to 9% of healthy speakers' words, and is not validated on "
    "disordered or alaryngeal speech."
)


@dataclass(frozen=True)
class RhymeSummary:
    """A table with a column for each scorer. The scores are never merged."""

    conditions: str
    column_titles: list[str]
    overall_rows: list[list[str]]
    """Each row is its label followed by one cell for each column, as in `feature_rows`."""
    feature_rows: list[list[str]]
    note: str

    @classmethod
    def from_test(cls, test: RhymeTest, *, includes_confusions: bool = True) -> Self:
        """Summarize `test`. The confusions reveal some targets to a listener who is to come."""
        automatic = score_responses(test.items, test.recognizer_responses)
        columns = [(RECOGNIZER_LABEL, automatic)] if test.language == RECOGNIZER_LANGUAGE else []
        columns += [
            (f"{LISTENER_LABEL}: {name}", score) for name, score in score_listeners(test)
        ] or [(LISTENER_LABEL, None)]
        scores = [score for _, score in columns]
        overall_rows = [
            [
                "Words correct (95% interval)",
                *(_format_overall(score) if score else _NOT_SCORED for score in scores),
            ]
        ]
        if any(scores):
            corrected = (f"{s.corrected_score:z.0f}".replace("-", "−") if s else "" for s in scores)
            overall_rows.append(["Corrected for guessing", *corrected])
        missing = [str(s.count_responses(RhymeResponse.NO_WORD)) if s else "" for s in scores]
        if set(missing) - {"", "0"}:
            overall_rows.append(["No word heard, counted as wrong", *missing])
        profiles = [score.split_by_feature() if score else {} for score in scores]
        feature_rows = [
            [label, *(_format_feature(p.get(feature), includes_confusions) for p in profiles)]
            for feature, label in FEATURE_LABELS.items()
            if any(feature in profile for profile in profiles)
        ]
        has_arrow = any("→" in cell for row in feature_rows for cell in row)
        notes = (
            _CHANCE_NOTE if any(scores) else "",
            "b→p means that /b/ was heard as /p/." if has_arrow else "",
            _RECOGNIZER_NOTE if automatic else "",
        )
        titles, note = [title for title, _ in columns], " ".join(filter(None, notes))
        return cls(format_conditions(test), titles, overall_rows, feature_rows, note)

    def format_lines(self) -> list[str]:
        """Return the table as plain text, with a group of lines for each scorer."""
        lines = [f"{TITLE} ({self.conditions})"]
        for column, title in enumerate(self.column_titles, 1):
            rows = [row for row in (*self.overall_rows, *self.feature_rows) if row[column]]
            lines += [title, *(f"- {row[0]}: {row[column]}" for row in rows)]
        return [*lines, self.note]


def format_conditions(test: RhymeTest) -> str:
    """Return e.g. "10:42 · English · 72 words · Tracheoesophageal"."""
    count, planned_count = len(test.items), test.planned_item_count
    return join_with_separator(
        f"{test.time:%H:%M}",
        LANGUAGE_NAMES[test.language],
        f"Stopped after {count} of {planned_count} words"
        if count < planned_count
        else format_count(count, "word"),
        "" if test.voice is Voice.UNKNOWN else test.voice.label,
        "Some audio was lost" if RecordingFlag.OVERFLOW in test.flags else "",
    )


def _format_overall(score: RhymeScore) -> str:
    low, high = score.interval
    return f"{score.percent_correct:.0f}% ({low:.0f} to {high:.0f})"


def _format_feature(score: RhymeScore | None, includes_confusions: bool) -> str:
    if score is None:
        return ""
    confusions = ", ".join(
        f"{intended}→{heard}" + (f" ×{count}" if count > 1 else "")
        for (intended, heard), count in score.count_confusions().most_common()
    )
    fraction = f"{score.count_responses(RhymeResponse.TARGET)} of {score.item_count}"
    return f"{fraction} ({confusions})" if confusions and includes_confusions else fraction

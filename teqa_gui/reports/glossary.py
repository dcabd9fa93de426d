"""Glossary of measures. Text shared by the measures of a group is printed once."""

import re
from collections.abc import Iterable, Sequence
from itertools import groupby, takewhile

from reportlab.lib.styles import ParagraphStyle
from reportlab.platypus import Flowable, Spacer

from teqa_gui.measures.measure import Measure
from teqa_gui.reports import style
from teqa_gui.reports.document import build_heading
from teqa_gui.reports.paragraphs import build_paragraphs

GLOSSARY_TITLE = "What the measures mean"
_MIN_TEMPLATE_WORDS = 6


def build_glossary_page(measures: Iterable[Measure]) -> list[Flowable]:
    """Return a full-page glossary with a heading per group. `measures` must be in group order."""
    story: list[Flowable] = []
    for group, members in groupby(measures, key=lambda measure: measure.group):
        story += build_heading(group.value)
        for entry in _build_entries(list(members), style.BODY):
            story += [Spacer(0, 3), *entry]
    return story


def build_compact_glossary(measures: Iterable[Measure]) -> list[Flowable]:
    """Return the glossary as one section in small type. `measures` must be in group order."""
    story = build_heading(GLOSSARY_TITLE)
    for _, members in groupby(measures, key=lambda measure: measure.group):
        story += [line for entry in _build_entries(list(members), style.CAPTION) for line in entry]
    return story


def _build_entries(
    measures: Sequence[Measure], paragraph_style: ParagraphStyle
) -> list[list[Flowable]]:
    meanings = [measure.meaning for measure in measures]
    template, specific = _extract_template(meanings) or ("", meanings)
    specific, shared = _extract_shared_sentences(specific)
    return [
        *([build_paragraphs(template, paragraph_style)] if template else []),
        *(
            build_paragraphs(meaning, paragraph_style, label=f"{measure.name}.")
            for measure, meaning in zip(measures, specific, strict=True)
        ),
        *([build_paragraphs(shared, paragraph_style)] if shared else []),
    ]


def _extract_template(meanings: Sequence[str]) -> tuple[str, list[str]] | None:
    """Return (template, phrases) if `meanings` differ only in a middle phrase, otherwise None."""
    word_lists = [meaning.split() for meaning in meanings]
    prefix_length, suffix_length = (
        _count_common_prefix(word_lists),
        _count_common_prefix([words[::-1] for words in word_lists]),
    )
    if len(word_lists) < 2 or min(prefix_length, suffix_length) < _MIN_TEMPLATE_WORDS:
        return None
    # A "the" that ends the common prefix belongs to the phrases, not to the template.
    prefix_length -= word_lists[0][prefix_length - 1] == "the"
    phrases = [" ".join(words[prefix_length:-suffix_length]).rstrip(",") for words in word_lists]
    if not all(phrases):
        return None
    template = " ".join(
        [*word_lists[0][:prefix_length], "each of these,", *word_lists[0][-suffix_length:]]
    )
    return template, [f"{phrase[0].upper()}{phrase[1:]}." for phrase in phrases]


def _count_common_prefix(texts: Sequence[Sequence[str]]) -> int:
    """Return the number of leading words that all `texts` share."""
    return len(list(takewhile(lambda words: len(set(words)) == 1, zip(*texts, strict=False))))


def _extract_shared_sentences(meanings: Sequence[str]) -> tuple[list[str], str]:
    sentence_lists = [re.split(r"(?<=\.) (?=[A-Z])", meaning) for meaning in meanings]
    shared = [
        sentence
        for sentence in sentence_lists[0][1:]
        if len(sentence_lists) > 1 and all(sentence in sentences for sentences in sentence_lists)
    ]
    return [
        " ".join(sentence for sentence in sentences if sentence not in shared)
        for sentences in sentence_lists
    ], " ".join(shared)

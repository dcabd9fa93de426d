"""Formatting of dates, counts and lists, and text folding, for the window and the reports.

Babel is imported on first use, because the window shows no date or count at start-up.
"""

import datetime
import unicodedata

LOCALE = "en"
SEPARATOR = " · "

# Letters that Unicode does not decompose, and Arabic ones that keyboards and writers interchange.
_LETTER_EQUIVALENTS = str.maketrans(
    {"ł": "l", "ø": "o", "đ": "d", "ð": "d", "ħ": "h", "ı": "i", "æ": "ae", "œ": "oe", "þ": "th"}
    | {"ى": "ي", "ی": "ي", "ک": "ك", "ة": "ه", "ـ": "", "ʼ": "", "ʻ": ""}
)


def format_long_date(date: datetime.date) -> str:
    """Return e.g. "3 September 2026"."""
    return _format_date(date, "d MMMM y")


def format_short_date(date: datetime.date) -> str:
    """Return e.g. "3 Sep 2026"."""
    return _format_date(date, "d MMM y")


def _format_date(date: datetime.date, pattern: str) -> str:
    from babel.dates import format_date

    return format_date(date, pattern, LOCALE)


def format_count(count: int, noun: str) -> str:
    """Return `count` followed by the singular or the regular plural of `noun`."""
    from babel import Locale

    return f"{count} {noun}{'' if Locale(LOCALE).plural_form(count) == 'one' else 's'}"


def join_with_separator(*parts: str) -> str:
    """Join the non-empty `parts` with `SEPARATOR`."""
    return SEPARATOR.join(filter(None, parts))


def fold_text(text: str) -> str:
    """Return `text` without case, accents or punctuation, and with single spaces."""
    folded = unicodedata.normalize("NFKD", text).casefold().translate(_LETTER_EQUIVALENTS)
    characters = (char for char in folded if char.isalnum() or char.isspace())
    return " ".join("".join(str(unicodedata.decimal(char, char)) for char in characters).split())

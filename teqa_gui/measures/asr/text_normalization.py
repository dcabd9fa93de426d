"""Normalization of English text to the recognizer's alphabet."""

import re
from dataclasses import dataclass

from anyascii import anyascii
from num2words import num2words

# Whitespace, dashes, slashes and ellipses separate words. A hyphenated compound is one word.
_WORD_PATTERN = re.compile(r"(?:(?!--|\.\.\.)[^\s‒-―/…])+")
_NUMBER_PATTERN = re.compile(
    r"(?P<currency>[$£€])?(?P<integer>[0-9]{1,3}(?:,[0-9]{3})+(?![0-9])|[0-9]+)"
    r"(?:\.(?P<fraction>[0-9]+)|(?P<suffix>st|nd|rd|th|'?s)\b)?",
    re.IGNORECASE,
)
_SENTENCE_END_PATTERN = re.compile(r"[.!?][\"')\]]*$")
_CURRENCIES = {"$": "dollar", "£": "pound", "€": "euro"}
_SYMBOLS = str.maketrans({"&": " and ", "%": " percent ", "+": " plus ", "°": " degrees "})
_ABBREVIATIONS = {
    "MR": "MISTER",
    "MRS": "MISSUS",
    "MS": "MIZ",
    "DR": "DOCTOR",
    "PROF": "PROFESSOR",
    "ST": "SAINT",
    "MT": "MOUNT",
    "VS": "VERSUS",
    "ETC": "ET CETERA",
}
_MAX_CARDINAL_DIGITS = 15


@dataclass(frozen=True)
class TextWord:
    """A word as `written`, at character `offset` of its text, and its `spoken` form.

    `spoken` has only A to Z, apostrophes and single spaces: "21st," is "TWENTY FIRST".
    """

    written: str
    offset: int
    spoken: str
    sentence_index: int


def parse_text(text: str) -> list[TextWord]:
    """Split English `text` into words, leaving out tokens with nothing to pronounce."""
    words: list[TextWord] = []
    sentence_index = 0
    for match in _WORD_PATTERN.finditer(text):
        if not (spoken := normalize_text(match[0])):
            continue
        if words and _ends_sentence(text[words[-1].offset : match.start()], match[0]):
            sentence_index += 1
        words.append(TextWord(match[0], match.start(), spoken, sentence_index))
    return words


def normalize_text(text: str) -> str:
    """Return `text` as it is read aloud: upper case ASCII words, with numerals spelled out."""
    text = re.sub(r"(?<=[0-9]):00\b", " o'clock", text.replace("’", "'"))
    text = _NUMBER_PATTERN.sub(_spell_number, text).translate(_SYMBOLS)
    # Only letters are transliterated, since anyascii would name symbols and emoji.
    letters = "".join(anyascii(symbol) for symbol in text if _is_transliterated(symbol))
    words = re.findall("[A-Z]+(?:'[A-Z]+)*", letters.upper())
    return " ".join(_ABBREVIATIONS.get(word, word) for word in words)


def _is_transliterated(symbol: str) -> bool:
    return symbol.isascii() or symbol.isalpha() or not anyascii(symbol).strip(":").isidentifier()


def _ends_sentence(preceding_text: str, next_word: str) -> bool:
    """Return whether a sentence ends in `preceding_text`, a word and the separator after it."""
    preceding = anyascii(preceding_text).strip()
    is_abbreviation = preceding.strip("\"'(.").upper() in _ABBREVIATIONS or re.fullmatch(
        r"(?:[A-HJ-Z]\.)|(?:[A-Za-z]\.){2,}", preceding
    )
    is_continued = anyascii(next_word).lstrip("\"'([")[:1].islower()
    return bool(_SENTENCE_END_PATTERN.search(preceding)) and not (is_abbreviation or is_continued)


def _spell_number(match: re.Match[str]) -> str:
    digits, fraction = match["integer"].replace(",", ""), match["fraction"]
    suffix = (match["suffix"] or "").lower()
    if len(digits) > _MAX_CARDINAL_DIGITS or (len(digits) > 1 and digits[0] == "0"):
        return f" {_spell_digits(digits + (fraction or ''))} "
    value = int(digits)
    if suffix in ("st", "nd", "rd", "th"):
        return f" {num2words(value, to='ordinal')} "
    is_year = len(match["integer"]) == 4 and 1100 <= value < 2100
    kind = "year" if is_year and not (fraction or match["currency"]) else "cardinal"
    spoken = num2words(value, to=kind).replace(" and ", " ")
    if suffix:
        return f" {spoken}s ".replace("ys ", "ies ").replace("xs ", "xes ")
    unit = _CURRENCIES.get(match["currency"], "")
    if unit and (value != 1 or (fraction and len(fraction) != 2)):
        unit += "s"
    if unit and fraction and len(fraction) == 2:
        return f" {spoken} {unit} {num2words(int(fraction)) if int(fraction) else ''} "
    return f" {spoken} {f'point {_spell_digits(fraction)}' if fraction else ''} {unit} "


def _spell_digits(digits: str) -> str:
    return " ".join(num2words(int(digit)) for digit in digits)

"""Greedy CTC decoding, and the CTC likelihood of a given word."""

import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from teqa_gui.measures.asr.emissions import BLANK, DELIMITER, TOKENS, Emissions
from teqa_gui.measures.asr.network_input import HOP_SECONDS
from teqa_gui.measures.asr.text_normalization import normalize_text


@dataclass(frozen=True)
class RecognizedWord:
    """An upper case `word` from `start` to `end` (s), with its letters' mean probability."""

    word: str
    start: float
    end: float
    confidence: float


def decode_words(emissions: Emissions) -> list[RecognizedWord]:
    """Return the words of the most probable token sequence, with no language model."""
    tokens = emissions.log_probabilities.argmax(axis=1)
    probabilities = np.exp(emissions.log_probabilities.max(axis=1))
    symbols = "".join(TOKENS[token] for token in tokens).replace("#", "_")
    return [
        RecognizedWord(
            re.sub(r"(.)\1+", r"\1", match[0]).replace("_", ""),
            float(emissions.times[match.start()] - HOP_SECONDS / 2),
            float(emissions.times[match.end() - 1] + HOP_SECONDS / 2),
            float(
                probabilities[slice(*match.span())][tokens[slice(*match.span())] != BLANK].mean()
            ),
        )
        for match in re.finditer(r"[A-Z](?:[A-Z'_]*[A-Z])?", symbols)
    ]


def compute_log_likelihood(emissions: Emissions, text: str) -> float:
    """Return the log-probability that `emissions` spell exactly `text`, a word or a short phrase.

    It is summed over all CTC paths, with word delimiters counted as blanks, and is -inf if there
    are too few frames. Compare it only between texts on the same emissions.
    """
    letters = encode_letters(normalize_text(text))
    if not len(letters):
        raise ValueError("text must contain a letter or a digit.")
    labels = np.full(2 * len(letters) + 1, BLANK)
    labels[1::2] = letters
    skip_costs = np.where(labels[2:] != labels[:-2], 0, -np.inf)
    forward = np.r_[0.0, np.full(len(labels) - 1, -np.inf)]
    for frame in merge_delimiter(emissions.log_probabilities)[:, labels]:
        previous = forward.copy()
        forward[1:] = np.logaddexp(forward[1:], previous[:-1])
        forward[2:] = np.logaddexp(forward[2:], previous[:-2] + skip_costs)
        forward += frame
    return float(np.logaddexp(*forward[-2:]))


def encode_letters(spoken: str) -> NDArray[np.intp]:
    """Return the token indices of the letters of the normalized text `spoken`."""
    return np.array([TOKENS.index(symbol) for symbol in spoken if symbol.isalpha()], np.intp)


def merge_delimiter(log_probabilities: NDArray[np.float32]) -> NDArray[np.float32]:
    """Return a copy in which the blank also holds the delimiter's and apostrophe's probability."""
    silent_tokens = [BLANK, DELIMITER, TOKENS.index("'")]
    merged = log_probabilities.copy()
    merged[:, silent_tokens] = -np.inf
    merged[:, BLANK] = np.logaddexp.reduce(log_probabilities[:, silent_tokens], axis=1)
    return merged

"""HASQI against pyclarity and PESQ against `pesq`: `python -m benchmarks.full_reference`.

Needs TEQA_CORPORA. pyclarity is slow, so the passage uses a reduced set of degradations.
"""

from functools import partial

import numpy as np

from models.corpora import get_corpora_directory
from teqa_gui.dsp.hasqi import compute_hasqi
from teqa_gui.dsp.pesq import compute_pesq
from tests.dsp.full_reference import (
    CONDITIONS,
    RATE,
    compute_pyclarity_hasqi,
    compute_wideband_pesq,
    load_speech,
    make_signal_pair,
)

ALL_CONDITIONS = [(kind, level) for kind, levels in CONDITIONS.items() for level in levels]
REDUCED_CONDITIONS = [("ssn", 20), ("mnru", 20), ("lowpass", 3400), ("pursuit", 2000)]
HASQI = partial(compute_hasqi, rate=RATE), compute_pyclarity_hasqi
PESQ = compute_pesq, compute_wideband_pesq


def main() -> None:
    """Print correlations with, and differences from, the reference implementations."""
    sentence = load_speech(get_corpora_directory() / "rainbow" / "p225_sentence2.flac", 4)
    passage = load_speech(get_corpora_directory() / "rainbow" / "p226_passage.flac", 30)
    print("index  audio s  pairs        r  mean diff  worst diff")
    for name, scorers, clean, conditions in [
        ("HASQI", HASQI, sentence, ALL_CONDITIONS),
        ("HASQI", HASQI, passage, REDUCED_CONDITIONS),
        ("PESQ", PESQ, sentence, ALL_CONDITIONS),
        ("PESQ", PESQ, passage, ALL_CONDITIONS),
    ]:
        pairs = [make_signal_pair(clean, *condition) for condition in conditions]
        actual, expected = (
            np.array([score(*signal_pair) for signal_pair in pairs]) for score in scorers
        )
        differences, r = np.abs(actual - expected), np.corrcoef(actual, expected)[0, 1]
        print(
            f"{name:6} {len(clean) / RATE:7.0f} {len(pairs):6} {r:8.4f}"
            f" {differences.mean():10.4f} {differences.max():11.4f}"
        )


if __name__ == "__main__":
    main()

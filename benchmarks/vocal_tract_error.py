"""The error of the tube areas on known tracts: `python -m benchmarks.vocal_tract_error`."""

import numpy as np

from teqa_gui.dsp.vocal_tract import estimate_tube_areas
from tests import signals
from tests.dsp.synthetic_vowels import AREA_FUNCTIONS, synthesize_tube_vowel


def main() -> None:
    """Print the median and maximum relative area error at each F0."""
    print("F0 Hz   error of the median tube   of the worst tube")
    for f0 in (45, 60, 80, 125, 200):
        estimates = [
            estimate_tube_areas(synthesize_tube_vowel(areas, signals.RATE, f0), signals.RATE)[1]
            for areas in AREA_FUNCTIONS.values()
        ]
        errors = np.abs(np.median(estimates, axis=1) / list(AREA_FUNCTIONS.values()) - 1)
        print(f"{f0:5} {np.median(errors):26.0%} {errors.max():19.0%}")


if __name__ == "__main__":
    main()

"""The matching-pursuit measures against clinicians: `python -m benchmarks.pursuit_pvqd`.

Needs TEQA_CORPORA. It uses the half of PVQD that was held out from tuning.
"""

import numpy as np
from scipy.stats import pearsonr

from models.corpora import get_mean_ratings, load_test_speakers
from teqa_gui.audio.files import read_audio
from tests.measures.pursuit_scores import PURSUIT_MEASURE_IDS, VOICES, compute_pursuit_scores


def main() -> None:
    """Print each measure's correlation with rated severity, for each voice setting."""
    speakers = load_test_speakers()
    print(f"Severity of {len(speakers)} speakers")
    print("settings   measure         r     95% interval     mean      SD")
    for voice in VOICES:
        table = np.array(
            [compute_pursuit_scores(read_audio(speaker.speech), voice) for speaker in speakers]
        )
        for measure_id, values in zip(PURSUIT_MEASURE_IDS, table.T, strict=True):
            fit = pearsonr(values, get_mean_ratings(speakers))
            low, high = fit.confidence_interval()
            print(
                f"{voice:10} {measure_id:10} {fit.statistic:6.2f} {low:7.2f} to {high:5.2f}"
                f" {values.mean():8.3f} {values.std():7.3f}"
            )


if __name__ == "__main__":
    main()

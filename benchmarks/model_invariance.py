"""Invariance of the five models on Ali's features to transformations of the same speech.

Needs TEQA_CORPORA.
"""

import numpy as np

from models.corpora import load_pvqd_speakers
from teqa_gui.audio.files import read_audio
from teqa_gui.audio.recording import Recording
from tests.measures.invariance_transforms import (
    BUNDLED_MODEL_IDS,
    INVARIANCE_TRANSFORMS,
    compute_severity_scores,
)

EVERY_NTH_SPEAKER = 7


def main() -> None:
    """Print each model's mean and largest change for each transformation."""
    recordings = [
        read_audio(speaker.speech) for speaker in load_pvqd_speakers()[::EVERY_NTH_SPEAKER]
    ]
    before = np.array(
        [list(compute_severity_scores(recording).values()) for recording in recordings]
    )
    print(f"Mean and largest change over {len(recordings)} speakers, in hundredths of the scale")
    print(" " * 24, *(f"{measure_id:>14}" for measure_id in BUNDLED_MODEL_IDS))
    for name, change in INVARIANCE_TRANSFORMS.items():
        after = [
            list(
                compute_severity_scores(
                    Recording(*change(recording.samples, recording.rate))
                ).values()
            )
            for recording in recordings
        ]
        deltas = np.abs(after - before).T
        print(f"{name:24}", *(f"{delta.mean():9.1f} {delta.max():4.1f}" for delta in deltas))


if __name__ == "__main__":
    main()

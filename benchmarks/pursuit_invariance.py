"""Invariance of the matching-pursuit measures: `python -m benchmarks.pursuit_invariance`.

Needs TEQA_CORPORA.
"""

import numpy as np

from models.corpora import get_corpora_directory
from teqa_gui.audio.files import read_audio
from teqa_gui.audio.recording import Recording
from tests.measures.invariance_transforms import INVARIANCE_TRANSFORMS
from tests.measures.pursuit_scores import PURSUIT_MEASURE_IDS, VOICES, compute_pursuit_scores


def main() -> None:
    """Print each measure's mean and largest change for each transformation."""
    files = sorted((get_corpora_directory() / "rainbow").glob("*.flac"))
    recordings = [read_audio(file) for file in files if "passage" not in file.name]
    for voice in VOICES:
        before = np.array([compute_pursuit_scores(recording, voice) for recording in recordings])
        print(f"\nMean and largest change over {len(recordings)} sentences, {voice} settings")
        print(" " * 24, *(f"{measure_id:>14}" for measure_id in PURSUIT_MEASURE_IDS))
        for name, change in INVARIANCE_TRANSFORMS.items():
            after = [
                compute_pursuit_scores(Recording(*change(recording.samples, recording.rate)), voice)
                for recording in recordings
            ]
            deltas = np.abs(after - before).T
            print(f"{name:24}", *(f"{delta.mean():8.3f} {delta.max():5.3f}" for delta in deltas))


if __name__ == "__main__":
    main()

"""Matching-pursuit measures on simulated TE voices: `python -m benchmarks.pursuit_simulated`.

Needs TEQA_CORPORA.
"""

import numpy as np

from models.corpora import get_corpora_directory
from teqa_gui.audio.files import read_audio
from teqa_gui.audio.recording import Recording
from teqa_gui.dsp.degrade import degrade
from teqa_gui.dsp.simulator import simulate
from tests.measures.pursuit_scores import PURSUIT_MEASURE_IDS, VOICES, compute_pursuit_scores

SEVERITIES = (10, 30, 50, 70, 90)


def simulate_variants(recording: Recording, seed: int) -> dict[str, np.ndarray]:
    """Return a simulated voice for each of `SEVERITIES`, and one with added noise, by label."""
    voices = {
        f"severity {severity}": simulate(
            recording.samples, recording.rate, severity=severity, seed=seed
        )
        for severity in SEVERITIES
    }
    noisy = degrade(voices["severity 50"], recording.rate, kind="pink", level=20, seed=seed)
    return voices | {"50, in noise at 20 dB": noisy}


def main() -> None:
    """Print each measure's mean for each simulated condition."""
    files = sorted((get_corpora_directory() / "rainbow").glob("*.flac"))
    recordings = [read_audio(file) for file in files if "passage" not in file.name]
    patients = [
        (simulate_variants(recording, seed), recording.rate)
        for seed, recording in enumerate(recordings)
    ]
    for voice in VOICES:
        print(f"\nMean of {len(recordings)} sentences, {voice} settings")
        print(" " * 22, *(f"{measure_id:>10}" for measure_id in PURSUIT_MEASURE_IDS))
        for name in patients[0][0]:
            rows = [
                compute_pursuit_scores(Recording(variants[name], rate), voice)
                for variants, rate in patients
            ]
            print(f"{name:22}", *(f"{mean:10.3f}" for mean in np.mean(rows, axis=0)))


if __name__ == "__main__":
    main()

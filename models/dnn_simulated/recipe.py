"""Rebuild dnn_simulated: python -m models.dnn_simulated.recipe"""

from pathlib import Path

import numpy as np
from scipy import signal

from models.corpora import load_tuning_speakers
from models.feature_model_training import build_pvqd_dataset, simulate_recording_conditions
from models.network_recipe import (
    LabeledFeatures,
    build_network_model,
    build_synthetic_dataset,
    extract_untrimmed_features,
)
from teqa_gui.audio.files import read_audio
from teqa_gui.audio.recording import Recording
from teqa_gui.dsp.degrade import Samples
from teqa_gui.dsp.simulator import simulate

PATIENTS_PER_READER = 12
TE_FRACTION = 0.25
MAX_BASS_GAIN_DB = 20


def apply_proximity_effect(samples: Samples, rate: int, *, bass_db: float) -> Samples:
    """Boost frequencies below 300 Hz by `bass_db`, as a clinic's close microphone does."""
    bass = signal.sosfilt(signal.butter(1, 300, fs=rate, output="sos"), samples)
    return (samples + (10 ** (bass_db / 20) - 1) * bass).astype(np.float32)


def simulate_patients(reader: Path) -> list[LabeledFeatures]:
    """Simulate the recording `reader` at stratified severities (0-100), in random rooms."""
    clean = read_audio(reader)
    rng = np.random.default_rng(int(reader.stem))
    copies = []
    for step in range(PATIENTS_PER_READER):
        severity = 100 * (step + rng.random()) / PATIENTS_PER_READER
        voice = "te" if rng.random() < TE_FRACTION else "laryngeal"
        voice_seed, room_seed = rng.integers(2**31, size=2).tolist()
        # The features measure only irregularity and noise, and real laryngeal voices have less of
        # both than simulated voices of the same severity.
        simulator_severity = severity if voice == "te" else severity**2 / 100
        speech = simulate(
            clean.samples, clean.rate, severity=simulator_severity, voice=voice, seed=voice_seed
        )
        speech = apply_proximity_effect(
            speech, clean.rate, bass_db=rng.uniform(0, MAX_BASS_GAIN_DB)
        )
        take = simulate_recording_conditions(Recording(speech, clean.rate), seed=room_seed)
        copies.append((extract_untrimmed_features(take), severity))
    return copies


if __name__ == "__main__":
    build_network_model(
        "dnn_simulated",
        build_synthetic_dataset(simulate_patients),
        tuning_dataset=build_pvqd_dataset(load_tuning_speakers()),
    )

"""Refit the frame classifier of segmentation: `python -m models.segmentation.recipe`."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler

from models.segmentation import mixtures
from models.segmentation.scenes import Variants, build_scene
from teqa_gui.dsp.sound_features import SoundFrames, detect_tones
from teqa_gui.measures.segmentation.frame_classifier import (
    WEIGHTS_PATH,
    FrameClassifier,
    Sound,
    build_inputs,
)

_SIMULATED_KINDS = ("te", "te", "te", "severe", "whisper", "electrolarynx")
_SCENE_COUNT = 2400
_ROWS_PER_PASS = 60
_HIDDEN_UNITS = 96
_EPOCHS = 12


def main() -> None:
    """Fit the network on scenes from the tuning half. `benchmarks.segmentation` evaluates it."""
    sources = mixtures.load_sources(for_tuning=True)
    voices = {
        Sound.VOWEL: _load_variants([speaker.vowel for speaker in sources.speakers]),
        Sound.SPEECH: _load_variants([speaker.speech for speaker in sources.speakers]),
    }
    np.savez(WEIGHTS_PATH, **asdict(fit_classifier(*build_dataset(voices, sources))))


def _load_variants(paths: Sequence[Path | None]) -> list[Variants]:
    signals = [(seed, mixtures.load_signal(path)) for seed, path in enumerate(paths) if path]
    return [
        (signal, mixtures.simulate_voice(signal, _SIMULATED_KINDS[seed % 6], seed))
        for seed, signal in signals
    ]


def build_dataset(
    voices: dict[Sound, list[Variants]], sources: mixtures.Sources
) -> tuple[NDArray[np.float32], NDArray[np.intp]]:
    """Return the inputs and classes of frames sampled from both passes over each scene."""
    rows, targets = [], []
    for seed in range(_SCENE_COUNT):
        rng, content = np.random.default_rng(seed), Sound.VOWEL if seed % 5 < 3 else Sound.SPEECH
        signal, labels = build_scene(content, voices, sources, rng)
        frames = SoundFrames.from_signal(signal)
        is_valid = ~detect_tones(frames)
        if not (is_content := is_valid & (labels == content)).any():
            continue
        weights = is_valid * np.array([0.3, 1, 1, 2])[labels]
        for is_reference, reference in (is_valid, None), (is_content, content):
            indices = rng.choice(len(labels), _ROWS_PER_PASS, p=weights / weights.sum())
            rows.append(build_inputs(frames, is_valid, is_reference, reference)[indices])
            targets.append(labels[indices])
    return np.vstack(rows), np.concatenate(targets)


def fit_classifier(rows: NDArray[np.float32], targets: NDArray[np.intp]) -> FrameClassifier:
    """Fit the network, with the standardization of its inputs folded into the first layer."""
    scaler = StandardScaler().fit(rows)
    rows = scaler.transform(rows)
    network = MLPClassifier(
        (_HIDDEN_UNITS,), alpha=0.05, batch_size=512, learning_rate_init=0.002, random_state=0
    )
    for _ in range(_EPOCHS):
        network.partial_fit(rows, targets, classes=list(Sound))
    weights = network.coefs_[0] / scaler.scale_[:, None]
    biases = network.intercepts_[0] - scaler.mean_ @ weights
    arrays = weights, biases, network.coefs_[1], network.intercepts_[1]
    return FrameClassifier(*(array.astype(np.float32) for array in arrays))


if __name__ == "__main__":
    main()

"""Rebuild the speaker model: `python -m models.speakers.recipe`. See card.md."""

from collections.abc import Iterator, Sequence
from copy import replace
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn.covariance import shrunk_covariance
from sklearn.neural_network import MLPClassifier

from models.corpora import load_tuning_speakers, read_resampled
from models.model_card import save_metrics
from models.speakers.dataset import (
    apply_random_channel,
    list_readers,
    load_rooms,
    normalize_speech_level,
)
from teqa_gui.dsp.degrade import Samples
from teqa_gui.dsp.simulator import simulate
from teqa_gui.dsp.voice_activity import detect_speech_intervals
from teqa_gui.measures.segmentation.phrases import LEVEL, Phrases
from teqa_gui.measures.segmentation.speaker_model import (
    CERTAIN,
    LIKELY,
    POSSIBLE,
    WEIGHTS_PATH,
    Array,
    SpeakerModel,
    describe_runs,
)
from teqa_gui.measures.segmentation.voice_encoder import RATE

_TAKE_COUNT, _VALIDATION_TAKE_COUNT = 4000, 600
_MAX_CLINICIAN_SEVERITY = 25
_MIN_FOREIGN_FRACTION = 0.95
_NETWORK_COUNT, _HIDDEN_UNIT_COUNT = 3, 32


@dataclass(frozen=True, eq=False)
class Speaker:
    """The phrases of one recording in several versions."""

    corpus: str
    can_be_clinician: bool
    laryngeal: list[Phrases]
    """As recorded, then through two channels. Speakers with one index share the channel."""
    simulated: list[Phrases]
    """As a TE voice, at two severities."""


def extract_phrases(samples: Samples) -> Phrases:
    """Describe `samples` at the reference level."""
    samples = normalize_speech_level(samples)
    return Phrases.from_signal(samples, detect_speech_intervals(samples, RATE))


def iter_speakers() -> Iterator[Speaker]:
    """Yield the tuning speakers of PVQD and LibriSpeech."""
    rooms = load_rooms(for_tuning=True)
    sources = [(s.speech, s.site, s.ratings["severity"]) for s in load_tuning_speakers()]
    sources += [(path, "librispeech", 0.0) for path in list_readers(for_tuning=True)]
    for seed, (path, corpus, severity) in enumerate(sources):
        samples = read_resampled(path)
        versions = [samples, *(apply_random_channel(samples, rooms, seed % 4 + i) for i in (0, 5))]
        te_severity = np.random.default_rng(seed).uniform(10, 75)
        te_versions = [
            simulate(samples, RATE, severity=te_severity + increase, seed=seed)
            for increase in (0, 25)
            if seed % 2
        ]
        if seed % 4 == 1:
            te_versions = [apply_random_channel(item, rooms, seed) for item in te_versions]
        yield Speaker(
            corpus,
            severity < _MAX_CLINICIAN_SEVERITY,
            [*map(extract_phrases, versions)],
            [*map(extract_phrases, te_versions)],
        )


def _select_rows(phrases: Phrases, rows: slice | NDArray[np.bool_], gain_db: float = 0) -> Phrases:
    selected = Phrases(*(getattr(phrases, field.name)[rows] for field in fields(Phrases)))
    return replace(selected, cues=selected.cues + gain_db * np.eye(selected.cues.shape[1])[LEVEL])


def _concatenate(parts: Sequence[Phrases]) -> Phrases:
    return Phrases(*(np.vstack([getattr(p, f.name) for p in parts]) for f in fields(Phrases)))


def draw_take(
    speakers: Sequence[Speaker], rng: np.random.Generator
) -> tuple[Phrases, NDArray[np.bool_]]:
    """Return a patient's phrases with up to two turns of another speaker, and a mask of those."""
    patient = speakers[rng.integers(len(speakers))]
    version = int(rng.integers(len(patient.laryngeal)))
    is_simulated = bool(patient.simulated) and rng.random() < 0.5
    first = last = patient.simulated[version % 2] if is_simulated else patient.laryngeal[version]
    if is_simulated and rng.random() < 0.5:  # a voice that deteriorates is still the patient's
        first, last = patient.simulated
    split = rng.uniform(0, first.intervals[-1, 1])
    take = _concatenate(
        [
            _select_rows(first, first.intervals[:, 0] <= split),
            _select_rows(last, last.intervals[:, 0] > split, rng.normal(0, 2.5)),
        ]
    )
    is_foreign = np.zeros(len(take.cues), bool)
    # One corpus has one microphone, so that the channel alone cannot reveal the second speaker.
    others = [s for s in speakers if s.can_be_clinician and s is not patient]
    if rng.random() < 0.5:
        others = [s for s in others if s.corpus == patient.corpus] or others
    other, gain_db = others[rng.integers(len(others))].laryngeal[version], rng.uniform(-14, 5)
    for _ in range(rng.choice(3, p=(0.5, 0.4, 0.1))):
        start = rng.integers(len(other.cues))
        turn = _select_rows(other, slice(start, start + rng.integers(1, 5)), gain_db)
        index = rng.integers(len(is_foreign) + 1)
        if take.durations @ (1 - 2 * is_foreign) > turn.durations.sum():
            before, after = _select_rows(take, slice(index)), _select_rows(take, slice(index, None))
            take = _concatenate([before, turn, after])
            is_foreign = np.insert(is_foreign, index, np.ones(len(turn.cues), bool))
    return take, is_foreign


def fit_transform(speakers: Sequence[Speaker], field_name: str, dimension_count: int) -> Array:
    """Return the linear discriminants of a field of `Phrases`, shape (inputs, dimension_count)."""
    residuals, means = [], []
    for speaker in speakers:
        for phrases in speaker.laryngeal + speaker.simulated:
            vectors, weights = getattr(phrases, field_name), phrases.durations
            means.append(np.average(vectors, axis=0, weights=weights))
            residuals.append((vectors - means[-1]) * weights[:, None] ** 0.5)
    variances, axes = np.linalg.eigh(shrunk_covariance(np.cov(np.vstack(residuals).T), 0.2))
    whitening = axes / variances**0.5
    return whitening @ np.linalg.eigh(np.cov((means @ whitening).T))[1][:, -dimension_count:]


def fit_model(speakers: Sequence[Speaker]) -> SpeakerModel:
    """Fit the transforms, and an ensemble of perceptrons merged into one, on random takes."""
    transforms = fit_transform(speakers, "embeddings", 96), fit_transform(speakers, "spectra", 16)
    rng, rows, labels = np.random.default_rng(0), [], []
    for _ in range(_TAKE_COUNT):
        take, is_foreign = draw_take(speakers, rng)
        is_reference = ~(is_foreign & (rng.random() < 0.25))  # as a known text can reveal
        runs, inputs = describe_runs(take, is_reference, *transforms)
        for (start, stop), row in zip(runs, inputs, strict=True):
            fraction = np.average(is_foreign[start:stop], weights=take.durations[start:stop])
            if (is_positive := fraction > _MIN_FOREIGN_FRACTION) or rng.random() < 0.5:
                rows.append(row)
                labels.append(is_positive)
    mean, deviation = np.mean(rows, axis=0), np.std(rows, axis=0)
    networks = [
        MLPClassifier(
            (_HIDDEN_UNIT_COUNT,), alpha=0.1, batch_size=512, tol=1e-3, random_state=seed
        ).fit((rows - mean) / deviation, labels)
        for seed in range(_NETWORK_COUNT)
    ]
    hidden_weights = np.hstack([network.coefs_[0] for network in networks]) / deviation[:, None]
    return SpeakerModel(
        *transforms,
        hidden_weights,
        np.hstack([network.intercepts_[0] for network in networks]) - mean @ hidden_weights,
        np.hstack([network.coefs_[1][:, 0] for network in networks]) / _NETWORK_COUNT,
        np.mean([network.intercepts_[1][0] for network in networks]),
    )


def score_takes(model: SpeakerModel, speakers: Sequence[Speaker]) -> tuple[Array, Array]:
    """Return the highest score in each random take of one speaker, and in each foreign speech."""
    rng, clean, foreign = np.random.default_rng(1), [], []
    for _ in range(_VALIDATION_TAKE_COUNT):
        take, is_foreign = draw_take(speakers, rng)
        scores = model.score_phrases(take, np.ones_like(is_foreign))
        if not is_foreign.any():
            clean.append(scores.max())
        elif take.durations[is_foreign].sum() >= 1:
            foreign.append(scores[is_foreign].max())
    return np.array(clean), np.array(foreign)


def main(speakers: Sequence[Speaker]) -> None:
    """Fit the model on four fifths of `speakers`, and validate its thresholds on the others."""
    model = fit_model([speaker for index, speaker in enumerate(speakers) if index % 5])
    np.savez(WEIGHTS_PATH, **{name: np.float32(value) for name, value in vars(model).items()})
    clean, foreign = score_takes(model, speakers[::5])
    rates = {
        str(threshold): {
            "clean": np.mean(clean > threshold),
            "foreign": np.mean(foreign > threshold),
        }
        for threshold in (POSSIBLE, LIKELY, CERTAIN)
    }
    save_metrics(Path(__file__).parent, {"validation": rates})


if __name__ == "__main__":
    main(list(iter_speakers()))

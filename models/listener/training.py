"""Training of the speech head and the out-of-distribution detector, with cross-validation."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from models.corpora import Speaker
from models.listener import non_speech_synthesis
from models.listener.augmentation import ROBUSTNESS_CONDITIONS
from models.listener.dataset import ListenerDataset, derive_seed
from models.listener.embedder import fit_embedder
from models.listener.head import Label, Trainer
from models.listener.ood_detection import fit_distance_threshold, fit_ood_detector
from models.listener.regression import FloatArray
from teqa_gui.dsp.simulator import draw_disorder_parameters
from teqa_gui.learning.cross_validation import Mask, make_speaker_folds
from teqa_gui.measures.listener.head import SCALES, RegressionHead
from teqa_gui.measures.listener.ood_detection import OodDetector

LISTENER_FOLD_COUNT = 10

# LibriSpeech's readers and the voices simulated from them have no ratings. Readers get pseudo-
# labels near those of PVQD's healthiest speakers, so that other texts and accents are not scored as
# disordered. Simulated voices are labeled from the simulator's parameters, so that other texts are
# not scored as healthy. PVQD has only one text, so it cannot be used to tune these sample weights.
_HEALTHY_RATINGS = dict(zip(SCALES, (8.0, 7.0, 5.0, 5.0, 3.0, 3.0), strict=True))
_READER_WEIGHTS = dict.fromkeys(SCALES, 0.1) | {"severity": 0.95}
_SIMULATED_WEIGHTS = {"severity": 0.08, "roughness": 0.003, "breathiness": 0.003}
_WHISPER_WEIGHT = 0.003


@dataclass(frozen=True, eq=False)
class ListenerCorpus:
    """All training data: rated PVQD takes, unrated readers and non-speech sounds."""

    speakers: Sequence[Speaker]
    rated_takes: ListenerDataset
    reader_takes: ListenerDataset
    non_speech: ListenerDataset

    @cached_property
    def all_takes(self) -> ListenerDataset:
        """All three datasets concatenated, the rated takes first."""
        return self.rated_takes + self.reader_takes + self.non_speech

    @cached_property
    def ratings(self) -> FloatArray:
        """The mean ratings (0-100), with shape (n_rated_takes, n_scales)."""
        table = {
            speaker.id: [speaker.ratings[scale] for scale in SCALES] for speaker in self.speakers
        }
        return np.array([table[speaker_id] for speaker_id in self.rated_takes.speaker_ids])

    @cached_property
    def sites(self) -> dict[str, str]:
        """The recording site by speaker id."""
        return {speaker.id: speaker.site for speaker in self.speakers}

    @cached_property
    def folds(self) -> list[Mask]:
        """The test masks over the rated takes, with disjoint speakers."""
        return make_speaker_folds(self.rated_takes.speaker_ids, fold_count=LISTENER_FOLD_COUNT)


@dataclass(frozen=True, eq=False)
class ListenerTrainingResult:
    """The fitted components and their out-of-fold predictions."""

    trainer: Trainer
    head: RegressionHead
    ood_detector: OodDetector
    estimates: FloatArray
    """Out-of-fold estimates, with shape (n_rated_takes, n_scales)."""
    is_speech: Mask
    """Out-of-fold predictions for all takes, as is `is_in_distribution`."""
    is_in_distribution: Mask


def train_listener_model(corpus: ListenerCorpus) -> ListenerTrainingResult:
    """Fit and cross-validate the speech head and the detector."""
    trainer = Trainer(corpus.rated_takes + corpus.reader_takes, fit_embedder(corpus.reader_takes))
    estimates = cross_validate_head(corpus, trainer, corpus.folds)
    head = trainer.fit(build_labels(corpus.speakers, corpus.reader_takes.speaker_ids), corpus.sites)
    detector, is_speech, is_in_distribution = _cross_validate_detector(corpus.all_takes)
    return ListenerTrainingResult(trainer, head, detector, estimates, is_speech, is_in_distribution)


def cross_validate_head(
    corpus: ListenerCorpus, trainer: Trainer, folds: Iterable[Mask]
) -> FloatArray:
    """Return estimates (n_rated_takes, n_scales) from heads tuned and fitted without each fold."""
    estimates = np.full(corpus.ratings.shape, np.nan)
    for test_mask in folds:
        test_ids = set(corpus.rated_takes.speaker_ids[test_mask])
        train_speakers = [speaker for speaker in corpus.speakers if speaker.id not in test_ids]
        head = trainer.fit(
            build_labels(train_speakers, corpus.reader_takes.speaker_ids), corpus.sites
        )
        estimates[test_mask] = head.predict_ratings(
            trainer.embedder(corpus.rated_takes.features[test_mask])
        )
    return estimates


def build_labels(speakers: Iterable[Speaker], reader_ids: Iterable[str]) -> dict[str, Label]:
    """Return the panel's ratings of `speakers` and the pseudo-labels of `reader_ids`, by id."""
    panel = {
        speaker.id: {scale: (speaker.ratings[scale], 1.0) for scale in SCALES}
        for speaker in speakers
    }
    return panel | {speaker_id: _derive_pseudo_label(speaker_id) for speaker_id in reader_ids}


def _derive_pseudo_label(speaker_id: str) -> Label:
    match speaker_id.replace("/", " ").split()[1:]:
        case [_]:
            return {
                scale: (rating, _READER_WEIGHTS[scale])
                for scale, rating in _HEALTHY_RATINGS.items()
            }
        case [_, "whisper"]:
            return {"severity": (90.0, _WHISPER_WEIGHT), "breathiness": (95.0, _WHISPER_WEIGHT)}
        case [_, "te", severity]:
            ratings = {"severity": 30 + 0.6 * int(severity)}
        case [reader, _, severity]:
            faults = draw_disorder_parameters(
                int(severity), voice="laryngeal", seed=derive_seed(reader)
            )
            ratings = {
                "severity": 8 + 0.8 * int(severity),
                "roughness": 7 + 1.9 * faults.shimmer,
                "breathiness": 5 + 85 * faults.breath ** (2 / 3),
            }
    return {scale: (rating, _SIMULATED_WEIGHTS[scale]) for scale, rating in ratings.items()}


def _cross_validate_detector(dataset: ListenerDataset) -> tuple[OodDetector, Mask, Mask]:
    is_non_speech = np.isin(dataset.conditions, ["vowel", *non_speech_synthesis.SYNTHESIZERS])
    speech = ~is_non_speech & ~np.isin(dataset.conditions, list(ROBUSTNESS_CONDITIONS))
    source_speakers = np.array([speaker_id.partition("/")[0] for speaker_id in dataset.speaker_ids])
    is_speech, distances = np.empty(len(source_speakers), bool), np.empty(len(source_speakers))
    for test_mask in make_speaker_folds(source_speakers, fold_count=5):
        detector = fit_ood_detector(
            dataset[speech & ~test_mask], dataset[is_non_speech & ~test_mask]
        )
        is_speech[test_mask] = detector.is_speech(dataset.features[test_mask])
        distances[test_mask] = detector.compute_distance(dataset.features[test_mask])
    detector = fit_ood_detector(dataset[speech], dataset[is_non_speech])
    detector = fit_distance_threshold(detector, distances[speech], dataset.durations[speech])
    return detector, is_speech, distances <= detector.get_distance_threshold(dataset.durations)

"""Leave-one-site-out estimates from speech alone and with the vowel."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from models.corpora import Speaker
from models.cross_validation import make_site_folds
from models.listener.dataset import ListenerDataset
from models.listener.head import Trainer
from models.listener.intervals import NEW_CLINIC_MARGIN, fit_error_model
from models.listener.regression import FloatArray
from models.listener.site_dataset import STEADINESS_CONDITIONS
from models.listener.training import build_labels
from teqa_gui.learning.cross_validation import Mask
from teqa_gui.measures.listener.head import SCALES, PredictionIntervalModel


@dataclass(frozen=True, eq=False)
class PairedCorpus:
    """The rated `speakers` and the output of `build_site_datasets` for them."""

    speakers: Sequence[Speaker]
    takes: ListenerDataset
    vowels: ListenerDataset

    @cached_property
    def sites(self) -> dict[str, str]:
        """The recording site by speaker id."""
        return {speaker.id: speaker.site for speaker in self.speakers}

    @cached_property
    def rated(self) -> ListenerDataset:
        """The rated speakers' takes. Every array of estimates has one row for each."""
        return self.takes[np.isin(self.takes.speaker_ids, list(self.sites))]

    @cached_property
    def ratings(self) -> FloatArray:
        """The mean ratings (0-100), with shape (n_rated_takes, n_scales)."""
        table = {
            speaker.id: [speaker.ratings[scale] for scale in SCALES] for speaker in self.speakers
        }
        return np.array([table[speaker_id] for speaker_id in self.rated.speaker_ids])

    @cached_property
    def folds(self) -> list[Mask]:
        """The test mask of each site over the rated takes."""
        return make_site_folds(np.array([self.sites[name] for name in self.rated.speaker_ids]))

    @cached_property
    def is_original(self) -> Mask:
        """The mask of the takes that the clinicians rated."""
        return self.rated.conditions == "as recorded"

    @cached_property
    def vowel_indices(self) -> NDArray[np.intp]:
        """The index in `vowels` of the vowel that accompanies each rated take, or -1.

        A sentence goes with the original vowel. The random copies are not paired.
        """
        keys = zip(self.vowels.speaker_ids, self.vowels.conditions, strict=True)
        indices = {key: index for index, key in enumerate(keys) if key[1] not in ("copy", "speed")}
        conditions = np.char.replace(self.rated.conditions, "sentence", "as recorded")
        return np.array(
            [indices.get(key, -1) for key in zip(self.rated.speaker_ids, conditions, strict=True)]
        )

    @property
    def has_vowel(self) -> Mask:
        """The mask of the rated takes that are paired with a vowel."""
        return self.vowel_indices >= 0

    def predict_speech_logits(self, trainer: Trainer) -> FloatArray:
        """Return the speech's logits (n_rated_takes, n_outputs), each with its site held out."""
        reader_ids = sorted(set(self.takes.speaker_ids) - set(self.sites))
        return self._predict_logits(trainer, self.rated.features, reader_ids)

    def predict_vowel_logits(self, trainer: Trainer) -> FloatArray:
        """Return the vowel's logits likewise, with NaN for a take that has no vowel."""
        logits = self._predict_logits(trainer, self.vowels.features[self.vowel_indices], [])
        return np.where(self.has_vowel[:, None], logits, np.nan)

    def compute_shifts(self, estimates: FloatArray) -> Mapping[str, FloatArray]:
        """Return the changes in `estimates` (n_rated_takes,) by recording condition, less NaNs."""
        speaker_ids = self.rated.speaker_ids
        originals = np.searchsorted(speaker_ids[self.is_original], speaker_ids)
        shifts = estimates - estimates[self.is_original][originals]
        return {
            condition: shifts[(self.rated.conditions == condition) & ~np.isnan(shifts)]
            for condition in STEADINESS_CONDITIONS
        }

    def fit_intervals(
        self, estimates: FloatArray, margin: float = NEW_CLINIC_MARGIN
    ) -> PredictionIntervalModel:
        """Calibrate intervals on the rows of the held-out `estimates` that are not NaN."""
        mask = ~np.isnan(estimates[:, 0])
        return fit_error_model(self.rated[mask], estimates[mask], self.ratings[mask], margin=margin)

    def _predict_logits(
        self, trainer: Trainer, features: NDArray[np.float32], reader_ids: Sequence[str]
    ) -> FloatArray:
        logits = []
        for test_mask in self.folds:
            test_ids = set(self.rated.speaker_ids[test_mask])
            training = [speaker for speaker in self.speakers if speaker.id not in test_ids]
            head = trainer.fit(build_labels(training, reader_ids), self.sites)
            logits.append(head.predict_logits(trainer.embedder(features[test_mask])))
        take_indices = np.concatenate([np.flatnonzero(test_mask) for test_mask in self.folds])
        return np.vstack(logits)[np.argsort(take_indices)]

"""Training and cross-validation of an SVR for PVQD severity on one group of features."""

from functools import partial

import numpy as np

from models.corpora import load_pvqd_speakers
from models.cross_validation import make_site_folds, predict_out_of_fold
from models.feature_model_training import (
    build_pvqd_dataset,
    save_bundled_model,
    summarize_agreement,
)
from teqa_gui.learning.cross_validation import make_speaker_folds
from teqa_gui.learning.svr import Kernel, fit_svr

# Without augmentation the models overfit PVQD's microphones, and rate healthy voices recorded with
# other microphones as severe.
AUGMENTED_COPY_COUNT = 3


def build_lp_model(name: str, feature_names: tuple[str, ...]) -> None:
    """Cross-validate an SVR on `feature_names`, then fit it to all data and save it as `name`."""
    speakers = load_pvqd_speakers()
    dataset = build_pvqd_dataset(speakers, copy_count=AUGMENTED_COPY_COUNT).select_features(
        feature_names
    )
    is_original = np.arange(len(dataset.targets)) < len(speakers)
    by_speaker = make_speaker_folds(dataset.speakers)
    by_site = make_site_folds(
        np.tile([speaker.site for speaker in speakers], 1 + AUGMENTED_COPY_COUNT)
    )

    fit_linear_svr = partial(fit_svr, kernels=[Kernel.LINEAR])
    experiments = {
        "by_speaker": ("7 folds by speaker", fit_svr, by_speaker),
        "by_site": ("Each site held out", fit_svr, by_site),
        "linear_kernel": ("7 folds by speaker, linear kernel only", fit_linear_svr, by_speaker),
    }
    table = {}
    for row_id, (label, fit, folds) in experiments.items():
        scores = predict_out_of_fold(fit, dataset, folds)
        original, augmented = (
            summarize_agreement(scores[mask], dataset[mask]) for mask in (is_original, ~is_original)
        )
        table[row_id] = {"label": label, **original, "augmented_pearson": augmented["pearson"]}
    save_bundled_model(name, fit_svr(dataset), {"cross_validation": table})

"""Learning curves for custom models, with PVQD's largest site as the new clinic.

Run as `python -m benchmarks.learning_curve`, with TEQA_CORPORA set. It first trains a listener
head without that site, which takes much longer than the curve itself.
"""

from collections.abc import Callable, Sequence
from copy import replace
from functools import partial

import numpy as np

from benchmarks.custom_models import build_examples, build_plan, cross_validate_plan
from models.corpora import Speaker, get_mean_ratings, load_pvqd_speakers
from models.listener import dataset as takes
from models.listener.head import Trainer
from teqa_gui.learning.cross_validation import Dataset
from teqa_gui.learning.estimators import extract_scale_head, fit_layers
from teqa_gui.learning.head_adaptation import adapt_head
from teqa_gui.measures.custom_models.feature_sets import FeatureSet
from teqa_gui.measures.custom_models.layers import Layer, run_layers
from teqa_gui.measures.custom_models.training_config import TrainingConfig, TrainingMethod
from teqa_gui.measures.listener.embedder import Embedder
from teqa_gui.measures.listener.estimates import load_bundled_component
from teqa_gui.measures.listener.head import SCALES, RegressionHead

SITE = "PT"
SIZES = (10, 15, 20, 30, 50, 70)
DRAWS, SLOW_DRAWS = 20, 5


def train_head_without_site() -> RegressionHead:
    """Train a listener head on the PVQD speakers from sites other than `SITE`."""
    training = [speaker for speaker in load_pvqd_speakers() if speaker.site != SITE]
    rated = takes.build_rated_dataset(training)
    labels = {
        other.id: {scale: (other.ratings[scale], 1.0) for scale in SCALES} for other in training
    }
    return Trainer(rated, load_bundled_component(Embedder)).fit(
        labels, {other.id: other.site for other in training}
    )


def compute_learning_curve(
    plan: TrainingConfig, examples: Dataset, fit: Callable[[Dataset], Sequence[Layer]]
) -> str:
    """Return table cells with the held-out RMSE and validation pass rate for each of `SIZES`."""
    is_fast, cells = plan.method.feature_set is FeatureSet.EMBEDDING, []
    for size in SIZES:
        squared_errors, passed = [], []
        for draw in range(DRAWS if is_fast else SLOW_DRAWS):
            train_mask = (
                np.random.default_rng([size, draw]).permutation(len(examples.targets)) < size
            )
            estimates = run_layers(fit(examples[train_mask]), examples.rows[~train_mask]).clip(
                *plan.scale
            )
            squared_errors.append(np.mean((estimates - examples.targets[~train_mask]) ** 2))
            if plan.method is TrainingMethod.REFIT:
                passed.append(cross_validate_plan(plan, examples[train_mask], fit)[1])
        pass_rate = f" ({np.mean(passed):.0%})" if passed else ""
        cells.append(f"{np.sqrt(np.mean(squared_errors)):.1f}{pass_rate}")
    return " | ".join(cells)


def report_curves(head: RegressionHead, speakers: Sequence[Speaker], scale: str) -> None:
    """Print the curves for `scale`. Adaptation always starts from the head's severity output."""
    targets = get_mean_ratings(speakers, scale)
    embeddings, acoustic = (
        replace(build_examples(features, speakers), targets=targets)
        for features in (FeatureSet.EMBEDDING, FeatureSet.ALL)
    )
    unadapted = head.predict_ratings(embeddings.rows)[:, SCALES.index("severity")]
    print(
        f"{scale}, {len(speakers)} speakers. RMSE of the mean rating {targets.std():.1f}, of the "
        f"head as it stands {np.sqrt(np.mean((unadapted - targets) ** 2)):.1f}. With {SIZES}:"
    )
    for method in (TrainingMethod.RECALIBRATE, TrainingMethod.REFIT):
        plan, refit = build_plan(method), method is TrainingMethod.REFIT
        fit = partial(
            adapt_head, head=extract_scale_head(head, "severity"), scale=plan.scale, refit=refit
        )
        print(f"{method} | {compute_learning_curve(plan, embeddings, fit)}")
    plan = build_plan(TrainingMethod.SVR_ALL)
    print(f"{plan.method} | {compute_learning_curve(plan, acoustic, partial(fit_layers, plan))}")


def main() -> None:
    """Print the learning curves for severity and roughness."""
    head, speakers = (
        train_head_without_site(),
        [speaker for speaker in load_pvqd_speakers() if speaker.site == SITE],
    )
    for scale in ("severity", "roughness"):
        report_curves(head, speakers, scale)


if __name__ == "__main__":
    main()

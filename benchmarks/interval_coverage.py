"""Coverage of the confidence intervals of `teqa evaluate`, on simulated rating panels."""

import numpy as np
from scipy.special import expit

from teqa_gui.cli.output import align_columns
from teqa_gui.learning.agreement import compute_agreement, fit_sigmoid

METRICS = ("pearson", "spearman", "sigmoid", "rmse")
PANEL_COUNT = 400
FILES_PER_SPEAKER = 2


def simulate_panel(speaker_count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Return scores and ratings. Both score and error are mostly shared by a speaker's files."""
    speaker_effects = rng.standard_normal((2, speaker_count)).repeat(FILES_PER_SPEAKER, axis=1)
    scores, errors = 0.9 * speaker_effects + 0.4 * rng.standard_normal(speaker_effects.shape)
    return scores, np.clip(100 * expit(1.2 * scores - 0.5) + 12 * errors, 0, 100)


def estimate_true_metrics(rng: np.random.Generator) -> list[float]:
    """Return the population value of each of `METRICS`, from 100,000 speakers."""
    scores, ratings = simulate_panel(100_000, rng)
    mapped = fit_sigmoid(scores, ratings)(scores)
    ranks = np.argsort(np.argsort([scores, ratings]))
    pairs = [(scores, ratings), ranks, (mapped, ratings)]
    return [*(np.corrcoef(pair)[0, 1] for pair in pairs), np.std(mapped - ratings)]


def main() -> None:
    """Print the coverage of each metric's interval for 10, 30 and 100 speakers."""
    rng = np.random.default_rng(0)
    expected = estimate_true_metrics(rng)
    rows = [["speakers", *METRICS]]
    for speaker_count in (10, 30, 100):
        speaker_ids = np.arange(speaker_count).repeat(FILES_PER_SPEAKER).tolist()
        results = [
            compute_agreement(*simulate_panel(speaker_count, rng), speaker_ids)
            for _ in range(PANEL_COUNT)
        ]
        bounds = np.array(
            [[getattr(result, name).interval for name in METRICS] for result in results]
        )
        coverage = ((bounds[..., 0] <= expected) & (expected <= bounds[..., 1])).mean(axis=0)
        rows.append([str(speaker_count), *(f"{fraction:.0%}" for fraction in coverage)])
    print("\n".join(align_columns(rows, right_aligned=range(5))))


if __name__ == "__main__":
    main()

"""ANOVA of ratings and scores by degradation, gender and speaker (Androutsos 2016, sections 3-4).

pandas and statsmodels are imported lazily, so that only the worker process loads them.
"""

import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from scipy.special import fdtrc

from teqa_gui.errors import TeqaError

ColumnTable = Mapping[str, Sequence[Any]]

_TOO_FEW_RATINGS_MESSAGE = "There are too few ratings yet to tell the effects apart."
_LOW_VARIANCE_MESSAGE = "The ratings vary too little to be tested."
_MIN_SUM_OF_SQUARES = 1e-9  # below this, F would be a ratio of rounding errors


@dataclass(frozen=True)
class AnovaEffect:
    """The F test of one main effect or interaction."""

    factors: tuple[str, ...]
    f_statistic: float
    degrees_of_freedom: tuple[int, int]

    @property
    def p_value(self) -> float:
        """The upper-tail probability of the F statistic."""
        return float(fdtrc(*self.degrees_of_freedom, self.f_statistic))

    @property
    def partial_eta_squared(self) -> float:
        """The effect size, from 0 to 1."""
        explained = self.f_statistic * self.degrees_of_freedom[0]
        return explained / (explained + self.degrees_of_freedom[1])


@dataclass(frozen=True)
class AnovaResult:
    """The F tests of one rating table, main effects first."""

    effects: Sequence[AnovaEffect]
    is_mixed_model: bool
    """Whether the design was unbalanced, so that a mixed model replaced the ANOVA."""


def compute_anova(ratings: ColumnTable) -> AnovaResult:
    """Test the effects in a table with columns listener, degradation, speaker, gender and score.

    Speaker is nested in gender, so each is crossed with degradation in a separate model. Raises
    TeqaError if the ratings are too few or have too little variance.
    """
    import pandas as pd

    table = pd.DataFrame(ratings)
    varying = [name for name in ("degradation", "speaker") if table[name].nunique() > 1]
    if table.listener.nunique() < 2 or not varying:
        raise TeqaError("It needs two listeners, and more than one speaker or condition.")
    cells = table.groupby(["listener", "degradation", "speaker", "gender"], as_index=False).mean()
    residual, rank = _fit_additive_model(cells, "speaker", "listener", "degradation")
    if rank == len(cells):
        raise TeqaError(_TOO_FEW_RATINGS_MESSAGE)
    if residual < _MIN_SUM_OF_SQUARES:
        raise TeqaError(_LOW_VARIANCE_MESSAGE)
    unbalanced = len(cells) < cells[["listener", "degradation", "speaker"]].nunique().prod()
    run_tests = _fit_mixed_model if unbalanced else _run_repeated_measures_anova
    with warnings.catch_warnings(action="ignore"):
        results = run_tests(cells, varying)
        labeled = cells[cells.gender != ""]
        if labeled.gender.nunique() > 1:
            factors = ["gender" if name == "speaker" else name for name in varying]
            results += [
                effect for effect in run_tests(labeled, factors) if "gender" in effect.factors
            ]
    results = [effect for effect in results if 0 <= effect.f_statistic < 1e9]
    if not results:
        raise TeqaError(_LOW_VARIANCE_MESSAGE)
    return AnovaResult(
        sorted(results, key=lambda effect: (len(effect.factors), effect.factors)), bool(unbalanced)
    )


def _fit_additive_model(table: Any, absorbed: str, *factors: str) -> tuple[float, int]:
    """Return the residual sum of squares and the rank of `score` regressed on categorical columns.

    The `absorbed` factor is removed by subtracting its group means (Frisch-Waugh-Lovell), so that
    the design matrix needs no column for each of its levels.
    """
    import pandas as pd

    encoded = pd.get_dummies(table[["score", *factors]], columns=list(factors), dtype=float)
    centered = (encoded - encoded.groupby(table[absorbed]).transform("mean")).to_numpy()
    scores, design = centered[:, 0], centered[:, 1:]
    coefficients, _, rank, _ = np.linalg.lstsq(design, scores, rcond=1e-9)
    return float(np.sum((scores - design @ coefficients) ** 2)), table[absorbed].nunique() + rank


def _run_repeated_measures_anova(cells: Any, factors: list[str]) -> list[AnovaEffect]:
    """Test each factor and interaction of a balanced design against its interaction with listener.

    The sums of squares come from marginal means. statsmodels' AnovaRM gives the same values, but
    builds a design matrix of shape (n_cells, n_cells).
    """
    names = ["listener", *factors]
    means = cells.groupby(names).score.mean().to_numpy().reshape(cells[names].nunique())

    def compute_mean_square(*term: str) -> tuple[float, int]:
        component = means
        for axis, name in enumerate(names):
            marginal = component.mean(axis, keepdims=True)
            component = component - marginal if name in term else marginal
        df = math.prod(size - 1 for size in component.shape if size > 1)
        return float(np.mean(component**2)) * means.size / df, df

    results = []
    for term in (*combinations(factors, 1), *combinations(factors, 2)):
        effect, effect_df = compute_mean_square(*term)
        error, error_df = compute_mean_square("listener", *term)
        if error * error_df >= _MIN_SUM_OF_SQUARES:
            results.append(AnovaEffect(term, effect / error, (effect_df, error_df)))
    return results


def _fit_mixed_model(cells: Any, factors: list[str]) -> list[AnovaEffect]:
    """Test main effects by Wald's F, with a random intercept for each listener."""
    from statsmodels.formula.api import mixedlm

    formula = "score ~ " + " + ".join(f"C({name})" for name in factors)
    model = mixedlm(formula, cells, groups="listener")
    df = len(cells) - model.k_fe - (model.n_groups - 1)
    if df < 2 or np.linalg.matrix_rank(model.exog) < model.k_fe:
        raise TeqaError(_TOO_FEW_RATINGS_MESSAGE)
    try:
        # Other optimizers fail when the listener variance is zero.
        fit = model.fit(method="powell")
        results = []
        for name in factors:
            terms = [term for term in fit.fe_params.index if term.startswith(f"C({name})")]
            coefficients, covariance = fit.fe_params[terms], fit.cov_params().loc[terms, terms]
            wald = float(coefficients @ np.linalg.solve(covariance, coefficients))
            results += [AnovaEffect((name,), wald / len(terms), (len(terms), df))] if terms else []
    except np.linalg.LinAlgError as error:
        raise TeqaError(_LOW_VARIANCE_MESSAGE) from error
    return results


def compute_variance_fractions(
    values: Sequence[float], degradations: Sequence[str], speakers: Sequence[int]
) -> tuple[float, float] | None:
    """Return the fractions of variance uniquely explained by (degradation, speaker).

    Return None if `values` is constant, or the design is saturated or confounded.
    """
    import pandas as pd

    table = pd.DataFrame({"score": values, "degradation": degradations, "speaker": speakers})
    table = table.dropna()
    if not table.score.var() > 1e-12:
        return None
    full, full_rank = _fit_additive_model(table, "speaker", "degradation")
    without_degradation, speaker_rank = _fit_additive_model(table, "speaker")
    without_speaker, degradation_rank = _fit_additive_model(table, "degradation")
    if full_rank == len(table) or full_rank < speaker_rank + degradation_rank - 1:  # confounded
        return None
    total = float(table.score.var()) * (len(table) - 1)
    return (without_degradation - full) / total, (without_speaker - full) / total

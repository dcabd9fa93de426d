"""Aggregation of the results of the trials in one take."""

from collections.abc import Sequence
from copy import replace
from statistics import fmean, median_high

from teqa_gui.measures.measure import Measure
from teqa_gui.measures.task_registry import Aggregation
from teqa_gui.measures.values import Curve, Result


def aggregate_trials(
    results: Sequence[Result], measure: Measure, aggregation: Aggregation
) -> Result:
    """Combine the trials that have a value. A categorical measure takes their median."""
    values = {
        index: result.value for index, result in enumerate(results) if result.value is not None
    }
    if not values:
        return results[0]
    average = median_high if measure.category_labels else fmean
    value = max(values.values()) if aggregation is Aggregation.MAX else average(values.values())
    closest = min(values, key=lambda index: abs(values[index] - value))
    result, shift = results[closest], value - values[closest]
    curves = [trial.curve for trial in results if trial.curve]
    caveats = [result.caveat]
    if len(values) < len(results):
        caveats.append(f"Only {len(values)} of the {len(results)} trials gave a value.")
    return replace(
        result,
        value=value,
        interval=result.interval and (result.interval[0] + shift, result.interval[1] + shift),
        curve=result.curve
        and Curve(
            tuple(time for curve in curves for time in curve.times),
            tuple(point for curve in curves for point in curve.values),
        ),
        caveat=" ".join(filter(None, caveats)) or None,
        trial_values=tuple(trial.value for trial in results),
    )

"""The registry of measures, collected from the modules in `families`."""

import importlib
import pkgutil
from collections.abc import Iterable, Mapping
from functools import cache

from teqa_gui.errors import TeqaError
from teqa_gui.measures import families
from teqa_gui.measures.measure import Group, Measure
from teqa_gui.measures.values import Request, Task, Voice

_custom_measures: dict[str, Measure] = {}


def catalogue() -> Mapping[str, Measure]:
    """Return all measures by id, in display order. The first call imports the estimators."""
    return {**_load_bundled_measures(), **_custom_measures}


def get_custom_measures() -> tuple[Measure, ...]:
    """Return the registered measures of custom models."""
    return tuple(_custom_measures.values())


def set_custom_measures(measures: Iterable[Measure] = ()) -> None:
    """Replace the registered measures of custom models with `measures`."""
    global _custom_measures  # rebound, not mutated: other threads may be reading it
    _custom_measures = {measure.id: measure for measure in measures}


@cache
def _load_bundled_measures() -> Mapping[str, Measure]:
    measures = [
        measure
        for module in pkgutil.iter_modules(families.__path__, f"{families.__name__}.")
        for measure in importlib.import_module(module.name).MEASURES
    ]
    measures.sort(key=lambda measure: list(Group).index(measure.group))
    return {measure.id: measure for measure in measures}


def select_measures(request: Request) -> list[Measure]:
    """Return the measures in `request.only`, or else the defaults for `request.task`."""
    measures_by_id = catalogue()
    if request.only is None:
        return [measure for measure in measures_by_id.values() if request.task in measure.tasks]
    if unknown_ids := [
        measure_id for measure_id in request.only if measure_id not in measures_by_id
    ]:
        raise TeqaError(f"No measure is called {', '.join(unknown_ids)}. See `teqa measures`.")
    return [measure for measure in measures_by_id.values() if measure.id in request.only]


def list_primary_measures(task: Task, voice: Voice) -> list[Measure]:
    """Return the measures that are displayed first for `task` and `voice`."""
    return [measure for measure in select_measures(Request(task)) if voice in measure.primary_for]

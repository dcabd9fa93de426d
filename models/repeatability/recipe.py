"""Fit the repeatability bands, write bands.json and metrics.json, and update the card.

Measurements are cached by measure and version, so a new version recomputes only that measure.
"""

import argparse
import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise, product
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import platformdirs

from models.corpora import SCALES, Speaker, load_pvqd_speakers
from models.feature_model_training import map_with_progress
from models.model_card import Metrics, save_metrics
from models.repeatability import dataset
from models.repeatability.band_estimation import (
    RetestPair,
    check_change_verdicts,
    find_false_changes,
    fit_band,
)
from teqa_gui.domain.trends.repeatability import (
    LIMITS_FILE,
    RepeatabilityLimit,
    load_repeatability_limits,
)
from teqa_gui.dsp.simulator import draw_disorder_parameters
from teqa_gui.measures.catalogue import catalogue, select_measures
from teqa_gui.measures.measure import Group, Measure
from teqa_gui.measures.model_metrics import load_metrics
from teqa_gui.measures.values import Request, Task, Voice

TASKS = {"speech": Task.SPEECH, "speech+vowel": Task.SPEECH, "vowel": Task.VOWEL}

_MICROPHONE_TEST_STRIDE = 5
# On every speaker, GNE alone would cost more than all other vowel measures and the simulation.
# The recognizer is slow too, and its measures need their own jobs, which carry the text.
_SPEAKER_STRIDES = {"gne": 4, "intelligibility": 3, "word_recognition": 3}
_MATERIAL_STRIDES = {"speech+vowel": 2}  # it analyzes the speech a second time
# A shift of this fraction of the band width would raise false changes from 5% to 7%.
_MAX_MICROPHONE_SHIFT = 0.2
_PRIMARY_MEASURE_IDS = ("severity", "cpps_speech")
_PATIENT_COUNT = 10
_SEVERITIES = (10, 30, 50, 70, 90)
_TAKE_COUNTS = {"laryngeal": 1, "te": 2}

Measurements = list[list[tuple[float | None, float]]]
"""For each job, each take's value and duration in seconds."""


def list_banded_measures(material: str) -> list[Measure]:
    """Return the measures of `material`, a key of TASKS, that get a band from the corpus."""
    measures = select_measures(Request(TASKS[material]))
    if material == "speech+vowel":
        return [measure for measure in measures if measure.id in SCALES]
    if material == "speech":  # the corpus's sentences are also a known text
        measures += [item for item in catalogue().values() if item.group is Group.INTELLIGIBILITY]
    return [measure for measure in measures if not measure.category_labels]


def main() -> None:
    """Fit all bands, then update bands.json, metrics.json and card.md."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--every", type=int, default=1, help="use every Nth speaker, for a trial")
    parser.add_argument("--cache", type=Path, default=platformdirs.user_cache_path("teqa-recipes"))
    parser.add_argument("--only", nargs="+", metavar="ID", help="refit only these measures' bands")
    options = parser.parse_args()
    speakers = load_pvqd_speakers()[:: options.every]
    bands, measure_metrics = _fit_measure_bands(speakers, options.cache, options.only)
    if options.only:
        _save_bands({**load_repeatability_limits(), **bands})
        metrics = load_metrics("repeatability")
        measure_table = {**metrics["measures"], **measure_metrics["measures"]}
        save_metrics(LIMITS_FILE.parent, {**metrics, "measures": measure_table})
        return
    rating_bands, rating_metrics = _fit_rating_bands()
    _save_bands(bands | rating_bands)
    sensitivity_metrics = _evaluate_sensitivity(
        bands, range(0, _PATIENT_COUNT, options.every), options.cache
    )
    save_metrics(LIMITS_FILE.parent, {**measure_metrics, **rating_metrics, **sensitivity_metrics})


def _save_bands(bands: Mapping[str, RepeatabilityLimit]) -> None:
    LIMITS_FILE.write_bytes(msgspec.json.encode(bands).replace(b"},", b"},\n") + b"\n")


def _load_or_measure(
    function: Callable[[Any], list[dataset.Measurement]],
    jobs: Sequence[tuple[object, ...]],
    measures: Sequence[Measure],
    cache_directory: Path,
) -> dict[str, Measurements]:
    def get_cache_path(measure: Measure) -> Path:
        digest = hashlib.sha256(repr((measure.version, jobs)).encode()).hexdigest()[:16]
        return cache_directory / f"repeatability-{measure.id}-{digest}.json"

    cache_directory.mkdir(parents=True, exist_ok=True)
    if missing := [measure for measure in measures if not get_cache_path(measure).exists()]:
        results = map_with_progress(
            function, [(*job, [measure.id for measure in missing]) for job in jobs]
        )
        for measure in missing:
            entries = [
                [(values[measure.id], seconds) for values, seconds in job] for job in results
            ]
            get_cache_path(measure).write_text(json.dumps(entries))
    return {measure.id: json.loads(get_cache_path(measure).read_text()) for measure in measures}


def _fit_measure_bands(
    speakers: Sequence[Speaker], cache_directory: Path, only: Sequence[str] | None
) -> tuple[dict[str, RepeatabilityLimit], Metrics]:
    bands, table, flagged_speakers = {}, {}, set()
    for (kind, task), stride in product(TASKS.items(), sorted({1, *_SPEAKER_STRIDES.values()})):
        selected = speakers[:: stride * _MATERIAL_STRIDES.get(kind, 1)]
        measures = [
            measure
            for measure in list_banded_measures(kind)
            if _SPEAKER_STRIDES.get(measure.id, 1) == stride and (not only or measure.id in only)
        ]
        jobs = [
            (kind, speaker, not index % _MICROPHONE_TEST_STRIDE)
            for index, speaker in enumerate(selected)
        ]
        for name, measurements in _load_or_measure(
            dataset.measure_halves, jobs, measures, cache_directory
        ).items():
            measure, pairs, shifts = catalogue()[name], [], []
            for speaker, ((first, first_seconds), (second, second_seconds), *extra) in zip(
                selected, measurements, strict=True
            ):
                if first is not None and second is not None:
                    pairs.append(
                        RetestPair(speaker.id, first, second, min(first_seconds, second_seconds))
                    )
                    shifts += [
                        (first, shifted - first) for shifted, _ in extra if shifted is not None
                    ]
            resolution = 10.0**-measure.decimals
            band = fit_band(pairs, resolution=resolution, version=measure.version)
            if measure.group is Group.INTELLIGIBILITY:
                band = msgspec.structs.replace(band, word_count=dataset.HALF_WORD_COUNT)
            narrowest = band.adapt_to_task(Task.PASSAGE, measure) if task is Task.SPEECH else band
            shift = float(
                np.sqrt(
                    np.mean(
                        [(delta / narrowest.compute_width(value)) ** 2 for value, delta in shifts]
                    )
                )
            )
            is_sensitive = not shift <= _MAX_MICROPHONE_SHIFT
            bands[f"{kind}/{name}"] = msgspec.structs.replace(
                band, is_microphone_dependent=is_sensitive
            )
            false_positives = find_false_changes(pairs, resolution=resolution)
            if kind == "speech" and name in _PRIMARY_MEASURE_IDS:
                flagged_speakers |= {pair.speaker for pair in false_positives}
            table[f"{kind}/{name}"] = {
                "material": kind,
                "measure": name,
                "speaker_count": len(pairs),
                "width_range": _format_width_range(band, measure.decimals),
                "false_change_rate": len(false_positives) / len(pairs),
                "microphone_shift": shift,
                "microphone_sensitive": "yes" if is_sensitive else "no",
            }
    combined = {"false_change_rate": len(flagged_speakers) / len(speakers)}
    return bands, {"measures": table, "primary_measures": {"either": combined}}


def _fit_rating_bands() -> tuple[dict[str, RepeatabilityLimit], Metrics]:
    bands, table = {}, {}
    for scale, repeats in dataset.load_repeated_ratings().items():
        pairs = [RetestPair(*repeat) for repeat in repeats]
        band = bands[f"rating/{scale}"] = fit_band(pairs, resolution=1)
        table[scale] = {
            "pair_count": len(pairs),
            "width_range": _format_width_range(band, 0),
            "false_change_rate": len(find_false_changes(pairs, resolution=1)) / len(pairs),
        }
    return bands, {"ratings": table}


def _evaluate_sensitivity(
    bands: Mapping[str, RepeatabilityLimit], patients: range, cache_directory: Path
) -> Metrics:
    steps = [f"step_{low}_{high}" for low, high in pairwise(_SEVERITIES)]
    severity_steps, detection = {}, {}
    measures = [catalogue()[name] for name in _PRIMARY_MEASURE_IDS]
    for voice, take_count in _TAKE_COUNTS.items():
        # Each job includes the simulator parameters, so that changing them invalidates the cache.
        jobs = [
            (
                voice,
                patient,
                severity,
                draw_disorder_parameters(severity, voice=voice, seed=patient),
                take_count,
            )
            for patient, severity in product(patients, _SEVERITIES)
        ]
        values = {
            name: np.array(measurements, float)[..., 0].reshape(
                len(patients), len(_SEVERITIES), take_count
            )
            for name, measurements in _load_or_measure(
                dataset.measure_simulated_takes, jobs, measures, cache_directory
            ).items()
        }
        increases = np.diff(values["severity"].mean(axis=2)).mean(axis=0)
        severity_steps[voice] = dict(zip(steps, increases, strict=True))
        verdicts = {}
        for measure in measures:
            band = bands[f"speech/{measure.id}"].adapt_to_task(Task.PASSAGE, measure)
            verdicts[measure.id] = np.array(
                [
                    [
                        check_change_verdicts(measure, Voice(voice), band, *step)
                        for step in pairwise(trajectory)
                    ]
                    for trajectory in values[measure.id].tolist()
                ]
            )
        verdicts["either"] = np.any(list(verdicts.values()), axis=0)
        for name, results in verdicts.items():
            detected, reversed_rate = np.moveaxis(results.mean(axis=-1), -1, 0)
            detection[f"{voice}/{name}"] = {
                "voice": voice,
                "measure": name,
                **dict(zip(steps, detected.mean(axis=0), strict=True)),
                "all_steps": detected.mean(),
                "wrong_direction": reversed_rate.mean(),
            }
    return {"severity_steps": severity_steps, "detection": detection}


def _format_width_range(band: RepeatabilityLimit, decimals: int) -> str:
    ends = (f"{width:.{decimals}f}" for width in (min(band.widths), max(band.widths)))
    return " to ".join(dict.fromkeys(ends))


if __name__ == "__main__":
    main()

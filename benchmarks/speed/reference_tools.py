"""Times individual estimators against their reference implementations."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from benchmarks.speed.inputs import InputSizes, load_reading, load_vowel, make_noisy_pair
from benchmarks.speed.markdown_tables import (
    format_duration,
    format_max_row,
    format_min_row,
    format_target_table,
)
from benchmarks.speed.timing import time_call, time_praat_cpps
from teqa_gui.dsp.cepstrum import compute_cpps
from teqa_gui.dsp.hasqi import compute_hasqi
from teqa_gui.dsp.matching_pursuit import run_matching_pursuit
from teqa_gui.dsp.pesq import compute_pesq
from teqa_gui.measures.analysis import analyze
from teqa_gui.measures.values import Request
from tests.dsp.full_reference import RATE, compute_pyclarity_hasqi, compute_wideband_pesq
from tests.measures.reference_praat import compute_reference_avqi

_SPEEDUP_FORMAT = "{:.1f} times as fast"


def run_section(sizes: InputSizes, _: Path) -> Iterator[str]:
    """Yield the Markdown blocks of the reference tools section."""
    yield "### Comparison with the reference tools"
    teqa_hasqi = partial(compute_hasqi, rate=RATE)
    for score in (teqa_hasqi, compute_pyclarity_hasqi, compute_pesq, compute_wideband_pesq):
        score(*make_noisy_pair(1))  # triggers JIT compilation
    rows, vowel = [], load_vowel()
    for seconds in sizes.durations[:2]:
        take, pair, duration = (
            load_reading(seconds),
            make_noisy_pair(seconds),
            format_duration(seconds),
        )
        cpps_time = time_call(partial(compute_cpps, take.samples, take.rate))
        compute_indices = partial(analyze, take, Request(vowel=vowel, only=("avqi", "abi")))
        avqi_speedup = time_call(partial(compute_reference_avqi, take, vowel)) / time_call(
            compute_indices
        )
        hasqi_speedup = _measure_speedup(teqa_hasqi, compute_pyclarity_hasqi, pair)
        rows += [
            format_min_row(
                f"CPPS compared with Praat, {duration}",
                time_praat_cpps(seconds) / cpps_time,
                10,
                _SPEEDUP_FORMAT,
            ),
            (
                f"AVQI and ABI compared with Praat's AVQI, {duration}",
                _SPEEDUP_FORMAT.format(avqi_speedup),
            ),
            format_min_row(
                f"HASQI compared with pyclarity, {duration}", hasqi_speedup, 15, _SPEEDUP_FORMAT
            ),
            (
                f"PESQ compared with `pesq`, {duration}",
                _SPEEDUP_FORMAT.format(_measure_speedup(compute_pesq, compute_wideband_pesq, pair)),
            ),
        ]
    sentence = sizes.sentence_duration
    pursuit_ratio = time_call(
        partial(run_matching_pursuit, make_noisy_pair(sentence)[0], atom_count=20_000)
    ) / time_praat_cpps(sentence)
    label = f"A pursuit of 20,000 atoms, {format_duration(sentence)}"
    yield format_target_table(
        *rows, format_max_row(label, pursuit_ratio, 0.4, "{:.2f} × reference time")
    )


def _measure_speedup(
    function: Callable[..., float], reference: Callable[..., float], pair: tuple
) -> float:
    return time_call(partial(reference, *pair)) / time_call(partial(function, *pair))

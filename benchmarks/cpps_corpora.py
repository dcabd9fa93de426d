"""CPPS on every PVQD and Rainbow file: `python -m benchmarks.cpps_corpora [EVERY_NTH_FILE]`.

Needs TEQA_CORPORA. Praat takes about five minutes over all the files.
"""

import os
import sys
from pathlib import Path

import numpy as np

from benchmarks.cpps import compute_praat_cpps, time_call
from teqa_gui.audio.files import read_audio
from teqa_gui.audio.recording import Recording
from teqa_gui.dsp.cepstrum import compute_cpps
from teqa_gui.measures.analysis import analyze, prepare
from teqa_gui.measures.speech_intervals import get_speech_intervals
from teqa_gui.measures.values import Request
from tests import signals


def measure_pause_sensitivity(recording: Recording) -> float:
    """Return the largest `cpps_speech` change in dB from adding 1 s of zeros or noise per gap."""
    request = Request(only=("cpps_speech",), overrule=True)
    excerpt = prepare(recording, request)
    gaps = get_speech_intervals(excerpt, 0.1).ravel()[1:-1].reshape(-1, 2) + excerpt.span[0]
    parts = np.split(recording.samples, (gaps.mean(axis=1) * recording.rate).astype(int))
    values = []
    for fill in (
        np.zeros(0),
        np.zeros(recording.rate),
        signals.make_room_noise(1, recording.rate, level=-75),
    ):
        padded = signals.make_recording(
            *(chunk for part in parts for chunk in (part, fill)), rate=recording.rate
        )
        values.append(analyze(padded, request).results["cpps_speech"].value)
    return float(np.abs(np.array(values) - values[0]).max())


def main(stride: int = 1) -> None:
    """Print accuracy and speed relative to Praat, using every `stride`-th file."""
    corpora = Path(os.environ["TEQA_CORPORA"])
    print("files                 count   worst dB   speed ratio   worst pause shift dB")
    for subset in ("rainbow", "pvqd/speech", "pvqd/vowel"):
        rows = []
        for file in sorted((corpora / subset).glob("*.flac"))[::stride]:
            recording = read_audio(file)
            expected, praat_time = time_call(compute_praat_cpps, recording.samples, recording.rate)
            actual, teqa_time = time_call(compute_cpps, recording.samples, recording.rate)
            rows.append(
                (
                    abs(actual - expected),
                    praat_time,
                    teqa_time,
                    measure_pause_sensitivity(recording),
                )
            )
        errors, praat_times, teqa_times, shifts = np.array(rows).T
        ratio = praat_times.sum() / teqa_times.sum()
        print(f"{subset:20} {len(rows):6} {errors.max():10.3f} {ratio:13.1f} {shifts.max():22.3f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

"""The acoustic measures' sensitivity to file format: `python -m benchmarks.format_invariance`.

Needs TEQA_CORPORA.
"""

import numpy as np

from models.corpora import load_pvqd_speakers
from teqa_gui.audio.files import read_audio
from teqa_gui.audio.recording import Recording
from teqa_gui.measures.values import Task
from tests.measures.test_acoustics import CHANGES, MEASURE_IDS, TOLERANCES, compute_results

SPEECH_MEASURES = ("cpps_speech", "cpps", "cpp", "f0_mean", "f0_sd", "voiced_fraction", "lh_ratio")


def measure_changes(recording: Recording, measure_ids: tuple[str, ...], task: Task) -> np.ndarray:
    """Return absolute changes, shape (formats, measures), with NaN for a withheld measure."""
    copies = [Recording(*change(recording.samples, recording.rate)) for change in CHANGES.values()]
    result_sets = [compute_results(version, measure_ids, task) for version in (recording, *copies)]
    values = np.array(
        [
            [result_set[measure_id].value for measure_id in measure_ids]
            for result_set in result_sets
        ],
        float,
    )
    return np.abs(values[1:] - values[0])


def main() -> None:
    """Print each measure's largest change, and how many recordings exceed its tolerance."""
    speakers = [speaker for speaker in load_pvqd_speakers() if speaker.vowel]
    for task, measure_ids, files in (
        (Task.VOWEL, MEASURE_IDS, [speaker.vowel for speaker in speakers]),
        (Task.SPEECH, SPEECH_MEASURES, [speaker.speech for speaker in speakers]),
    ):
        table = np.array([measure_changes(read_audio(file), measure_ids, task) for file in files])
        print(f"\n{len(files)} takes of {task}: the largest move (takes over the tolerance)")
        print(f"{'':16}", *(f"{name:>16}" for name in CHANGES))
        for measure_id, changes in zip(measure_ids, table.T, strict=True):
            cells = (
                f"{np.nanmax(row):.3f} ({np.sum(row > TOLERANCES[measure_id])})" for row in changes
            )
            print(f"{measure_id:16}", *(f"{cell:>16}" for cell in cells))


if __name__ == "__main__":
    main()

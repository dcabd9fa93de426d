"""The benchmark's input audio, its sizes, and the measures in each table row."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile
import soxr

from models.corpora import get_corpora_directory
from teqa_gui.assets import RESOURCES
from teqa_gui.audio.files import read_audio
from teqa_gui.audio.recording import Recording
from teqa_gui.measures.catalogue import select_measures
from teqa_gui.measures.measure import Group
from teqa_gui.measures.values import Assessment, Request, Task

SAMPLE_RATE = 48_000
PRIMARY_MEASURES, ALL_MEASURES = "Severity, CPPS and F0", "Every default measure"


@dataclass(frozen=True)
class InputSizes:
    """Input sizes. Durations are in s; the pairs of counts are (small, large)."""

    durations: tuple[int, int, int]
    """Durations of a sentence, a passage and a very long take."""
    long_duration: int
    visit_count: int
    patient_counts: tuple[int, int]
    file_counts: tuple[int, int]

    @property
    def sentence_duration(self) -> int:
        """The duration of a sentence, in s."""
        return self.durations[0]

    @property
    def passage_duration(self) -> int:
        """The duration of a passage, in s."""
        return self.durations[1]


FULL_SIZES = InputSizes(
    (4, 30, 600), long_duration=60, visit_count=50, patient_counts=(20, 2000), file_counts=(20, 200)
)
SMALL_SIZES = InputSizes(
    (4, 5, 6), long_duration=6, visit_count=3, patient_counts=(5, 20), file_counts=(4, 8)
)


def load_reading(seconds: float) -> Recording:
    """Return a reading of the Rainbow Passage at 48 kHz, truncated or tiled to `seconds`."""
    passage = read_audio(get_corpora_directory() / "rainbow" / "p226_passage.flac")
    samples = passage.slice_interval(3, passage.duration).samples  # the reader starts at 3.2 s
    return Recording(np.resize(samples, round(seconds * passage.rate)), passage.rate)


def load_vowel() -> Recording:
    """Return the demo's 6 s sustained /a/, resampled to `SAMPLE_RATE`."""
    vowel = read_audio(RESOURCES / "demo" / "vowel.flac")
    return Recording(soxr.resample(vowel.samples, vowel.rate, SAMPLE_RATE), SAMPLE_RATE)


def make_noisy_pair(seconds: float, rate: int = 16_000) -> tuple[np.ndarray, np.ndarray]:
    """Return the samples of a reading at `rate` Hz, clean and with pink noise added."""
    from teqa_gui.dsp.degrade import add_pink_noise  # deferred, to keep the GUI process small

    take = load_reading(seconds)
    clean = soxr.resample(take.samples, take.rate, rate)
    return clean, add_pink_noise(clean, rate, level=15)


def write_recording(take: Recording, path: Path) -> Path:
    """Write `take` to `path`, and return `path`."""
    soundfile.write(path, take.samples, take.rate)
    return path


def group_measure_ids() -> dict[str, tuple[str, ...]]:
    """Return the measure ids of each table row, by row label."""
    measures = select_measures(Request(Task.PASSAGE))
    groups = {
        group.value: ids
        for group in Group
        if (ids := tuple(measure.id for measure in measures if measure.group is group))
    }
    return {
        PRIMARY_MEASURES: ("severity", "cpps_speech", "f0_mean"),
        **groups,
        ALL_MEASURES: tuple(measure.id for measure in measures),
    }


def check_measured(assessment: Assessment) -> None:
    """Exit if a key measure was withheld, because its time would be understated."""
    for name in ("severity", "cpps_speech", "f0_mean", "avqi", "abi", "mpa_hasqi"):
        if (result := assessment.results.get(name)) and result.value is None:
            raise SystemExit(f"{name} was withheld, so its time is unknown. {result.reason}")

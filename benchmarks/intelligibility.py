"""Word recognition and the intelligibility index: healthy readers, degradations and withholding.

The noise and echo limits were chosen on p231, p239, p250, four of PVQD's tuning speakers, the
bedroom, the classroom, one vacuum cleaner and the first six LibriSpeech readers. The degraded
readings here use other speakers, rooms and sounds.
"""

import argparse
from collections.abc import Callable, Mapping
from functools import partial

import numpy as np
import soxr
from scipy.signal import oaconvolve

from models.channel_simulation import add_reverberation
from models.corpora import get_corpora_directory, list_librispeech_files, load_test_speakers
from teqa_gui.audio.files import read_audio
from teqa_gui.audio.recording import Recording
from teqa_gui.dsp.degrade import Samples, degrade, match_level
from teqa_gui.dsp.simulator import simulate
from teqa_gui.dsp.voice_activity import detect_speech_intervals
from teqa_gui.measures.analysis import prepare
from teqa_gui.measures.catalogue import catalogue
from teqa_gui.measures.known_text import get_reading_score
from teqa_gui.measures.measure import Withheld
from teqa_gui.measures.values import Request, Task

RATE = 16_000
TEST_READERS = "rainbow_16k/p256.flac", "rainbow_16k/p257.flac", "rainbow_16k/p267.flac"
DETECTABLE_CHANGE = 10

type Transform = Callable[[Samples], Samples]


def read_samples(name: object) -> Samples:
    """Return the corpus file `name` at `RATE` Hz."""
    recording = read_audio(get_corpora_directory() / str(name))
    return soxr.resample(recording.samples, recording.rate, RATE)


def measure_reading(
    samples: Samples, rate: int = RATE, task: Task = Task.PASSAGE
) -> tuple[float, float, bool]:
    """Return the word recognition, the index, and whether an analysis would withhold them."""
    excerpt = prepare(Recording(samples, rate), Request(task))
    score = get_reading_score(excerpt)
    try:
        catalogue()["intelligibility"].function(excerpt)
    except Withheld:
        return score.word_recognition, score.intelligibility, True
    return score.word_recognition, score.intelligibility, False


def print_healthy_readers() -> None:
    """Print both measures for every healthy reading of the Rainbow Passage."""
    corpora = get_corpora_directory()
    paths = [*corpora.glob("rainbow/*_passage.flac"), *corpora.glob("rainbow_16k/*.flac")]
    rows = np.array([measure_reading(read_samples(path)) for path in sorted(paths)])
    for name, values in zip(("word_recognition", "intelligibility"), rows.T, strict=False):
        print(f"{name}: median {np.median(values):.1f}, all {np.sort(values).round(1)}")


def print_degradations() -> None:
    """Print the readers' means at each step of severity, noise and packet loss."""
    steps: dict[str, Transform] = {"as read": np.asarray}
    for severity in (25, 50, 75, 100):
        steps[f"TE severity {severity}"] = partial(simulate, rate=RATE, severity=severity, seed=3)
    for kind, levels in {"pink": (20, 10, 5), "packet-loss": (10, 20, 40)}.items():
        for level in levels:
            steps[f"{kind} {level}"] = partial(degrade, rate=RATE, kind=kind, level=level)
    readings = [read_samples(name) for name in TEST_READERS]
    for name, transform in steps.items():
        words, index, is_withheld = np.transpose([measure_reading(transform(x)) for x in readings])
        print(
            f"{name}: words {words.mean():.1f} {words.round()}, index {index.mean():.1f} "
            f"{index.round()}, withheld {is_withheld.sum():.0f}",
            flush=True,
        )


def print_invariance() -> None:
    """Print the changes caused by gain, sample rate and pauses in a healthy and a TE reading."""
    healthy = read_samples(TEST_READERS[0])
    for voice, samples in {"healthy": healthy, "TE": simulate(healthy, RATE, severity=60)}.items():
        intervals = detect_speech_intervals(samples, RATE)
        gaps = np.rint((intervals[1:, 0] + intervals[:-1, 1]) / 2 * RATE).astype(int)
        paused = np.concatenate([np.pad(part, (0, RATE)) for part in np.split(samples, gaps)])
        variants = {
            "gain -20 dB": (samples / 10, RATE),
            "44.1 kHz": (soxr.resample(samples, RATE, 44_100), 44_100),
            "pauses 1 s longer": (paused, RATE),
        }
        baseline = measure_reading(samples)[:2]
        for name, variant in variants.items():
            print(voice, name, np.subtract(measure_reading(*variant)[:2], baseline).round(1))


def print_withholding() -> None:
    """Print how far noise and echo lower the index of dysphonic readings, by the decision made."""
    speakers = sorted(load_test_speakers(), key=lambda speaker: -speaker.ratings["severity"])
    transforms = _build_room_transforms()
    losses: dict[bool, list[int]] = {False: [], True: []}
    for speaker in speakers[3:54:20]:
        samples = read_samples(speaker.speech)
        _, baseline, _ = measure_reading(samples, task=Task.SENTENCES)
        for name, transform in transforms.items():
            _, index, is_withheld = measure_reading(transform(samples), task=Task.SENTENCES)
            losses[is_withheld].append(round(baseline - index))
            print(speaker.id, name, f"{baseline:.0f} to {index:.0f}", is_withheld * "withheld")
    for is_withheld, values in losses.items():
        count = sum(value > DETECTABLE_CHANGE for value in values)
        print(f"withheld={is_withheld}: {count} of {len(values)} lose over {DETECTABLE_CHANGE}")
        print(f"  median loss {np.median(values):.0f}, largest {max(values)}")


def _build_room_transforms() -> Mapping[str, Transform]:
    def add_sound(sound: Samples, snr_db: float, samples: Samples) -> Samples:
        return samples + match_level(np.resize(sound, len(samples)), samples) / 10 ** (snr_db / 20)

    def convolve(room: str, samples: Samples) -> Samples:
        response = read_samples(next(get_corpora_directory().glob(f"rooms/{room}*")))
        return match_level(oaconvolve(samples, response)[: len(samples)], samples)

    talkers = [read_samples(path) for path in list_librispeech_files()[6:12]]
    babble = np.sum([np.resize(talker / talker.std(), 7 * RATE) for talker in talkers], axis=0)
    vacuum = np.trim_zeros(read_samples("sounds/vacuum_cleaner_3-152020-A-36.flac"))
    return {
        "speech-shaped noise, 25 dB": partial(degrade, rate=RATE, kind="ssn", level=25),
        "speech-shaped noise, 12 dB": partial(degrade, rate=RATE, kind="ssn", level=12),
        "vacuum cleaner, 10 dB": partial(add_sound, vacuum, 10),
        "babble, 12 dB": partial(add_sound, babble, 12),
        "meeting room": partial(convolve, "h110"),
        "lobby": partial(convolve, "h229"),
        "RT60 0.8 s, distant": partial(add_reverberation, rate=RATE, rt60=0.8, direct_db=-3),
    }


def main() -> None:
    """Print the selected tables, by default all."""
    tables = {
        "healthy": print_healthy_readers,
        "degradations": print_degradations,
        "invariance": print_invariance,
        "withholding": print_withholding,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", choices=tables)
    for name in parser.parse_args().tables or tables:
        tables[name]()


if __name__ == "__main__":
    main()

"""Segmentation on the test halves of PVQD, the sounds and the rooms.

Run `python -m benchmarks.segmentation`, with TEQA_CORPORA set. It takes about three minutes.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from models.segmentation import mixtures
from models.segmentation.mixtures import Signal, Sources
from teqa_gui.audio.recording import Recording
from teqa_gui.dsp.sound_features import RATE
from teqa_gui.errors import TeqaError
from teqa_gui.measures.analysis import analyze
from teqa_gui.measures.segmentation.detection import detect_content
from teqa_gui.measures.values import Assessment, Request, Task

_MAX_SHIFT_DB = 0.5
_ROOM_NOISE_RMS = 1e-4  # 50 dB below the voice


def main() -> None:
    """Print the figures of the section "Segmentation" in docs/validation.md."""
    sources = mixtures.load_sources(for_tuning=False)
    clean: dict[str, Counter[str]] = defaultdict(Counter)
    shifts: dict[str, list[tuple[float, bool]]] = defaultdict(list)
    for seed, speaker in enumerate(sources.speakers):
        for task, path in (Task.SPEECH, speaker.speech), (Task.VOWEL, speaker.vowel):
            if path is None:
                continue
            signal = mixtures.load_signal(path)
            clean[f"PVQD {task}"].update(_count_clean_errors(signal, task))
            simulated = mixtures.simulate_voice(signal, "te", seed)
            clean[f"Simulated TE {task}"].update(_count_clean_errors(simulated, task))
            if task is Task.VOWEL:
                vowel = mixtures.normalize_level(simulated if seed % 4 == 3 else signal)
                for name, shift, is_unclear in _iter_shifts(vowel, sources, seed):
                    shifts[name].append((shift, is_unclear))
    for name, counts in clean.items():
        retained = 1 - counts.pop("excluded_ms") / counts.pop("total_ms")
        print(f"{name}: {retained:.2%} retained, {dict(counts)}")
    for name, rows in shifts.items():
        values, is_unclear = np.transpose(rows)
        is_shifted = ~(values < _MAX_SHIFT_DB)
        print(
            f"{name}: {np.sum(~is_shifted)} of {len(rows)} within {_MAX_SHIFT_DB} dB, "
            f"{is_unclear[is_shifted].sum():.0f} of the rest unclear, "
            f"median {np.nanmedian(values):.2f} dB, largest {np.nanmax(values):.2f} dB"
        )


def _count_clean_errors(signal: Signal, task: Task) -> dict[str, int]:
    take, other_task = Recording(signal, RATE), Task.VOWEL if task is Task.SPEECH else Task.SPEECH
    right, wrong = (
        detect_content(take, Request(t), (0, take.duration)) for t in (task, other_task)
    )
    excluded = sum(item.end - item.start for item in right.segments if not item.included)
    return {
        "takes": 1,
        "total_ms": round(1000 * take.duration),
        "excluded_ms": round(1000 * excluded),
        "with_exclusion": int(excluded > 0),
        "unclear": int(any(segment.is_unclear for segment in right.segments)),
        "split_into_trials": int(len(right.trials) > 1),
        "wrong_task_false_alarm": int(right.wrong_content is not None),
        "wrong_task_caught": int(wrong.wrong_content is not None),
    }


def _iter_shifts(vowel: Signal, sources: Sources, seed: int) -> Iterator[tuple[str, float, bool]]:
    """Yield each case's name, its absolute change of CPPS in dB, and whether it is unclear."""
    rng = np.random.default_rng(seed)
    room = sources.rooms[seed % 2] if seed % 3 == 0 else None

    def assess_mixture(*parts: Signal) -> Assessment:
        signal = np.pad(np.concatenate(parts), RATE // 2)
        signal = signal if room is None else mixtures.apply_room(signal, room)
        take = Recording(signal + _ROOM_NOISE_RMS * rng.standard_normal(len(signal)), RATE)
        return analyze(take, Request(Task.VOWEL, only=("cpps",), overrule=True))

    def get_cpps(assessment: Assessment) -> float:
        return assessment.results["cpps"].value or np.nan

    try:
        expected = get_cpps(assess_mixture(vowel))
    except TeqaError:
        return
    for name, parts in _iter_cases(vowel, sources, rng):
        assessment = assess_mixture(*parts)
        yield name, abs(get_cpps(assessment) - expected), assessment.has_unclear_segments


def _iter_cases(
    vowel: Signal, sources: Sources, rng: Generator
) -> Iterator[tuple[str, list[Signal]]]:
    def draw_sound(*prefixes: str) -> Signal:
        clips = [clip for name, clip in sources.sounds.items() if name.startswith(prefixes)]
        return mixtures.draw_sound_event(clips[rng.integers(len(clips))], rng)

    def draw_gap(low: float, high: float) -> Signal:
        return np.zeros(round(rng.uniform(low, high) * RATE), np.float32)

    talker = sources.talkers[rng.integers(len(sources.talkers))]
    for name, event, gap in (
        ("Tone", mixtures.draw_tone(rng), draw_gap(0, 1)),
        ("Cough", draw_sound("cough"), draw_gap(0.1, 1)),
        ("Cough, touching", draw_sound("cough"), draw_gap(0, 0)),
        (
            "Other sound",
            draw_sound("door", "clock", "foot", "key", "mouse", "sneez", "drink", "breath"),
            draw_gap(0, 1),
        ),
        ("Spoken prompt", mixtures.draw_speech(talker, rng), draw_gap(0, 1)),
    ):
        parts = [mixtures.normalize_level(event, rng.uniform(-12, 6)), gap, vowel]
        yield name, parts if rng.random() < 0.5 else parts[::-1]
    yield "Three trials", [vowel, draw_gap(0.6, 2), vowel, draw_gap(0.6, 2), vowel]


if __name__ == "__main__":
    main()

"""Detection of a second speaker, and false alarms, on held-out speakers and rooms.

`python -m benchmarks.speakers [SPEAKER_COUNT]` uses that many of PVQD's test speakers, in a fixed
random order. Every third is a simulated TE voice, and every second is placed in a room. The second
speaker is a LibriSpeech reader, who talks for 1.5 to 4 s at -12 to +3 dB.
"""

import sys
from collections.abc import Iterator
from copy import replace
from itertools import islice

import numpy as np

from benchmarks.readings import RATE, format_tally
from models.corpora import load_test_speakers, load_tuning_speakers, read_resampled
from models.speakers.dataset import apply_room, list_readers, load_rooms, normalize_speech_level
from teqa_gui.audio.recording import Recording
from teqa_gui.dsp.degrade import Samples, generate_pink_noise
from teqa_gui.dsp.simulator import simulate
from teqa_gui.dsp.voice_activity import detect_speech_intervals
from teqa_gui.measures.analysis import iter_assessments, prepare
from teqa_gui.measures.excerpt import Excerpt
from teqa_gui.measures.values import Request, SegmentKind, Task

_TOLERANCE_POINTS, _SEVERE_RATING = 5, 50
_REQUEST = Request(only=("severity",))


def insert_turn(patient: Samples, other: Samples, position: float, level_db: float) -> Samples:
    """Insert `other`, `level_db` above the patient, at the pause nearest to `position` (0 to 1)."""
    intervals = detect_speech_intervals(patient, RATE)
    pauses = np.r_[0, (intervals[:-1, 1] + intervals[1:, 0]) / 2 * RATE, len(patient)].astype(int)
    index = pauses[np.abs(pauses - position * len(patient)).argmin()]
    turn = np.pad(normalize_speech_level(other, level_db), round(0.3 * RATE))
    return np.insert(normalize_speech_level(patient), index, turn)


def iter_cases(*, for_tuning: bool) -> Iterator[tuple[str, Recording, Recording]]:
    """Yield each speaker's group, clean take and mixture."""
    speakers = load_tuning_speakers() if for_tuning else load_test_speakers()
    readers, rooms = list_readers(for_tuning=for_tuning), load_rooms(for_tuning=for_tuning)
    for seed, index in enumerate(np.random.default_rng(0).permutation(len(speakers))):
        rng, speaker = np.random.default_rng(seed), speakers[index]
        patient = read_resampled(speaker.speech)
        group = "severe" if speaker.ratings["severity"] >= _SEVERE_RATING else "milder"
        if seed % 3 == 2:
            patient = simulate(patient, RATE, severity=rng.uniform(25, 100), seed=seed)
            group = "simulated TE"
        other = read_resampled(readers[seed % len(readers)])
        start = round(detect_speech_intervals(other, RATE)[0, 0] * RATE)
        other = other[start:][: round(rng.uniform(1.5, 4) * RATE)]
        position = rng.choice([0, rng.uniform(0.2, 0.8), 1])
        takes = [
            normalize_speech_level(patient),
            insert_turn(patient, other, position, rng.uniform(-12, 3)),
        ]
        if seed % 2:
            takes = [apply_room(take, rooms[seed // 2 % len(rooms)], -6) for take in takes]
        clean, mixture = (
            Recording(take + 10 ** (-75 / 20) * generate_pink_noise(len(take), RATE), RATE)
            for take in takes
        )
        yield group, clean, mixture


def has_finding(excerpt: Excerpt) -> bool:
    """Return whether segmentation raised `other_speaker`."""
    return any(finding.id == "other_speaker" for finding in excerpt.findings)


def compute_severity(excerpt: Excerpt) -> float:
    """Return the severity estimate, or NaN if it is withheld."""
    value = [*iter_assessments(excerpt)][-1].results["severity"].value
    return np.nan if value is None else value


def iter_outcomes(clean: Recording, mixture: Recording) -> Iterator[tuple[str, float]]:
    """Yield the name and value of each outcome, for a known text and for free speech."""
    severities: dict[object, float] = {}  # the two tasks often yield the same excerpt
    for task in (Task.SENTENCES, Task.SPEECH):
        excerpts = [prepare(take, replace(_REQUEST, task=task)) for take in (clean, mixture)]
        keys = [(excerpt.source, excerpt.timeline, excerpt.span) for excerpt in excerpts]
        for key, excerpt in zip(keys, excerpts, strict=True):
            if key not in severities:
                severities[key] = compute_severity(excerpt)
        is_corrected = abs(severities[keys[0]] - severities[keys[1]]) <= _TOLERANCE_POINTS
        yield f"{task}: within 5 points", is_corrected
        yield f"{task}: within 5 points or raised", is_corrected or has_finding(excerpts[1])
        yield f"{task}: raised", has_finding(excerpts[1])
        yield f"{task}: false alarm", has_finding(excerpts[0])
        lost_seconds = sum(
            segment.end - segment.start
            for segment in excerpts[0].segments
            if segment.kind is SegmentKind.OTHER_SPEAKER and not segment.included
        )
        yield f"{task}: clean take lost", lost_seconds / clean.duration


def main(speaker_count: int) -> None:
    """Print each speaker's outcomes, and then the totals for each group."""
    rows = []
    for group, clean, mixture in islice(iter_cases(for_tuning=False), speaker_count):
        rows.append((group, dict(iter_outcomes(clean, mixture))))
        print(group, *(f"{value:.2g}" for value in rows[-1][1].values()), sep="\t", flush=True)
    for selected in ("all", "milder", "severe", "simulated TE"):
        for name in rows[0][1]:
            values = [outcomes[name] for group, outcomes in rows if selected in ("all", group)]
            total = f"{np.mean(values):.1%}" if "lost" in name else format_tally(np.array(values))
            print(f"{selected}, {name}: {total}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else len(load_test_speakers()))

"""The recording check: `python -m benchmarks.recording_check found|faint|clean|effects`.

It reads the PVQD speakers that were held out from threshold tuning.
"""

import argparse
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from models.channel_simulation import apply_telephone_band
from models.corpora import Speaker, load_test_speakers
from teqa_gui.audio.files import read_audio
from teqa_gui.audio.recording import Recording
from teqa_gui.dsp.degrade import degrade
from teqa_gui.dsp.simulator import simulate
from teqa_gui.errors import TeqaError
from teqa_gui.measures.analysis import analyze, prepare
from teqa_gui.measures.quality_checks import check_recording_quality
from teqa_gui.measures.values import Finding, Request, Task
from tests import audio_artifacts

Artifact = Callable[..., np.ndarray]
TASKS = (Task.SPEECH, Task.VOWEL)


def make_degradation(name: str, level: float) -> Artifact:
    """Return an artifact that applies the degradation `name` at `level`."""
    return partial(degrade, kind=name, level=level)


def make_clipping(fraction: float) -> Artifact:
    """Return an artifact that clips `fraction` of the samples."""
    return lambda samples, rate, seed: audio_artifacts.apply_clipping(samples, fraction)


def make_clicks(clicks_per_second: float) -> Artifact:
    """Return an artifact that adds clicks at the given rate."""
    return partial(audio_artifacts.add_clicks, clicks_per_second=clicks_per_second)


SEVERE_ARTIFACTS: dict[str, tuple[str, Artifact, tuple[Task, ...]]] = {
    "pink noise, 10 dB": ("noise", make_degradation("pink", 10), TASKS),
    "speech-shaped noise, 10 dB": ("noise", make_degradation("ssn", 10), TASKS),
    "impulse noise, 15 dB": ("clicks", make_degradation("impulse", 15), TASKS),
    "10% of packets lost": ("dropouts", make_degradation("packet-loss", 10), TASKS),
    "low-pass, 3.4 kHz": ("narrow_band", make_degradation("lowpass", 3400), TASKS),
    "telephone": (
        "narrow_band",
        lambda samples, rate, seed: apply_telephone_band(samples, rate),
        TASKS,
    ),
    "5% clipped": ("clipping", make_clipping(0.05), TASKS),
    "2 clicks a second": ("clicks", make_clicks(2), TASKS),
    "faded by 30 dB": (
        "gated",
        lambda samples, rate, seed: audio_artifacts.apply_fade(samples),
        (Task.VOWEL,),
    ),
    "gated": (
        "gated",
        lambda samples, rate, seed: audio_artifacts.apply_noise_gate(samples, rate),
        (Task.SPEECH,),
    ),
}

THRESHOLD_ARTIFACTS: dict[str, Artifact] = {
    "noise 25 dB": make_degradation("pink", 25),
    "noise 15 dB": make_degradation("pink", 15),
    "1% clipped": make_clipping(0.01),
    "0.5% lost": make_degradation("packet-loss", 0.5),
    "1 click/s": make_clicks(1),
    "crackle 30": make_degradation("impulse", 30),
    "7.5 kHz": make_degradation("lowpass", 7500),
    "5 kHz": make_degradation("lowpass", 5000),
    "telephone": SEVERE_ARTIFACTS["telephone"][1],
}

MEASURES = {
    Task.SPEECH: ("cpps_speech", "cpps", "f0_mean", "f0_sd", "voiced_fraction", "lh_ratio"),
    Task.VOWEL: ("cpps", "hnr", "jitter_local", "shimmer_local", "gne", "voice_breaks"),
}


def iter_recordings(task: Task) -> Iterator[tuple[Speaker, Recording]]:
    """Yield each held-out speaker who has a recording of `task`, with that recording."""
    for speaker in load_test_speakers():
        if path := speaker.vowel if task is Task.VOWEL else speaker.speech:
            yield speaker, read_audio(path)


def apply_artifact(recording: Recording, artifact: Artifact, seed: int) -> Recording:
    """Apply `artifact`, then quantize to 16 bits as an audio file would."""
    return Recording(
        np.round(artifact(recording.samples, recording.rate, seed=seed) * 2**15) / 2**15,
        recording.rate,
    )


def check_recording(recording: Recording, task: Task) -> tuple[Finding, ...]:
    """Return the recording check's findings, with a rejection as one severe finding."""
    try:
        return check_recording_quality(prepare(recording, Request(task=task)))
    except TeqaError as error:
        return (Finding("refused", str(error), bad=True),)


def report_detection() -> None:
    """Print how often each severe artifact is identified, and the recording flagged as bad."""
    total: Counter[str] = Counter()
    for name, (expected_id, artifact, tasks) in SEVERE_ARTIFACTS.items():
        for task in tasks:
            count: Counter[str] = Counter()
            for seed, (_, recording) in enumerate(iter_recordings(task)):
                detected = check_recording(apply_artifact(recording, artifact, seed), task)
                count["files"] += 1
                count["named"] += any(finding.id == expected_id for finding in detected)
                count["bad"] += any(finding.bad for finding in detected)
            total += count
            print(f"{name:28}{task:8}{dict(count)}", flush=True)
    print(f"all: {total['named'] / total['files']:.1%} named of {total['files']}")


def report_faint_noise() -> None:
    """Print how often low-level pink noise is reported, and how much it lowers CPPS."""
    for task in TASKS:
        request = Request(task, only=("cpps_speech",), overrule=True)
        recordings = [recording for _, recording in iter_recordings(task)]
        baseline = np.array(
            [analyze(recording, request).results["cpps_speech"].value for recording in recordings]
        )
        for level in (25, 30, 35):
            artifact = make_degradation("pink", level)
            noisy = [
                analyze(apply_artifact(recording, artifact, n), request)
                for n, recording in enumerate(recordings)
            ]
            flagged = sum(
                any(finding.id == "noise" for finding in assessment.findings)
                for assessment in noisy
            )
            drop = np.median(
                baseline - [assessment.results["cpps_speech"].value for assessment in noisy]
            )
            print(
                f"{task:8}{level} dB: {flagged} of {len(recordings)} mentioned, "
                f"CPPS {drop:.1f} dB lower"
            )


def report_false_positives() -> None:
    """Print how often a clean recording gets a finding, by voice severity."""
    for task in TASKS:
        groups: dict[str, Counter[str]] = {}
        for seed, (speaker, recording) in enumerate(iter_recordings(task)):
            severity = speaker.ratings["severity"]
            grade = "under 20" if severity < 20 else "20-50" if severity < 50 else "over 50"
            voices = {f"PVQD, rated {grade}": recording} | {
                f"simulated TE, {degree}": apply_artifact(
                    recording, partial(simulate, severity=degree), seed
                )
                for degree in (15, 55, 95)
            }
            for group, voice in voices.items():
                detected = check_recording(voice, task)
                count = groups.setdefault(group, Counter(files=0, noted=0, bad=0))
                count["files"] += 1
                count["noted"] += bool(detected)
                count["bad"] += any(finding.bad for finding in detected)
                count.update(finding.id for finding in detected)
        for group, count in sorted(groups.items()):
            print(f"{group:24}{task:8}{dict(count)}", flush=True)


def report_effects() -> None:
    """Print each measure's median absolute change under threshold artifacts, for 8 speakers."""
    for task, ids in MEASURES.items():

        def measure_values(
            recording: Recording, task: Task = task, ids: tuple[str, ...] = ids
        ) -> np.ndarray:
            results = analyze(recording, Request(task=task, only=ids, overrule=True)).results
            return np.array([results[measure_id].value for measure_id in ids], dtype=float)

        recordings = [
            recording.slice_interval(0, 6)
            for _, recording in iter_recordings(task)
            if recording.duration > 3
        ][::9][:8]
        before = np.array([measure_values(recording) for recording in recordings])
        print(f"{task:12}", *(f"{measure_id:>16}" for measure_id in ids))
        print(f"{'SD':12}", *(f"{std:16.2f}" for std in np.nanstd(before, axis=0)))
        for name, artifact in THRESHOLD_ARTIFACTS.items():
            after = [
                measure_values(apply_artifact(recording, artifact, seed))
                for seed, recording in enumerate(recordings)
            ]
            changes = np.nanmedian(np.abs(after - before), axis=0)
            print(f"{name:12}", *(f"{change:16.2f}" for change in changes), flush=True)


if __name__ == "__main__":
    reports = {
        "found": report_detection,
        "faint": report_faint_noise,
        "clean": report_false_positives,
        "effects": report_effects,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=reports)
    reports[parser.parse_args().part]()

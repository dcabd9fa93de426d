"""How often the patient's channel is selected in synthetic two-channel files.

The thresholds were set on the tuning half of PVQD (`--tuning`), with the first two rooms.
"""

import argparse
from collections import defaultdict

import numpy as np
import soxr
from scipy.signal import fftconvolve

from benchmarks.channel_mixtures import normalize_rms, synthesize_egg
from models.corpora import (
    get_corpora_directory,
    list_librispeech_files,
    load_test_speakers,
    load_tuning_speakers,
)
from teqa_gui.audio.channels import VoiceChannelSelector
from teqa_gui.audio.files import read_audio

RATE = 24_000


def load_samples(path):
    """Return the file's samples at RATE and unit RMS."""
    recording = read_audio(path)
    return normalize_rms(soxr.resample(recording.samples, recording.rate, RATE), 0)


def iter_mixtures(voice, prompt, room, generator):
    """Yield (kind, the patient's microphone, the other channel, whether they differ)."""
    uniform = generator.uniform

    def add_room(samples):
        return fftconvolve(samples, room / np.linalg.norm(room))[: len(samples)]

    padded = np.pad(voice, generator.choice([0, RATE // 2]))
    time = np.arange(len(padded)) / RATE
    egg = synthesize_egg(padded, RATE, generator)
    yield "electroglottograph", padded, normalize_rms(egg, uniform(-15, 20)), True
    hiss = generator.normal(size=len(time))
    yield "hiss", padded, normalize_rms(hiss, uniform(-40, 10)), False
    mains_hz, slope = generator.choice([50, 60]), uniform(0.5, 2)
    hum = sum(np.sin(2 * np.pi * mains_hz * n * time) / n**slope for n in range(1, 12))
    yield "hum", padded, normalize_rms(hum + 0.01 * hiss, uniform(-30, 10)), False
    yield "duplicated or inverted", padded, padded * generator.choice([1, -1, 0.5]), False

    prompt = prompt[: round(uniform(2, 5) * RATE)] * 10 ** (uniform(-12, 6) / 20)
    microphone = np.concatenate([add_room(prompt), padded])
    yield "electroglottograph, after a prompt", microphone, np.pad(egg, (len(prompt), 0)), True
    patient = np.pad(voice, (len(prompt) + RATE // 2, RATE // 4))
    clinician = np.pad(prompt, (0, len(patient) - len(prompt)))
    if generator.random() < 0.5:
        patient, clinician = (np.roll(turn, -len(prompt)) for turn in (patient, clinician))
    crosstalk, gain = 10 ** (np.array([uniform(-35, -10), uniform(-10, 10)]) / 20)
    other = gain * (clinician + crosstalk * add_room(patient))
    yield "second speaker", patient + crosstalk * add_room(clinician), other, True


def main():
    """Print the counts of correct selections and correct `channels_differ` flags."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tuning", action="store_true")
    half = 0 if parser.parse_args().tuning else 1
    generator = np.random.default_rng(half)
    speakers = (load_tuning_speakers, load_test_speakers)[half]()
    room_paths = sorted((get_corpora_directory() / "rooms").glob("*.flac"))
    rooms = [load_samples(path) for path in room_paths[2 * half :][:2]]
    prompts, outcomes = list_librispeech_files()[half::2], defaultdict(list)
    for number, speaker in enumerate(speakers):
        prompt = load_samples(prompts[number % len(prompts)])
        for task, path in (("vowel", speaker.vowel), ("speech", speaker.speech)):
            if not path:
                continue
            voice = load_samples(path)[: 8 * RATE]
            for kind, *pair, differ in iter_mixtures(voice, prompt, rooms[number % 2], generator):
                index = generator.integers(2)
                block = np.roll(np.column_stack(pair), index, axis=1)
                block += generator.normal(0, 10 ** (-55 / 20), block.shape)
                selector = VoiceChannelSelector(2, RATE)
                selector.add_block(np.float32(0.01 * block))
                selection = selector.select_channel()
                is_correct = selection.index == (0 if kind.startswith("duplicated") else index)
                outcomes[kind, task].append(
                    (is_correct, bool(selection.distinct_indices) == differ)
                )
    print("| Other channel | Task | Files | Right channel | Right flag |\n|---|---|---|---|---|")
    for (kind, task), rows in sorted(outcomes.items()):
        print("| {} | {} | {} | {} | {} |".format(kind, task, len(rows), *np.sum(rows, axis=0)))


if __name__ == "__main__":
    main()

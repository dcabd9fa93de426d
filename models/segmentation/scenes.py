"""Random training scenes: a vowel or speech among other sounds, with a class for each frame."""

from collections.abc import Sequence

import numpy as np
import soxr
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import ndimage

from models.segmentation import mixtures
from models.segmentation.mixtures import Signal, Sources
from models.voice_detection import synthetic_data
from teqa_gui.dsp import degrade
from teqa_gui.dsp.sound_features import RATE
from teqa_gui.dsp.voice_activity import compute_frame_levels
from teqa_gui.measures.segmentation.frame_classifier import Sound

type Variants = Sequence[Signal]
"""A real recording, followed by time-aligned simulated voices made from it."""

_AUDIBLE_RANGE_DB = 30
_MASKING_DB = 8  # a sound this far below the patient's voice hardly changes its measures


def build_scene(
    content: Sound, voices: dict[Sound, list[Variants]], sources: Sources, rng: Generator
) -> tuple[Signal, NDArray[np.intp]]:
    """Return a take of `content`, which is VOWEL or SPEECH, and the `Sound` of each frame."""
    variants = _choose(voices[content], rng)
    if content is Sound.VOWEL:
        parts = [_draw_vowel(variants, rng) for _ in range(rng.choice([1, 1, 1, 2]))]
    else:
        speech = _change_speed(mixtures.draw_speech(_choose(variants, rng), rng, (1.5, 7)), rng)
        if rng.random() < 0.15:
            speech = _choose(sources.talkers, rng)
        parts = np.split(
            mixtures.normalize_level(speech), rng.integers(RATE, size=rng.integers(2)) + RATE // 2
        )
    items = [(content, part) for part in parts]
    for _ in range(rng.choice([0, 1, 1, 2])):
        items.insert(rng.integers(len(items) + 1), _draw_event(content, voices, sources, rng))
    placements, position = [], round(rng.choice([0, rng.uniform(0, 1)]) * RATE)
    for sound, signal in items:
        placements.append((sound, position, signal))
        gap = rng.choice([rng.uniform(-0.08, 0.05), rng.uniform(0.05, 0.4), rng.uniform(0.4, 1.2)])
        position = max(0, position + len(signal) + round(gap * RATE))
    if content is Sound.VOWEL and rng.random() < 0.2:  # a sound that overlaps the voice
        sound, signal = _draw_event(content, voices, sources, rng)
        placements.append((sound, int(rng.integers(position)), signal[: RATE * 3 // 4]))
    tracks = np.zeros((len(Sound), max(position, *(at + len(x) for _, at, x in placements))), "f4")
    for sound, start, signal in placements:
        tracks[sound, start : start + len(signal)] += signal
    if rng.random() < 0.35:
        room = _choose(sources.rooms, rng)
        tracks = np.array(
            [mixtures.apply_room(track, room) if track.any() else track for track in tracks]
        )
    seed = int(rng.integers(2**31))
    noise = degrade.generate_pink_noise(tracks.shape[1], RATE, seed=seed)
    noise = degrade.simulate_microphone(noise, RATE, std_db=6, seed=seed)
    tracks[Sound.SILENCE] = mixtures.normalize_level(
        noise, -rng.choice([rng.uniform(12, 40), rng.uniform(35, 70)])
    )
    mixture = degrade.simulate_microphone(tracks.sum(axis=0), RATE, std_db=3, seed=seed + 1)
    if rng.random() < 0.08:
        mixture = degrade.apply_telephone_band(mixture, RATE)
    return mixture, _label_frames(tracks, content)


def _label_frames(tracks: NDArray[np.float32], content: Sound) -> NDArray[np.intp]:
    levels = np.array([compute_frame_levels(track, RATE) for track in tracks])
    floor = max(np.percentile(levels[content], 95) - _AUDIBLE_RANGE_DB, np.median(levels[0]) + 2)
    levels[Sound.SILENCE] = floor
    levels[content] -= _MASKING_DB * (levels[content] > floor)
    labels = levels.argmax(axis=0)
    is_audible = levels[content] != compute_frame_levels(tracks[content], RATE)
    return np.where(is_audible & (labels == Sound.SILENCE), content, labels)


def _draw_vowel(variants: Variants, rng: Generator) -> Signal:
    """Return a vowel that may deteriorate part-way, waver, fade and break."""
    if rng.random() < 0.12:
        synthesize = _choose(
            [synthetic_data.synthesize_vowel, synthetic_data.synthesize_hummed_note], rng
        )
        recording = synthesize(int(rng.integers(2**31)))
        variants = [soxr.resample(recording.samples, recording.rate, RATE)]
    vowel = _choose(variants, rng)
    if rng.random() < 0.3:
        share = _draw_envelope(len(vowel), rng.uniform(0.2, 1.5), rng).round()
        share = ndimage.uniform_filter1d(share, RATE // 50)
        gain = np.float32(10 ** (rng.uniform(-15, 3) / 20))
        vowel = variants[0][: len(vowel)] * (1 - share) + variants[-1][: len(vowel)] * share * gain
    if rng.random() < 0.3:
        vowel = vowel * 10 ** (
            -rng.uniform(0.2, 1) * _draw_envelope(len(vowel), rng.uniform(0.08, 1.5), rng)
        )
    if rng.random() < 0.25:
        gate = np.ones(len(vowel), np.float32)
        for start in rng.integers(len(vowel), size=rng.integers(1, 8)):
            gate[start : start + round(rng.uniform(0.04, 0.35) * RATE)] = rng.choice([0, 0.1])
        vowel = vowel * ndimage.uniform_filter1d(gate, rng.integers(16, RATE // 20))
    return mixtures.normalize_level(_change_speed(vowel, rng), rng.uniform(-3, 3))


def _draw_event(
    content: Sound, voices: dict[Sound, list[Variants]], sources: Sources, rng: Generator
) -> tuple[Sound, Signal]:
    if content is Sound.VOWEL and rng.random() < 0.4:
        talker = _choose(
            [_choose(sources.talkers, rng), _choose(voices[Sound.SPEECH], rng)[0]], rng
        )
        prompt = mixtures.draw_speech(talker, rng, (0.4, 3))
        return Sound.SPEECH, mixtures.normalize_level(prompt, rng.uniform(-15, 6))
    if rng.random() < 0.1:
        event = mixtures.draw_tone(rng)[: RATE // 2]
    else:
        coughs = [
            clip for name, clip in sources.sounds.items() if name.startswith(("cough", "sneez"))
        ]
        clip = _choose(coughs if rng.random() < 0.4 else [*sources.sounds.values()], rng)
        event = _change_speed(mixtures.draw_sound_event(clip, rng), rng, octaves=0.6)
        event = degrade.simulate_microphone(event, RATE, std_db=6, seed=int(rng.integers(2**31)))
    return Sound.NOISE, mixtures.normalize_level(event, rng.uniform(-15, 12))


def _change_speed(signal: Signal, rng: Generator, octaves: float = 0.3) -> Signal:
    return soxr.resample(signal.astype(np.float32), 1, 2 ** rng.uniform(-octaves, octaves), "LQ")


def _draw_envelope(length: int, step_seconds: float, rng: Generator) -> Signal:
    knots = np.arange(0, length + step_seconds * RATE, step_seconds * RATE)
    return np.interp(np.arange(length), knots, rng.random(len(knots))).astype(np.float32)


def _choose[T](items: Sequence[T], rng: Generator) -> T:
    return items[rng.integers(len(items))]

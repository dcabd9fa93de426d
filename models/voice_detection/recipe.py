"""Refit the voice detector, after the encoder: `python -m models.voice_detection.recipe`."""

from collections.abc import Iterator
from dataclasses import asdict
from itertools import chain, islice

import numpy as np
import soxr
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from models.channel_simulation import simulate_microphone
from models.listener.augmentation import augment_recording
from models.listener.feature_layout import MOONSHINE_INDICES, WHISPER_INDICES, WHISPER_WIDTH
from models.voice_detection import dataset, metrics, synthetic_data
from teqa_gui.audio.recording import Recording
from teqa_gui.dsp.voicing_cues import iter_loudest_segments
from teqa_gui.measures.span_selection import MIN_SPAN_SECONDS
from teqa_gui.measures.speech_intervals import ACTIVITY_RATE
from teqa_gui.measures.voice_detection import WEIGHTS_PATH, VoiceDetector, encode_segment

_FEATURE_INDICES = np.r_[
    WHISPER_INDICES[:, :, :WHISPER_WIDTH].ravel(), MOONSHINE_INDICES[:, [0, 2, 5]].ravel()
]
_SYNTHETIC_COUNT = 2000
_MICROPHONE_COUNT = 4
_EXTENDED_COPY_COUNT = 6
_RECORDED_SAMPLE_WEIGHT = 3
_L2_PENALTY = 200


def main() -> None:
    """Fit the logistic regression that separates voices from room noise, then evaluate it."""
    groups = [
        _extract_features(chain(_iter_room_recordings(), _iter_extended_room_recordings())),
        _extract_features(_iter_voice_recordings()),
        _extract_features(map(synthetic_data.synthesize_room_noise, range(_SYNTHETIC_COUNT))),
        _extract_features(map(synthetic_data.synthesize_vowel, range(_SYNTHETIC_COUNT))),
        _extract_features(map(synthetic_data.synthesize_hummed_note, range(_SYNTHETIC_COUNT // 2))),
    ]
    rows, counts = np.vstack(groups), [len(group) for group in groups]
    is_voice = np.repeat([0, 1, 0, 1, 1], counts)
    sample_weights = np.repeat([_RECORDED_SAMPLE_WEIGHT] * 2 + [1] * 3, counts)
    scaler = StandardScaler().fit(rows)
    model = LogisticRegression(alpha=_L2_PENALTY, class_weight="balanced", max_iter=1000)
    weights = model.fit(scaler.transform(rows), is_voice, sample_weights).coef_[0] / scaler.scale_
    np.savez(
        WEIGHTS_PATH,
        **asdict(
            VoiceDetector(_FEATURE_INDICES, weights, model.intercept_[0] - weights @ scaler.mean_)
        ),
    )
    print(f"Fitted on {np.sum(is_voice == 0)} rooms and {is_voice.sum()} voices")
    metrics.main()


def _iter_room_recordings() -> Iterator[Recording]:
    for seed, (group, _, take) in enumerate(dataset.iter_noise_cases(for_tuning=True)):
        if "amplified" not in group:  # the features are independent of level
            yield take
            yield augment_recording(take, seed=seed)
            # Room recordings are scarce, so augment each with several microphone responses.
            for microphone_seed in range(seed * _MICROPHONE_COUNT, (seed + 1) * _MICROPHONE_COUNT):
                yield Recording(
                    simulate_microphone(take.samples, take.rate, seed=microphone_seed), take.rate
                )


def _iter_extended_room_recordings() -> Iterator[Recording]:
    """Yield pauses extended to 1-4 s, since a take of an empty room is longer than most pauses."""
    rooms = [pause for kind, _, pause in dataset.load_pauses(for_tuning=True) if kind == "room"]
    for seed, pause in enumerate(rooms * _EXTENDED_COPY_COUNT):
        rng = np.random.default_rng(seed)
        sample_count = round(rng.uniform(1, 4) * pause.rate)
        start = rng.uniform(0, pause.duration - MIN_SPAN_SECONDS)
        looped = dataset.loop_samples(
            pause.slice_interval(start, start + MIN_SPAN_SECONDS), sample_count
        )
        for samples in looped, synthetic_data.synthesize_matched_noise(pause, sample_count, rng):
            filtered = simulate_microphone(samples, pause.rate, seed=int(rng.integers(2**31)))
            yield Recording(filtered if seed >= 2 * len(rooms) else samples, pause.rate)


def _iter_voice_recordings() -> Iterator[Recording]:
    rng = np.random.default_rng(0)
    for seed, (group, _, take) in enumerate(dataset.iter_voice_cases(for_tuning=True)):
        if "softer" in group:
            take = augment_recording(take, seed=seed)
        if "speech" in group:
            if rng.random() < 0.2:
                yield take
        elif rng.random() < 0.5:
            yield take
        else:  # match the pauses' durations, so that duration does not predict the class
            seconds = min(rng.uniform(0.3, 1.2), take.duration)
            start = rng.uniform(0, take.duration - seconds)
            yield take.slice_interval(start, start + seconds)


def _extract_features(takes: Iterator[Recording]) -> NDArray[np.float32]:
    signals = (soxr.resample(take.samples, take.rate, ACTIVITY_RATE) for take in takes)
    return np.array(
        [
            encode_segment(segment, ACTIVITY_RATE)[_FEATURE_INDICES]
            for signal in signals
            for segment in islice(iter_loudest_segments(signal, ACTIVITY_RATE), 1)
        ]
    )


if __name__ == "__main__":
    main()

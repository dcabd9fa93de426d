"""Augmentations of a take that should not change its perceptual rating."""

import io
from collections.abc import Callable

import av
import numpy as np
import scipy.signal
import soxr

from models.channel_simulation import add_reverberation, apply_telephone_band, simulate_microphone
from models.corpora import get_corpora_directory
from teqa_gui.audio.decoding import decode_audio
from teqa_gui.audio.files import read_audio
from teqa_gui.audio.recording import Recording
from teqa_gui.dsp import degrade
from teqa_gui.dsp.degrade import Samples

ROOM_CONDITION = "A reverberant room (RT60 0.5 s, direct sound +5 dB)"
MICROPHONE_CONDITION = "Another microphone (SD 4 dB at each octave)"
TELEPHONE_CONDITION = "Telephone band (300-3400 Hz)"
AAC_CONDITION = "AAC at 32 kbit/s"
NOISE_CONDITION = "Pink noise at 20 dB SNR"
MEASURED_ROOM_CONDITION = "One of four measured rooms"


def augment_recording(take: Recording, *, seed: int) -> Recording:
    """Return `take` with random reverberation, noise, microphone, bandwidth and codec."""
    rng = np.random.default_rng(seed)
    samples, rate = take.samples, take.rate
    room_seed, noise_seed, microphone_seed = rng.integers(2**31, size=3).tolist()
    if rng.random() < 0.5:
        rt60, direct_db = rng.uniform((0.2, -1), (0.9, 12)).tolist()
        samples = add_reverberation(samples, rate, rt60=rt60, direct_db=direct_db, seed=room_seed)
    if rng.random() < 0.5:
        kind = str(rng.choice(["pink", "pink", "ssn", "impulse"]))
        samples = degrade.degrade(
            samples, rate, kind=kind, level=rng.uniform(13, 33), seed=noise_seed
        )
    if rng.random() < 0.5:
        samples = simulate_microphone(samples, rate, std_db=5, seed=microphone_seed)
    bandwidth_draw = rng.random()
    if bandwidth_draw < 0.25:
        samples = apply_telephone_band(samples, rate)
    elif bandwidth_draw < 0.4:
        samples = degrade.apply_low_pass(samples, rate, level=rng.uniform(3400, 7500))
    if rng.random() < 0.2:
        samples = transcode_aac(samples, rate, bit_rate=int(rng.integers(24, 64)) * 1000)
    return Recording(samples[rng.integers(rate // 50) :], rate)


def change_speed(take: Recording, *, speed: float) -> Recording:
    """Return `take` sped up by the factor `speed`, which imitates another vocal tract length."""
    return Recording(take.samples, round(take.rate * speed))


def transcode_aac(samples: Samples, rate: int, *, bit_rate: int) -> Samples:
    """Return `samples` after AAC encoding at `bit_rate` (bit/s) and decoding."""
    file = io.BytesIO()
    with av.open(file, "w", format="ipod") as container:
        stream = container.add_stream("aac", rate=rate, layout="mono", bit_rate=bit_rate)
        frame = av.AudioFrame.from_ndarray(samples[None], format="flt", layout="mono")
        frame.rate = rate
        container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    file.seek(0)
    return decode_audio(file).samples.copy()  # writable


def apply_measured_room(take: Recording, *, seed: int) -> Recording:
    """Return `take` convolved with the measured room impulse response that `seed` selects."""
    paths = sorted((get_corpora_directory() / "rooms").glob("*.flac"))
    room = read_audio(paths[seed % len(paths)])
    response = soxr.resample(room.samples, room.rate, take.rate)
    samples = scipy.signal.fftconvolve(take.samples, response)[: len(take.samples)]
    return Recording(degrade.match_level(samples, take.samples), take.rate)


def _pad_with_room_tone(samples: Samples, rate: int, seed: int) -> Samples:
    tone = (
        degrade.match_level(degrade.generate_pink_noise(6 * rate, rate, seed=seed), samples) / 100
    )
    return np.r_[tone[: 3 * rate], samples, tone[3 * rate :]]


def _make_transform(transform: Callable[[Samples, int, int], Samples]) -> Callable[..., Recording]:
    return lambda take, *, seed: Recording(transform(take.samples, take.rate, seed), take.rate)


ROBUSTNESS_CONDITIONS: dict[str, Callable[..., Recording]] = {
    NOISE_CONDITION: _make_transform(
        lambda samples, rate, seed: degrade.add_pink_noise(samples, rate, level=20, seed=seed)
    ),
    ROOM_CONDITION: _make_transform(
        lambda samples, rate, seed: add_reverberation(samples, rate, seed=seed)
    ),
    MICROPHONE_CONDITION: _make_transform(
        lambda samples, rate, seed: simulate_microphone(samples, rate, seed=seed)
    ),
    TELEPHONE_CONDITION: _make_transform(
        lambda samples, rate, _: apply_telephone_band(samples, rate)
    ),
    AAC_CONDITION: _make_transform(
        lambda samples, rate, _: transcode_aac(samples, rate, bit_rate=32_000)
    ),
    "20 dB softer, in 16 bits": _make_transform(
        lambda samples, *_: np.round(samples * 3276.8) / 32768
    ),
    "Resampled to 44.1 kHz": lambda take, *, seed: Recording(
        soxr.resample(take.samples, take.rate, 44_100), 44_100
    ),
    "3 s of room tone at each end": _make_transform(_pad_with_room_tone),
}
"""Transforms whose effect is reported, each called as `transform(take, seed=...)`."""


def _make_degradation(kind: str, level: float) -> Callable[..., Recording]:
    return _make_transform(
        lambda samples, rate, seed: degrade.degrade(
            samples, rate, kind=kind, level=level, seed=seed
        )
    )


def _make_clipping(fraction: float) -> Callable[..., Recording]:
    def clip_samples(samples: Samples, *_: int) -> Samples:
        threshold = np.quantile(np.abs(samples), 1 - fraction)
        return samples.clip(-threshold, threshold)

    return _make_transform(clip_samples)


SEVERE_DEGRADATIONS = {
    "Pink noise at 10 dB SNR": _make_degradation("pink", 10),
    "Pink noise at 5 dB SNR": _make_degradation("pink", 5),
    "Crackle at 15 dB SNR": _make_degradation("impulse", 15),
    "Crackle at 5 dB SNR": _make_degradation("impulse", 5),
    "2% of packets lost": _make_degradation("packet-loss", 2),
    "10% of packets lost": _make_degradation("packet-loss", 10),
    "2% of samples clipped": _make_clipping(0.02),
    "10% of samples clipped": _make_clipping(0.1),
    "Nothing above 3 kHz": _make_degradation("lowpass", 3000),
    "Nothing above 2 kHz": _make_degradation("lowpass", 2000),
}
"""Stronger transforms, which determine the quality checks that withhold the estimate."""

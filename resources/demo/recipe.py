"""Rebuild the demo's clean recordings. Needs `pip install piper-tts huggingface_hub`."""

from pathlib import Path

import numpy as np
import soundfile
from huggingface_hub import hf_hub_download
from piper import PiperVoice, SynthesisConfig
from scipy import ndimage

from teqa_gui.dsp.degrade import Samples, generate_pink_noise
from teqa_gui.dsp.lattice_filter import LatticeFilter
from teqa_gui.dsp.simulator import DisorderParameters, resynthesize_voice
from teqa_gui.dsp.voice_activity import detect_speech_intervals

PIPER_VOICE_PATH = "en/en_US/john/medium/en_US-john-medium.onnx"
SAMPLE_RATE = 22_050
PEAK_AMPLITUDE = 0.4
ROOM_TONE_AMPLITUDE = 10 ** (-72 / 20)
VOWEL_SECONDS = 5.0

# Each phrase with the pause that follows it, in seconds.
PHRASES = (
    ("When the sunlight strikes raindrops in the air,", 0.35),
    ("they act as a prism and form a rainbow.", 0.7),
    ("The rainbow is a division of white light into many beautiful colors.", 0.75),
    ("These take the shape of a long round arch,", 0.35),
    ("with its path high above,", 0.3),
    ("and its two ends apparently beyond the horizon.", 0.8),
    ("There is according to legend,", 0.3),
    ("a boiling pot of gold at one end.", 0.7),
    ("People look, but no one ever finds it.", 0.75),
    ("When a man looks for something beyond his reach,", 0.4),
    ("his friends say he is looking for the pot of gold at the end of the rainbow.", 0.0),
)


def synthesize_speech(voice: PiperVoice, text: str, config: SynthesisConfig) -> Samples:
    """Synthesize `text`, trimming and fading the silence at both ends."""
    samples = np.concatenate([part.audio_float_array for part in voice.synthesize(text, config)])
    intervals = detect_speech_intervals(samples, SAMPLE_RATE)
    start, end = max(0.0, intervals[0, 0] - 0.06), intervals[-1, 1] + 0.12
    return apply_fades(samples[round(start * SAMPLE_RATE) : round(end * SAMPLE_RATE)], 0.02, 0.08)


def apply_fades(samples: Samples, fade_in_seconds: float, fade_out_seconds: float) -> Samples:
    """Return `samples` with a raised-cosine fade at each end."""
    times = np.arange(len(samples)) / SAMPLE_RATE
    ramp = np.minimum(1, np.minimum(times / fade_in_seconds, times[::-1] / fade_out_seconds))
    return (samples * np.sin(ramp * np.pi / 2) ** 2).astype(np.float32)


def synthesize_passage(voice: PiperVoice) -> Samples:
    """Synthesize the Rainbow Passage from `PHRASES`."""
    config = SynthesisConfig(length_scale=1.05, noise_scale=0.5, normalize_audio=False)
    return np.concatenate(
        [
            np.pad(
                synthesize_speech(voice, text, config),
                (0, round(max(0, pause - 0.15) * SAMPLE_RATE)),
            )
            for text, pause in PHRASES
        ]
    )


def synthesize_vowel(voice: PiperVoice) -> Samples:
    """Resynthesize the steady part of a spoken "ah" as a sustained vowel with a healthy source."""
    config = SynthesisConfig(length_scale=3, noise_scale=0.4, noise_w_scale=0)
    steady = synthesize_speech(voice, "Ah.", config)[
        round(0.14 * SAMPLE_RATE) : round(0.34 * SAMPLE_RATE)
    ]
    reflections = LatticeFilter.from_speech(steady, SAMPLE_RATE).reflections[3:-4]
    reflections = ndimage.zoom(
        reflections, ((VOWEL_SECONDS * 100 + 2) / len(reflections), 1), order=1
    )
    pulses = (np.arange(round(VOWEL_SECONDS * SAMPLE_RATE)) % (SAMPLE_RATE // 115) == 0).astype(
        np.float32
    )
    sustained = LatticeFilter(reflections, SAMPLE_RATE, len(pulses)).synthesize_speech(pulses)
    healthy = DisorderParameters(
        f0=115, intonation=0, wander=0.08, jitter=0.35, shimmer=1.5, breath=0.002
    )
    return apply_fades(
        resynthesize_voice(sustained - sustained.mean(), SAMPLE_RATE, disorder=healthy), 0.12, 0.25
    )


def write_recording(name: str, samples: Samples) -> None:
    """Normalize and pad `samples`, add room tone, and write the file `name` beside this script."""
    samples = np.pad(samples * PEAK_AMPLITUDE / np.abs(samples).max(), round(0.6 * SAMPLE_RATE))
    samples += ROOM_TONE_AMPLITUDE * generate_pink_noise(len(samples), SAMPLE_RATE)
    soundfile.write(Path(__file__).with_name(name), samples, SAMPLE_RATE, subtype="PCM_16")


def main() -> None:
    """Synthesize and write both demo recordings."""
    model, config = (
        hf_hub_download("rhasspy/piper-voices", PIPER_VOICE_PATH + suffix)
        for suffix in ("", ".json")
    )
    voice = PiperVoice.load(model, config)
    write_recording("passage.flac", synthesize_passage(voice))
    write_recording("vowel.flac", synthesize_vowel(voice))


if __name__ == "__main__":
    main()

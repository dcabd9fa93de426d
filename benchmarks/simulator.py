"""Simulated against rated severity: `python -m benchmarks.simulator`.

The inputs are healthy PVQD speakers held out from the simulator's tuning. Outputs are scored by
`cpps_speech`, and by a ridge regression of the ratings on wav2vec2 states. That model differs in
encoder from the listener estimate and is trained on no simulated voice. Needs the `recipes` extra.
"""

from functools import cache

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from transformers import Wav2Vec2Model

from models.corpora import get_mean_ratings, load_pvqd_speakers, load_test_speakers
from teqa_gui.audio.files import read_audio
from teqa_gui.audio.recording import Recording
from teqa_gui.dsp.simulator import VoiceKind, simulate
from teqa_gui.dsp.voice_activity import is_in_intervals
from teqa_gui.measures.analysis import analyze, prepare
from teqa_gui.measures.excerpt import resample_excerpt
from teqa_gui.measures.speech_intervals import get_speech_intervals
from teqa_gui.measures.values import Request

RATE, LAYER_COUNT = 16_000, 4
SEVERITIES = (10, 30, 50, 70, 90)
VOICES: tuple[VoiceKind, ...] = ("laryngeal", "te")


@cache
def load_wav2vec2() -> Wav2Vec2Model:
    """Return the pretrained wav2vec2 encoder, truncated to `LAYER_COUNT` layers."""
    name = "facebook/wav2vec2-base-960h"
    return Wav2Vec2Model.from_pretrained(name, num_hidden_layers=LAYER_COUNT)


@torch.no_grad()
def compute_pooled_states(recording: Recording) -> NDArray[np.float32]:
    """Return the mean and SD over speech frames of the hidden states from layer 2 onward."""
    excerpt = prepare(recording, Request())
    signal = resample_excerpt(excerpt, RATE)
    speech = torch.tensor(
        signal[is_in_intervals(np.arange(len(signal)) / RATE, get_speech_intervals(excerpt))]
    )
    output = load_wav2vec2()((speech / speech.std())[None], output_hidden_states=True)
    states = torch.cat(output.hidden_states[2:], dim=2)[0]
    return torch.cat([states.mean(dim=0), states.std(dim=0)]).numpy()


def measure_median_cpps(recordings: list[Recording]) -> float:
    """Return the median `cpps_speech` in dB."""
    request = Request(only=("cpps_speech",), overrule=True)
    return np.median(
        [analyze(recording, request).results["cpps_speech"].value for recording in recordings]
    )


def main() -> None:
    """Print predicted severity and CPPS for real and simulated voices at each severity."""
    speakers = load_pvqd_speakers()
    rated, recordings = (
        get_mean_ratings(speakers),
        [read_audio(speaker.speech) for speaker in speakers],
    )
    states = np.array([compute_pooled_states(recording) for recording in recordings])
    regressors = {}
    for train, test in KFold(10, shuffle=True, random_state=0).split(states):
        steps = StandardScaler(), FunctionTransformer(np.arcsinh), RidgeCV(np.logspace(1, 4, 7))
        regressors |= dict.fromkeys(test, make_pipeline(*steps).fit(states[train], rated[train]))

    def format_cell(
        indices: NDArray[np.intp], audio: list[Recording], rows: NDArray[np.float32]
    ) -> str:
        predicted = [
            regressors[index].predict([row])[0] for index, row in zip(indices, rows, strict=True)
        ]
        return f"{np.mean(predicted):.0f}, {measure_median_cpps(audio):.1f} dB"

    reported = np.array([speaker in load_test_speakers() for speaker in speakers])
    healthy = np.flatnonzero(reported & (rated < 10))[::3]
    print("| Severity | Rated speakers | Simulated laryngeal | Simulated TE |\n|---|---|---|---|")
    for severity in SEVERITIES:
        real = np.flatnonzero(reported & (np.abs(rated - severity) < 10))
        row = [f"{format_cell(real, [recordings[i] for i in real], states[real])} ({len(real)})"]
        for voice in VOICES:
            simulated = [
                Recording(
                    simulate(
                        recording.samples, recording.rate, severity=severity, voice=voice, seed=seed
                    ),
                    recording.rate,
                )
                for seed, recording in enumerate(recordings[index] for index in healthy)
            ]
            row.append(
                format_cell(
                    healthy,
                    simulated,
                    np.array([compute_pooled_states(recording) for recording in simulated]),
                )
            )
        print(f"| {severity} | {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()

"""Export of the Whisper and Moonshine encoders as one ONNX graph with 8-bit weights."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx
import torch
from onnx.helper import make_node
from onnx.numpy_helper import from_array, to_array
from torch import Tensor, nn

from models.listener.feature_layout import ENCODER_UNIT_COUNT
from models.listener.moonshine import MoonshineFeatureExtractor
from models.listener.whisper import WhisperFeatureExtractor
from teqa_gui.measures.listener.encoder import (
    ENCODER_PATH,
    MEL_BAND_COUNT,
    STEP_SAMPLES,
    WINDOW_FRAMES,
)


class Encoder(nn.Module):
    """Maps a segment's mel spectrogram and samples to sums of hidden states and their squares.

    `parts` has shape (n_parts, n_steps), with 1 for each Whisper time step that a part includes.
    """

    def __init__(self) -> None:
        super().__init__()
        self.whisper, self.moonshine = WhisperFeatureExtractor(), MoonshineFeatureExtractor()

    def forward(self, mel: Tensor, samples: Tensor, parts: Tensor) -> Tensor:
        """Return the sums and the sums of squares, with shape (n_parts, 2, n_units)."""
        whisper_states, moonshine_states = self.whisper(mel), self.moonshine(samples)
        steps, moonshine_steps = parts.shape[1], moonshine_states[0].shape[0]
        nearest = (torch.arange(steps) * moonshine_steps // steps)[:, None] == torch.arange(
            moonshine_steps
        )
        sums = [
            *_sum_states(parts, whisper_states),
            *_sum_states(parts @ nearest.float(), moonshine_states),
        ]
        return torch.cat(sums, dim=2).reshape(-1, 2, ENCODER_UNIT_COUNT)


def _sum_states(parts: Tensor, layers: list[Tensor]) -> list[Tensor]:
    return [torch.stack([parts @ states, parts @ (states * states)], dim=1) for states in layers]


def export_encoder() -> None:
    # Imported late, after its telemetry has been disabled.
    """Export the encoder, quantize it, and write it to the bundled model's path."""
    from onnxruntime.quantization import quantize_dynamic

    steps = WINDOW_FRAMES // 2
    with TemporaryDirectory() as directory:
        float_path = Path(directory) / "encoder.onnx"
        torch.onnx.export(
            Encoder().eval(),
            (
                torch.zeros(WINDOW_FRAMES, MEL_BAND_COUNT),
                torch.zeros(steps * STEP_SAMPLES),
                torch.ones(2, steps),
            ),
            float_path,
            input_names=["mel", "samples", "parts"],
            output_names=["sums"],
            dynamic_axes={
                "mel": {0: "frames"},
                "samples": {0: "samples"},
                "parts": {0: "parts", 1: "steps"},
                "sums": {0: "parts"},
            },
            opset_version=20,
            dynamo=False,
        )
        # With the full range, 8-bit products overflow on processors that lack VNNI.
        quantize_dynamic(
            float_path,
            ENCODER_PATH,
            op_types_to_quantize=["MatMul"],
            per_channel=True,
            reduce_range=True,
        )
    model = onnx.load(ENCODER_PATH)
    _pack_convolutions(model.graph)
    onnx.save(model, ENCODER_PATH)


def _pack_convolutions(graph: onnx.GraphProto) -> None:
    """Store convolution weights in 8 bits, to be dequantized on loading.

    Computing the convolutions in 8 bits would lose low-level sounds.
    """
    names = {node.input[1] for node in graph.node if node.op_type == "Conv"}
    for tensor in [tensor for tensor in graph.initializer if tensor.name in names]:
        name, weights = tensor.name, to_array(tensor)
        scales = np.abs(weights).max(axis=(1, 2), keepdims=True) / 127
        tensor.CopyFrom(from_array(np.rint(weights / scales).astype(np.int8), f"{name}.packed"))
        graph.initializer.append(from_array(scales, f"{name}.scales"))
        unpack = make_node("Cast", [f"{name}.packed"], [f"{name}.steps"], to=onnx.TensorProto.FLOAT)
        graph.node.insert(0, make_node("Mul", [f"{name}.steps", f"{name}.scales"], [name]))
        graph.node.insert(0, unpack)

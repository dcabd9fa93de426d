"""The waveform encoder of Moonshine tiny, with weights from the `moonshine-voice` package."""

from importlib.metadata import distribution
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx
import torch
from torch import Tensor, nn
from torch.nn.functional import gelu
from transformers import MoonshineConfig
from transformers.models.moonshine.modeling_moonshine import MoonshineEncoder

from models.listener.attention import compute_self_attention

PRETRAINED_MODEL_PATH = "moonshine_voice/assets/tiny-en/encoder_model.ort"


class MoonshineFeatureExtractor(nn.Module):
    """Maps 16 kHz samples to each layer's MLP hidden units, with one row every 24 ms."""

    def __init__(self) -> None:
        super().__init__()
        self.original = MoonshineEncoder(MoonshineConfig())
        self.original.load_state_dict(_extract_state_dict(_load_published_graph()))

    def forward(self, samples: Tensor) -> list[Tensor]:
        """Return an array of shape (n_steps, n_units) for each layer."""
        encoder = self.original
        states = encoder.groupnorm(encoder.conv1(samples[None, None]).tanh())
        states = gelu(encoder.conv3(gelu(encoder.conv2(states))))[0].T
        # Rotary embedding: each leading pair of a head's channels rotates at its own frequency, and
        # the remaining channels do not rotate.
        frequencies, head_size = encoder.rotary_emb.inv_freq, encoder.layers[0].self_attn.head_dim
        frequencies = torch.cat(
            [frequencies, torch.zeros(head_size // 2 - len(frequencies))]
        ).repeat_interleave(2)
        angles = torch.arange(states.shape[0])[:, None] * frequencies
        cosines, sines = angles.cos(), angles.sin()
        quarter_turn = torch.kron(
            torch.eye(head_size // 2), torch.tensor([[0.0, 1.0], [-1.0, 0.0]])
        )

        def apply_rotary_embedding(heads: Tensor) -> Tensor:
            return heads * cosines + heads @ quarter_turn * sines

        outputs = []
        for layer in encoder.layers:
            attended = compute_self_attention(
                layer.self_attn, layer.input_layernorm(states), apply_rotary_embedding
            )
            states = states + layer.self_attn.o_proj(attended)
            outputs.append(gelu(layer.mlp.fc1(layer.post_attention_layernorm(states))))
            states = states + layer.mlp.fc2(outputs[-1])
        return outputs


def _load_published_graph() -> onnx.GraphProto:
    import onnxruntime  # imported late, after its telemetry has been disabled

    with TemporaryDirectory() as directory:
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.optimized_model_filepath = str(Path(directory) / "moonshine.onnx")
        onnxruntime.InferenceSession(
            distribution("moonshine-voice").locate_file(PRETRAINED_MODEL_PATH), options
        )
        return onnx.load(options.optimized_model_filepath).graph


def _extract_state_dict(graph: onnx.GraphProto) -> dict[str, Tensor]:
    """Return the weights under their `transformers` names, most of which come from graph nodes."""
    arrays = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
    state = {
        name.removesuffix("_add_tensor"): array
        for name, array in arrays.items()
        if name.removesuffix("_add_tensor").endswith((".weight", ".bias"))
    }
    for node in graph.node:
        module = ".".join(node.output[0].split("/")[1:-1])
        constants = [arrays[name] for name in node.input if name in arrays]
        if node.op_type in ("MatMulIntegerToFloat", "DynamicQuantizeMatMul"):
            quantized, scale, zero_point = constants[:3]
            state[f"{module}.weight"] = (quantized.astype(np.float32) - zero_point).T * scale
        elif module == "groupnorm" and node.op_type in ("Mul", "Add"):
            state[f"{module}.{'weight' if node.op_type == 'Mul' else 'bias'}"] = constants[0][:, 0]
    return {name: torch.tensor(array) for name, array in state.items()}

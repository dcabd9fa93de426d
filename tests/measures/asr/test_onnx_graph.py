"""Checks the converted graph against a plain NumPy forward pass, on tiny random weights."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from onnx import TensorProto, numpy_helper
from scipy.special import erf, log_softmax, softmax

from teqa_gui.measures.asr.network_input import prepare_network_input
from teqa_gui.measures.asr.onnx_graph import _GraphBuilder, build_model
from teqa_gui.measures.onnx_session import create_session

CHANNELS, WIDTH, HEADS, LAYERS = 16, 24, 3, 2
KERNELS, STRIDES = (10, 3, 3, 3, 3, 2, 2), (5, 2, 2, 2, 2, 2, 2)
CONV = "wav2vec2.feature_extractor.conv_layers"
POSITION = "wav2vec2.encoder.pos_conv_embed.conv"


@pytest.fixture(scope="module")
def weights():
    rng, tensors = np.random.default_rng(0), {}

    def add_layer(name, *shape):
        is_norm = len(shape) == 1
        scale = 0.2 if is_norm else np.prod(shape[1:]) ** -0.5
        tensors[f"{name}.weight"] = rng.normal(float(is_norm), scale, shape)
        tensors[f"{name}.bias"] = rng.normal(0, 0.2, shape[0])

    for index, kernel in enumerate(KERNELS):
        add_layer(f"{CONV}.{index}.conv", CHANNELS, CHANNELS if index else 1, kernel)
        tensors[f"{CONV}.{index}.conv.weight"] *= 1.5
    add_layer(f"{CONV}.0.layer_norm", CHANNELS)
    add_layer("wav2vec2.feature_projection.layer_norm", CHANNELS)
    add_layer("wav2vec2.feature_projection.projection", WIDTH, CHANNELS)
    add_layer(POSITION, WIDTH, WIDTH // 4, 8)
    tensors[f"{POSITION}.weight_v"] = tensors[f"{POSITION}.weight"]
    tensors[f"{POSITION}.weight_g"] = rng.uniform(1, 2, (1, 1, 8))
    add_layer("wav2vec2.encoder.layer_norm", WIDTH)
    for index in range(LAYERS):
        prefix = f"wav2vec2.encoder.layers.{index}"
        for role in ("q", "k", "v", "out"):
            add_layer(f"{prefix}.attention.{role}_proj", WIDTH, WIDTH)
        add_layer(f"{prefix}.feed_forward.intermediate_dense", 2 * WIDTH, WIDTH)
        add_layer(f"{prefix}.feed_forward.output_dense", WIDTH, 2 * WIDTH)
        add_layer(f"{prefix}.layer_norm", WIDTH)
        add_layer(f"{prefix}.final_layer_norm", WIDTH)
    add_layer("lm_head", 32, WIDTH)
    return {name: tensor.astype(np.float32) for name, tensor in tensors.items()}


@pytest.fixture(scope="module")
def model(weights):
    return build_model(weights.__getitem__, layer_count=LAYERS, head_count=HEADS)


def compute_reference(weights, samples):
    def apply_gelu(x):
        return x * (1 + erf(x / np.sqrt(2))) / 2

    def apply_linear(x, name):
        return x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    def apply_norm(x, name, axis=1):
        x = (x - x.mean(axis, keepdims=True)) / np.sqrt(x.var(axis, keepdims=True) + 1e-5)
        return x * weights[f"{name}.weight"] + weights[f"{name}.bias"]

    def convolve(x, weight, stride=1):
        return np.einsum(
            "tik,oik->to", sliding_window_view(x, weight.shape[2], 0)[::stride], weight
        )

    x = ((samples - samples.mean()) / samples.std())[:, None]
    for index, stride in enumerate(STRIDES):
        x = convolve(x, weights[f"{CONV}.{index}.conv.weight"], stride)
        x = apply_gelu(x if index else apply_norm(x, f"{CONV}.0.layer_norm", axis=0))
    x = apply_norm(x, "wav2vec2.feature_projection.layer_norm")
    x = apply_linear(x, "wav2vec2.feature_projection.projection")
    direction = weights[f"{POSITION}.weight_v"]
    kernel = weights[f"{POSITION}.weight_g"] * direction / np.sqrt((direction**2).sum((0, 1)))
    groups = map(
        convolve, np.split(np.pad(x, ((4, 4), (0, 0))), 4, 1), np.split(kernel, 4), strict=True
    )
    x = x + apply_gelu(np.hstack(list(groups))[:-1] + weights[f"{POSITION}.bias"])
    x = apply_norm(x, "wav2vec2.encoder.layer_norm")
    for index in range(LAYERS):
        prefix = f"wav2vec2.encoder.layers.{index}"
        parts = (np.hsplit(apply_linear(x, f"{prefix}.attention.{r}_proj"), HEADS) for r in "qkv")
        heads = [
            softmax(query @ key.T / np.sqrt(WIDTH / HEADS), axis=1) @ value
            for query, key, value in zip(*parts, strict=True)
        ]
        x = x + apply_linear(np.hstack(heads), f"{prefix}.attention.out_proj")
        x = apply_norm(x, f"{prefix}.layer_norm")
        hidden = apply_gelu(apply_linear(x, f"{prefix}.feed_forward.intermediate_dense"))
        x = x + apply_linear(hidden, f"{prefix}.feed_forward.output_dense")
        x = apply_norm(x, f"{prefix}.final_layer_norm")
    return log_softmax(apply_linear(x, "lm_head"), axis=1)


def measure_relative_error(model, weights, directory, sample_count):
    (path := directory / "model.onnx").write_bytes(model.SerializeToString())
    samples = 0.3 + 0.01 * np.random.default_rng(1).normal(size=sample_count + 1)
    samples = samples[1:] + 0.8 * samples[:-1]
    [actual] = create_session(path).run(None, prepare_network_input(samples))
    expected = compute_reference(weights, samples)
    assert actual.shape == expected.shape
    return np.sqrt(np.mean((actual - expected) ** 2)) / expected.std()


@pytest.mark.parametrize("sample_count", [400, 719, 5199, 5200, 5519, 5520, 16_123])
def test_unquantized_graph_matches_the_reference(weights, tmp_path, monkeypatch, sample_count):
    def add_float_product(graph, quantized, weight):
        return graph.add_node("MatMul", quantized[0], weight.T)

    monkeypatch.setattr(_GraphBuilder, "add_quantization", lambda _, values: [values])
    monkeypatch.setattr(_GraphBuilder, "add_integer_product", add_float_product)
    model = build_model(weights.__getitem__, layer_count=LAYERS, head_count=HEADS)
    assert measure_relative_error(model, weights, tmp_path, sample_count) < 1e-3


def test_quantized_graph_stays_close_to_the_reference(weights, model, tmp_path):
    assert measure_relative_error(model, weights, tmp_path, 16_123) < 0.06


def test_integer_weights_cannot_saturate_16_bit_pair_sums(model):
    [scan] = [node for node in model.graph.node if node.op_type == "Scan"]
    tensors = [*model.graph.initializer, *scan.attribute[0].g.initializer]
    peaks = [
        np.abs(numpy_helper.to_array(tensor).astype(int)).max()
        for tensor in tensors
        if tensor.data_type == TensorProto.INT8
    ]
    assert len(peaks) == 6 + 6 * LAYERS
    assert 2 * 255 * max(peaks) < 2**15

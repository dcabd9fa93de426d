"""Conversion of wav2vec 2.0 (base) CTC weights to an 8-bit ONNX graph, without torch.

Tensors are time-major, so every strided convolution is an integer matrix product. The group
normalization after the first convolution is folded into that convolution through the covariance of
its input windows. This makes the front end local, so it runs on blocks that fit in the CPU's cache.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import ModelProto, NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

from teqa_gui.measures.asr.network_input import BLOCK_WINDOW_COUNT, WINDOW_SAMPLES

type TensorLoader = Callable[[str], NDArray[np.float32]]

# Without VNNI, x86 adds pairs of uint8 x int8 products in int16, which holds 2 * 255 * 64.
MAX_WEIGHT = 64
_CONVOLUTION_COUNT = 7
_EPSILON = np.float32(1e-5)
_MIN_PEAK = np.float32(1e-12)
_CONTRIB_DOMAIN = "com.microsoft"


class _GraphBuilder:
    """Accumulates the nodes and initializers of one graph. `scope` prefixes its value names."""

    def __init__(self, scope: str, load_tensor: TensorLoader) -> None:
        self.scope = scope
        self.load_tensor = load_tensor
        self.nodes: list[NodeProto] = []
        self.initializers: list[TensorProto] = []

    def add_node(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """Append a node and return its output's name. Non-string `inputs` become initializers."""
        return self.add_outputs(1, operator, *inputs, **attributes)[0]

    def add_outputs(self, count: int, operator: str, *inputs: Any, **attributes: Any) -> list[str]:
        """Append a node with `count` outputs, and return their names."""
        names = [value if isinstance(value, str) else self._add_constant(value) for value in inputs]
        outputs = [f"{self.scope}_{len(self.nodes)}_{index}" for index in range(count)]
        self.nodes.append(helper.make_node(operator, names, outputs, **attributes))
        return outputs

    def add_quantization(self, values: str) -> list[str]:
        """Quantize `values` to uint8, and return the names of (values, scale, zero point)."""
        return self.add_outputs(3, "DynamicQuantizeLinear", values)

    def add_integer_product(self, quantized: list[str], weight: NDArray[np.float32]) -> str:
        """Multiply (values, scale, zero point) by `weight`, shape (outputs, inputs)."""
        values, scale, zero_point = quantized
        weight_scales = np.abs(weight).max(axis=1).clip(min=_MIN_PEAK) / MAX_WEIGHT
        integers = np.rint(weight.T / weight_scales).astype(np.int8)
        inputs = values, integers, scale, weight_scales, zero_point
        return self.add_node("MatMulIntegerToFloat", *inputs, domain=_CONTRIB_DOMAIN)

    def add_row_scaled_products(self, values: str, *weights: NDArray[np.float32]) -> list[str]:
        """Multiply `values` by each of `weights` in 8 bits, with a scale for each row.

        With one scale for the tensor, loud frames and outliers would leave the others few levels.
        """
        peaks = self.add_node("ReduceMax", self.add_node("Abs", values), [-1])
        peaks = self.add_node("Add", peaks, _MIN_PEAK)
        quantized = self.add_quantization(self.add_node("Div", values, peaks))
        products = [self.add_integer_product(quantized, weight) for weight in weights]
        return [self.add_node("Mul", product, peaks) for product in products]

    def add_linear(self, values: str, *names: str) -> list[str]:
        """Apply each of the checkpoint's linear layers `names` to `values`, in 8 bits."""
        weights, biases = zip(*map(self.load_layer, names), strict=True)
        products = self.add_row_scaled_products(values, *weights)
        return [self.add_node("Add", *pair) for pair in zip(products, biases, strict=True)]

    def add_layer_norm(self, values: str, name: str) -> str:
        """Apply the checkpoint's layer normalization `name`."""
        return self.add_node("LayerNormalization", values, *self.load_layer(name))

    def load_layer(self, name: str) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """Return the weight and bias of the checkpoint's layer `name`."""
        return self.load_tensor(f"{name}.weight"), self.load_tensor(f"{name}.bias")

    def _add_constant(self, value: Any) -> str:
        name = f"{self.scope}_constant_{len(self.initializers)}"
        self.initializers.append(numpy_helper.from_array(np.asarray(value), name))
        return name


def build_model(
    load_tensor: TensorLoader, *, layer_count: int = 12, head_count: int = 12
) -> ModelProto:
    """Build the graph from `prepare_network_input`'s arrays to (frames, tokens) log-probabilities.

    `load_tensor` returns a tensor of the Transformers checkpoint by name.
    """
    graph = _GraphBuilder("encoder", load_tensor)
    states = _add_front_end(graph)
    states = graph.add_layer_norm(states, "wav2vec2.feature_projection.layer_norm")
    states = _add_float_linear(graph, states, "wav2vec2.feature_projection.projection")
    states = graph.add_node("Add", states, _add_position_embedding(graph, states))
    states = graph.add_layer_norm(states, "wav2vec2.encoder.layer_norm")
    for index in range(layer_count):
        states = _add_encoder_layer(graph, states, f"wav2vec2.encoder.layers.{index}", head_count)
    logits = graph.add_node("Squeeze", _add_float_linear(graph, states, "lm_head"), [0])
    inputs = [
        _describe_floats("windows", None, BLOCK_WINDOW_COUNT, WINDOW_SAMPLES),
        _describe_floats("covariance", WINDOW_SAMPLES, WINDOW_SAMPLES),
        helper.make_tensor_value_info("frame_count", TensorProto.INT64, [1]),
    ]
    outputs = [_describe_floats(graph.add_node("LogSoftmax", logits), None, None)]
    return helper.make_model(
        helper.make_graph(graph.nodes, "wav2vec2", inputs, outputs, graph.initializers),
        opset_imports=[helper.make_opsetid("", 23), helper.make_opsetid(_CONTRIB_DOMAIN, 1)],
        ir_version=11,
    )


def _describe_floats(name: str, *shape: int | None) -> ValueInfoProto:
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)


def _add_float_linear(graph: _GraphBuilder, values: str, name: str) -> str:
    weight, bias = graph.load_layer(name)
    return graph.add_node("Add", graph.add_node("MatMul", values, weight.T), bias)


def _add_front_end(graph: _GraphBuilder) -> str:
    """Add the convolutional feature extractor. Its output has shape (1, frames, channels)."""
    prefix = "wav2vec2.feature_extractor.conv_layers"
    filters = graph.load_tensor(f"{prefix}.0.conv.weight")[:, 0].T
    gain, bias = graph.load_layer(f"{prefix}.0.layer_norm")
    products = graph.add_node("Mul", graph.add_node("MatMul", "covariance", filters), filters)
    variance = graph.add_node("Add", graph.add_node("ReduceSum", products, [0]), _EPSILON)
    normalized_filters = graph.add_node("Div", filters * gain, graph.add_node("Sqrt", variance))

    body = _GraphBuilder("front_end", graph.load_tensor)
    features = body.add_node("Gelu", body.add_node("Gemm", "block", normalized_filters, bias))
    row_count = BLOCK_WINDOW_COUNT
    for index in range(1, _CONVOLUTION_COUNT):
        weight = graph.load_tensor(f"{prefix}.{index}.conv.weight")
        rows = np.lib.stride_tricks.sliding_window_view(np.arange(row_count), weight.shape[2])[::2]
        row_count = len(rows)
        matrix = weight.transpose(0, 2, 1).reshape(len(weight), -1)
        if index == 1:  # only this layer's input varies enough to need a scale for each row
            patches = body.add_node("Flatten", body.add_node("Gather", features, rows))
            [product] = body.add_row_scaled_products(patches, matrix)
        else:
            values, *parameters = body.add_quantization(features)
            patches = body.add_node("Flatten", body.add_node("Gather", values, rows))
            product = body.add_integer_product([patches, *parameters], matrix)
        features = body.add_node("Gelu", product)
    inputs = [_describe_floats("block", BLOCK_WINDOW_COUNT, WINDOW_SAMPLES)]
    outputs = [_describe_floats(features, row_count, len(weight))]
    subgraph = helper.make_graph(body.nodes, "front_end", inputs, outputs, body.initializers)
    blocks = graph.add_node("Scan", "windows", body=subgraph, num_scan_inputs=1)
    frames = graph.add_node("Reshape", blocks, [1, -1, len(weight)])
    return graph.add_node("Slice", frames, [0], "frame_count", [1])


def _add_position_embedding(graph: _GraphBuilder, states: str) -> str:
    """Add the weight-normalized grouped convolution, whose weights are stored as float16."""
    direction, magnitude, bias = (
        graph.load_tensor(f"wav2vec2.encoder.pos_conv_embed.conv.{name}")
        for name in ("weight_v", "weight_g", "bias")
    )
    weight = magnitude * direction / np.linalg.vector_norm(direction, axis=(0, 1))
    channel_count, group_size, kernel_size = weight.shape
    convolved = graph.add_node(
        "Conv",
        graph.add_node("Transpose", states, perm=[0, 2, 1]),
        graph.add_node("Cast", weight.astype(np.float16), to=TensorProto.FLOAT),
        bias,
        group=channel_count // group_size,
        pads=[kernel_size // 2, kernel_size // 2 - 1],
    )
    return graph.add_node("Gelu", graph.add_node("Transpose", convolved, perm=[0, 2, 1]))


def _add_encoder_layer(graph: _GraphBuilder, states: str, name: str, head_count: int) -> str:
    """Add a post-normalization transformer layer."""
    projections = graph.add_linear(states, *(f"{name}.attention.{role}_proj" for role in "qkv"))
    context = graph.add_node(
        "Attention", *projections, q_num_heads=head_count, kv_num_heads=head_count
    )
    [update] = graph.add_linear(context, f"{name}.attention.out_proj")
    states = graph.add_layer_norm(graph.add_node("Add", states, update), f"{name}.layer_norm")
    [hidden] = graph.add_linear(states, f"{name}.feed_forward.intermediate_dense")
    [update] = graph.add_linear(graph.add_node("Gelu", hidden), f"{name}.feed_forward.output_dense")
    return graph.add_layer_norm(graph.add_node("Add", states, update), f"{name}.final_layer_norm")

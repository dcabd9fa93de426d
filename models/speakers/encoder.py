"""Conversion of Resemblyzer's voice encoder to ONNX, without torch.

Run `python -m models.speakers.encoder pretrained.pt`, with that file of Resemblyzer 0.1.4.
"""

import hashlib
import io
import pickle
import sys
from collections import OrderedDict
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from teqa_gui.measures.segmentation.voice_encoder import ENCODER_PATH, MEL_BAND_COUNT

_SHA256 = "39373b86598fa3da9fcddee6142382efe09777e8d37dc9c0561f41f0070f134e"
_LAYER_COUNT, _UNIT_COUNT = 3, 256
_GATE_ORDER = [0, 3, 1, 2]  # from torch's (input, forget, cell, output) to ONNX's

type Weights = dict[str, NDArray[np.float32]]


class _CheckpointUnpickler(pickle.Unpickler):
    """Reads each tensor of torch's legacy format as (storage key, offset, shape)."""

    def find_class(self, module: str, name: str) -> Any:
        return OrderedDict if name == "OrderedDict" else lambda *fields: fields[:3]

    def persistent_load(self, storage: tuple[Any, ...]) -> Any:
        return storage[2]


def read_checkpoint(path: Path) -> Weights:
    """Return the model's tensors by name. Raises ValueError for any other file."""
    data = path.read_bytes()
    if (digest := hashlib.sha256(data).hexdigest()) != _SHA256:
        raise ValueError(f"The SHA-256 of path must be {_SHA256}, got {digest}.")
    stream = io.BytesIO(data)
    *_, checkpoint, keys = (_CheckpointUnpickler(stream).load() for _ in range(5))
    storages = {
        key: np.frombuffer(stream.read(4 * int.from_bytes(stream.read(8), "little")), "<f4")
        for key in keys
    }
    return {
        name: storages[key][offset:][: int(np.prod(shape))].reshape(shape)
        for name, (key, offset, shape) in checkpoint["model_state"].items()
    }


def build_model(weights: Weights) -> onnx.ModelProto:
    """Return the graph from `mel` (frames, batch, bands) and `lengths` to raw embeddings."""
    nodes = []
    initializers = [numpy_helper.from_array(np.array([axis]), f"axis_{axis}") for axis in (0, 1)]

    def add_weight(name: str, values: NDArray[np.float32]) -> str:
        initializers.append(numpy_helper.from_array(values.astype(np.float16), f"{name}_half"))
        nodes.append(helper.make_node("Cast", [f"{name}_half"], [name], to=TensorProto.FLOAT))
        return name

    def reorder_gates(name: str) -> NDArray[np.float32]:
        return np.concatenate(np.array(np.split(weights[f"lstm.{name}"], 4))[_GATE_ORDER])[None]

    sequence = "mel"
    for layer in range(_LAYER_COUNT):
        biases = np.hstack([reorder_gates(f"bias_{kind}_l{layer}") for kind in ("ih", "hh")])
        inputs = [
            sequence,
            add_weight(f"input_{layer}", reorder_gates(f"weight_ih_l{layer}")),
            add_weight(f"recurrent_{layer}", reorder_gates(f"weight_hh_l{layer}")),
            add_weight(f"bias_{layer}", biases),
            "lengths",
        ]
        states, last, sequence = f"states_{layer}", f"last_{layer}", f"sequence_{layer}"
        nodes.append(helper.make_node("LSTM", inputs, [states, last], hidden_size=_UNIT_COUNT))
        nodes.append(helper.make_node("Squeeze", [states, "axis_1"], [sequence]))
    linear = [add_weight(name, weights[f"linear.{name}"]) for name in ("weight", "bias")]
    nodes[-3:-2] = [helper.make_node("Squeeze", [last, "axis_0"], ["final"])]
    nodes.append(helper.make_node("Gemm", ["final", *linear], ["linear"], transB=1))
    nodes.append(helper.make_node("Relu", ["linear"], ["embeddings"]))
    describe = helper.make_tensor_value_info
    graph_inputs = [
        describe("mel", TensorProto.FLOAT, ["frames", "batch", MEL_BAND_COUNT]),
        describe("lengths", TensorProto.INT32, ["batch"]),
    ]
    output = describe("embeddings", TensorProto.FLOAT, ["batch", _UNIT_COUNT])
    graph = helper.make_graph(nodes, "voice_encoder", graph_inputs, [output], initializers)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


if __name__ == "__main__":
    onnx.save(build_model(read_checkpoint(Path(sys.argv[1]))), ENCODER_PATH)

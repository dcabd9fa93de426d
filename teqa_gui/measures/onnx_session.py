"""Creation of onnxruntime sessions."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

# Official onnxruntime builds send telemetry unless this is set before they are imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"


def create_session(path: Path) -> InferenceSession:
    """Load the ONNX model at `path` for single-threaded inference on the CPU."""
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    # Run in the calling thread, so that no thread pool competes with other measures.
    options.intra_op_num_threads = 1
    options.enable_cpu_mem_arena = False  # so that other measures can reuse the freed memory
    return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])

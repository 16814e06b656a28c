"""ONNX Runtime, without the telemetry that it would send by default."""

import os
from typing import Any


def onnx_runtime() -> Any:
    """Some releases would include a graph's metadata, which has column and class names."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # it reads this once, when it starts
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # in case the user's program had started it
    return onnxruntime

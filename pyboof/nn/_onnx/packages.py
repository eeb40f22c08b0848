"""The packages of the optional "onnx" extra, imported on first use."""

import functools
import os
from typing import Any

_ADVICE = 'Install the "onnx" extra of pyboof-tensor: pip install ".[onnx]"'
_NO_TELEMETRY = "ORT_DISABLE_TELEMETRY"


def onnx() -> Any:
    try:
        import onnx
    except ImportError as error:
        raise ImportError(f"this needs {error.name}. {_ADVICE}") from error
    return onnx


@functools.cache
def onnxruntime() -> Any:
    # Importing it starts a telemetry uploader, for which a forked child waits forever at exit.
    is_chosen = _NO_TELEMETRY in os.environ
    os.environ.setdefault(_NO_TELEMETRY, "1")
    try:
        import onnxruntime
    except ImportError as error:
        raise ImportError(f"this needs {error.name}. {_ADVICE}") from error
    finally:
        if not is_chosen:
            os.environ.pop(_NO_TELEMETRY, None)
    return onnxruntime

"""The packages of the optional "onnx" extra, imported on first use."""

from typing import Any

_ADVICE = 'Install the "onnx" extra of pyboof-tensor: pip install ".[onnx]"'


def onnx() -> Any:
    try:
        import onnx
    except ImportError as error:
        raise ImportError(f"this needs {error.name}. {_ADVICE}") from error
    return onnx


def onnxruntime() -> Any:
    try:
        import onnxruntime
    except ImportError as error:
        raise ImportError(f"this needs {error.name}. {_ADVICE}") from error
    return onnxruntime

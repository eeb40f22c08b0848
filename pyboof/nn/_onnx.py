"""ONNX models, and onnxruntime sessions that work straight on shared buffers."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pyboof._core import memory
from pyboof._core.dtypes import DType
from pyboof._shape import Shape
from pyboof._tensor import Tensor
from pyboof.nn._translate import Operator

try:
    import onnx
    import onnxruntime
    from onnxruntime.capi.onnxruntime_pybind11_state import NotImplemented as NoKernel
except ImportError as error:
    raise ImportError(
        f'this needs {error.name}. Install the "onnx" extra of pyboof-tensor: pip install ".[onnx]"'
    ) from error

__all__ = ["Engine", "NoKernel", "model"]

_OPSET, _IR_VERSION = 17, 8
_FATAL_ONLY = 4  # Failures are raised, so onnxruntime need not log them as well.


def model(operators: Sequence[Operator], takes: Shape, gives: Shape, dtype: DType) -> bytes:
    """A serialised model from "input" to "output", for any batch size."""
    nodes, constants, flowing = [], [], "input"
    for number, (kind, values, attributes) in enumerate(operators):
        result = "output" if number == len(operators) - 1 else f"{kind}_{number}"
        names = [f"{kind}_{number}_{index}" for index in range(len(values))]
        constants += list(map(onnx.numpy_helper.from_array, values, names))
        nodes.append(onnx.helper.make_node(kind, [flowing, *names], [result], **(attributes or {})))
        flowing = result
    element = onnx.helper.np_dtype_to_tensor_dtype(dtype)
    source = onnx.helper.make_tensor_value_info("input", element, ["batch", *takes])
    sink = onnx.helper.make_tensor_value_info("output", element, ["batch", *gives])
    built = onnx.helper.make_model(
        onnx.helper.make_graph(nodes, "deepboof", [source], [sink], constants),
        opset_imports=[onnx.helper.make_opsetid("", _OPSET)],
        ir_version=_IR_VERSION,
        producer_name="pyboof",
    )
    return bytes(built.SerializeToString())


class Engine:
    """A layer function that runs a model. Raises NoKernel if onnxruntime cannot run it."""

    def __init__(self, serialised: bytes, threads: int | None) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads or 0
        options.log_severity_level = _FATAL_ONLY
        self._session: Any = onnxruntime.InferenceSession(
            serialised, options, providers=["CPUExecutionProvider"]
        )

    def __call__(self, x: Tensor, out: Tensor) -> None:
        source, target = x.to_numpy(), out.to_numpy()
        if not len(source):
            return
        if np.may_share_memory(source, target):
            source = source.copy()  # onnxruntime assumes that its output is apart from its input.
        binding = self._session.io_binding()
        for bind, name, array in (
            (binding.bind_input, "input", source),
            (binding.bind_output, "output", target),
        ):
            bind(name, "cpu", 0, array.dtype.type, array.shape, memory.address_of(array))
        self._session.run_with_iobinding(binding)

"""Writes a chain of operators as an ONNX model."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from pyboof._core.dtypes import Array, DType
from pyboof._shape import Shape
from pyboof.nn._onnx import packages

_OPSET, _IR_VERSION = 17, 8


class Operator(NamedTuple):
    """Takes the previous operator's output, and then these constants."""

    kind: str
    constants: tuple[Array, ...] = ()
    attributes: dict[str, Any] | None = None
    looks_back: bool = False
    """Whether it also takes, last, what the previous operator took."""


def reshape(*row: int) -> Operator:
    """Gives each row this shape. To ONNX, a length of 0 means the input's own."""
    return Operator("Reshape", (np.array([0, *row], np.int64),))


def serialise(operators: Sequence[Operator], takes: Shape, gives: Shape, dtype: DType) -> bytes:
    """A model from "input" to "output", for any batch size."""
    onnx = packages.onnx()
    nodes, constants, results = [], [], ["input"]
    for number, (kind, values, attributes, looks_back) in enumerate(operators):
        names = [f"{kind}_{number}_{index}" for index in range(len(values))]
        constants += list(map(onnx.numpy_helper.from_array, values, names))
        inputs = [results[-1], *names, *([results[-2]] if looks_back else [])]
        results.append("output" if number == len(operators) - 1 else f"{kind}_{number}")
        nodes.append(onnx.helper.make_node(kind, inputs, results[-1:], **(attributes or {})))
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

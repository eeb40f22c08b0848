"""Rewrites the operators that onnxruntime lacks for float64, so that an exported model runs."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pyboof._core.dtypes import Array
from pyboof._shape import Shape
from pyboof.nn._onnx.chains import Operator, reshape

_SWAP = Operator("Transpose", (), {"perm": [0, 2, 1]})


def runnable(operators: list[Operator], takes: Shape) -> list[Operator]:
    """One layer's operators. A windowed operator comes last in its layer, after at most a Pad."""
    *before, last = operators
    if last.kind not in ("Conv", "AveragePool"):
        return operators
    assert last.attributes is not None
    channels, height, width = takes
    for pad in before:
        _, _, top, left, _, _, bottom, right = pad.constants[0]
        height, width = height + top + bottom, width + left + right
    windows = _windows(height, width, last.attributes)
    rows, columns = windows.shape[:2]
    pixels = windows.reshape(rows * columns, -1).T
    gathered = [
        *before,
        reshape(channels, height * width),
        Operator("Pad", (np.array([0, 0, 0, 0, 0, 1], np.int64),)),
        Operator("Gather", (pixels,), {"axis": 2}),
    ]
    if last.kind == "AveragePool":
        counts = (pixels < height * width).sum(axis=0).astype(np.float64)
        total = Operator("ReduceSum", (np.array([2], np.int64),), {"keepdims": 0})
        return [*gathered, total, Operator("Div", (counts,)), reshape(channels, rows, columns)]
    weight, bias = last.constants
    return [
        *gathered,
        reshape(weight[0].size, rows * columns),
        _SWAP,
        Operator("MatMul", (weight.reshape(len(weight), -1).T,)),
        Operator("Add", (bias,)),
        _SWAP,
        reshape(len(weight), rows, columns),
    ]


def _windows(height: int, width: int, attributes: dict[str, Any]) -> Array:
    """The flat index of each pixel of each window. The border is a zero after the last pixel."""
    top, left, bottom, right = attributes.get("pads", (0, 0, 0, 0))
    image = np.arange(height * width, dtype=np.int64).reshape(height, width)
    padded = np.pad(image, [(top, bottom), (left, right)], constant_values=image.size)
    down, across = attributes["strides"]
    return sliding_window_view(padded, attributes["kernel_shape"])[::down, ::across]

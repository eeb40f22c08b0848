"""Stock DeepBoof layers as ONNX operators, with DeepBoof's semantics."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from pyboof._core.dtypes import Array, DType
from pyboof._create import tensor
from pyboof.nn._deepboof import STANDARD, SUFFIXES, protected_field
from pyboof.nn._onnx import Operator


class _Window(NamedTuple):
    attributes: dict[str, Any]
    pads: list[int]
    """Top, left, bottom, right."""
    value: Array | None
    """What the border is filled with, or None if windows are clipped to the image."""

    def padded(self, value: Array) -> list[Operator]:
        top, left, bottom, right = self.pads
        amounts = np.array([0, 0, top, left, 0, 0, bottom, right], np.int64)
        return [Operator("Pad", (amounts, value))] if any(self.pads) else []

    def with_pads(self, **more: Any) -> dict[str, Any]:
        return {**self.attributes, "pads": self.pads, **more}

    def always_meets_image(self) -> bool:
        return all(np.less(self.pads, self.attributes["kernel_shape"] * 2))


def _stock_name(java_object: Any, dtype: DType) -> str:
    """Empty for any other class. A subclass may compute something else, so it is not stock."""
    package, _, name = str(java_object.getClass().getName()).rpartition(".")
    stem, _, suffix = name.rpartition("_")
    return stem if (package, suffix) == (STANDARD, SUFFIXES[dtype]) else ""


def _values(java_tensor: Any) -> Array:
    return tensor(java_tensor, backend="arrow", copy=True).to_numpy()


def _window(layer: Any, dtype: DType) -> _Window | None:
    config, padding = layer.getConfiguration(), layer.getPadding()
    kind = _stock_name(padding, dtype)
    if kind not in ("ConstantPadding2D", "ClippedPadding2D"):
        return None
    sides = ("Row0", "Col0", "Row1", "Col1")
    pads = [int(getattr(padding, f"getPadding{side}")()) for side in sides]
    attributes = {
        "kernel_shape": [int(config.HH), int(config.WW)],
        "strides": [int(config.periodY), int(config.periodX)],
    }
    is_constant = kind == "ConstantPadding2D"
    return _Window(
        attributes, pads, np.array(padding.getPaddingValue(), dtype) if is_constant else None
    )


def _convolution(layer: Any, window: _Window, dtype: DType) -> list[Operator] | None:
    parameters = tuple(map(_values, layer.getParameters()))
    if window.value is None:
        # DeepBoof throws if a convolution reaches a clipped border, so leave that to it.
        return None if any(window.pads) else [Operator("Conv", parameters, window.attributes)]
    if window.value == 0:
        return [Operator("Conv", parameters, window.with_pads())]
    return [*window.padded(window.value), Operator("Conv", parameters, window.attributes)]


def _max_pooling(layer: Any, window: _Window, dtype: DType) -> list[Operator] | None:
    lowest = np.array(np.finfo(dtype).min)
    value = lowest if window.value is None else window.value
    if value == lowest and window.always_meets_image():
        return [Operator("MaxPool", (), window.with_pads())]
    return [*window.padded(value), Operator("MaxPool", (), window.attributes)]


def _average_pooling(layer: Any, window: _Window, dtype: DType) -> list[Operator] | None:
    if window.value is not None:
        return [*window.padded(window.value), Operator("AveragePool", (), window.attributes)]
    if window.always_meets_image():
        return [Operator("AveragePool", (), window.with_pads(count_include_pad=0))]
    return None


def _batch_norm(layer: Any, dtype: DType, is_spatial: bool) -> list[Operator]:
    # The layer computes with a copy of its own, in which 1 / sqrt(variance + epsilon) stands for
    # the variance. Later changes to its parameters or its epsilon do not reach that copy.
    owner = f"{STANDARD}.FunctionBatchNorm_{SUFFIXES[dtype]}"
    mean, inverse, *rest = np.moveaxis(_values(protected_field(layer, owner, "params")), -1, 0)
    gamma, beta = rest or (np.ones_like(mean), np.zeros_like(mean))
    if is_spatial:
        constants = (gamma * inverse, beta, mean, np.ones_like(mean))
        return [Operator("BatchNormalization", constants, {"epsilon": 0.0})]
    return [Operator("Sub", (mean,)), Operator("Mul", (gamma * inverse,)), Operator("Add", (beta,))]


_ACTIVATIONS = {"ActivationReLU": "Relu", "ActivationSigmoid": "Sigmoid", "ActivationTanH": "Tanh"}
_WINDOWED: dict[str, Callable[[Any, _Window, DType], list[Operator] | None]] = {
    "SpatialConvolve2D": _convolution,
    "SpatialMaxPooling": _max_pooling,
    "SpatialAveragePooling": _average_pooling,
}


def translate(layer: Any, dtype: DType) -> list[Operator] | None:
    """The operators that compute this layer with its present parameters, if there are any."""
    name = _stock_name(layer, dtype)
    if name in _ACTIVATIONS:
        return [Operator(_ACTIVATIONS[name])]
    if name in _WINDOWED:
        window = _window(layer, dtype)
        return None if window is None else _WINDOWED[name](layer, window, dtype)
    if name == "FunctionLinear":
        parameters = tuple(map(_values, layer.getParameters()))
        return [Operator("Flatten"), Operator("Gemm", parameters, {"transB": 1})]
    if name == "FunctionElementWiseMult":
        return [Operator("Mul", (np.array(layer.getScalar(), dtype),))]
    if name in ("FunctionBatchNorm", "SpatialBatchNorm"):
        return _batch_norm(layer, dtype, name == "SpatialBatchNorm")
    return None

"""DeepBoof's layers, and ours, as ONNX operators that compute as they do when they evaluate."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from pyboof._core.dtypes import Array, DType
from pyboof._create import tensor
from pyboof._jvm import java_class
from pyboof.nn._deepboof.functions import OWN, STANDARD, SUFFIXES, TRAINABLE, protected_field
from pyboof.nn._onnx.chains import Operator, reshape

_MOST_FOLDED_MEAN = 32
"""In units of the output. Folding a mean into a bias costs about this many rounding steps."""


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
    """The class's name without its dtype, and a trainable twin's without its leading D.

    It is empty for any other class. A subclass may compute something else, so it is not stock.
    """
    package, _, name = str(java_object.getClass().getName()).rpartition(".")
    stem, _, suffix = name.rpartition("_")
    if package == OWN:
        return name
    if suffix != SUFFIXES[dtype]:
        return ""
    return {STANDARD: stem, TRAINABLE: stem.removeprefix("D")}.get(package, "")


def _values(java_tensor: Any) -> Array:
    return tensor(java_tensor, backend="arrow", copy=True).to_numpy()


def _window(layer: Any, dtype: DType) -> _Window | None:
    config = protected_field(layer, f"{STANDARD}.BaseSpatialWindow", "config")
    padding = layer.getPadding()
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


def _statistics(layer: Any, dtype: DType) -> tuple[Array, Array, Array]:
    """The mean, scale and beta with which a batch norm computes (x - mean) * scale + beta."""
    # The layer computes with copies of its own, which later changes to its parameters or its
    # epsilon do not reach.
    if isinstance(layer, java_class("deepboof.DFunction")):
        owner = f"{TRAINABLE}.BaseDBatchNorm_{SUFFIXES[dtype]}"
        mean, deviation, packed = (
            _values(protected_field(layer, owner, field))
            for field in ("tensorMean", "tensorStd", "params")
        )
        if not deviation.all():
            raise ValueError(
                "a trainable batch norm has no statistics yet. "
                "Run a batch through it in learning mode."
            )
        inverse = 1 / deviation
        rest = list(np.moveaxis(packed, -1, 0)) if layer.hasGammaBeta() else []
    else:
        owner = f"{STANDARD}.FunctionBatchNorm_{SUFFIXES[dtype]}"
        mean, inverse, *rest = np.moveaxis(_values(protected_field(layer, owner, "params")), -1, 0)
    gamma, beta = rest or (np.ones_like(mean), np.zeros_like(mean))
    return mean, gamma * inverse, beta


def _batch_norm(layer: Any, dtype: DType, is_spatial: bool) -> list[Operator]:
    mean, scale, beta = _statistics(layer, dtype)
    if is_spatial:
        # onnxruntime merges this operator into a convolution, but computes it as
        # x * scale + (beta - mean * scale), in which a large mean drowns the result.
        if (np.abs(mean * scale) <= _MOST_FOLDED_MEAN).all():
            constants = (scale, beta, mean, np.ones_like(mean))
            return [Operator("BatchNormalization", constants, {"epsilon": 0.0})]
        mean, scale, beta = (part.reshape(-1, 1, 1) for part in (mean, scale, beta))
    return [Operator("Sub", (mean,)), Operator("Mul", (scale,)), Operator("Add", (beta,))]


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
    if name == "FunctionDropOut":
        return [Operator("Mul", (np.array(1 - layer.getDropRate(), dtype),))]
    if name == "Softmax":
        axis = 1 if layer.alongFirstAxis else -1
        return [Operator("LogSoftmax" if layer.isLog else "Softmax", (), {"axis": axis})]
    if name == "Threshold":
        is_low = Operator("LessOrEqual", (np.array(layer.limit, dtype),))
        return [is_low, Operator("Where", (np.array(layer.value, dtype),), looks_back=True)]
    if name == "Reshape":
        return [reshape(*layer.getOutputShape())]
    if name == "FunctionElementWiseMult":
        return [Operator("Mul", (np.array(layer.getScalar(), dtype),))]
    if name in ("FunctionBatchNorm", "SpatialBatchNorm"):
        return _batch_norm(layer, dtype, name == "SpatialBatchNorm")
    return None

"""DeepBoof layers from NumPy weights. Each builder gives a recipe for `sequential`."""

import math
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple, get_args

import jpype
import numpy as np

from pyboof._core.dtypes import CHECK_VALUE, STOCK_CLASSES, DType
from pyboof._create import tensor
from pyboof._jvm import java_class
from pyboof._shape import Shape, as_ints
from pyboof._tensor import Tensor
from pyboof.nn._deepboof import functions

Lengths = int | Sequence[int]

PaddingType = Literal["zero", "clipped", "max_negative"]
_PADDING_TYPES = get_args(PaddingType)


class Recipe(NamedTuple):
    """A layer that still lacks its dtype and input shape."""

    name: str
    arguments: Callable[[DType], tuple[Any, ...]] = lambda dtype: ()
    parameters: tuple[Tensor, ...] = ()
    epsilon: float | None = None
    is_stock: bool = True
    """Whether the class is DeepBoof's. Ours serve both dtypes, and are told the tensor class."""

    def build(self, takes: Shape, dtype: DType) -> Any:
        if self.is_stock:
            layer = _stock_class(self.name, dtype)(*self.arguments(dtype))
        else:
            own_class = java_class(f"{functions.OWN}.{self.name}")
            layer = own_class(java_class(STOCK_CLASSES[dtype]), *self.arguments(dtype))
        layer.initialize(takes)
        if self.epsilon is not None:
            layer.setEPS(self.epsilon)
        needed = [Shape(shape) for shape in layer.getParameterShapes()]
        if needed != (given := [parameter.shape for parameter in self.parameters]):
            raise ValueError(f"it needs parameters of shapes {needed}, but got {given}.")
        stock = [functions.stock_tensor(parameter, dtype) for parameter in self.parameters]
        layer.setParameters(java_class("java.util.ArrayList")(stock))
        return layer

    def __repr__(self) -> str:
        return f"<{self.name} for sequential()>"


def _stock_class(name: str, dtype: DType) -> Any:
    return java_class(f"{functions.STANDARD}.{name}_{functions.SUFFIXES[dtype]}")


def _weights(weight: Any, bias: Any, axes: tuple[str, ...]) -> tuple[Tensor, Tensor]:
    weights = tensor(weight)
    if weights.ndim != len(axes) or weights.size == 0:
        raise ValueError(f"weight needs shape ({', '.join(axes)}), but has {weights.shape}.")
    return weights, tensor(np.zeros(len(weights)) if bias is None else bias)


def linear(weight: Any, bias: Any = None) -> Recipe:
    """`x @ weight.T + bias`, on each row flattened. `weight` has shape (outputs, inputs)."""
    parameters = _weights(weight, bias, ("outputs", "inputs"))
    return Recipe("FunctionLinear", lambda dtype: (len(parameters[0]),), parameters)


def _lengths(value: Lengths, what: str, count: int, least: int) -> tuple[int, ...]:
    given = as_ints(value, what)
    if not given or count % len(given) or not least <= min(given) <= max(given) < 2**30:
        forms = "(height, width)" if count == 2 else "(height, width) or (top, left, bottom, right)"
        raise ValueError(f"{what} is {value}. Give one integer or {forms}, each {least} or more.")
    return given * (count // len(given))


def _window(
    size: Lengths, stride: Lengths, padding: Lengths, padding_type: str, filters: int | None = None
) -> Callable[[DType], tuple[Any, ...]]:
    sizes, strides = _lengths(size, "size", 2, 1), _lengths(stride, "stride", 2, 1)
    pads = _lengths(padding, "padding", 4, 0)
    if padding_type not in _PADDING_TYPES:
        raise ValueError(f"padding_type is {padding_type!r}. Use one of {_PADDING_TYPES}.")

    def arguments(dtype: DType) -> tuple[Any, ...]:
        kind = "ConfigSpatial" if filters is None else "ConfigConvolve2D"
        config = java_class(f"deepboof.forward.{kind}")()
        (config.HH, config.WW), (config.periodY, config.periodX) = sizes, strides
        if filters is not None:
            config.F = filters
        border = java_class("deepboof.forward.ConfigPadding")()
        border.y0, border.x0, border.y1, border.x1 = pads
        border.type = java_class("deepboof.PaddingType").valueOf(padding_type.upper())
        name = "ClippedPadding2D" if padding_type == "clipped" else "ConstantPadding2D"
        return config, _stock_class(name, dtype)(border)

    return arguments


def conv2d(weight: Any, bias: Any = None, *, stride: Lengths = 1, padding: Lengths = 0) -> Recipe:
    """Convolution with zero padding. `weight` has shape (filters, channels, height, width).

    `padding` is one integer, (height, width) or (top, left, bottom, right).
    """
    parameters = _weights(weight, bias, ("filters", "channels", "height", "width"))
    shape = parameters[0].shape
    return Recipe(
        "SpatialConvolve2D", _window(shape[2:], stride, padding, "zero", shape[0]), parameters
    )


def max_pool2d(
    size: Lengths,
    *,
    stride: Lengths | None = None,
    padding: Lengths = 0,
    padding_type: PaddingType = "clipped",
) -> Recipe:
    """Max pooling, by default with a stride of `size`. With "zero", the border's zeros compete."""
    window = _window(size, size if stride is None else stride, padding, padding_type)
    return Recipe("SpatialMaxPooling", window)


def avg_pool2d(
    size: Lengths,
    *,
    stride: Lengths | None = None,
    padding: Lengths = 0,
    padding_type: PaddingType = "zero",
) -> Recipe:
    """Average pooling, by default with a stride of `size`. "clipped" does not count the border."""
    window = _window(size, size if stride is None else stride, padding, padding_type)
    return Recipe("SpatialAveragePooling", window)


def _normalising(name: str, statistics: dict[str, Any], epsilon: float) -> Recipe:
    if not 0 <= epsilon < math.inf:
        raise ValueError(f"epsilon is {epsilon}. Use a small number, such as 1e-5.")
    shape = tensor(statistics["mean"]).shape
    defaults = {"gamma": np.ones(shape), "beta": np.zeros(shape)}
    parts = {
        key: tensor(defaults.get(key) if value is None else value).to_numpy()
        for key, value in statistics.items()
    }
    for key, part in parts.items():
        if part.shape != shape:
            raise ValueError(f"{key} has shape {part.shape}, but mean has {shape}.")
    if (parts["variance"] < 0).any():
        raise ValueError(f"a variance is {parts['variance'].min()}, but none can be negative.")
    packed = tensor(np.stack(list(parts.values()), axis=-1))
    return Recipe(name, lambda dtype: (True,), (packed,), float(epsilon))


def batch_norm(
    mean: Any, variance: Any, gamma: Any = None, beta: Any = None, *, epsilon: float = 1e-5
) -> Recipe:
    """`(x - mean) / sqrt(variance + epsilon) * gamma + beta`, with statistics of a row's shape."""
    statistics = {"mean": mean, "variance": variance, "gamma": gamma, "beta": beta}
    return _normalising("FunctionBatchNorm", statistics, epsilon)


def spatial_batch_norm(
    mean: Any, variance: Any, gamma: Any = None, beta: Any = None, *, epsilon: float = 1e-5
) -> Recipe:
    """As `batch_norm`, with one statistic for each channel of (channels, height, width)."""
    recipe = batch_norm(mean, variance, gamma, beta, epsilon=epsilon)
    return recipe._replace(name="SpatialBatchNorm")


def relu() -> Recipe:
    """`max(x, 0)`."""
    return Recipe("ActivationReLU")


def sigmoid() -> Recipe:
    """`1 / (1 + exp(-x))`."""
    return Recipe("ActivationSigmoid")


def tanh() -> Recipe:
    """The hyperbolic tangent."""
    return Recipe("ActivationTanH")


def scale(factor: float) -> Recipe:
    """`x * factor`."""
    CHECK_VALUE[np.dtype("float64")](factor)
    return Recipe("FunctionElementWiseMult", lambda dtype: (CHECK_VALUE[dtype](factor),))


def softmax() -> Recipe:
    """`exp(x) / sum(exp(x))`, along the last axis."""
    return softmax_layer(is_log=False, along_first_axis=False)


def log_softmax() -> Recipe:
    """The logarithm of `softmax`, which stays finite where that would round to zero."""
    return softmax_layer(is_log=True, along_first_axis=False)


def softmax_layer(*, is_log: bool, along_first_axis: bool) -> Recipe:
    return Recipe("Softmax", lambda dtype: (is_log, along_first_axis), is_stock=False)


def threshold(limit: float, value: float) -> Recipe:
    def arguments(dtype: DType) -> tuple[float, ...]:
        # Rounded as the elements are, so that one that equals the limit is replaced.
        return tuple(float(dtype.type(CHECK_VALUE[dtype](number))) for number in (limit, value))

    return Recipe("Threshold", arguments, is_stock=False)


def reshape(lengths: Sequence[int]) -> Recipe:
    return Recipe("Reshape", lambda dtype: (jpype.JInt[:](lengths),), is_stock=False)

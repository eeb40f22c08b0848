"""Torch7's modules as DeepBoof layers, which compute as the modules do after evaluate()."""

import functools
import math
import re
from collections.abc import Callable

import numpy as np

from pyboof._core.dtypes import Array
from pyboof._shape import Shape
from pyboof.nn._deepboof import builders
from pyboof.nn._deepboof.builders import Recipe
from pyboof.nn._torch7.file import Table


def kind_of(module: Table) -> str:
    """The class's name, which a cudnn twin shares."""
    package, _, name = module.name.partition(".")
    return name if package in ("nn", "cudnn") else ""


def _integer(module: Table, key: str, default: int | None = None) -> int:
    value = module.need(key, float) if default is None else module.get(key, float, float(default))
    if not value.is_integer():
        raise ValueError(f"its field {key!r} is {value}, which is not an integer.")
    return int(value)


def _window(module: Table) -> tuple[list[int], list[int], list[int]]:
    """The size, the stride and the padding, each as height and width."""
    size = [_integer(module, f"k{axis}") for axis in "HW"]
    strides = size if kind_of(module) == "SpatialMaxPooling" else [1, 1]
    stride = [_integer(module, f"d{axis}", step) for axis, step in zip("HW", strides, strict=True)]
    # An old convolution has one padding for both axes, which wins over the others.
    has_one = "Convolution" in module.name and "padding" in module.fields
    padding = [_integer(module, "padding" if has_one else f"pad{axis}", 0) for axis in "HW"]
    if module.name == "nn.SpatialAveragePooling" and "ceil_mode" not in module.fields:
        padding = [0, 0]  # Torch7 takes such a file to be older than padding.
    if min(size + stride) < 1:
        raise ValueError(f"its window is {size} with stride {stride}, and each must be 1 or more.")
    return size, stride, padding


def _linear(module: Table, takes: Shape) -> list[Recipe]:
    return [builders.linear(module.need("weight", np.ndarray), module.get("bias", np.ndarray))]


def _convolution(module: Table, takes: Shape) -> list[Recipe]:
    if (groups := _integer(module, "groups", 1)) != 1:
        raise ValueError(f"it has {groups} groups, and DeepBoof's convolution has one.")
    size, stride, padding = _window(module)
    weight = module.need("weight", np.ndarray)
    if weight.ndim == 2:
        weight = weight.reshape(len(weight), -1, *size)
    return [builders.conv2d(weight, module.get("bias", np.ndarray), stride=stride, padding=padding)]


def _overhang(module: Table, takes: Shape) -> list[int]:
    """How far the last windows pass the padding, down and across, if ceil() was called."""
    if len(takes) != 3:
        raise ValueError("it needs rows of (channels, height, width).")
    if not module.get("ceil_mode", bool, False):
        return [0, 0]
    sizes, strides, paddings = _window(module)
    overhang = []
    for length, size, stride, padding in zip(takes[1:], sizes, strides, paddings, strict=True):
        extra = -(length + 2 * padding - size) % stride
        starts_outside = padding + extra >= size
        overhang.append(0 if starts_outside and any(paddings) else extra)
    return overhang


def _max_pooling(module: Table, takes: Shape) -> list[Recipe]:
    size, stride, padding = _window(module)
    sides = [*padding, *np.add(padding, _overhang(module, takes))]
    return [builders.max_pool2d(size, stride=stride, padding=sides)]


def _average_pooling(module: Table, takes: Shape) -> list[Recipe]:
    (size, stride, padding), overhang = _window(module), _overhang(module, takes)
    pool = functools.partial(builders.avg_pool2d, size, stride=stride)
    if not (any(padding) and module.get("count_include_pad", bool, True)):
        recipes = [pool(padding=[*padding, *np.add(padding, overhang)], padding_type="clipped")]
    elif any(overhang):
        # The padding counts and the overhang does not, so windows of one pixel add the padding.
        padded = builders.avg_pool2d(1, padding=padding)
        recipes = [padded, pool(padding=[0, 0, *overhang], padding_type="clipped")]
    else:
        recipes = [pool(padding=padding)]
    # The class summed its windows before it had this field, and Torch7 keeps such files that way.
    if not module.get("divide", bool, module.name.startswith("cudnn.")):
        recipes.append(builders.scale(math.prod(size)))
    return recipes


def _batch_norm(module: Table, takes: Shape) -> list[Recipe]:
    variance: Array | None = module.get("running_var", np.ndarray)
    epsilon = module.get("eps", float, 1e-5)
    if variance is None:
        # Older files keep 1 / sqrt(variance + epsilon), under a misleading name.
        variance, epsilon = module.need("running_std", np.ndarray).astype(np.float64) ** -2, 0.0
    is_spatial = kind_of(module).startswith("Spatial")
    recipe = (builders.spatial_batch_norm if is_spatial else builders.batch_norm)(
        module.need("running_mean", np.ndarray),
        variance,
        module.get("weight", np.ndarray),
        module.get("bias", np.ndarray),
        epsilon=epsilon,
    )
    return [recipe]


def _threshold(module: Table, takes: Shape) -> list[Recipe]:
    limit, value = module.get("threshold", float, 1e-6), module.get("val", float, 0.0)
    return [builders.relu() if limit == value == 0 else builders.threshold(limit, value)]


def size_of(module: Table) -> list[int]:
    size: Array = module.need("size", np.ndarray)
    if size.dtype != np.int64 or size.ndim != 1:
        raise ValueError(f"its size is {size}, which is not a list of integers.")
    return list(map(int, size))


def _reshape(module: Table, takes: Shape) -> list[Recipe]:
    size = size_of(module)
    own_axes = _integer(module, "numInputDims", len(takes) + 1)
    if own_axes < len(takes) and math.prod(takes[: len(takes) - own_axes]) > 1:
        raise ValueError(
            f"numInputDims {own_axes} makes several rows of each. Convert the model to ONNX."
        )
    # View(-1, n) is the usual way to flatten, and there the -1 stands for the batch.
    has_batch = len(size) > 1 and size[0] == -1 and math.prod(size[1:]) == takes.size
    return [builders.reshape(size[1:] if has_batch and own_axes > len(takes) else size)]


def _copy(module: Table, takes: Shape) -> list[Recipe]:
    target = module.class_of("output")
    if target and not re.fullmatch(r"torch\.(Cuda)?(Float|Double|)Tensor", target):
        raise ValueError(f"it rounds to a {target}, and a network computes in floats.")
    return []


def _dropout(module: Table, takes: Shape) -> list[Recipe]:
    if module.get("stochastic_inference", bool, False):
        raise ValueError("it is random even when it evaluates (stochastic_inference).")
    # Version 2 scales its output in training. The first, and SpatialDropout, do so afterwards.
    if module.get("v2", bool, False):
        return []
    return [builders.scale(1 - module.get("p", float, 0.5))]


def _softmax(module: Table, takes: Shape) -> list[Recipe]:
    if len(takes) not in (1, 3):
        raise ValueError("it needs flat rows, or rows of (channels, height, width).")
    softmax = builders.softmax_layer(is_log="Log" in module.name, along_first_axis=True)
    if len(takes) == 3 and module.name in ("cudnn.SoftMax", "cudnn.LogSoftMax"):
        # Unlike their twins, these take in a whole image and not each pixel's channels.
        return [builders.reshape([-1]), softmax, builders.reshape(takes)]
    return [softmax]


LAYERS: dict[str, Callable[[Table, Shape], list[Recipe]]] = {
    "Linear": _linear,
    "SpatialConvolution": _convolution,
    "SpatialConvolutionMM": _convolution,
    "SpatialMaxPooling": _max_pooling,
    "SpatialAveragePooling": _average_pooling,
    "BatchNormalization": _batch_norm,
    "SpatialBatchNormalization": _batch_norm,
    "ReLU": lambda module, takes: [builders.relu()],
    "Sigmoid": lambda module, takes: [builders.sigmoid()],
    "Tanh": lambda module, takes: [builders.tanh()],
    "Threshold": _threshold,
    "SoftMax": _softmax,
    "LogSoftMax": _softmax,
    "SpatialSoftMax": _softmax,
    "SpatialLogSoftMax": _softmax,
    "Reshape": _reshape,
    "View": _reshape,
    "Dropout": _dropout,
    "SpatialDropout": _dropout,
    "Identity": lambda module, takes: [],
    "Copy": _copy,
}

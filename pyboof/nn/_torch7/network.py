"""Makes a network of a Torch7 model."""

import contextlib
import math
from collections.abc import Iterator

import numpy as np

from pyboof._core.dtypes import DType
from pyboof._shape import Shape
from pyboof.nn._deepboof import builders, functions
from pyboof.nn._network import Network
from pyboof.nn._torch7 import file as torch7_file
from pyboof.nn._torch7.file import Table
from pyboof.nn._torch7.layers import LAYERS, kind_of, size_of

_MOST_MODULES = 10_000
"""Containers can share their modules, so a small file can stand for any number."""


def load(path: str, takes: Shape | None, dtype: DType | None) -> Network:
    root = torch7_file.read(path)
    if not isinstance(root, Table) or root.name == "table":
        held = (
            f"a table of {sorted(map(str, root.fields))!s:.200}"
            if isinstance(root, Table)
            else "no module"
        )
        raise ValueError(f"it holds {held}. In Torch7, save the model alone.")
    modules = list(_flattened(root))
    if unknown := sorted({module.name for module in modules if kind_of(module) not in LAYERS}):
        raise ValueError(
            f"it holds {', '.join(unknown)}, and the Torch7 layers that load are Sequential, "
            f"{', '.join(LAYERS)}. Convert the model to ONNX."
        )
    shape = takes = takes or _input_shape(modules)
    dtype = dtype or _dtype(root, modules)
    layers = []
    for number, module in enumerate(modules, 1):
        with _blaming(f"layer {number}, {module.name}, on rows of shape {shape}"):
            for recipe in LAYERS[kind_of(module)](module, shape):
                with functions.python_errors(recipe.name):
                    layers.append(recipe.build(shape, dtype))
                shape = functions.row_shape(layers[-1].getOutputShape(), "its output")
    layers = layers or [builders.reshape(takes).build(takes, dtype)]
    return Network(functions.chain(layers, dtype), takes)


@contextlib.contextmanager
def _blaming(what: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, OverflowError) as error:
        raise ValueError(f"{what}: {error}") from None


def _flattened(root: Table) -> Iterator[Table]:
    pending = [root]
    for _ in range(_MOST_MODULES):
        module = pending.pop()
        if not isinstance(module, Table):
            raise ValueError("a Sequential holds itself, or something that is not a module.")
        if kind_of(module) == "Sequential":
            pending += reversed(module.need("modules", list))
        else:
            yield module
        if not pending:
            return
    raise ValueError(f"it has over {_MOST_MODULES:,} modules.")


def _dtype(root: Table, modules: list[Table]) -> DType:
    for module in modules:
        for key in ("weight", "running_mean"):
            if (values := module.get(key, np.ndarray)) is not None:
                return np.dtype("float64" if values.dtype == np.float64 else "float32")
    return np.dtype("float64" if root.get("_type", str) == "torch.DoubleTensor" else "float32")


def _input_shape(modules: list[Table]) -> Shape:
    """A file does not record it, but a first layer may fix the number of elements."""
    for module in modules:
        if kind_of(module) == "Linear":
            return Shape(module.need("weight", np.ndarray).shape[1:])
        if kind_of(module) in ("Reshape", "View") and min(size_of(module)) > 0:
            return Shape(math.prod(size_of(module)))
        if kind_of(module) not in ("Dropout", "Identity", "Copy"):
            break
    raise ValueError("it does not fix its input's shape. Pass input_shape, the shape of one row.")

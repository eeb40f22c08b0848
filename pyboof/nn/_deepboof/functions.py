"""DeepBoof's classes, and the care that setting them up takes."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import jpype
import numpy as np
from numpy.typing import DTypeLike

from pyboof import _jvm
from pyboof._core.dtypes import STOCK_CLASSES, DType, as_dtype
from pyboof._core.store import Backend
from pyboof._create import tensor
from pyboof._jvm import java_class
from pyboof._shape import Shape, ShapeLike

STANDARD = "deepboof.impl.forward.standard"
TRAINABLE = "deepboof.impl.backward.standard"
OWN = "pyboof.internal.layers"
SUFFIXES: dict[DType, str] = {np.dtype("float32"): "F32", np.dtype("float64"): "F64"}


def network_dtype(dtype: DTypeLike) -> DType:
    if (checked := as_dtype(dtype)) not in SUFFIXES:
        raise TypeError(f"DeepBoof has no {checked} layers. Use float32 or float64.")
    return checked


def dtype_of(function: Any) -> DType:
    name = str(function.getTensorType().getName())
    for dtype in SUFFIXES:
        if STOCK_CLASSES[dtype] == name:
            return dtype
    raise TypeError(f"a network works on Tensor_F32 or Tensor_F64, but this one takes {name}.")


def row_shape(lengths: ShapeLike, what: str) -> Shape:
    shape = Shape(lengths)
    if not shape or 0 in shape:
        raise ValueError(f"{what} is {shape}. Give one row's shape, without the batch axis.")
    _jvm.check_java_shape(shape, one_array=True)
    return shape


def can_pin() -> bool:
    return _jvm.runtime().refusal is None


def result_backend() -> Backend:
    """Where the results of DeepBoof's layers are kept."""
    return "jvm" if can_pin() else "arrow"


def stock_tensor(values: Any, dtype: DType) -> Any:
    """A stock tensor of these values, which shares them if they are one already."""
    if not can_pin():
        source = tensor(values, dtype)
        stock = java_class(STOCK_CLASSES[dtype])(source.shape)
        source.to_java().copyTo(stock)
        return stock
    shared = tensor(values, dtype, backend="jvm")
    return (shared if shared.to_numpy().flags.c_contiguous else shared.copy()).to_java()


def protected_field(java_object: Any, owner: str, name: str) -> Any:
    field = java_class(owner).class_.getDeclaredField(name)
    field.setAccessible(True)
    return field.get(java_object)


def is_function(layer: Any) -> bool:
    try:
        return layer is not None and as_function(layer) is not None
    except TypeError:
        return False


def as_function(layer: Any) -> Any:
    """The Java side of a layer. JPype returns one that Python implements as the Python object."""
    function = java_class("deepboof.Function")
    return layer if isinstance(layer, function) else function @ layer


def layers_of(sequence: Any) -> list[Any]:
    return [as_function(node.function) for node in sequence.getSequence()]


def is_chain(sequence: Any) -> bool:
    """Whether each layer reads the one before it, and nothing else."""
    nodes = list(sequence.getSequence())
    sources = [[str(source.nodeName) for source in node.sources] for node in nodes[1:]]
    return sources == [[str(node.name)] for node in nodes[:-1]]


def chain(layers: Sequence[Any], dtype: DType) -> Any:
    nodes = java_class("java.util.ArrayList")()
    for number, function in enumerate(layers):
        node = java_class("deepboof.graph.Node")()
        node.name, node.function = str(number), function
        if number:
            node.sources.add(java_class("deepboof.graph.InputAddress")(str(number - 1)))
        nodes.add(node)
    return java_class("deepboof.graph.FunctionSequence")(nodes, java_class(STOCK_CLASSES[dtype]))


@contextlib.contextmanager
def python_errors(context: str) -> Iterator[None]:
    """Gives DeepBoof's complaints, and a full heap, the types that Python code expects."""
    try:
        yield
    except jpype.JException as error:
        if isinstance(error, java_class("java.lang.IllegalArgumentException")):
            raise ValueError(f"{context}: {error.getMessage()}") from error
        if isinstance(error, java_class("java.lang.OutOfMemoryError")):
            advice = 'Use smaller batches, or raise the limit: start_jvm("-Xmx16g").'
            raise MemoryError(f"{context}: the Java heap is full. {advice}") from None
        raise


def initialize(sequence: Any, input_shape: Shape) -> None:
    """Sets a sequence up for an input shape, keeping its layers' parameters."""
    layers, base = layers_of(sequence), f"{STANDARD}.BaseFunction"
    kept = [list(layer.getParameters() or ()) for layer in layers]

    def restore(layer: Any, parameters: list[Any]) -> None:
        if parameters:
            layer.setParameters(java_class("java.util.ArrayList")(parameters))

    earlier = [
        list(protected_field(layer, base, "shapeInput"))
        if isinstance(layer, java_class(base))
        else []
        for layer in layers
    ]
    with python_errors(f"the network does not fit input shape {input_shape}"):
        try:
            sequence.initialize(input_shape)
            for layer, parameters in zip(layers, kept, strict=True):
                restore(layer, parameters)
        except jpype.JException:
            # These are the caller's own layers, so leave them working as they were.
            for layer, parameters, shape in zip(layers, kept, earlier, strict=True):
                if shape:
                    layer.initialize(shape)
                    restore(layer, parameters)
            raise

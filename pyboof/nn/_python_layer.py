"""DeepBoof layers that are written in Python."""

import traceback
from collections.abc import Callable
from typing import Any

import jpype
from numpy.typing import DTypeLike

from pyboof._bridge.host import borrowed
from pyboof._core.dtypes import STOCK_CLASSES, DType
from pyboof._jvm import java_class
from pyboof._shape import Shape, ShapeLike
from pyboof._tensor import Tensor
from pyboof.nn import _deepboof

LayerFunction = Callable[[Tensor, Tensor], object]


def host_layer(name: str, fn: LayerFunction, output_shape: Shape | None, dtype: DType) -> Any:
    def forward(java_input: Any, java_output: Any, java_traceback: Any) -> None:
        try:
            with borrowed(java_input) as x, borrowed(java_output) as out:
                fn(x, out)
        except BaseException:
            java_traceback.append(traceback.format_exc())
            raise

    layer_class = java_class("pyboof.internal.network.HostLayer")
    body = jpype.JProxy("pyboof.internal.network.HostLayer$Body", dict={"forward": forward})
    return layer_class(name, java_class(STOCK_CLASSES[dtype]), output_shape, body)


def layer(
    fn: LayerFunction, *, output_shape: ShapeLike | None = None, dtype: DTypeLike = "float32"
) -> Any:
    """A `deepboof.Function` that calls `fn(x, out)`, from any Java thread.

    `x` and `out` are tensors on DeepBoof's own arrays, with the batch as axis 0. `fn` must write
    all of `out`; what it returns is ignored. `output_shape` is that of one row, by default the
    input's. DeepBoof reuses the arrays, so copy whatever should outlast the call.
    """
    if not callable(fn):
        raise TypeError(f"layer needs a function of (x, out), but got {fn!r}.")
    shape = None if output_shape is None else _deepboof.row_shape(output_shape, "output_shape")
    name = f"Python layer {getattr(fn, '__name__', type(fn).__name__)}"
    return host_layer(name, fn, shape, _deepboof.network_dtype(dtype))

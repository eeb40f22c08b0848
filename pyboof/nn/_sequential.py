"""Makes a network of a list of layers."""

from collections.abc import Iterable
from typing import Any

from numpy.typing import DTypeLike

from pyboof._shape import ShapeLike
from pyboof.nn._deepboof import functions
from pyboof.nn._deepboof.builders import Recipe
from pyboof.nn._network import Network


def sequential(
    input_shape: ShapeLike, layers: Iterable[Any], *, dtype: DTypeLike | None = None
) -> Network:
    """A network of builders' layers and `deepboof.Function`s, in order.

    `input_shape` is that of one row. `dtype` is by default that of the first `Function`, or else
    float32. Weights are copied, unless they are "jvm" tensors of that dtype, which are shared.
    """
    items = list(layers)
    if not items:
        raise ValueError("sequential needs at least one layer, but got none.")
    for number, item in enumerate(items):
        if functions.is_function(item):
            items[number] = functions.as_function(item)
        elif not isinstance(item, Recipe):
            raise TypeError(
                f"layer {number} is {item!r}. Use a builder's result, such as relu(), "
                "layer(fn) or a deepboof.Function."
            )
    ready = (functions.dtype_of(item) for item in items if not isinstance(item, Recipe))
    chosen = functions.network_dtype(next(ready, "float32") if dtype is None else dtype)
    shape = takes = functions.row_shape(input_shape, "input_shape")
    for number, item in enumerate(items):
        try:
            if isinstance(item, Recipe):
                with functions.python_errors(item.name):
                    items[number] = item.build(shape, chosen)
            else:
                functions.initialize(functions.chain([item], chosen), shape)
        except ValueError as error:
            raise ValueError(f"layer {number} does not fit its input {shape}: {error}") from None
        shape = functions.row_shape(items[number].getOutputShape(), f"layer {number}'s output")
    return Network(functions.chain(items, chosen), takes)

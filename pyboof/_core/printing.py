"""How a tensor is shown."""

import math

import numpy as np

from pyboof._core.dtypes import Array

_MOST_ITEMS = 1000
_EDGE = 3


def preview(array: Array, count: int = 6) -> str:
    """The first few values, on one line."""
    shown = [str(array[np.unravel_index(i, array.shape)]) for i in range(min(count, array.size))]
    return f"[{', '.join([*shown, '...'] if array.size > count else shown)}]"


def describe(array: Array, backend: str) -> str:
    prefix = "tensor("
    # NumPy shortens only long axes, so many short ones would still print every value.
    if math.prod(min(length, 2 * _EDGE) for length in array.shape) > 2 * _MOST_ITEMS:
        values = preview(array)
    else:
        values = np.array2string(
            array, separator=", ", prefix=prefix, threshold=_MOST_ITEMS, edgeitems=_EDGE
        )
    shape = "" if 0 < array.size <= _MOST_ITEMS else f", shape={array.shape}"
    return f"{prefix}{values}{shape}, dtype={array.dtype}, backend={backend!r})"

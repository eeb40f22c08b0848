"""How a tensor is shown."""

import math

import numpy as np

from pyboof._core.devices import DeviceStore, fetched
from pyboof._core.dtypes import Array
from pyboof._core.store import Store

_MOST_ITEMS = 1000
_EDGE = 3
_PREFIX = "tensor("


def preview(array: Array, count: int = 6) -> str:
    """The first few values, on one line."""
    shown = [str(array[np.unravel_index(i, array.shape)]) for i in range(min(count, array.size))]
    return f"[{', '.join([*shown, '...'] if array.size > count else shown)}]"


def describe(store: Store) -> str:
    size = math.prod(store.shape)
    is_costly = isinstance(store, DeviceStore) and size > _MOST_ITEMS
    values = "[...]" if is_costly else _values(fetched(store))
    shape = "" if 0 < size <= _MOST_ITEMS else f", shape={store.shape}"
    return f"{_PREFIX}{values}{shape}, dtype={store.dtype}, backend={store.backend!r})"


def _values(array: Array) -> str:
    # NumPy shortens only long axes, so many short ones would still print every value.
    if math.prod(min(length, 2 * _EDGE) for length in array.shape) > 2 * _MOST_ITEMS:
        return preview(array)
    return np.array2string(
        array, separator=", ", prefix=_PREFIX, threshold=_MOST_ITEMS, edgeitems=_EDGE
    )

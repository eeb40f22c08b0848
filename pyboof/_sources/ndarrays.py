"""Takes ndarrays of numbers, and whatever NumPy can view as one."""

from typing import Any

import numpy as np

from pyboof._core import memory
from pyboof._core.dtypes import DTYPES, Array, DType, as_dtype, is_narrow, needs_dtype
from pyboof._core.store import Source
from pyboof._stores.arrow import ArrowStore

_HELD = frozenset(DTYPES)
_ARRAY_PROTOCOLS = ("__array__", "__array_interface__", "__array_struct__")


def check_unmasked(data: Array) -> None:
    if np.ma.is_masked(data):
        raise ValueError("a tensor has no mask, but this array hides values. Pass its filled().")


def from_ndarray(data: Array, dtype: DType | None = None) -> Source:
    if type(data) is not np.ndarray:
        check_unmasked(data)
    if data.dtype not in _HELD:
        if is_narrow(data.dtype):
            reason = f"its {data.dtype} had to be cast."
            return Source(ArrowStore(widened(data, dtype)), None, reason)
        as_dtype(data.dtype)  # Refuses all but another byte order.
    # A view of its own, so that setting the caller's shape or flags cannot change the tensor.
    store = ArrowStore(np.asarray(data).view())
    if not data.dtype.isnative:
        return Source(store, None, f"its byte order, {data.dtype.str}, is not native.", True)
    if not memory.has_element_strides(data):
        return Source(store, None, f"its strides {data.strides} are not whole elements.", True)
    return Source(store)


def widened(data: Array, dtype: DType | None) -> Array:
    """An array of a narrow type as float32, which holds every such value exactly."""
    if dtype is None:
        raise needs_dtype(str(data.dtype))
    return np.array(data, np.float32, order="C")


def offers_array(data: Any) -> bool:
    """Whether the data has a buffer or one of NumPy's protocols."""
    if any(hasattr(data, name) for name in _ARRAY_PROTOCOLS):
        return True
    try:
        memoryview(data).release()
    except (TypeError, BufferError):  # Java's arrays of objects raise the second.
        return False
    return True


def as_ndarray(data: Any) -> tuple[Array, bool]:
    """The array that the data offers, and whether that is on the data's own memory."""
    try:
        return np.asarray(memoryview(data)), True
    except TypeError:
        if not offers_array(data):
            lazy = " For a lazy query, call collect() first." if hasattr(data, "collect") else ""
            raise TypeError(
                f"cannot make a tensor from this {type(data).__name__}. Pass nested sequences, an "
                f"array, a numeric buffer, Arrow data or a Java tensor.{lazy}"
            ) from None
    try:
        array = np.asarray(data, copy=False)
    except ValueError:
        return np.asarray(data), False
    return array, not isinstance(array.base, bytes)  # Pillow's interface holds a snapshot.

"""Tries the protocols that data may offer, in a fixed order."""

from typing import Any

import numpy as np

from pyboof._core import memory
from pyboof._core.dtypes import Array, DType, as_dtype
from pyboof._core.store import Source
from pyboof._exports import Exporter
from pyboof._shape import MOST_AXES
from pyboof._sources import arrow, java
from pyboof._stores.arrow import ArrowStore

_DLPACK_HOST_DEVICES = (1, 3, 11)  # The CPU, and its memory as pinned by CUDA or ROCm.


def find_source(
    data: Any, dtype: DType | None = None, fill_null: Any = None, sharing_expected: bool = False
) -> Source:
    """`dtype` guides the reading of Python numbers only; the caller does any cast."""
    if isinstance(data, java.JavaObject):
        return java.from_java(data, sharing_expected)
    if isinstance(data, np.ndarray):
        return _from_ndarray(data)
    if isinstance(data, list | tuple | range | int | float | np.generic):
        array = _from_values(data, dtype)
        return Source(ArrowStore(array), None, "Python values have no buffer to share.", True)
    if not _is_shaped_for_numpy(data) and arrow.is_arrow(data):
        return arrow.from_arrow(data, fill_null)
    if hasattr(data, "__dlpack__"):
        return _from_dlpack(data)
    return _from_array_like(data)


def _is_shaped_for_numpy(data: Any) -> bool:
    """These may offer Arrow too, but there Pillow loses its shape and pandas' NaN becomes null."""
    dtype = getattr(data, "dtype", None)
    if isinstance(dtype, np.dtype):
        return dtype.kind != "O"
    return hasattr(type(data), "__array_interface__")


def _from_ndarray(data: Array) -> Source:
    if type(data) is not np.ndarray and np.ma.is_masked(data):
        raise ValueError("a tensor has no mask, but this array hides values. Pass its filled().")
    as_dtype(data.dtype)
    # A view of its own, so that setting the caller's shape or flags cannot change the tensor.
    store = ArrowStore(np.asarray(data).view())
    if not data.dtype.isnative:
        return Source(store, None, f"its byte order, {data.dtype.str}, is not native.", True)
    if not memory.has_element_strides(data):
        return Source(store, None, f"its strides {data.strides} are not whole elements.", True)
    return Source(store)


def _without_views(data: Any) -> Any:
    """Nested lists, with a copy in place of each "jvm" tensor.

    NumPy would hold a view of every one at once, and views of small Java arrays are limited.
    """
    if isinstance(data, Exporter):
        return data.to_numpy().copy() if data._store.fits_stock_layers else data
    if isinstance(data, list | tuple) and data and not isinstance(data[0], int | float):
        return [_without_views(item) for item in data]
    return data


def _from_values(data: Any, dtype: DType | None) -> Array:
    first = data
    for _ in range(MOST_AXES + 1):
        first = first[0] if isinstance(first, list | tuple) and first else None
    if first is not None:
        raise ValueError(f"a tensor has at most {MOST_AXES} axes, but these lists nest deeper.")
    try:
        array = np.array(data := _without_views(data))
    except ValueError as error:
        raise ValueError(
            f"the lists are ragged. Give every list at one depth the same length: {error}"
        ) from None
    if array.dtype.kind == "O" and all(isinstance(item, int | float) for item in array.flat):
        if dtype is None:
            raise OverflowError(f"no integer dtype holds {max(array.flat, key=abs)}. Use a float.")
    elif array.dtype.kind not in "biuf":
        raise TypeError(
            f"a tensor holds bools, ints and floats, but these values have dtype {array.dtype}."
        )
    # Reading integers again, in their own type, keeps large ones exact and refuses overflow.
    if dtype is not None and dtype != array.dtype and (dtype.kind in "iu" or array.dtype == object):
        return np.array(data, dtype)
    return array


def _from_dlpack(data: Any) -> Source:
    device = data.__dlpack_device__()
    if device[0] not in _DLPACK_HOST_DEVICES:
        raise ValueError(
            f"this {type(data).__name__} is on a GPU or other device (DLPack device type "
            f"{int(device[0])}), and pyboof shares CPU memory only. Move it first, as with .cpu()."
        )
    try:
        return _from_ndarray(np.from_dlpack(data))
    except (BufferError, RuntimeError) as error:
        raise TypeError(f"cannot take this {type(data).__name__} through DLPack: {error}") from None


def _from_array_like(data: Any) -> Source:
    try:
        return _from_ndarray(np.asarray(memoryview(data)))
    except TypeError:
        if not any(hasattr(data, f"__array{name}__") for name in ("", "_interface", "_struct")):
            raise TypeError(
                f"cannot make a tensor from this {type(data).__name__}. Pass nested lists, an "
                "array, a numeric buffer, Arrow data or a Java tensor."
            ) from None
    try:
        array = np.asarray(data, copy=False)
        if not isinstance(array.base, bytes):  # Pillow's interface holds a snapshot.
            return _from_ndarray(array)
    except ValueError:
        array = np.asarray(data)
    reason = f"a {type(data).__name__} offers only a copy."
    return Source(_from_ndarray(array).store, None, reason, True)

"""Tries the protocols that data may offer, in a fixed order."""

from typing import Any

import numpy as np

from pyboof._arrow import frames
from pyboof._core.dtypes import DType
from pyboof._core.store import Source
from pyboof._sources import java, values
from pyboof._sources.ndarrays import as_ndarray, from_ndarray

_PLAIN_VALUES = (list, tuple, range, *values.SCALARS)


def find_source(
    data: Any,
    dtype: DType | None = None,
    fill_null: Any = None,
    sharing_expected: bool = False,
    fetch: bool = False,
) -> Source:
    """The data's elements. The caller does any cast to `dtype`.

    `dtype` guides the reading of Python numbers, and admits types that a tensor cannot hold. An
    array on a GPU is refused, unless `fetch` allows a copy to the CPU.
    """
    if isinstance(data, java.JavaObject):
        if java.is_list(data):
            return values.from_values(list(data), dtype)
        return java.from_java(data, sharing_expected)
    if isinstance(data, np.ndarray):
        if data.dtype.kind == "O":
            return values.from_objects(data, dtype, fill_null)
        return from_ndarray(data, dtype)
    if isinstance(data, _PLAIN_VALUES):
        return values.from_values(data, dtype)
    from pyboof._sources import arrow, dlpack  # Slow to import.

    if (series := frames.as_series(data)) is not data and series.hasnans:
        data = series
    if arrow.is_arrow(data) and not _is_shaped_for_numpy(data):
        return arrow.from_arrow(data, dtype, fill_null)
    if hasattr(data, "__dlpack__"):
        return dlpack.from_dlpack(data, dtype, fetch)
    if values.is_sequence(data):
        return values.from_values(data, dtype)
    array, is_shared = as_ndarray(data)
    source = find_source(array, dtype, fill_null)
    if is_shared:
        return source
    return Source(source.store, None, f"this {type(data).__name__} offers only a copy.", True)


def _is_shaped_for_numpy(data: Any) -> bool:
    """These may offer Arrow too, but there Pillow loses its shape and pandas may copy."""
    dtype = getattr(data, "dtype", None)
    if not isinstance(dtype, np.dtype):
        return hasattr(type(data), "__array_interface__")
    if dtype.kind != "O":
        return True
    # A Series of arrays. Arrow would take only ndarrays of rank 1.
    return any(getattr(item, "ndim", 0) for item in np.asarray(data).flat)

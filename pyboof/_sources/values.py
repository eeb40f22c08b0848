"""Takes Python's own values: numbers, nested sequences, and arrays of objects."""

import math
import numbers
from collections import UserString
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa

from pyboof._arrow import frames
from pyboof._core.dtypes import (
    Array,
    DType,
    as_bool,
    filled,
    is_boolean,
    is_javas_boolean,
    is_narrow,
    needs_dtype,
    with_booleans,
)
from pyboof._core.store import Source
from pyboof._exports import Exporter
from pyboof._shape import MOST_AXES
from pyboof._sources import java, ndarrays
from pyboof._stores.arrow import ArrowStore

SCALARS = (int, float, np.generic, Decimal)
_TEXT = (str, UserString)
_BEYOND_INTEGERS = 2.0**65


def is_sequence(data: Any) -> bool:
    """Whether the data has items by position, and no array that would be quicker to read."""
    kind = type(data)
    if not hasattr(kind, "__getitem__") or hasattr(kind, "keys") or isinstance(data, _TEXT):
        return False
    if kind is np.nditer:
        return False  # Its length is the number of its operands.
    try:
        len(data)
    except TypeError:
        return False
    return not ndarrays.offers_array(data)


def from_values(data: Any, dtype: DType | None) -> Source:
    array = _array_of(_without_views(data), dtype)
    return Source(ArrowStore(array), None, "Python values have no buffer to share.", True)


def from_objects(data: Array, dtype: DType | None, fill_null: Any) -> Source:
    """Reads an ndarray of objects: numbers, or rows of one shape, of which some may be missing."""
    ndarrays.check_unmasked(data)
    items = data.reshape(-1).tolist()
    is_present = _present(items)
    present = [item for item, is_there in zip(items, is_present, strict=True) if is_there]
    source = from_values(present, dtype)
    array = source.store.array
    if len(present) < len(items):
        if fill_null is None:
            raise ValueError(
                f"item {is_present.index(False)} is missing, and a tensor cannot hold nulls. "
                "Pass fill_null to replace them, as pyboof.tensor(data, fill_null=0) does."
            )
        rows = array
        array = np.empty((len(items), *rows.shape[1:]), rows.dtype if dtype is None else dtype)
        array[is_present] = rows
        filled(array, np.logical_not(is_present), fill_null)
    return source._replace(store=ArrowStore(array.reshape(data.shape + array.shape[1:])))


def _present(items: list[Any]) -> list[bool]:
    """pandas marks a missing row with None or NaN, but among numbers NaN is a value."""
    if all(item is None or isinstance(item, SCALARS) for item in items):
        return [item is not None for item in items]
    return [not (item is None or (isinstance(item, float) and math.isnan(item))) for item in items]


def _without_views(data: Any, depth: int = 0) -> Any:
    """Nested lists for NumPy to read, with a copy in place of whatever lies in a Java array.

    NumPy would hold a view of every one at once, and views of small Java arrays are limited.
    """
    if depth > MOST_AXES:
        raise ValueError(f"a tensor has at most {MOST_AXES} axes, but these lists nest deeper.")
    if isinstance(data, list | tuple):
        if not data or (isinstance(data[0], SCALARS) and not is_javas_boolean(type(data[0]))):
            return data
    elif is_javas_boolean(type(data)):
        return as_bool(data)
    elif isinstance(data, Exporter):
        return data.to_numpy().copy() if data._store.backend == "jvm" else data.to_numpy()
    elif isinstance(data, np.ndarray):
        if type(data) is not np.ndarray:
            ndarrays.check_unmasked(data)
        if data.dtype.kind != "O":
            return data
        return _without_views(data.tolist(), depth + (data.ndim == 0))
    elif isinstance(data, java.JavaObject) and not isinstance(data, SCALARS):
        if not java.is_list(data):
            return java.from_java(data, sharing_expected=False).store.array.copy()
    elif isinstance(data, pa.BinaryScalar):  # Text too. NumPy would read its buffer as int8.
        raise TypeError(f"a tensor holds bools, ints and floats, but got {data!r:.80}.")
    elif frames.hides_nulls(data):
        raise ValueError(
            f"a {type(data).__name__} in this list has nulls, which a tensor cannot hold. Pass "
            "each item through tensor(item, fill_null=...) first."
        )
    elif isinstance(data, (*SCALARS, range)) or not is_sequence(data):
        return data
    else:
        return _without_views([data[index] for index in range(len(data))], depth)
    return [_without_views(item, depth + 1) for item in data]


def _is_whole(item: Any) -> bool:
    return type(item) is int or is_boolean(type(item))


def _array_of(data: Any, dtype: DType | None) -> Array:
    try:
        array = with_booleans(np.array(data), data)
    except ValueError as error:
        raise ValueError(
            f"the lists are ragged. Give every list at one depth the same length: {error}"
        ) from None
    if is_narrow(array.dtype):
        return ndarrays.widened(array, dtype)
    if array.dtype.kind == "O" and all(isinstance(x, numbers.Real | Decimal) for x in array.flat):
        return _cast_objects(array, dtype)
    if array.dtype.kind not in "biuf":
        raise TypeError(
            f"a tensor holds bools, ints and floats, but these values have dtype {array.dtype}."
        )
    # Reading integers again, in their own type, keeps large ones exact and refuses overflow.
    if dtype is not None and dtype != array.dtype and dtype.kind in "iu":
        return np.array(data, dtype)
    # NumPy makes floats of integers if only some of them need uint64.
    may_be_rounded = dtype is None and array.dtype == np.float64 and (array >= 2.0**63).any()
    if may_be_rounded and all(map(_is_whole, np.array(data, object).flat)):
        return (
            np.array(data, np.uint64)
            if array.min() >= 0
            else _cast_objects(np.array(data, object), None)
        )
    return array


def _cast_objects(array: Array, dtype: DType | None) -> Array:
    """Casts numbers for which NumPy has no type: decimals, fractions and huge integers."""
    if dtype is None:
        for item in array.flat:
            if not isinstance(item, int | float | np.generic):
                raise needs_dtype(type(item).__name__)
        raise OverflowError(f"no integer dtype holds {max(array.flat, key=abs)}. Use a float.")
    if dtype.kind in "iu":
        for item in array.flat:
            # Python would take hours to spell out the digits of Decimal("1e999999999").
            if abs(float(item)) > _BEYOND_INTEGERS:
                raise OverflowError(f"{dtype} cannot hold {item}. Use a float dtype.")
    return np.array(array.tolist(), dtype)

"""An ndarray as an Arrow column, on the same memory where it is contiguous."""

import contextlib
import math
from typing import Any

import numpy as np
import pyarrow as pa

from pyboof._arrow import cdata
from pyboof._core import memory
from pyboof._core.dtypes import Array, DType
from pyboof._core.store import Names

_INT32_MAX = 2**31 - 1


def _value_type(dtype: DType) -> Any:
    return pa.bool8() if dtype.kind == "b" else pa.from_numpy_dtype(dtype)


def _check_rank(shape: tuple[int, ...]) -> None:
    if not shape:
        raise ValueError("an Arrow column needs rows, but this has rank 0. Use reshape((1,)).")


def column_type(shape: tuple[int, ...], dtype: DType, names: Names) -> Any:
    _check_rank(shape)
    if len(shape) == 1:
        return _value_type(dtype)
    if max(*shape[1:], math.prod(shape[1:])) > _INT32_MAX:
        raise OverflowError(
            f"a row of an Arrow tensor column holds at most {_INT32_MAX} elements, but shape "
            f"{shape} has more. Reshape it to more and shorter rows."
        )
    # Arrow names either every axis of a row or none.
    row_names = names[1:] if names and None not in names[1:] else None
    return pa.fixed_shape_tensor(_value_type(dtype), shape[1:], dim_names=row_names)


def _flat(array: Array, value_type: Any) -> Any:
    if not array.flags.c_contiguous:
        contiguous = memory.allocate(array.shape, array.dtype)
        contiguous[...] = array
        array = contiguous
    flat = array.reshape(-1)
    if value_type == pa.bool_():
        return pa.array(flat)
    return pa.Array.from_buffers(value_type, flat.size, [None, pa.py_buffer(flat.view(np.uint8))])


def _fixed_lists(values: Any, rows: int, list_type: Any) -> Any:
    return pa.Array.from_buffers(list_type, rows, [None], children=[values])


def _plain_lists(array: Array) -> Any:
    _check_rank(array.shape)
    column = _flat(array, pa.from_numpy_dtype(array.dtype))
    for axis in range(array.ndim - 1, 0, -1):
        is_large = len(column) > _INT32_MAX
        offsets = np.arange(math.prod(array.shape[:axis]) + 1, dtype="i8" if is_large else "i4")
        offsets *= array.shape[axis]
        column = (pa.LargeListArray if is_large else pa.ListArray).from_arrays(offsets, column)
    return column


def to_arrow(array: Array, names: Names, lists: bool = False) -> Any:
    if lists:
        return _plain_lists(array)
    kind = column_type(array.shape, array.dtype, names)
    values = _flat(array, _value_type(array.dtype))
    if array.ndim == 1:
        return values
    return pa.ExtensionArray.from_storage(kind, _fixed_lists(values, len(array), kind.storage_type))


def spread(column: Any, valid: Array) -> Any:
    """The column's rows at the true places of `valid`, with nulls between them."""
    return column.take(pa.array(np.cumsum(valid) - 1, mask=~valid))


def as_requested(array: Array, names: Names, requested_schema: Any) -> Any:
    """The column in the consumer's type, from the first of its layouts that casts to it."""
    column = to_arrow(array, names)
    if requested_schema is None:
        return column
    wanted = cdata.field_in(requested_schema).type
    if wanted == column.type:
        return column
    with contextlib.suppress(pa.ArrowException):
        return column.cast(wanted)
    if isinstance(wanted, pa.BaseExtensionType):
        return column  # The protocol lets a producer answer in its own type.
    return _plain_lists(array).cast(wanted)


def stream(column: Any) -> Any:
    return pa.chunked_array([column]).__arrow_c_stream__()

"""Casts Arrow's decimals, alone or in lists, to a type that a tensor can hold."""

from typing import Any

import pyarrow as pa

from pyboof._core.dtypes import DType, needs_dtype
from pyboof._shape import MOST_AXES


def with_items(kind: Any, item: Any, depth: int = 0) -> Any:
    """The type with `item` in place of its decimals, or None if it holds no decimals."""
    if pa.types.is_decimal(kind):
        return item
    is_list = isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType)
    if not is_list or depth == MOST_AXES:
        return None
    if (inner := with_items(kind.value_type, item, depth + 1)) is None:
        return None
    if isinstance(kind, pa.FixedSizeListType):
        return pa.list_(inner, kind.list_size)
    return pa.large_list(inner) if isinstance(kind, pa.LargeListType) else pa.list_(inner)


def as_floats(field: Any) -> Any:
    """The field as it would be with floats in place of any decimals."""
    kind = with_items(field.type, pa.float64())
    return field if kind is None else field.with_type(kind)


def cast(field: Any, chunks: list[Any], dtype: DType | None) -> tuple[Any, list[Any]]:
    """A decimal column as integers of `dtype`, or else as float64."""
    if dtype is None:
        raise needs_dtype(f"Arrow's {field.type!s:.200}")
    column = pa.chunked_array(chunks, field.type)
    column.validate(full=True)  # pyarrow's kernels trust the offsets.
    if dtype.kind in "iu":
        column = _as_integers(column, dtype)
    else:
        # Arrow's direct cast misses the nearest float for about one price in eight.
        text = column.cast(with_items(field.type, pa.large_string()))
        column = text.cast(as_floats(field).type)
    return field.with_type(column.type), column.chunks


def _as_integers(column: Any, dtype: DType) -> Any:
    import pyarrow.compute as pc  # It is slow to import.

    kind = with_items(column.type, pa.from_numpy_dtype(dtype))
    try:
        return column.cast(options=pc.CastOptions(kind, allow_decimal_truncate=True))
    except pa.ArrowInvalid as error:
        raise OverflowError(
            f"{dtype} cannot hold these decimals ({error}). Use a wider dtype, or a float one."
        ) from None

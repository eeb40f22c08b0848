"""Turns pandas' frames and series into Arrow data. In them NaN is a value, and stays one."""

import sys
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow.types import is_floating

from pyboof._arrow import objects


def _is_a(data: Any, name: str, library: str = "pandas") -> bool:
    # The library may be absent, or another thread may be half way through importing it.
    return isinstance(data, getattr(sys.modules.get(library), name, ()))


def is_frame(data: Any) -> bool:
    """Whether this is a frame of pandas or polars, whose rows are all in memory."""
    return _is_a(data, "DataFrame") or _is_a(data, "DataFrame", "polars")


def _with_nans(series: Any, column: Any) -> Any:
    """`column` is what pyarrow has made of the series, with a null for each NaN."""
    if not isinstance(series.dtype, np.dtype) or not any(map(_has_null_floats, column.chunks)):
        return column
    kind = inner = column.type
    while pa.types.is_list(inner):
        inner = inner.value_type
    if is_floating(inner):
        missing = None if is_floating(kind) else series.isna().to_numpy()  # As a whole row.
        return pa.chunked_array([pa.array(series.to_numpy(), kind, missing, from_pandas=False)])
    # These are records. In a field of any other type, a NaN does stand for a null.
    rows = [_nans_back(*pair, kind) for pair in zip(series, column.to_pylist(), strict=True)]
    return pa.chunked_array([pa.array(rows, kind)])


def _has_null_floats(array: Any) -> bool:
    if pa.types.is_struct(array.type):
        return any(map(_has_null_floats, array.flatten()))
    if pa.types.is_list(array.type):
        return _has_null_floats(array.flatten())
    return is_floating(array.type) and bool(array.null_count)


def _nans_back(given: Any, kept: Any, kind: Any) -> Any:
    if kept is None:
        return given if is_floating(kind) and isinstance(given, float | np.floating) else None
    if isinstance(kept, dict):
        return {f.name: _nans_back(given.get(f.name), kept[f.name], f.type) for f in kind}
    if isinstance(kept, list):
        return [_nans_back(*pair, kind.value_type) for pair in zip(given, kept, strict=True)]
    return kept


def _table(frame: Any, **options: Any) -> Any:
    table = pa.Table.from_pandas(frame, **options)
    for index, (_, series) in enumerate(frame.items()):
        table = table.set_column(index, table.field(index), _with_nans(series, table[index]))
    return table


def require_unchanged(data: Any, table: Any) -> None:
    """If the data is a frame, refuses a table that has changed one of its objects."""
    for index, (name, series) in enumerate(data.items() if _is_a(data, "DataFrame") else ()):
        try:
            if series.dtype == object:
                objects.require_unchanged(series, table[index])
        except ValueError as error:
            error.add_note(f"It is in column {name!r:.80}.")
            raise


def has_own_type(data: Any) -> bool:
    """Whether this is a series of a type that NumPy lacks, such as periods or categories."""
    return _is_a(data, "Series") and not isinstance(data.dtype, np.dtype)


def holds_structs(data: Any) -> bool:
    """Whether this is a series of records, which `tensor` would take for a table."""
    if _is_a(data, "Series", "polars"):
        return bool(data.dtype.base_type().__name__ == "Struct")
    is_objects = _is_a(data, "Series") and data.dtype == object
    return is_objects and any(isinstance(item, dict) for item in data)


def as_series(data: Any) -> Any:
    """One of pandas' own arrays, or an index on one, as a series, and anything else as it is.

    Only a series offers Arrow data. The others offer NumPy floats, with a NaN for each null.
    """
    is_bare = _is_a(data, "Index") or _is_a(data, "ExtensionArray", "pandas.api.extensions")
    if is_bare and _is_for_arrow(data.dtype):
        return sys.modules["pandas"].Series(data, copy=False)
    return data


def _is_for_arrow(dtype: Any) -> bool:
    return hasattr(dtype, "__from_arrow__") or dtype.name == "category"


def hides_nulls(data: Any) -> bool:
    """Whether this is a column or frame with nulls, which NumPy would not be told of."""
    if _is_a(data, "DataFrame"):
        return any(hides_nulls(series) for _, series in data.items())
    if _is_a(series := as_series(data), "Series"):
        return _is_for_arrow(series.dtype) and bool(series.hasnans)
    if _is_a(data, "DataFrame", "polars"):
        return any(map(hides_nulls, data))
    if _is_a(data, "Series", "polars"):
        return bool(data.has_nulls())
    return isinstance(data, pa.Array | pa.ChunkedArray) and data.null_count > 0


def differ_in_index(columns: Iterable[Any]) -> bool:
    """Whether pandas would pair the rows of these series in another way than by position."""
    indexes = [column.index for column in columns if _is_a(column, "Series")]
    return not all(index.equals(indexes[0]) for index in indexes[1:])


def number_columns(data: Any) -> list[Any]:
    """The series of a frame that has nothing but numbers, and none for anything else."""
    if _is_a(data, "DataFrame", "polars"):
        flag = sys.modules["polars"].Boolean
        is_numeric = all(k.is_integer() or k.is_float() or k == flag for k in data.dtypes)
        return list(data) if is_numeric else []
    is_numeric = _is_a(data, "DataFrame") and all(kind.kind in "biuf" for kind in data.dtypes)
    return [series for _, series in data.items()] if is_numeric else []


def keeping_nans(data: Any) -> Any:
    """A frame as a table, a series as a column, and anything else as it is."""
    if _is_a(data, "Series"):
        return _with_nans(data, pa.chunked_array(data))
    if not _is_a(data, "DataFrame"):
        return data
    # Unless told, pyarrow keeps no column for an index whose ids happen to be evenly spaced.
    return _table(data, preserve_index=None if data.index.names == [None] else True)


def indexed_table(data: Any) -> Any:
    """A frame as a table for Java, and anything else as it is.

    pyarrow keeps an index or not by whether its values are evenly spaced. Here an index is left out
    only if it has no name and holds integers, which are taken to number the rows.
    """
    if not _is_a(data, "DataFrame"):
        return data
    numbers_rows = data.index.names == [None] and data.index.dtype.kind in "iu"
    require_unchanged(data, table := _table(data, preserve_index=not numbers_rows))
    return table

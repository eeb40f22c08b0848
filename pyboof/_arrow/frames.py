"""Turns pandas' frames and series into Arrow data. In them NaN is a value, and stays one."""

import sys
from collections.abc import Container, Iterable, Iterator
from numbers import Number
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow.types import is_floating

from pyboof._arrow import cells, objects


def _is_a(data: Any, name: str, library: str = "pandas") -> bool:
    # The library may be absent, or another thread may be half way through importing it.
    return isinstance(data, getattr(sys.modules.get(library), name, ()))


def is_frame(data: Any) -> bool:
    """Whether this is a frame of pandas or polars, whose rows are all in memory."""
    return _is_a(data, "DataFrame") or _is_a(data, "DataFrame", "polars")


def is_series(data: Any) -> bool:
    return _is_a(data, "Series") or _is_a(data, "Series", "polars")


def is_multi_index(data: Any) -> bool:
    return _is_a(data, "MultiIndex")


def may_end_early(data: Any) -> bool:
    """Before DuckDB 2, a stream ends with no error once another call has used its connection."""
    is_relation = _is_a(data, "DuckDBPyRelation", "duckdb")
    return is_relation and sys.modules["duckdb"].__version__.startswith(("0.", "1."))


def _with_nans(series: Any, column: Any) -> Any:
    """`column` is what pyarrow has made of the series, with a null for each NaN."""
    if series.dtype == object:
        objects.require_whole_halves(series, column.type)
    elif series.dtype.name == "category" and series.dtype.categories.dtype == object:
        _require_whole_categories(series.dtype.categories.to_numpy(), column.type.value_type)
    if not isinstance(series.dtype, np.dtype) or not any(map(_has_null_floats, column.chunks)):
        return column
    rows = series.to_numpy()
    if series.dtype == object:
        rows = [_with_nones(row, column.type) for row in rows]
    return pa.chunked_array([pa.array(rows, column.type, from_pandas=False)])


def _require_whole_categories(categories: Any, kind: Any) -> None:
    objects.require_whole_halves(categories, kind)
    plain = cells.prepared(categories)
    if plain is not categories and pa.array(plain).to_pylist() != pa.array(categories).to_pylist():
        raise ValueError(
            "a category holds Java's null, which would become a zero. Call astype(object) first."
        )


def _has_null_floats(array: Any) -> bool:
    if pa.types.is_struct(array.type):
        return any(map(_has_null_floats, array.flatten()))
    if pa.types.is_list(array.type):
        return _has_null_floats(array.flatten())
    return is_floating(array.type) and bool(array.null_count)


def _with_nones(value: Any, kind: Any) -> Any:
    """With None for whatever pandas takes for missing, but for a NaN in the place of a float."""
    if isinstance(value, dict):
        return {name: _with_nones(item, kind[name].type) for name, item in value.items()}
    if isinstance(value, np.ndarray) and value.dtype != object:
        return value
    if isinstance(value, list | tuple | set | np.ndarray) and pa.types.is_list(kind):
        inner = kind.value_type
        return [_with_nones(item, inner) for item in value]
    if isinstance(value, float | np.floating) and is_floating(kind):
        return value
    return None if sys.modules["pandas"].isna(value) is True else value


def _prepared(series: Any) -> Any:
    """The series, or one with the same values in a form that pyarrow reads rightly."""
    if series.dtype != object or (items := cells.prepared(given := series.to_numpy())) is given:
        return series
    return sys.modules["pandas"].Series(np.fromiter(items, object), series.index, object)


def _prepared_index(index: Any) -> Any:
    pandas = sys.modules["pandas"]
    if is_multi_index(index):
        return index.set_levels(list(map(_prepared_index, index.levels)), verify_integrity=False)
    if index.dtype != object:
        return index
    labels = _prepared(pandas.Series(index.to_numpy(), dtype=object)).to_numpy()
    return pandas.Index(labels, object, name=index.name)


def _table(frame: Any, **options: Any) -> Any:
    # pyarrow stores names as text, but it confuses numbers with other levels' and columns' names.
    given, numbers = frame.index.names, (Number, np.bool_)
    if frame.index.dtype == object or any(isinstance(name, numbers) for name in given):
        names = [str(name) if isinstance(name, numbers) else name for name in given]
        frame = frame.copy(deep=False)
        frame.index = _prepared_index(frame.index).set_names(names)
    for index, (_, series) in enumerate(frame.items()):
        if (plain := _prepared(series)) is not series:
            frame = frame.copy(deep=False)
            frame.isetitem(index, plain)
    table = pa.Table.from_pandas(frame, **options)
    for index, values in zip(range(table.num_columns), _columns_and_levels(frame), strict=False):
        table = table.set_column(index, table.field(index), _with_nans(values, table[index]))
    return table


def _columns_and_levels(frame: Any) -> Iterator[Any]:
    """In the order of a table's columns. The table may have none for the index."""
    yield from (series for _, series in frame.items())
    # pandas looks for a level's number among the names first, and those may be numbers too.
    index = frame.index.set_names([None] * frame.index.nlevels)
    yield from map(index.get_level_values, range(index.nlevels))


def _has_polars_objects(kind: Any) -> bool:
    if hasattr(kind, "fields"):
        return any(_has_polars_objects(field.dtype) for field in kind.fields)
    if hasattr(kind, "ext_storage"):
        return _has_polars_objects(kind.ext_storage())
    return _has_polars_objects(kind.inner) if hasattr(kind, "inner") else bool(kind.is_object())


def _is_polars_objects(data: Any) -> bool:
    return _is_a(data, "Series", "polars") and _has_polars_objects(data.dtype)


def refuse_polars_objects(data: Any, names: Container[str] | None = None) -> None:
    for series in data if _is_a(data, "DataFrame", "polars") else [data]:
        if _is_polars_objects(series) and (names is None or series.name in names):
            raise TypeError(
                f"column {series.name!r:.80} holds Python objects, of which polars gives only the "
                "addresses. Convert them, as with map_elements(str, return_dtype=polars.String)."
            )


def require_unchanged(data: Any, table: Any, names: Container[str] | None = None) -> None:
    """If the data is a frame, refuses a table that has changed one of its objects."""
    refuse_polars_objects(data, names)
    if not _is_a(data, "DataFrame"):
        return
    given = _columns_and_levels(data)
    for name, values, column in zip(table.column_names, given, table.columns, strict=False):
        try:
            if names is None or name in names:
                require_same_objects(values, column)
        except (ValueError, OverflowError) as error:
            error.add_note(f"It is in column {name!r:.80}.")
            raise


def require_same_objects(data: Any, column: Any) -> None:
    """For a series or an index, and the column that has been made of it."""
    if _is_a(data, "Series") or _is_a(data, "Index"):
        if data.dtype.name == "category":
            data = data.dtype.categories
            column = pa.array(data)
        if data.dtype == object:
            objects.require_unchanged(data, column)


def require_same_keys(data: Any, table: Any) -> None:
    """If the data is a frame, refuses a table whose rows would not have its dicts as they are."""
    for index, (name, series) in enumerate(data.items() if _is_a(data, "DataFrame") else ()):
        if series.dtype == object and not objects.have_same_keys(series, table[index].type):
            raise ValueError(
                f"the dicts in column {name!r:.80} differ in their keys, and each would get all. "
                'Return frame.to_dict("records").'
            )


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
    if _is_bare(data) and _is_for_arrow(data.dtype):
        return sys.modules["pandas"].Series(data, copy=False)
    return data


def objects_as_series(data: Any) -> Any:
    """An index or one of pandas' arrays that holds objects as a series, and else as it is."""
    if _is_bare(data) and data.dtype.name == "object":
        return sys.modules["pandas"].Series(np.asarray(data), dtype=object)
    return data


def _is_bare(data: Any) -> bool:
    return _is_a(data, "Index") or _is_a(data, "ExtensionArray", "pandas.api.extensions")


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
    frame = data.to_frame() if _is_a(data, "Series", "polars") else data
    for name, kind in frame.schema.items() if _is_a(frame, "DataFrame", "polars") else ():
        if str(kind) in ("Int128", "UInt128"):
            raise TypeError(
                f"column {name!r:.80} is {kind}, which Arrow lacks. Cast it to Int64 or Decimal."
            )
    if _is_a(data, "DataFrame", "polars") and any(map(_is_polars_objects, data)):
        return pa.table(data)  # Its other columns can be read, once `require_unchanged` has agreed.
    if _is_a(data, "Series"):
        if _is_a(data.dtype, "SparseDtype"):
            raise TypeError(f"this Series is {data.dtype}. Pass its sparse.to_dense().")
        return _with_nans(data := _prepared(data), pa.chunked_array(data))
    if not _is_a(data, "DataFrame"):
        return data
    # Unless told, pyarrow keeps no column for an index whose ids happen to be evenly spaced.
    return _table(data, preserve_index=None if data.index.names == [None] else True)


def _numbers_rows(index: Any) -> bool:
    return bool(index.names == [None] and index.dtype.kind in "iu")


def has_labels(data: Any) -> bool:
    """Whether this is a series whose index does more than number its rows."""
    return _is_a(data, "Series") and not _numbers_rows(data.index)


def indexed_table(data: Any) -> Any:
    """A frame as a table for Java, and anything else as it is.

    pyarrow keeps an index or not by whether its values are evenly spaced. Here an index is left out
    only if it has no name and holds integers, which are taken to number the rows.
    """
    if not _is_a(data, "DataFrame"):
        return data
    require_unchanged(data, table := _table(data, preserve_index=not _numbers_rows(data.index)))
    # With no columns, pyarrow would give it no rows.
    return table if table.num_columns else pa.table({"": pa.nulls(len(data))}).select([])

"""Takes tables and streams of record batches from any library."""

from collections.abc import Sized
from typing import Any

import pyarrow as pa

from pyboof._arrow import batches, cdata, cells, frames, metadata, shaping, vectors


def is_table(field: Any) -> bool:
    is_extension = b"ARROW:extension:name" in (field.metadata or {})
    return pa.types.is_struct(field.type) and not (is_extension or vectors.is_vector(field.type))


def batches_of(data: Any) -> Any:
    """A `RecordBatchReader` on `data`, or None if it is a single column or not Arrow at all."""
    given, data = data, frames.keeping_nans(data)
    frames.require_unchanged(given, data)
    # pyarrow's own objects skip the C interface, which would turn any exception into its text.
    if isinstance(data, pa.RecordBatchReader):
        return data
    if isinstance(data, pa.RecordBatch):
        data = pa.Table.from_batches([data])
    if isinstance(data, pa.Table):
        return data.to_reader()
    if hasattr(data, "__arrow_c_stream__"):
        capsule = data.__arrow_c_stream__()
        if (field := cdata.stream_field(capsule)) is None or is_table(field):
            return pa.RecordBatchReader.from_stream(cdata.Offer("__arrow_c_stream__", capsule))
    # An image may offer an Arrow array too, and fail when asked for it.
    elif hasattr(data, "__arrow_c_array__") and not hasattr(type(data), "__array_interface__"):
        field, array = cdata.import_array(data)
        if is_table(field):
            schema = pa.schema(list(array.type), field.metadata or None)
            return batches_of(pa.RecordBatch.from_arrays(array.flatten(), schema=schema))
    return None


def _may_be_read_once(data: Any) -> bool:
    return hasattr(data, "__arrow_c_stream__") and not isinstance(data, Sized)


def held(data: Any) -> Any:
    """Data that can be asked for its stream again, once `batches_of` has found a single column."""
    if _may_be_read_once(data) and not isinstance(data, pa.RecordBatchReader):
        return cdata.Offer("__arrow_c_stream__", data.__arrow_c_stream__())
    return data


def gathered(data: Any) -> Any:
    """A stream as a table or a column, which can be read twice, and anything else as it is."""
    if not _may_be_read_once(data):
        return data
    if isinstance(data, pa.RecordBatchReader):
        return batches.table_of(data)
    field, column = _field_and_column(data)
    if column.null_count:
        return column
    if is_table(field):
        return pa.table(column.flatten(), schema=pa.schema(list(field.type), field.metadata))
    # Only a table keeps the field, with the shape of an extension that pyarrow does not know.
    is_shaped = field.metadata and shaping.positions(field) is not None
    return pa.table([column], schema=pa.schema([field])) if is_shaped else column


def fields_of(data: Any) -> list[Any]:
    """The columns of a table, or the one field of a single column. No row is read."""
    if isinstance(data, pa.Table | pa.RecordBatch | pa.RecordBatchReader):
        return list(data.schema)
    if hasattr(data, "__arrow_c_stream__"):
        field = cdata.stream_field(data.__arrow_c_stream__())
    else:
        field = cdata.field_in(data.__arrow_c_array__()[0])
    if field is None:
        return []
    return list(field.type) if is_table(field) else [field]


def rows_of(data: Any) -> list[Any]:
    """A dict for each row of a table, or the values of a single column."""
    frames.require_same_keys(data, table := frames.indexed_table(data))
    # A column of structs passes for a table, but a table cannot have a row that is null.
    if not _is_column(table) and (chunks := batches_of(table := held(table))) is not None:
        field = pa.field("", pa.struct(chunks.schema))
    else:
        frames.refuse_polars_objects(table)
        field, column = _field_and_column(frames.keeping_nans(table))
        frames.require_same_objects(table, column)
        chunks = [column]
    fields = list(field.type) if is_table(field) else [field]
    if len(set(names := [each.name for each in fields])) < len(names):
        raise ValueError(f"a row cannot hold all of the columns {names}. Rename the repeats.")
    refuse_periods(fields)
    maps = "strict" if is_table(field) else None
    rows = [row for chunk in chunks for row in chunk.to_pylist(maps_as_pydicts=maps)]
    return shaping.shaped(rows, field)


def _is_column(data: Any) -> bool:
    is_array = hasattr(data, "__arrow_c_array__") and not isinstance(data, pa.RecordBatch)
    return is_array or isinstance(data, pa.ChunkedArray) or frames.is_series(data)


def refuse_periods(fields: Any) -> None:
    for field in filter(metadata.holds_periods, fields):
        raise TypeError(
            f"column {field.name!r:.80} holds pandas' periods, which would arrive as bare counts. "
            "Convert them with astype(str) or to_timestamp()."
        )


def _field_and_column(data: Any) -> tuple[Any, Any]:
    if hasattr(data, "__arrow_c_stream__"):
        return cdata.import_stream(data)
    if hasattr(data, "__arrow_c_array__"):
        return cdata.import_array(data)
    column = pa.array(cells.prepared(data))
    return pa.field("", column.type), column


def column_of(data: Any) -> Any:
    return _field_and_column(data)[1]

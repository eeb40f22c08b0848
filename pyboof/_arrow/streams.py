"""Takes tables and streams of record batches from any library."""

from collections.abc import Container, Iterator, Sized
from typing import Any

import pyarrow as pa

from pyboof._arrow import cdata, cells, frames, metadata, shaping, vectors


def _is_table(field: Any) -> bool:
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
        if (field := cdata.stream_field(capsule)) is None or _is_table(field):
            return pa.RecordBatchReader.from_stream(cdata.Offer("__arrow_c_stream__", capsule))
    # An image may offer an Arrow array too, and fail when asked for it.
    elif hasattr(data, "__arrow_c_array__") and not hasattr(type(data), "__array_interface__"):
        capsules = data.__arrow_c_array__()
        entries = cdata.schema_metadata(capsules[0])
        array = pa.array(cdata.Offer("__arrow_c_array__", capsules))
        if _is_table(pa.field("", array.type, metadata=entries)):
            schema = pa.schema(list(array.type), entries or None)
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
        return table_of(data)
    field, column = _field_and_column(data)
    if column.null_count:
        return column
    if _is_table(field):
        return pa.table(column.flatten(), schema=pa.schema(list(field.type), field.metadata))
    # Only a table keeps the field, with the shape of an extension that pyarrow does not know.
    is_shaped = field.metadata and shaping.positions(field) is not None
    return pa.table([column], schema=pa.schema([field])) if is_shaped else column


def table_of(reader: Any) -> Any:
    return pa.Table.from_batches(list(checked(reader)), reader.schema)


def checked(reader: Any, names: Container[str] | None = None) -> Iterator[Any]:
    """Batches in which these columns, or else all, have the types that the stream declares.

    pyarrow does not check a generator's, and their bytes would be read as those types.
    """
    schema = reader.schema
    for batch in reader:
        if batch.schema != schema:
            if batch.schema.names != schema.names:
                raise _misfit(batch, schema)
            for index, field in enumerate(schema):
                if names is None or field.name in names:
                    batch = batch.set_column(index, field, _as_declared(batch, index, schema))
        yield batch


def _as_declared(batch: Any, index: int, schema: Any) -> Any:
    column, kind = batch.column(index), schema.field(index).type
    if column.type == kind:
        return column
    if pa.types.is_null(column.type):  # pandas has given it nothing but None.
        return pa.nulls(len(column), kind)
    if str(column.type).replace(" not null", "") == str(kind).replace(" not null", ""):
        return column.cast(kind)
    raise _misfit(batch, schema)


def _misfit(batch: Any, schema: Any) -> ValueError:
    found, declared = ([f"{each.name}: {each.type}" for each in x] for x in (batch.schema, schema))
    return ValueError(
        f"a batch has the columns {found}, but its stream has {declared}. Give each batch the "
        "stream's schema."
    )


def next_batch(reader: Any) -> Any:
    """None at the end. pyarrow does not check that a generator's batches have the schema."""
    try:
        batch = next(reader, None)
    except BaseException:
        del reader  # A scanner keeps its error, and so this frame, in a cycle that gc cannot see.
        raise
    schema = reader.schema
    if batch is None or (batch.schema.names, batch.schema.types) == (schema.names, schema.types):
        return batch
    raise _misfit(batch, schema)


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
    return list(field.type) if _is_table(field) else [field]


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
    fields = list(field.type) if (is_table := _is_table(field)) else [field]
    if len(set(names := [each.name for each in fields])) < len(names):
        raise ValueError(f"a row cannot hold all of the columns {names}. Rename the repeats.")
    refuse_periods(fields)
    maps = "strict" if is_table else None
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
    """Unlike a type, a field has the metadata of an extension that pyarrow does not know."""
    if hasattr(data, "__arrow_c_stream__"):
        entries = cdata.stream_metadata(capsule := data.__arrow_c_stream__())
        column = pa.chunked_array(cdata.Offer("__arrow_c_stream__", capsule))
    elif hasattr(data, "__arrow_c_array__"):
        entries = cdata.schema_metadata((capsules := data.__arrow_c_array__())[0])
        column = pa.array(cdata.Offer("__arrow_c_array__", capsules))
    else:
        entries, column = {}, pa.array(cells.prepared(data))
    return pa.field("", column.type, metadata=entries), column


def column_of(data: Any) -> Any:
    return _field_and_column(data)[1]

"""Takes tables and streams of record batches from any library."""

from typing import Any

import pyarrow as pa

from pyboof._arrow import cdata, vectors


def _is_table(field: Any) -> bool:
    is_extension = b"ARROW:extension:name" in (field.metadata or {})
    return pa.types.is_struct(field.type) and not (is_extension or vectors.is_vector(field.type))


def batches_of(data: Any) -> Any:
    """A `RecordBatchReader` on `data`, or None if it is a single column or not Arrow at all."""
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


def fields_of(data: Any) -> list[Any]:
    """The columns of a table, or the one field of a single column. No row is read."""
    if isinstance(data, pa.Table | pa.RecordBatch | pa.RecordBatchReader):
        return list(data.schema)
    if hasattr(data, "__arrow_c_stream__"):
        field = cdata.stream_field(data.__arrow_c_stream__())
    else:
        field = pa.field(cdata.Offer("__arrow_c_schema__", data.__arrow_c_array__()[0]))
    if field is None:
        return []
    return list(field.type) if _is_table(field) else [field]


def rows_of(data: Any) -> list[Any]:
    """A dict for each row of a table, or the values of a single column."""
    if (reader := batches_of(data)) is not None:
        return [row for batch in reader for row in batch.to_pylist()]
    column = pa.chunked_array(data) if hasattr(data, "__arrow_c_stream__") else pa.array(data)
    return list(column.to_pylist())

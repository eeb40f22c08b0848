"""Takes tables and streams of record batches from any library."""

from typing import Any

import pyarrow as pa

from pyboof._arrow import cdata, vectors


def batches_of(data: Any) -> Any:
    """A `RecordBatchReader` on `data`, or None if it is a single column or not Arrow at all."""
    # pyarrow's own objects skip the C interface, which would turn any exception into its text.
    if isinstance(data, pa.RecordBatchReader):
        return data
    if isinstance(data, pa.RecordBatch):
        data = pa.Table.from_batches([data])
    if isinstance(data, pa.Table):
        return data.to_reader()
    if not hasattr(data, "__arrow_c_stream__"):
        return None
    capsule = data.__arrow_c_stream__()
    field = cdata.stream_field(capsule)
    if field is not None and (
        not pa.types.is_struct(field.type)
        or vectors.is_vector(field.type)
        or b"ARROW:extension:name" in (field.metadata or {})
    ):
        return None
    return pa.RecordBatchReader.from_stream(cdata.Offer("__arrow_c_stream__", capsule))

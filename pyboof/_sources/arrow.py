"""Takes Arrow data that is already in memory."""

from typing import Any

import numpy as np
import pyarrow as pa

from pyboof._arrow import cdata, columns
from pyboof._arrow.dense import tensor_view
from pyboof._core import memory
from pyboof._core.store import Source
from pyboof._stores.arrow import ArrowStore


def is_arrow(data: Any) -> bool:
    return (
        isinstance(data, pa.Tensor | pa.Scalar)
        or hasattr(data, "__arrow_c_array__")
        or hasattr(data, "__arrow_c_stream__")
    )


def from_arrow(data: Any, fill_null: Any) -> Source:
    if isinstance(data, pa.Tensor):
        array, names = tensor_view(data)
        return Source(ArrowStore(memory.read_only(array)), names)
    field, chunks = _column_of(data)
    column = columns.Column(field, fill_null)
    blocks = list(column.blocks(chunks))
    array, names, reason = blocks[0], column.names, column.copied
    if len(blocks) > 1:
        reason = f"it is in {len(blocks)} chunks. Call combine_chunks() or rechunk() first."
        array = memory.allocate((sum(map(len, blocks)), *array.shape[1:]), array.dtype)
        np.concatenate(blocks, out=array)
    if isinstance(data, pa.Scalar):
        array, names = array[0, ...], names and names[1:]
    # A copy is read-only too, so that a write never seems to reach the Arrow data.
    return Source(ArrowStore(memory.read_only(array)), names, reason)


def _column_of(data: Any) -> tuple[Any, list[Any]]:
    entries: dict[bytes, bytes] = {}
    if isinstance(data, pa.Scalar):
        return pa.field("", data.type), [_one_row(data)]
    if isinstance(data, pa.Array):
        column = pa.chunked_array([data])
    elif isinstance(data, pa.ChunkedArray):
        column = data
    elif hasattr(data, "__arrow_c_array__"):
        capsules = data.__arrow_c_array__()
        entries = cdata.schema_metadata(capsules[0])
        column = pa.chunked_array([pa.array(cdata.Offer("__arrow_c_array__", capsules))])
    else:
        capsule = data.__arrow_c_stream__()
        entries = cdata.stream_metadata(capsule)
        column = pa.chunked_array(cdata.Offer("__arrow_c_stream__", capsule))
    field = pa.field("", column.type, metadata=entries)
    if not pa.types.is_struct(column.type) or b"ARROW:extension:name" in entries:
        return field, column.chunks
    try:  # A table or a record batch.
        index = columns.choose(column.type, None, "Pass")
    except ValueError as error:
        raise ValueError(f"cannot make a tensor from this {type(data).__name__}: {error}") from None
    return column.type.field(index), [chunk.flatten()[index] for chunk in column.chunks]


def _one_row(scalar: Any) -> Any:
    """An array of just this scalar, on the same values where `pa.repeat` would copy them."""
    if isinstance(scalar, pa.ExtensionScalar):
        scalar = scalar.value if scalar.is_valid else pa.scalar(None, scalar.type.storage_type)
    if scalar.is_valid and isinstance(scalar, pa.ListScalar):
        return pa.LargeListArray.from_arrays([0, len(scalar.values)], scalar.values)
    if scalar.is_valid and isinstance(scalar, pa.StructScalar):
        names = scalar.type.names
        return pa.StructArray.from_arrays([_one_row(scalar[name]) for name in names], names)
    return pa.repeat(scalar, 1)

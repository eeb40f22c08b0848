"""Takes Arrow data that is already in memory."""

import contextlib
from typing import Any

import numpy as np
import pyarrow as pa

from pyboof._arrow import batches, cdata, columns, frames, streams
from pyboof._arrow.dense import tensor_view
from pyboof._core import memory
from pyboof._core.dtypes import Array, DType, filled
from pyboof._core.store import Source
from pyboof._sources import arrow_device, decimals
from pyboof._stores.arrow import ArrowStore

_PROTOCOLS = ("__arrow_c_array__", "__arrow_c_stream__", *arrow_device.PROTOCOLS)


def is_arrow(data: Any) -> bool:
    for name in _PROTOCOLS:
        if hasattr(data, name):
            return True
    return isinstance(data, pa.Tensor | pa.Scalar)


def from_arrow(data: Any, dtype: DType | None, fill_null: Any) -> Source:
    if isinstance(data, pa.Tensor):
        array, names = tensor_view(data)
        return Source(ArrowStore(memory.read_only(array)), names)
    field, chunks = _field_and_chunks(frames.keeping_nans(data))
    if streams.is_table(field):
        index = _choose(field, data)
        field, chunks = field.type.field(index), [chunk.flatten()[index] for chunk in chunks]
    if has_decimals := decimals.as_floats(field) is not field:
        field, chunks = decimals.cast(field, chunks, dtype)
    column = columns.Column(field, fill_null if dtype is None or fill_null is None else 0)
    array, reason = _read(column, chunks)
    names, is_cast = column.names, dtype is not None and dtype != array.dtype
    if dtype is not None and column.has_filled:
        # The column's own type may not hold the fill. The nulls are what another fill changes.
        is_null = (array == 0) & (_read(columns.Column(field, 1), chunks)[0] == 1)
        array = filled(array.astype(dtype, copy=False), is_null, fill_null)
    if has_decimals:
        reason = "its decimals had to be cast."
    if isinstance(data, pa.Scalar):
        array, names = array[0, ...], names and names[1:]
    # A copy is read-only too, so that a write never seems to reach the Arrow data. A cast is not.
    return Source(ArrowStore(memory.read_only(array)), names, reason, is_cast)


def _read(column: columns.Column, chunks: list[Any]) -> tuple[Array, str | None]:
    """The values, and why they were copied, if they were."""
    blocks = list(column.blocks(chunks))
    array, reason = blocks[0], column.copied
    if len(blocks) > 1:
        reason = f"it is in {len(blocks)} chunks. Call combine_chunks() or rechunk() first."
        array = memory.allocate((sum(map(len, blocks)), *array.shape[1:]), array.dtype)
        np.concatenate(blocks, out=array)
    return array, reason


def _field_and_chunks(data: Any) -> tuple[Any, list[Any]]:
    if isinstance(data, pa.Scalar):
        return pa.field("", data.type), [_one_row(data)]
    if isinstance(data, pa.Array | pa.ChunkedArray) and not data.is_cpu:
        raise arrow_device.off_cpu_error(data)
    if isinstance(data, pa.RecordBatchReader):
        data = batches.table_of(data)
    if isinstance(data, pa.Array):
        return pa.field("", data.type), [data]
    if isinstance(data, pa.ChunkedArray):
        return pa.field("", data.type), data.chunks
    if hasattr(data, "__arrow_c_array__"):
        field, array = cdata.import_array(data)
        return field, [array]
    if hasattr(data, "__arrow_c_stream__"):
        field, column = cdata.import_stream(data)
        return field, column.chunks
    return arrow_device.read(data)


def _choose(table: Any, data: Any) -> int:
    """The position of a table's only tensor column. Decimals count if nothing else does."""
    with contextlib.suppress(ValueError):
        return columns.choose(table.type, table.metadata, "Pass")
    try:
        return columns.choose(map(decimals.as_floats, table.type), table.metadata, "Pass")
    except ValueError as error:
        matrix = " For all as one matrix, pass its to_numpy()." if frames.is_frame(data) else ""
        raise ValueError(
            f"cannot make a tensor from this {type(data).__name__}: {error}{matrix}"
        ) from None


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

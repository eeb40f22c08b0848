"""Streams a data set in batches."""

from collections.abc import Collection, Iterator
from typing import Any, overload

import pyarrow as pa

from pyboof import _stores
from pyboof._core.store import Backend
from pyboof._files.read.dataset import DataSet, Wanted
from pyboof._files.read.joining import Block, TensorColumn, as_arrow, join_arrow
from pyboof._files.read.streaming import Piece, regrouped
from pyboof._shape import as_int
from pyboof._tensor import Tensor

Columns = list[str] | tuple[str, ...]

_MOST_RECORD_BATCH_BYTES = 64 << 20
_RECORD_AHEAD_BYTES = 8 << 20  # Scoring and writing are slower than reading, so little is needed.


@overload
def iter_batches(
    path: Any,
    column: str | None = None,
    *,
    batch_size: int,
    backend: Backend = "arrow",
    fill_null: float | None = None,
) -> Iterator[Tensor]: ...
@overload
def iter_batches(
    path: Any,
    column: Columns,
    *,
    batch_size: int,
    backend: Backend = "arrow",
    fill_null: float | None = None,
) -> Iterator[dict[str, Any]]: ...
def iter_batches(
    path: Any,
    column: str | Columns | None = None,
    *,
    batch_size: int,
    backend: Backend = "arrow",
    fill_null: float | None = None,
) -> Iterator[Any]:
    """Streams what `load` reads, in batches of `batch_size` rows; the last has the rest.

    Memory use does not grow with the data. Each batch stays valid for as long as it is kept.
    """
    _stores.named(backend)
    size = checked_size(batch_size)
    batches = _batches(DataSet(path), column, size, backend, fill_null)
    if column is None or isinstance(column, str):
        return (only for batch in batches for only in batch.values())
    return batches


def checked_size(batch_size: Any) -> int:
    if (size := as_int(batch_size, "batch_size")) < 1:
        raise ValueError(f"batch_size must be 1 or more, but got {size}.")
    return size


def record_batches(
    data: DataSet, schema: Any, required: Collection[str], size: int
) -> Iterator[Any]:
    """Whole rows, at most `size` at a time. Files may lack any column but the `required` ones."""
    wanted = [Wanted(field.name, field, False, field.name not in required) for field in schema]
    for pieces in regrouped(
        data.pieces(wanted, _RECORD_AHEAD_BYTES), size, _MOST_RECORD_BATCH_BYTES
    ):
        arrays = [_arrow_column(pieces, index, field) for index, field in enumerate(schema)]
        yield pa.RecordBatch.from_arrays(arrays, schema=schema)


def _arrow_column(pieces: list[Piece], index: int, field: Any) -> Any:
    return join_arrow([as_arrow(piece, index, field.type) for piece in pieces], field.type)


def _batches(
    data: DataSet, column: str | Columns | None, size: int, backend: str, fill_null: Any
) -> Iterator[dict[str, Any]]:
    wanted = data.choose(column)
    tensors = {i: TensorColumn(w, i, fill_null) for i, w in enumerate(wanted) if w.is_tensor}

    def joined(pieces: list[Piece], blocks: dict[int, list[Block]]) -> dict[str, Any]:
        batch = {}
        for index, (name, field, *_) in enumerate(wanted):
            if index in tensors:
                batch[name] = tensors[index].join(pieces, blocks[index], backend)
            else:
                batch[name] = _arrow_column(pieces, index, field)
        return batch

    # Batches of nothing but nulls wait here until some row shows what shape to fill.
    waiting: list[tuple[list[Piece], dict[int, list[Block]]]] = []
    for pieces in regrouped(data.pieces(wanted), size):
        for tensor in tensors.values():
            tensor.start_batch()
        blocks = {i: [tensor.read(piece) for piece in pieces] for i, tensor in tensors.items()}
        waiting.append((pieces, blocks))
        if all(tensor.is_settled for tensor in tensors.values()):
            yield from (joined(*batch) for batch in waiting)
            waiting = []
    yield from (joined(*batch) for batch in waiting)

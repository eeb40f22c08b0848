"""Turns one column's pieces, which may come from many files, into one tensor or Arrow array."""

import contextlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from pyboof import _stores
from pyboof._arrow import columns, export, kinds
from pyboof._core import memory
from pyboof._core.dtypes import Array, DType, as_dtype
from pyboof._core.store import Names
from pyboof._files import errors, mapping
from pyboof._files.read.dataset import Wanted
from pyboof._files.read.streaming import Origin, Piece
from pyboof._stores.arrow import ArrowStore
from pyboof._tensor import Tensor, wrap

Block = Array | None
"""None stands for rows of nothing but nulls, read before any row has shown their shape."""


def is_usable(block: Array) -> bool:
    """Whether a tensor can lie on this memory as it is."""
    return block.dtype.isnative and memory.has_element_strides(block)


class TensorColumn:
    """Reads one of the pieces' columns, holding all files to one dtype and row shape."""

    def __init__(self, wanted: Wanted, index: int, fill_null: Any) -> None:
        self._wanted, self._index, self._fill_null = wanted, index, fill_null
        self._origin: Origin | None = None
        self._column: columns.Column | None = None
        self._kind: tuple[DType, tuple[int, ...]] | None = None
        self._may_change = True
        self.names: Names = None

    @property
    def is_settled(self) -> bool:
        return self._kind is not None

    @property
    def kind(self) -> tuple[DType, tuple[int, ...]]:
        """The dtype and the row shape. Lengths that no row has shown are zero."""
        if self._kind is not None:
            return self._kind
        column = self._column or columns.Column(self._wanted.field, self._fill_null)
        self.names = column.names
        return column.dtype, column.empty().shape[1:]

    def start_batch(self) -> None:
        """Lets the next rows have another shape, if the column's type says that shapes vary."""
        if self._column is not None:
            self._column.forget()
            self._may_change |= not self._column.is_settled

    def read(self, piece: Piece) -> Block:
        which = f"column {self._wanted.name!r:.80} of " if piece.chunks[1:] else ""
        with errors.naming(which + piece.origin.part.name):
            block: Block = piece.chunks[self._index]
            if isinstance(block, np.ndarray):
                self.names = piece.origin.table.names
            elif (block := self._from_arrow(piece)) is None:
                return None
            kind = as_dtype(block.dtype), block.shape[1:]
            earlier = self._kind or kind
            if kind != earlier and not (self._may_change and kind[0] == earlier[0]):
                found, expected = ("{} of shape {}".format(*pair) for pair in (kind, earlier))
                raise ValueError(f"its rows are {found}, but earlier ones are {expected}.")
            self._kind, self._may_change = kind, False
            return block

    def _from_arrow(self, piece: Piece) -> Block:
        if self._column is None or piece.origin is not self._origin:
            field = piece.origin.fields[self._index]
            field = self._wanted.field if pa.types.is_null(field.type) else field
            self._origin, self._column = piece.origin, columns.Column(field, self._fill_null)
            self.names = self._column.names
        numbers = range(piece.start, piece.start + piece.rows)
        block = self._column.read(piece.chunks[self._index], numbers)
        return block if self._column.is_settled else None

    def copy(self, piece: Piece, block: Block, target: Array) -> None:
        if block is None or piece.origin.table.mapping is None or not block.size:
            target[...] = self._fill_null if block is None else block
            return
        # Along the axis with the longest stride, so that each step is one stretch of the file.
        axis = int(np.argmax(np.abs(block.strides) * np.greater(block.shape, 1)))
        block, target = block.swapaxes(0, axis), target.swapaxes(0, axis)
        step = max(1, mapping.RESIDENT_BYTES * len(block) // block.nbytes)
        for start in range(0, len(block), step):
            target[start : start + step] = part = block[start : start + step]
            piece.note_read(part.nbytes)

    def join(self, pieces: Sequence[Piece], blocks: Sequence[Block], backend: str) -> Tensor:
        first = blocks[0] if len(blocks) == 1 else None
        if first is not None and _stores.named(backend).maps_files and is_usable(first):
            return wrap(ArrowStore(memory.read_only(first)), self.names)
        target = Target(self, sum(piece.rows for piece in pieces), backend)
        for piece, block in zip(pieces, blocks, strict=True):
            target.append(piece, block)
        return target.tensor()


class Target:
    """New memory for a column's rows, filled from the top."""

    def __init__(self, column: TensorColumn, rows: int, backend: str) -> None:
        dtype, row_shape = column.kind
        self._column, self._done = column, 0
        self._store = _stores.allocate((rows, *row_shape), dtype, backend)
        self._array = self._store.array

    def append(self, piece: Piece, block: Block) -> None:
        start, self._done = self._done, self._done + piece.rows
        self._column.copy(piece, block, self._array[start : self._done])

    def tensor(self) -> Tensor:
        # A copy is read-only where a mapping would be, so that no write seems to reach the file.
        store = self._store
        return wrap(
            ArrowStore(memory.read_only(self._array)) if store.maps_files else store,
            self._column.names,
        )


def _is_empty_text(chunk: Any, kind: Any) -> bool:
    """pandas reads a column of empty cells as floats, all NaN."""
    is_misread = pa.types.is_floating(chunk.type) and not pa.types.is_floating(kind)
    return is_misread and bool(np.isnan(chunk.to_numpy(zero_copy_only=False)).all())


def as_arrow(piece: Piece, index: int, kind: Any) -> Any:
    """One of a piece's columns as an Arrow array of the type that the whole data set has."""
    chunk = piece.chunks[index]
    if isinstance(chunk, np.ndarray):
        native = chunk.astype(as_dtype(chunk.dtype), copy=False)
        chunk = export.to_arrow(native, piece.origin.table.names)
    if chunk.type == kind:
        return chunk
    if chunk.null_count == len(chunk) or _is_empty_text(chunk, kind):
        return pa.nulls(len(chunk), kind)
    if pa.types.is_decimal(chunk.type) and pa.types.is_float64(kind):
        return chunk.cast(pa.large_string()).cast(kind)  # The direct cast misses the nearest float.
    if not kinds.is_lossy(chunk.type, kind):
        with contextlib.suppress(pa.ArrowException):
            return chunk.cast(kind)
    name = piece.origin.fields[index].name
    raise errors.Unreadable(
        f"cannot read {piece.origin.part.name}: its column {name!r:.80} is {chunk.type!s:.200}, "
        f"but in other files it is {kind!s:.200}. Give it one type in all, or read them apart."
    )


def join_arrow(chunks: Sequence[Any], kind: Any) -> Any:
    if len(chunks) < 2:
        return chunks[0] if chunks else pa.nulls(0, kind)
    try:
        return pa.concat_arrays(chunks)
    except pa.ArrowInvalid:  # More than 2 GiB of text, which one array cannot hold.
        return pa.chunked_array(chunks)

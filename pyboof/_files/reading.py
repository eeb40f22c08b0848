"""Opens a file of any supported format, recognised by its content."""

import contextlib
import errno
import os
import stat
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from pyboof._arrow import columns
from pyboof._core.dtypes import Array
from pyboof._core.store import Names
from pyboof._files import dense, tables
from pyboof._files.mapping import Mapping

_PIECE_BYTES = 8 << 20
_FORMATS = "Arrow IPC (Feather), Parquet, an Arrow tensor message or .npy"


@contextlib.contextmanager
def naming(path: str) -> Iterator[None]:
    """Makes every fault in a file's content a ValueError that names the file."""
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        if isinstance(error, OSError) and error.errno is not None:
            raise
        raise ValueError(f"cannot read {path}: it is truncated or damaged. {error}") from error
    except (ValueError, TypeError, OverflowError) as error:
        raise ValueError(f"cannot read {path}: {error}") from error
    except MemoryError as error:
        raise MemoryError(f"cannot read {path}: {error}") from error


class File:
    def __init__(self, path: str, writable: bool = False) -> None:
        status = os.stat(path)
        if stat.S_ISDIR(status.st_mode):
            raise IsADirectoryError(errno.EISDIR, "Read a folder with iter_batches", path)
        if not stat.S_ISREG(status.st_mode):
            raise ValueError("it is not a regular file. Save the data to one first.")
        if status.st_size == 0:
            raise ValueError(f"it is empty. Expected {_FORMATS}.")
        self.mapping = Mapping(path, writable)
        self.table: tables.Table | None = None
        self.dense: tuple[Array, Names] | None = None
        buffer = self.mapping.buffer
        head = buffer[:8].to_pybytes()
        if head.startswith(b"ARROW1"):
            self.table = tables.IpcFile(buffer)
        elif head.startswith(b"PAR1"):
            self.table = tables.Parquet(path)
        elif head.startswith(b"\x93NUMPY"):
            self.dense = dense.read_npy(buffer)
        elif (kind := _first_message(buffer, head)) == "schema":
            self.table = tables.IpcStream(buffer)
        elif kind == "tensor":
            self.dense = dense.read_tensor_message(buffer)
        else:
            raise ValueError(f"it starts with {head!r}, so it is not {_FORMATS}.")

    def tensor_columns(self) -> list[str | None]:
        if self.table is None:
            return [None]
        return [field.name for field in self.table.schema if columns.is_candidate(field)]


def _first_message(buffer: Any, head: bytes) -> str | None:
    try:
        return str(pa.ipc.read_message(buffer).type)
    except (pa.ArrowException, OSError, EOFError):
        if head.startswith(b"\xff\xff\xff\xff"):
            raise ValueError("its first Arrow message is truncated or damaged.") from None
        return None  # Old streams have no marker, so anything else may just be foreign.


class Contents:
    """One tensor in a file, as a series of blocks of rows."""

    def __init__(self, file: File, column: str | None, fill_null: Any) -> None:
        self._file = file
        self._unreleased = 0
        if file.table is None:
            assert file.dense is not None
            if column is not None:
                raise ValueError(f"it holds one array, not a column {column!r}. Leave column out.")
            self.names = file.dense[1]
        else:
            self._index = columns.choose(file.table.schema, column, "Pass as column")
            self._column = columns.Column(file.table.schema.field(self._index), fill_null)
            self.names = self._column.names

    def blocks(self) -> Iterator[Array]:
        """At least one block. Those that lie in the mapping are not read until they are used."""
        if self._file.table is None:
            assert self._file.dense is not None
            return iter([self._file.dense[0]])
        return self._column.blocks(self._file.table.chunks(self._index))

    def declared_rows(self, first: Array) -> int | None:
        """The row count, if it is known without reading on."""
        table = self._file.table
        return len(first) if table is None else table.declared_rows(first[:1].size)

    def count_rows(self) -> int:
        rows = 0
        for block in self.blocks():
            rows += len(block)
            self.note_read(block)
        return rows

    def note_read(self, block: Array) -> None:
        """Keeps a pass over a mapped file from leaving all of it resident."""
        self._unreleased += block.nbytes
        if self._unreleased >= _PIECE_BYTES:
            self._unreleased = 0
            self._file.mapping.drop_pages()

    def copy(self, block: Array, target: Array) -> None:
        if block.size == 0:
            return
        # Along the axis with the longest stride, so that each piece is one stretch of the file.
        axis = max(range(block.ndim), key=lambda a: abs(block.strides[a]) * (block.shape[a] > 1))
        block, target = block.swapaxes(0, axis), target.swapaxes(0, axis)
        step = max(1, _PIECE_BYTES * len(block) // block.nbytes)
        for start in range(0, len(block), step):
            piece = block[start : start + step]
            target[start : start + step] = piece
            self.note_read(piece)

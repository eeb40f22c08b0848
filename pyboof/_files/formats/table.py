"""What every format offers once it is open."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from pyboof._arrow import columns
from pyboof._arrow.batches import checked
from pyboof._arrow.columns import Path
from pyboof._core.store import Names
from pyboof._files.mapping import Mapping

Chunks = list[Any]
"""The same rows of several columns, each as an Arrow array or an ndarray."""


def size_of(chunk: Any) -> int:
    """The bytes in a whole chunk. pyarrow's `nbytes` would trust offsets that may be damaged."""
    if isinstance(chunk, np.ndarray):
        return chunk.nbytes
    return sum(buffer.size for buffer in chunk.buffers() if buffer is not None)


def chunks_of(batch: Any, paths: Sequence[Path]) -> Chunks:
    batch.validate()
    return [columns.take(batch, path) for path in paths]


class Table(ABC):
    schema: Any
    rows: int | None = None
    """As declared, so not yet checked against the data."""
    stored_bytes = 0
    mapping: Mapping | None = None
    """Set if chunks may lie in the file's own pages."""
    names: Names = None
    """The axis names of a chunk that is an ndarray."""
    is_packed = False
    """Whether reading it is work enough for another thread."""
    is_lone = False
    """Whether it is one array, which has no name of its own."""
    is_aligned = True
    """Whether every column has the same number of rows."""

    @abstractmethod
    def spans(self, paths: Sequence[Path]) -> Iterator[Iterator[Chunks]]:
        """The rows in order, in stretches that different threads may read at once."""

    def rows_in(self, paths: Sequence[Path]) -> int | None:
        return self.rows

    def unpacked_bytes(self, paths: Sequence[Path]) -> int:
        """The least memory that these columns take, as far as headers tell."""
        return 0


class Batches(Table):
    """Record batches that some other reader supplies."""

    def __init__(self, reader: Any, rows: int | None = None) -> None:
        self._reader, self.schema, self.rows = reader, reader.schema, rows

    def spans(self, paths: Sequence[Path]) -> Iterator[Iterator[Chunks]]:
        batches = checked(self._reader, {path[0] for path in paths})
        yield (chunks_of(batch, paths) for batch in batches)

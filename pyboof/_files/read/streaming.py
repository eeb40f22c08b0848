"""A few rows of some columns, as they pass from a file to the caller."""

import math
import os
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from pyboof._files.errors import Unreadable
from pyboof._files.formats.table import Chunks, Table
from pyboof._files.read.part import Part


class Origin(NamedTuple):
    part: Part
    table: Table
    fields: list[Any]
    """What this file calls the chosen columns' types."""


class Piece(NamedTuple):
    origin: Origin
    chunks: Chunks
    rows: int
    size: int
    start: int = 0
    """The number of its first row within its file."""

    def cut(self, start: int, stop: int) -> "Piece":
        if stop - start == self.rows:
            return self
        chunks = [chunk[start:stop] for chunk in self.chunks]
        size = self.size * (stop - start) // self.rows
        return Piece(self.origin, chunks, stop - start, size, self.start + start)

    def note_read(self, size: int | None = None) -> None:
        if (mapping := self.origin.table.mapping) is not None:
            mapping.note_read(self.size if size is None else size)

    def require_rows(self) -> None:
        if any(isinstance(chunk, np.ndarray) and chunk.ndim == 0 for chunk in self.chunks):
            name = self.origin.part.name
            raise Unreadable(f"cannot read {name}: it has rank 0, and so no rows. Use load on it.")


class Span(NamedTuple):
    pieces: Iterator[Piece]
    is_packed: bool


def regrouped(
    pieces: Iterable[Piece], size: int, most_bytes: float = math.inf
) -> Iterator[list[Piece]]:
    """Lists of pieces that have `size` rows, or fewer once they pass `most_bytes` or run out."""
    batch: list[Piece] = []
    rows = held = 0
    for piece in pieces:
        piece.require_rows()
        start = 0
        while start < piece.rows:
            stop = min(start + size - rows, piece.rows)
            batch.append(piece.cut(start, stop))
            rows, held, start = rows + stop - start, held + batch[-1].size, stop
            if rows == size or held > most_bytes:
                yield batch
                for done in batch:
                    done.note_read()
                batch, rows, held = [], 0, 0
    if batch:
        yield batch


def _take(pieces: Iterator[Piece], budget: int) -> tuple[deque[Piece], bool]:
    """The next `budget` bytes, and whether more may follow."""
    taken: deque[Piece] = deque()
    for piece in pieces:
        taken.append(piece)
        if (budget := budget - piece.size) <= 0:
            return taken, True
    return taken, False


class _Unpackers:
    """Python's pools take no work once the main thread has returned, but other threads go on."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._pool: Any = None

    def begin(self, pieces: Iterator[Piece], budget: int) -> Any:
        """The future of the next pieces, or None if the caller must unpack them itself."""
        try:
            if self._pool is None:
                from concurrent.futures import ThreadPoolExecutor  # Slow to import.

                self._pool = ThreadPoolExecutor(self._count, "pyboof-reader")
            return self._pool.submit(_take, pieces, budget)
        except RuntimeError as error:
            # After any other failure the work is in the queue, and a thread may yet take it.
            if str(error).startswith(("can't register atexit", "cannot schedule new futures")):
                return None
            raise

    def close(self) -> None:
        if self._pool is not None:
            self._pool.shutdown(wait=False, cancel_futures=True)


def read_ahead(spans: Iterator[Span], budget: int) -> Iterator[Piece]:
    """Every piece in order, while threads unpack about `budget` bytes of those to come."""
    for span in spans:
        if span.is_packed:
            # The caller may refuse the data on seeing its first piece, before any thread starts.
            yield from islice(span.pieces, 1)
            break
        yield from span.pieces
    else:
        return

    def begun(span: Span) -> tuple[Span, Any]:
        return span, pool.begin(span.pieces, share) if span.is_packed else None

    workers, process = pa.cpu_count(), os.getpid()
    share = budget // (workers + 1)  # One more span is open than there are threads.
    window: deque[tuple[Span, Any]] = deque()  # Each span with the future of its next pieces.
    pool = _Unpackers(workers)
    try:
        window.append(begun(span))
        while window:
            if os.getpid() != process:
                raise RuntimeError("these batches were begun before a fork. Start them after it.")
            window.extend(map(begun, islice(spans, max(workers + 1 - len(window), 0))))
            span, future = window.popleft()
            if future is None:
                yield from span.pieces
                continue
            taken, has_more = future.result()
            if has_more:
                window.appendleft(begun(span))
            while taken:
                yield taken.popleft()
    finally:
        pool.close()

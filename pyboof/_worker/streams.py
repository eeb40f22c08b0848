"""Turns a result's batches into an IPC stream. WorkerReader.java is the other end."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from pyboof._arrow.batches import next_batch
from pyboof._arrow.buffers import nested_types

_MOST_BYTES = 1 << 30  # One of Java's buffers holds a piece.


@dataclass(frozen=True)
class Messages:
    """Whole IPC messages, in the buffers that they lie in."""

    buffers: list[Any]


class _Sink(io.RawIOBase):
    def __init__(self) -> None:
        self.buffers: list[Any] = []

    def writable(self) -> bool:
        return True

    def write(self, buffer: Any) -> int:
        self.buffers.append(buffer)
        return len(buffer)

    def take(self) -> Messages:
        taken, self.buffers = self.buffers, []
        return Messages(taken)


def _parts(batch: Any) -> list[Any]:
    if batch.num_rows < 2 or batch.get_total_buffer_size() <= _MOST_BYTES:
        return [batch]
    rows = max(1, batch.num_rows * _MOST_BYTES // max(batch.nbytes, 1))
    return [batch.slice(start, rows) for start in range(0, batch.num_rows, rows)]


def _has_dictionary_of_floats(schema: Any) -> bool:
    dictionaries = filter(pa.types.is_dictionary, nested_types(pa.struct(schema)))
    return any(pa.types.is_floating(kind) for each in dictionaries for kind in nested_types(each))


def messages(reader: Any) -> Iterator[Messages]:
    """The schema, and then each batch with its dictionaries. Nothing is read ahead."""
    try:
        schema_message = reader.schema.serialize()
        yield Messages([schema_message])
        # A writer leaves out a dictionary that equals the last one, and to it -0.0 equals 0.0.
        resends = _has_dictionary_of_floats(reader.schema)
        writer = None
        while (batch := next_batch(reader)) is not None:
            if writer is None or resends:
                sink = _Sink()
                writer = pa.ipc.new_stream(sink, reader.schema)
                skipped = schema_message.size  # The writer begins with the schema too.
            for part in _parts(batch):
                writer.write_batch(part)
                while skipped > 0:
                    skipped -= len(sink.buffers.pop(0))
                yield sink.take()
            batch = part = None
    finally:
        batch = part = writer = None  # A source may be unable to end while its memory is in use.
        # Its own close() may read to the end, and its error may keep this frame.
        del reader

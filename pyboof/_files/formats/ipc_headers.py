"""Reads the sizes that Arrow IPC messages declare, which pyarrow tells only by unpacking them.

The headers are FlatBuffers, and the slot numbers are those of Arrow's Message.fbs and File.fbs.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

from pyboof._files.formats.flatbuffers import DAMAGED, Flat, read, unpack

SCHEMA, RECORD_BATCH, TENSOR = 1, 3, 4
MARKER = b"\xff\xff\xff\xff"

_AFTER_MAGIC = (8, 64)  # Writers pad it to either.


class Message(NamedTuple):
    kind: int
    """Zero for the marker that ends a stream."""
    end: int
    header: Any = None
    body: int = 0
    """How many bytes of values follow the header."""

    @property
    def rows(self) -> int:
        rows = int(self.header.number(0, "<q"))
        # pyarrow checks this too, but only in a batch that is read, which one of no rows is not.
        if rows < 0 or (rows == 0 and any(self.lengths[:1])):
            raise ValueError(DAMAGED)
        return rows

    @property
    def is_compressed(self) -> bool:
        return bool(self.header.place(3))

    @property
    def lengths(self) -> list[int]:
        """How many values each column has, followed by each of its children, depth first."""
        return self.header.leading_longs(1, 16)  # type: ignore[no-any-return]


def message_at(file: Any, at: int, size: int) -> Message:
    prefix = read(file, at, min(8, size - at), size)
    skipped = 4 if prefix.startswith(MARKER) else 0  # Streams from before 2019 have no marker.
    length, start = unpack("<i", prefix, skipped), at + skipped + 4
    if length == 0:
        return Message(0, start)
    message = Flat(read(file, start, length, size))
    kind, body = message.number(1, "<B"), message.number(3, "<q")
    if not kind or not 0 <= body <= size - start - length:
        raise ValueError(DAMAGED)
    return Message(kind, start + length + body, message.table(2), body)


def _marked_message_at(file: Any, at: int, size: int) -> Message | None:
    """None if no marker is there. Some writers leave a file's unlisted parts without one."""
    is_marked = at + 8 <= size and read(file, at, len(MARKER), size) == MARKER
    return message_at(file, at, size) if is_marked else None


def leading_schema(file: Any, size: int) -> range | None:
    """Where a file's first copy of its schema lies. The footer has the one that readers use."""
    for at in _AFTER_MAGIC:
        if (message := _marked_message_at(file, at, size)) is not None:
            return range(at, message.end) if message.kind == SCHEMA else None
    return None


def file_batches(file: Any, size: int) -> Iterator[Message]:
    end = 0
    for at in Flat.footer(file, size, b"ARROW1").leading_longs(3, 24):
        if (message := message_at(file, at, size)).kind != RECORD_BATCH:
            raise ValueError(DAMAGED)
        end = max(end, message.end)
        yield message
    end = end or (leading_schema(file, size) or range(size)).stop
    while (unlisted := _marked_message_at(file, end, size)) is not None and unlisted.kind:
        if unlisted.kind == RECORD_BATCH:
            raise ValueError("it is damaged: it has more batches than its footer lists.")
        end = unlisted.end


def stream_batches(file: Any, size: int) -> Iterator[Message]:
    """pyarrow takes a stream that was cut between two batches for a complete one. This doesn't."""
    at = 0
    while at < size:
        message = message_at(file, at, size)
        at = message.end
        if message.kind == RECORD_BATCH:
            yield message
        elif not message.kind:
            if at != size:
                raise ValueError(f"{size - at} bytes follow the end of its stream.")
            return
    raise ValueError(
        "its Arrow stream has no end marker, so rows may be missing. If its writer leaves the "
        "marker out, pass pyarrow.ipc.open_stream(path) in place of the path."
    )

"""Reads the sizes that Arrow IPC messages declare, which pyarrow tells only by unpacking them.

The headers are FlatBuffers, and the slot numbers are those of Arrow's Message.fbs and File.fbs.
"""

import struct
from collections.abc import Iterator
from typing import Any, NamedTuple

SCHEMA, RECORD_BATCH, TENSOR = 1, 3, 4
MARKER = b"\xff\xff\xff\xff"

_MOST_HEADER_BYTES = 256 << 20
_DAMAGED = "it is truncated or damaged: an Arrow message header cannot be read."


def _unpack(layout: str, data: bytes, at: int) -> int:
    if not 0 <= at <= len(data) - struct.calcsize(layout):
        raise ValueError(_DAMAGED)
    return int(struct.unpack_from(layout, data, at)[0])


class _Flat:
    """The FlatBuffers table to which the offset at `pointer` leads."""

    def __init__(self, data: bytes, pointer: int = 0) -> None:
        self._data = data
        self._start = pointer + _unpack("<I", data, pointer)
        self._slots = self._start - _unpack("<i", data, self._start)
        self._count = _unpack("<H", data, self._slots) // 2 - 2

    def place(self, slot: int) -> int:
        """Zero if the slot is absent."""
        offset = _unpack("<H", self._data, self._slots + 4 + 2 * slot) if slot < self._count else 0
        return offset and self._start + offset

    def number(self, slot: int, layout: str) -> int:
        return (at := self.place(slot)) and _unpack(layout, self._data, at)

    def table(self, slot: int) -> "_Flat":
        return _Flat(self._data, self.place(slot))

    def leading_longs(self, slot: int, struct_size: int) -> Iterator[int]:
        """The first member of each struct in a vector."""
        if at := self.place(slot):
            at += _unpack("<I", self._data, at)
            for index in range(_unpack("<I", self._data, at)):
                yield _unpack("<q", self._data, at + 4 + index * struct_size)


class Message(NamedTuple):
    kind: int
    """Zero for the marker that ends a stream."""
    end: int
    header: Any = None

    @property
    def rows(self) -> int:
        if (rows := int(self.header.number(0, "<q"))) < 0:
            raise ValueError(_DAMAGED)
        return rows

    @property
    def is_compressed(self) -> bool:
        return bool(self.header.place(3))

    @property
    def lengths(self) -> Iterator[int]:
        """How many values each column has, followed by each of its children, depth first."""
        return self.header.leading_longs(1, 16)  # type: ignore[no-any-return]


def _read(file: Any, at: int, count: int, size: int) -> bytes:
    if not (at >= 0 and 0 <= count <= min(size - at, _MOST_HEADER_BYTES)):
        raise ValueError(_DAMAGED)
    return bytes(file.read_at(count, at))


def message_at(file: Any, at: int, size: int) -> Message:
    prefix = _read(file, at, min(8, size - at), size)
    skipped = 4 if prefix.startswith(MARKER) else 0  # Streams from before 2019 have no marker.
    length, start = _unpack("<i", prefix, skipped), at + skipped + 4
    if length == 0:
        return Message(0, start)
    message = _Flat(_read(file, start, length, size))
    kind, body = message.number(1, "<B"), message.number(3, "<q")
    if not kind or not 0 <= body <= size - start - length:
        raise ValueError(_DAMAGED)
    return Message(kind, start + length + body, message.table(2))


def file_batches(file: Any, size: int) -> Iterator[Message]:
    length = _unpack("<i", _read(file, size - 10, 4, size), 0)
    for at in _Flat(_read(file, size - 10 - length, length, size)).leading_longs(3, 24):
        if (message := message_at(file, at, size)).kind != RECORD_BATCH:
            raise ValueError(_DAMAGED)
        yield message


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

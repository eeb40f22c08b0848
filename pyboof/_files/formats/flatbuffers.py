"""Just enough of FlatBuffers to read Arrow's headers, with every offset checked."""

import struct
from typing import Any, Self

from pyboof._arrow import nesting

DAMAGED = "it is truncated or damaged: a header cannot be read."

_MOST_HEADER_BYTES = 256 << 20


def unpack(layout: str, data: bytes, at: int) -> int:
    if not 0 <= at <= len(data) - struct.calcsize(layout):
        raise ValueError(DAMAGED)
    return int(struct.unpack_from(layout, data, at)[0])


def read(file: Any, at: int, count: int, size: int) -> bytes:
    """Bytes from a pyarrow file that has `size` in all."""
    if not (at >= 0 and 0 <= count <= min(size - at, _MOST_HEADER_BYTES)):
        raise ValueError(DAMAGED)
    nesting.check(content := bytes(file.read_at(count, at)))  # pyarrow reads it next.
    return content


class Flat:
    """The table to which the offset at `pointer` leads."""

    def __init__(self, data: bytes, pointer: int = 0) -> None:
        self._data = data
        self._start = pointer + unpack("<I", data, pointer)
        self._slots = self._start - unpack("<i", data, self._start)
        self._count = unpack("<H", data, self._slots) // 2 - 2

    @classmethod
    def footer(cls, file: Any, size: int, magic: bytes) -> Self:
        """The table at a file's end, which its length and then `magic` follow."""
        end = size - len(magic) - 4
        tail = read(file, end, size - end, size)
        if not tail.endswith(magic):
            raise ValueError(DAMAGED)
        length = unpack("<i", tail, 0)
        return cls(read(file, end - length, length, size))

    def place(self, slot: int) -> int:
        """Zero if the slot is absent."""
        offset = unpack("<H", self._data, self._slots + 4 + 2 * slot) if slot < self._count else 0
        return offset and self._start + offset

    def number(self, slot: int, layout: str) -> int:
        return (at := self.place(slot)) and unpack(layout, self._data, at)

    def table(self, slot: int) -> "Flat":
        return Flat(self._data, self.place(slot))

    def _items(self, slot: int, item_size: int) -> range:
        """Where each item of a vector starts."""
        if not (at := self.place(slot)):
            return range(0)
        at += unpack("<I", self._data, at)
        end = at + 4 + unpack("<I", self._data, at) * item_size
        if end > len(self._data):
            raise ValueError(DAMAGED)
        return range(at + 4, end, item_size)

    def text(self, slot: int) -> str:
        items = self._items(slot, 1)
        return self._data[items.start : items.stop].decode(errors="replace")

    def tables(self, slot: int) -> list["Flat"]:
        return [Flat(self._data, at) for at in self._items(slot, 4)]

    def leading_longs(self, slot: int, struct_size: int) -> list[int]:
        """The first member of each struct in a vector."""
        return [unpack("<q", self._data, at) for at in self._items(slot, struct_size)]

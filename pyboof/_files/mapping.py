"""A file mapped into memory."""

import ctypes
import mmap

import pyarrow as pa

from pyboof._core import memory
from pyboof._core.dtypes import Array

RESIDENT_BYTES = 8 << 20

_LIBC = ctypes.CDLL(None) if hasattr(mmap, "MADV_DONTNEED") else None


class Mapping:
    """The mapping lasts as long as any slice of `buffer`, and holds no file descriptor."""

    def __init__(self, path: str, writable: bool) -> None:
        with pa.memory_map(path, "r+" if writable else "r") as file:
            self.buffer = file.read_buffer()
        self._resident = 0

    def holds(self, array: Array) -> bool:
        return bool(0 <= memory.address_of(array) - self.buffer.address < self.buffer.size)

    def writable(self, array: Array) -> Array:
        """A writable alias of an array in a writable mapping, which Arrow hands out read-only."""
        address = memory.address_of(array)
        return memory.view_at(address, array.shape, array.dtype, array.strides, self.buffer)

    def note_read(self, size: int) -> None:
        """Keeps a pass over the file from leaving all of it resident. Pages come back if used."""
        self._resident += size
        if self._resident >= RESIDENT_BYTES and _LIBC is not None:
            self._resident = 0
            start, length = ctypes.c_void_p(self.buffer.address), ctypes.c_size_t(self.buffer.size)
            _LIBC.madvise(start, length, mmap.MADV_DONTNEED)

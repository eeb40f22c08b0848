"""A file mapped into memory."""

import errno
import os

import pyarrow as pa

from pyboof._core import memory
from pyboof._core.dtypes import Array
from pyboof._system import system

RESIDENT_BYTES = 8 << 20


class Mapping:
    """The mapping lasts as long as any slice of `buffer`, and holds no file descriptor."""

    def __init__(self, path: str, writable: bool) -> None:
        try:
            with pa.memory_map(path, "r+" if writable else "r") as file:
                self.buffer = file.read_buffer()
        except OSError as error:
            if os.strerror(errno.ENOMEM) not in str(error):  # pyarrow leaves the number out.
                raise
            raise MemoryError(
                "this process has no room to map it. Raise ulimit -v, or pass "
                'open(path, "rb") to iter_batches, which then maps nothing.'
            ) from None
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
        if self._resident >= RESIDENT_BYTES:
            self._resident = 0
            system.release_pages(self.buffer.address, self.buffer.size)

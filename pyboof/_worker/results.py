"""Describes the sides of a result, and writes their memory. Results.java is the other end."""

import errno
import functools
import itertools
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np

from pyboof._core.dtypes import DTYPES, Array
from pyboof._core.memory import address_of, has_element_strides
from pyboof._tensor import Tensor
from pyboof._values import tensors
from pyboof._values.sides import Batches, Cast, Kept
from pyboof._worker import arguments, files, objects, streams

_ARROW_TENSOR = "pyboof.ArrowTensor"
_INLINE_BYTES = 32 << 10  # Below this, the pipe is quicker than a file.
_numbers = itertools.count()


class NoRoom(OSError):
    def __init__(self, size: int, folder: Path, cause: OSError) -> None:
        super().__init__(
            f"shared memory in {folder.parent.parent} has no room for a result of {size:,} bytes: "
            f"{cause.strerror}. Enlarge it, as with docker run --shm-size, or name another folder "
            "with -Dpyboof.shm."
        )
        self.size = size


def _allocation_of(array: Array) -> tuple[str, int] | None:
    """The path of the file from PythonWorkers.allocate that it lies in, and its place there."""
    base = array
    while isinstance(base.base, np.ndarray):
        base = base.base
    if base.flags.owndata or not (arguments.allocations and has_element_strides(array)):
        return None
    # By address, since the array may have come through PyTorch or Arrow.
    address = address_of(array)
    for path, memory in arguments.allocations.items():
        start = address - address_of(memory)
        if 0 <= start < memory.size and start % array.itemsize == 0:
            return path, start
    return None


class Packer:
    """Packs the sides of one result: all of them, or none."""

    def __init__(self, folder: Path, given: tuple[Any, ...], described: list[Any]) -> None:
        self._folder = folder
        # For each tensor among the arguments: its position, and its class in Java.
        self._arguments = {
            id(value): (place, details[-1])
            for place, (value, details) in enumerate(zip(given, described, strict=True))
            if details[0] == "tensor"
        }
        self._undo: list[Callable[[], object]] = []

    def pack(self, sides: list[Any]) -> list[Any]:
        try:
            return [self._side(side) for side in sides]
        except BaseException:
            while self._undo:
                self._undo.pop()()
            raise

    def _side(self, side: Any) -> list[Any]:
        if isinstance(side, Tensor):
            return self._tensor(side, None)
        if isinstance(side, Cast):
            return self._tensor(side.values, side.java_type)
        if isinstance(side, Batches):
            return [
                "stream",
                self._keep(functools.partial(next, streams.messages(side.reader), None)),
            ]
        if isinstance(side, streams.Messages):
            return ["messages", self._content(side.buffers, sum(map(len, side.buffers)))]
        value = side.value if isinstance(side, Kept) else side
        return ["object", self._keep(value), f"a Python {type(value).__name__}"]

    def _keep(self, value: object) -> int:
        number = objects.keep(value)
        self._undo.append(functools.partial(objects.drop, number))
        return number

    def _tensor(self, values: Tensor, java_type: str | None) -> list[Any]:
        place, own_type = self._arguments.get(id(values), (None, None))
        if place is not None and java_type in (None, own_type):
            return ["argument", place]
        array, java_type = values.to_numpy(), java_type or _ARROW_TENSOR
        if max(array.shape, default=0) >= 2**31:
            raise OverflowError(f"shape {array.shape} has a length that Java's int cannot hold.")
        if java_type == _ARROW_TENSOR and (allocation := _allocation_of(array)):
            strides = [stride // array.itemsize for stride in array.strides]
            ordinal, is_read_only = DTYPES.index(array.dtype), not array.flags.writeable
            return ["view", *allocation, ordinal, array.shape, strides, is_read_only]
        dtype = array.dtype if java_type == _ARROW_TENSOR else tensors.dtypes_of(java_type)[0]
        content = self._content(files.pieces_of(array, dtype), array.size * dtype.itemsize)
        return ["tensor", content, DTYPES.index(dtype), array.shape, java_type]

    def _content(self, pieces: Iterable[Any], size: int) -> bytes | int:
        """The bytes themselves, or the number of their file."""
        if size < _INLINE_BYTES:
            return b"".join(bytes(memoryview(piece)) for piece in pieces) if size else b""
        path = self._folder / f"result-{(number := next(_numbers))}"
        self._undo.append(functools.partial(path.unlink, missing_ok=True))
        try:
            files.write(path, pieces)
        except FileNotFoundError as error:
            error.add_note("Something has deleted this pool's shared memory. Start a new pool.")
            raise
        except OSError as error:
            if error.errno in (errno.EMFILE, errno.ENFILE):
                raise
            raise NoRoom(size, self._folder, error) from None
        return number

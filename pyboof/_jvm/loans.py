"""Lends native memory to Java as an ArrowTensor, until Java's collector lets go of it."""

from collections.abc import Callable

import jpype
import jpype.nio
import numpy as np

from pyboof import _memory
from pyboof._dtypes import Array
from pyboof._jvm import port
from pyboof._jvm.handles import Held
from pyboof._jvm.heap import check_java_shape
from pyboof._jvm.life import life
from pyboof._jvm.runtime import runtime

# As in pyboof.internal.Memory. A direct buffer past 2 GiB is an error or, on Java 17, cut short.
_STEP = 1 << 30
_LONGEST = 2**31 - 8
_BYTE = np.dtype("uint8")


class _Loan:
    """Keeps the memory alive. Java's buffers hold it, through JPype's reference queue."""

    __slots__ = ("_array", "_key", "_release")

    def __init__(self, array: Array, key: int, release: Callable[[int], None]) -> None:
        self._array, self._key, self._release = array, key, release

    def __del__(self) -> None:
        self._release(self._key)


def _span(array: Array) -> tuple[int, int, list[int]]:
    """The elements before the first, the elements in all, and the strides in elements."""
    if array.size == 0:
        return 0, 0, [0] * array.ndim
    before, count, strides, width = 0, 1, [], array.itemsize
    for length, byte_stride in zip(array.shape, array.strides, strict=True):
        stride = byte_stride // width if length > 1 else 0
        strides.append(stride)
        count += (length - 1) * abs(stride)
        if stride < 0:
            before -= (length - 1) * stride
    return before, count, strides


def lend(array: Array) -> Held:
    check_java_shape(array.shape, one_array=False)
    jvm = runtime()
    whole = array
    while isinstance(whole.base, np.ndarray):
        whole = whole.base  # A slice keeps all of its parent alive.
    with life.lock:
        due = jvm.lent_bytes.add(id(whole), whole.nbytes)
        loan = _Loan(array, id(whole), jvm.lent_bytes.release)
    if due:
        # Java sees only small buffer objects, and would not collect them for a long time.
        jpype.JClass("java.lang.System").gc()
    before, count, strides = _span(array)
    size = count * array.itemsize
    # Always a writable alias. JPype ties a read-only source to a wrapper that slices of the buffer
    # do not keep alive, so ArrowTensor enforces read-only itself.
    start = _memory.address_of(array) - before * array.itemsize
    alias = _memory.view_at(start, (size,), _BYTE, None, loan)
    kind = port.WRITABLE if array.flags.writeable else port.READ_ONLY
    channel = jvm.take_port()
    channel.write(kind, array.dtype, before, 0, array.shape, strides)
    convert = jpype.nio.convertToDirectBuffer
    if size <= _LONGEST:
        tensor = channel.borrow(convert(alias))
    else:
        starts = range(0, size, _STEP)
        tensor = channel.borrow_all([convert(alias[at : at + _LONGEST]) for at in starts])
    jvm.ports.append(channel)
    return Held(jvm.jni, tensor)

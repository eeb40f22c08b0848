"""Lends native memory to Java as an ArrowTensor, until Java's collector lets go of it."""

import jpype
import jpype.nio
import numpy as np

from pyboof._core import memory
from pyboof._core.dtypes import Array
from pyboof._jvm.process.life import calls_java
from pyboof._jvm.runtime import runtime
from pyboof._jvm.sharing import port
from pyboof._jvm.sharing.handles import Held
from pyboof._jvm.sharing.heap import check_java_shape
from pyboof._jvm.sharing.lent import track_loan

# As in Memory.java. A direct buffer past 2 GiB is an error or, on Java 17, cut short.
_STEP = 1 << 30
_LONGEST = 2**31 - 8
_BYTE = np.dtype("uint8")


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


@calls_java
def lend(array: Array) -> Held:
    shape, flags = array.shape, array.flags
    check_java_shape(shape, one_array=False)
    jvm = runtime()
    whole = array
    while type(base := whole.base) is np.ndarray:
        whole = base  # A slice keeps all of its parent alive.
    strides: list[int]
    if flags.c_contiguous and flags.writeable:
        before, strides, alias = 0, [], array.ravel()
    else:
        # Always a writable alias. JPype ties a read-only source to a wrapper that slices of the
        # buffer do not keep alive, so ArrowTensor enforces read-only itself.
        before, count, strides = _span(array)
        start = memory.address_of(array) - before * array.itemsize
        alias = memory.view_at(start, (count * array.itemsize,), _BYTE, None, whole)
    if track_loan(alias, whole):
        # Java sees only small buffer objects, and would not collect them for a long time.
        jpype.JClass("java.lang.System").gc()

    channel = jvm.take_port()
    kind = port.WRITABLE if flags.writeable else port.READ_ONLY
    channel.write(kind, array.dtype, before, len(strides), shape, strides)
    convert = jpype.nio.convertToDirectBuffer
    if alias.nbytes <= _LONGEST:
        tensor = channel.borrow(convert(alias))
    else:
        # Slices of a memoryview keep the alias itself alive, where an ndarray's would skip it.
        flat = alias.data.cast("B")
        starts = range(0, len(flat), _STEP)
        tensor = channel.borrow_all([convert(flat[at : at + _LONGEST]) for at in starts])
    jvm.ports.append(channel)
    return Held(jvm.jni, tensor)

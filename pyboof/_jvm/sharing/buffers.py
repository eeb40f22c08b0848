"""NIO buffers, as NumPy sees them and as a tensor becomes one."""

import functools
from typing import Any, NamedTuple

import numpy as np

from pyboof._core.dtypes import DTYPES, Array, DType
from pyboof._core.memory import address_of, view_at
from pyboof._jvm.native import _native
from pyboof._jvm.process.runtime import java_class
from pyboof._jvm.sharing import arenas
from pyboof._jvm.sharing.loans import lend

# For each primitive: its buffer class, and the dtypes that such a buffer can show, the usual first.
_KINDS = {
    "byte": ("java.nio.ByteBuffer", ("uint8", *(dtype.name for dtype in DTYPES))),
    "char": ("java.nio.CharBuffer", ("uint16",)),
    "short": ("java.nio.ShortBuffer", ("int16", "uint16", "float16")),
    "int": ("java.nio.IntBuffer", ("int32", "uint32")),
    "long": ("java.nio.LongBuffer", ("int64", "uint64")),
    "float": ("java.nio.FloatBuffer", ("float32",)),
    "double": ("java.nio.DoubleBuffer", ("float64",)),
}
CLASSES = {name: primitive for primitive, (name, _) in _KINDS.items()}


class Place(NamedTuple):
    """Where the elements that remain in a buffer lie."""

    memory: Any
    """An ndarray for a direct buffer, and otherwise the Java array."""
    start: int
    """In bytes."""
    length: int
    dtype: DType
    """In the buffer's byte order."""
    writable: bool


def place_of(data: Any) -> Place | None:
    """None unless the object is a buffer of numbers."""
    primitive = next((p for name, p in CLASSES.items() if isinstance(data, java_class(name))), None)
    if primitive is None:
        return None
    rest = data.slice()  # Nobody can move this one's position or limit.
    dtype = np.dtype(_KINDS[primitive][1][0])
    if rest.isDirect():
        give = java_class("pyboof.internal.handoff.Outgoing").giveDirect
        memory, start = _native.share_result(functools.partial(give, rest, DTYPES.index(dtype))), 0
        if (arena := arenas.kept_open_under(rest)) is not None:
            owner, writable = (memory, arena), memory.flags.writeable
            memory = view_at(address_of(memory), memory.shape, dtype, None, owner, writable)
    else:
        jdk = java_class("pyboof.internal.host.Jdk")
        if (memory := jdk.arrayUnder(rest)) is None:
            return None  # A CharBuffer on a String.
        whole = java_class(_KINDS[str(memory.getClass().getComponentType())][0]).wrap(memory)
        start = int(jdk.distance(whole, rest))
    ordered = dtype.newbyteorder(">" if str(data.order()) == "BIG_ENDIAN" else "<")
    dtype = dtype if ordered.isnative else ordered
    return Place(memory, start, int(rest.capacity()), dtype, not rest.isReadOnly())


def buffer_on(array: Array, primitive: str) -> Any:
    """A direct buffer in native order. Java's own array stays pinned while Java can reach it."""
    name, dtypes = _KINDS[primitive]
    if array.dtype.name not in dtypes:
        raise TypeError(
            f"a {name} holds {dtypes[0]}, but this tensor holds {array.dtype}. "
            f'Ask for the buffer that fits, or cast with x.to("{dtypes[0]}").'
        )
    if not array.flags.c_contiguous:
        raise TypeError(
            f"a {name} has no strides, but this view of shape {array.shape} is strided. "
            "Pass its copy(), and use copy_from() to bring results back."
        )
    try:
        data = lend(array).get().byteBuffer()
    except java_class("java.lang.IllegalStateException"):
        raise OverflowError(
            f"a {name} holds under 2 GiB, but this tensor has {array.nbytes} bytes. "
            "Take buffers of its rows."
        ) from None
    return data if primitive == "byte" else getattr(data, f"as{primitive.title()}Buffer")()

"""Takes tensors, arrays and Arrow vectors that Java made."""

import warnings
from typing import Any

import _jpype
import jpype
import numpy as np

from pyboof._core import memory
from pyboof._core.dtypes import STOCK_CLASSES, Array, DType
from pyboof._core.store import Source
from pyboof._jvm.process.life import Life, calls_java, life
from pyboof._jvm.runtime import runtime
from pyboof._jvm.sharing import port
from pyboof._jvm.sharing.handles import GlobalRef, Held
from pyboof._jvm.sharing.loans import lend
from pyboof._jvm.sharing.pins import JavaArray
from pyboof._stores.arrow import ArrowStore
from pyboof._stores.heap import HeapStore

JavaObject = _jpype._JObject

_warned_of_copying = False


@calls_java
def from_java(data: Any, sharing_expected: bool = True) -> Source:
    """Shares a Java object's elements where that is safe, and otherwise copies them."""
    jvm = runtime()
    if isinstance(data, _jpype._JArray) and (clone := _clone_if_sliced(data)) is not None:
        reason = "JPype copies a slice of a Java array. Slice the tensor: tensor(array)[a:b]."
        return Source(ArrowStore(from_java(clone, False).store.array), None, reason, True)
    channel = jvm.take_port()
    try:
        try:
            channel.describe(data)
        except jpype.JClass("java.lang.IllegalArgumentException") as error:
            raise ValueError(str(error.getMessage())) from None
        kind, dtype, offset, extent, shape = channel.read()
        if kind == port.HEAP:
            ref = channel.take_array()
        elif kind in (port.WRITABLE, port.READ_ONLY):
            strides = tuple(step * dtype.itemsize for step in channel.read_strides(len(shape)))
            address = channel.take_address()
    finally:
        jvm.ports.append(channel)

    if kind == port.HEAP:
        if jvm.refusal is not None:
            GlobalRef(jvm.jni, ref)
            return _copied(data, shape, dtype, jvm.refusal, sharing_expected)
        store = HeapStore(JavaArray(jvm, ref, dtype, extent), offset, shape)
        return Source(store if dtype in STOCK_CLASSES else ArrowStore(store.array))
    if kind == port.SCATTERED:
        reason = "Java holds this tensor of over 2 GiB in several pieces. Share a part of it."
        return _copied(data, shape, dtype, reason, sharing_expected)
    if kind == port.OTHER:
        return _other(data)
    held = Held(jvm.jni, data)
    if 0 in shape:
        array = memory.allocate(shape, dtype)  # An empty buffer need not have an address.
        array.flags.writeable = kind == port.WRITABLE
    else:
        array = memory.view_at(address + offset, shape, dtype, strides, held, kind == port.WRITABLE)
    # Handing the same ArrowTensor back keeps round trips from piling loan upon loan.
    is_uncast = type(data).__name__ == "pyboof.ArrowTensor"
    return Source(ArrowStore(array, held if is_uncast else None))


def _clone_if_sliced(array: Any) -> Any:
    """JPype passes a sliced array to Java as the whole array. Only a cast makes it a clone."""
    cast = type(array) @ array
    return None if jpype.JClass("pyboof.internal.host.Port").same(cast, array) else cast


def _copy_of(data: Any, shape: tuple[int, ...], dtype: DType) -> Array:
    """The elements of a Java tensor or array, copied without any pin."""
    array = memory.allocate(shape, dtype)
    if isinstance(data, jpype.JArray) and dtype not in STOCK_CLASSES:
        array[...] = data.clone()  # JPype would reuse a stale snapshot of the array itself.
    else:
        jpype.JClass("pyboof.internal.host.Port").copy(data, lend(array).get())
    return array


def _copied(data: Any, shape: tuple[int, ...], dtype: DType, reason: str, warn: bool) -> Source:
    global _warned_of_copying
    if warn and not _warned_of_copying:
        _warned_of_copying = True
        warnings.warn(
            f"Java's tensors are being copied, so writes are not shared: {reason}",
            RuntimeWarning,
            stacklevel=6,
        )
    return Source(ArrowStore(_copy_of(data, shape, dtype)), None, reason)


def _other(data: Any) -> Source:
    if isinstance(data, jpype.JArray) and data.getClass().getComponentType().isArray():
        rows = [from_java(row, sharing_expected=False).store.array for row in data]
        if len(shapes := {row.shape for row in rows}) > 1:
            raise ValueError(f"the Java array is ragged: its rows have shapes {sorted(shapes)}.")
        reason = "each row of a Java array of arrays is an array of its own."
        return Source(ArrowStore(np.array(rows)), None, reason, True)
    if any(base.__name__ == "org.apache.arrow.vector.ValueVector" for base in type(data).__mro__):
        return _vector(data)
    raise TypeError(
        f"cannot make a tensor from a Java {type(data).__name__}. Pass a stock DeepBoof tensor, "
        "an ArrowTensor, a primitive array or an Arrow vector."
    )


class _VectorLease(Held):
    """Gives a vector's memory back as the last view goes, so that its allocator can close."""

    __slots__ = ()

    def __del__(self, life: Life = life) -> None:
        if life.is_running():
            self._object.run()


def _vector(data: Any) -> Source:
    try:
        tensor = jpype.JClass("pyboof.arrow.TensorVectors").toTensor(data)
    except jpype.JClass("java.lang.IllegalArgumentException") as error:
        raise ValueError(str(error.getMessage())) from None
    array = from_java(tensor).store.array
    give_back = jpype.JClass("pyboof.internal.memory.View").of(tensor).memory().giveBack()
    if give_back is None:
        reason = "its bools are bit-packed, and a tensor's take a byte each."
        return Source(ArrowStore(array), None, reason if array.size else None)
    # The Java tensor is never handed out, so these views are all that use its memory.
    owner = (array, _VectorLease(runtime().jni, give_back))
    address, writable = memory.address_of(array), array.flags.writeable
    shared = memory.view_at(address, array.shape, array.dtype, array.strides, owner, writable)
    return Source(ArrowStore(shared))

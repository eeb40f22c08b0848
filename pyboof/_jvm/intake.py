"""Takes tensors, arrays and Arrow vectors that Java made."""

import warnings
from typing import Any

import jpype
import numpy as np

from pyboof import _memory
from pyboof._dtypes import STOCK_CLASSES, Array, DType
from pyboof._jvm import port
from pyboof._jvm.handles import GlobalRef, Held
from pyboof._jvm.heap import HeapStore
from pyboof._jvm.loans import lend
from pyboof._jvm.pins import JavaArray
from pyboof._jvm.runtime import Runtime, runtime
from pyboof._store import NativeStore, Source

_warned_of_copying = False


def from_java(data: Any, sharing_expected: bool = True) -> Source:
    """Shares a Java object's elements where that is safe, and otherwise copies them."""
    jvm = runtime()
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
        java_array = JavaArray(jvm, ref, dtype, extent)
        if isinstance(data, jpype.JArray):
            return _primitive_array(data, java_array, shape)
        return Source(HeapStore(java_array, (offset, shape, None), None))
    if kind == port.SCATTERED:
        reason = "Java holds this tensor of over 2 GiB in several pieces. Share a part of it."
        return _copied(data, shape, dtype, reason, sharing_expected)
    if kind == port.OTHER:
        return _other(jvm, data)
    held = Held(jvm.jni, data)
    if 0 in shape:
        array = _memory.allocate(shape, dtype)  # An empty buffer need not have an address.
        array.flags.writeable = kind == port.WRITABLE
    else:
        array = _memory.view_at(
            address + offset, shape, dtype, strides, held, kind == port.WRITABLE
        )
    # Handing the same ArrowTensor back keeps round trips from piling loan upon loan.
    is_uncast = type(data).__name__ == "pyboof.ArrowTensor"
    return Source(NativeStore(array, held if is_uncast else None))


def _primitive_array(data: Any, java_array: JavaArray, shape: tuple[int, ...]) -> Source:
    if not jpype.JClass("pyboof.internal.Port").same(data, data):
        reason = "JPype copies a slice of a Java array. Slice the tensor: tensor(array)[a:b]."
        return Source(NativeStore(np.array(data).view(java_array.dtype)), None, reason, True)
    store = HeapStore(java_array, (0, shape, None), None)
    return Source(store if java_array.dtype in STOCK_CLASSES else NativeStore(store.array))


def copy_of(data: Any, shape: tuple[int, ...], dtype: DType) -> Array:
    """The elements of a Java tensor or array, copied without any pin."""
    array = _memory.allocate(shape, dtype)
    if isinstance(data, jpype.JArray) and dtype not in STOCK_CLASSES:
        array[...] = data.clone()  # JPype would reuse a stale snapshot of the array itself.
    else:
        jpype.JClass("pyboof.internal.Port").copy(data, lend(array).get())
    return array


def _copied(data: Any, shape: tuple[int, ...], dtype: DType, reason: str, warn: bool) -> Source:
    global _warned_of_copying
    if warn and not _warned_of_copying:
        _warned_of_copying = True
        warnings.warn(
            f"Java's tensors are being copied, so writes are not shared: {reason}",
            RuntimeWarning,
            stacklevel=5,
        )
    return Source(NativeStore(copy_of(data, shape, dtype)), None, reason)


def _other(jvm: Runtime, data: Any) -> Source:
    raise TypeError(
        f"cannot make a tensor from a Java {type(data).__name__}. Pass a stock DeepBoof tensor, "
        "an ArrowTensor, a one-dimensional primitive array or an Arrow vector."
    )

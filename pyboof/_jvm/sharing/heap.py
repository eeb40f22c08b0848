"""The "jvm" backend: views of Java arrays, which Java sees as stock DeepBoof tensors."""

import gc
import math
import weakref
from typing import Any, Self

from pyboof._core import memory
from pyboof._core.dtypes import Array, DType
from pyboof._jvm.process.life import calls_java, life
from pyboof._jvm.runtime import runtime
from pyboof._jvm.sharing import port
from pyboof._jvm.sharing.handles import Held
from pyboof._jvm.sharing.pins import JavaArray, Pin

_JAVA_INT_MAX = 2**31 - 1

Layout = tuple[int, tuple[int, ...], tuple[int, ...] | None]
"""The offset in elements, the shape, and the strides in bytes unless they are row-major."""

_small_stores: set[weakref.ref["HeapView"]] = set()
_forget = _small_stores.discard
_new = object.__new__


def _drop_idle_pins() -> None:
    """Makes tensors on small arrays let go of their pins. Views that users hold keep theirs."""
    for _ in range(len(_small_stores)):
        try:
            store = _small_stores.pop()()
        except KeyError:
            return  # Another thread took the rest.
        if store is not None:
            store.drop_pin()


def check_java_shape(shape: tuple[int, ...], *, one_array: bool) -> None:
    if shape and 0 < math.prod(shape) <= _JAVA_INT_MAX:
        return
    if max(shape, default=0) > _JAVA_INT_MAX:
        raise OverflowError(
            f"shape {shape} has a length above Java's limit of {_JAVA_INT_MAX}. "
            "Reshape it to more and shorter axes."
        )
    if one_array and math.prod(shape) > _JAVA_INT_MAX:
        raise OverflowError(
            f"shape {shape} has {math.prod(shape)} elements, but a Java array holds at most "
            f'{_JAVA_INT_MAX}. Use backend="arrow", or smaller batches.'
        )
    if one_array and not shape:
        raise ValueError(
            'the "jvm" backend has no rank 0, which DeepBoof counts as no elements. '
            "Use reshape((1,))."
        )


class HeapView:
    """One view of a Java array. It holds a pin, but can give that up and pin again on demand."""

    __slots__ = ("__weakref__", "_array", "_header", "_java_array", "_layout")

    def __init__(self, java_array: JavaArray, offset: int, shape: tuple[int, ...]) -> None:
        self._java_array = java_array
        self._layout: Layout | None = (offset, shape, None)
        self._header: tuple[Any, Any, Held] | None = None
        self._array: Array | None = None
        self._pin()

    @property
    def array(self) -> Array:
        array = self._array
        return self._pin() if array is None else array

    @property
    def shape(self) -> tuple[int, ...]:
        return self._locate()[1]

    @property
    def dtype(self) -> DType:
        return self._java_array.dtype

    def _pin(self) -> Array:
        assert self._layout is not None
        java_array, (offset, shape, strides) = self._java_array, self._layout
        pin = Pin(java_array, _drop_idle_pins)
        address = java_array.address + offset * java_array.dtype.itemsize
        array = self._array = memory.view_at(address, shape, java_array.dtype, strides, pin)
        if java_array.is_small:
            _small_stores.add(weakref.ref(self, _forget))
        return array

    def _locate(self) -> Layout:
        array = self._array  # Read first: a store without its array always has its layout.
        if self._layout is None:
            assert array is not None
            offset = memory.address_of(array) - self._java_array.address if array.size else 0
            strides = None if array.flags.c_contiguous else array.strides
            self._layout = (offset // array.itemsize, array.shape, strides)
        return self._layout

    def drop_pin(self) -> None:
        self._locate()
        self._array = None

    def derive(self, view: Array) -> Self:
        # Spelled out, since slicing is hot and a constructor is one more call.
        store = _new(type(self))
        store._java_array = java_array = self._java_array
        store._array, store._layout, store._header = view, None, None
        if java_array.is_small:
            _small_stores.add(weakref.ref(store, _forget))
        return store

    @calls_java
    def to_java(self) -> Any:
        life.check()
        header = self._header
        # Java may have reshaped the last one, and even a reshape that throws changes its shape.
        if header is None or not header[1]():
            header = self._header = self._new_header()
        return header[0]

    def _new_header(self) -> tuple[Any, Any, Held]:
        offset, shape, strides = self._locate()
        check_java_shape(shape, one_array=True)
        if strides is not None:
            raise TypeError(
                f'this "jvm" view of shape {shape} is strided, which a stock DeepBoof tensor '
                "cannot be. Pass its copy(), and use copy_from() to bring results back."
            )
        jvm = self._java_array.jvm
        channel = jvm.take_port()
        channel.write(port.HEAP, self._java_array.dtype, offset, 0, shape)
        channel.put_array(self._java_array.ref)
        header = channel.header()
        jvm.ports.append(channel)
        # A tuple drops its last item first, so the thread is attached before the others go.
        return header.tensor(), header.isIntact, Held(jvm.jni, header)


@calls_java
def allocate(shape: tuple[int, ...], dtype: DType) -> JavaArray:
    jvm = runtime()
    if jvm.refusal is not None:
        raise RuntimeError(f'the "jvm" backend is not available: {jvm.refusal}')
    length = math.prod(shape)
    channel = jvm.take_port()
    try:
        channel.write(port.HEAP, dtype, 0, length, ())
        if not channel.allocate():
            gc.collect()
            _drop_idle_pins()
            if not channel.allocate():
                raise MemoryError(
                    f"the Java heap of {jvm.machine.heap_bytes >> 20} MiB has no room for a "
                    f"{dtype} tensor of shape {shape}. Drop tensors and views that you no longer "
                    'need, use backend="arrow", or raise the limit: start_jvm("-Xmx16g").'
                )
        java_array = JavaArray(jvm, channel.take_array(), dtype, length)
    finally:
        jvm.ports.append(channel)
    return java_array

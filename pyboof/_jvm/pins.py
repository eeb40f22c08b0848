"""Pins, which keep a Java array in place for as long as an ndarray shows it."""

import gc
from collections.abc import Callable

from pyboof._dtypes import DType
from pyboof._jvm.handles import GlobalRef
from pyboof._jvm.life import Life, life
from pyboof._jvm.runtime import Runtime

_JNI_ABORT = 2  # There is no copy to write back.
_HEAP_SHARE_OF_SMALL_PINS = 4


class JavaArray(GlobalRef):
    """A primitive array on the JVM's heap."""

    __slots__ = ("address", "dtype", "is_small", "jvm", "nbytes")

    def __init__(self, jvm: Runtime, ref: int, dtype: DType, length: int) -> None:
        self._jni, self.ref = jvm.jni, ref
        self.jvm, self.dtype = jvm, dtype
        self.nbytes = length * dtype.itemsize
        self.is_small = self.nbytes < jvm.machine.region_bytes
        self.address = 0
        """Where the elements start. Valid only while some pin is held."""


class Pin:
    """One pin. Only ndarrays refer to it, and the cycle collector does not look inside those, so
    it always ends after its last view and before its array's reference."""

    __slots__ = ("_array", "_key", "_release")

    def __init__(self, array: JavaArray, drop_idle_pins: Callable[[], None]) -> None:
        self._array: JavaArray | None = None
        jvm = array.jvm
        with life.lock:
            life.check()
            if not array.ref:
                raise RuntimeError("this tensor is being collected, and can no longer be used.")
            array.address = jvm.jni.pin(jvm.jni.env(), array.ref, None)
            if array.is_small:
                ledger, key, size = jvm.pinned_regions, array.address // jvm.machine.region_bytes, 1
            else:
                ledger, key, size = jvm.pinned_bytes, array.address, array.nbytes
            due = ledger.add(key, size)
            self._release, self._key = ledger.release, key
            self._array = array
        if array.is_small:
            if due or _is_over_cap(jvm):
                drop_idle_pins()
            if _is_over_cap(jvm):
                gc.collect()
                if _is_over_cap(jvm):
                    self.__del__()
                    raise _too_scattered(jvm)
        elif due:
            # Python's collector is driven by object counts, and cannot see these arrays' size.
            gc.collect()

    def __del__(self, life: Life = life) -> None:
        if life.ended:
            return
        with life.lock:
            array, self._array = self._array, None
            if array is not None and life.is_running():
                jni = array.jvm.jni
                jni.unpin(jni.env(), array.ref, array.address, _JNI_ABORT)
                self._release(self._key)


def _is_over_cap(jvm: Runtime) -> bool:
    """A small pinned array holds its whole region, so a few hundred can fill the heap."""
    with life.lock:
        held = jvm.pinned_regions.total() * jvm.machine.region_bytes
    return held * _HEAP_SHARE_OF_SMALL_PINS > jvm.machine.heap_bytes


def _too_scattered(jvm: Runtime) -> MemoryError:
    return MemoryError(
        f'NumPy or Arrow views of small "jvm" tensors hold a quarter of the '
        f"{jvm.machine.heap_bytes >> 20} MiB Java heap in place, as each holds a whole region. "
        "Keep the tensors but drop their views, use slices of one large tensor, or raise -Xmx."
    )

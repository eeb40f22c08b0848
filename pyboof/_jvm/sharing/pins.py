"""Pins, which keep a Java array in place for as long as an ndarray shows it."""

import gc
import time
from collections.abc import Callable

import jpype

from pyboof._core.dtypes import DType
from pyboof._jvm.process.life import Life, life
from pyboof._jvm.runtime import Runtime
from pyboof._jvm.sharing.handles import GlobalRef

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

    __slots__ = ("_array", "_entry")

    def __init__(self, array: JavaArray, drop_idle_pins: Callable[[], None]) -> None:
        jvm = array.jvm
        with life.lock:
            life.check()
            if not array.ref:
                raise RuntimeError("this tensor is being collected, and can no longer be used.")
            env = jvm.jni.env()
            # No signal handler runs between these lines, so Ctrl-C cannot leave a pin unowned.
            self._array: JavaArray | None = array
            array.address = jvm.jni.pin(env, array.ref, None)
            if array.is_small:
                ledger, key, size = jvm.pinned_regions, array.address // jvm.machine.region_bytes, 1
            else:
                ledger, key, size = jvm.pinned_bytes, array.address, array.nbytes
            due = ledger.add(key, size)
            self._entry = (ledger.release, key)
        if array.is_small:
            if (due or _is_over_cap(jvm)) and not _make_room(jvm, drop_idle_pins):
                self.__del__()
                raise _too_scattered(jvm)
        elif due:
            # Python's collector is driven by object counts, and cannot see these arrays' size.
            gc.collect()

    def __del__(self, life: Life = life) -> None:
        if life.ended:
            return
        with life.lock:
            array = getattr(self, "_array", None)  # Ctrl-C may have cut __init__ short.
            if array is not None and life.is_running():
                env = array.jvm.jni.env()
                self._array = None
                try:
                    array.jvm.jni.unpin(env, array.ref, array.address, _JNI_ABORT)
                finally:
                    if entry := getattr(self, "_entry", None):
                        entry[0](entry[1])


def _is_over_cap(jvm: Runtime) -> bool:
    """A small pinned array holds its whole region, so a few hundred can fill the heap."""
    with life.lock:
        held = jvm.pinned_regions.total() * jvm.machine.region_bytes
    return held * _HEAP_SHARE_OF_SMALL_PINS > jvm.machine.heap_bytes


def _make_room(jvm: Runtime, drop_idle_pins: Callable[[], None]) -> bool:
    """Ends the pins that nobody needs, the cheapest first, until the rest are within the cap."""
    for step in (drop_idle_pins, gc.collect, _collect_java):
        step()
        if not _is_over_cap(jvm):
            return True
    return False


def _collect_java() -> None:
    """Java's garbage may hold pins too, through loans. Another thread returns those."""
    jpype.JClass("java.lang.System").gc()
    time.sleep(0.1)


def _too_scattered(jvm: Runtime) -> MemoryError:
    return MemoryError(
        f'NumPy or Arrow views of small "jvm" tensors hold a quarter of the '
        f"{jvm.machine.heap_bytes >> 20} MiB Java heap in place, as each holds a whole region. "
        "Keep the tensors but drop their views, use slices of one large tensor, or raise -Xmx."
    )

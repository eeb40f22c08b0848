"""Room on Java's heap: new arrays, and ending the pins that nobody needs."""

import gc
import time
from typing import Any

from pyboof._core.dtypes import DTYPES, STOCK_CLASSES, DType
from pyboof._jvm.native import _native
from pyboof._jvm.process.runtime import java_class, runtime

_ORDINALS = {dtype: DTYPES.index(dtype) for dtype in STOCK_CLASSES}
_RELEASE_SECONDS = 0.1


def new_array(shape: tuple[int, ...], dtype: DType) -> Any:
    """A view of all of a new Java array of zeros."""
    jvm = runtime()
    if jvm.refusal is not None:
        raise RuntimeError(f'the "jvm" backend is not available: {jvm.refusal}')
    if (view := _native.new_array(_ORDINALS[dtype], shape)) is None:
        gc.collect()
        _native.drop_idle_pins()
        _collect_java()
        if (view := _native.new_array(_ORDINALS[dtype], shape)) is None:
            raise MemoryError(
                f"the Java heap of {jvm.machine.heap_bytes >> 20} MiB has no room for a "
                f"{dtype} tensor of shape {shape}. Drop tensors and views that you no longer "
                'need, use backend="arrow", or raise the limit: start_jvm("-Xmx16g"). '
                "Large tensors stay in place, so the room may be there, but in pieces."
            )
    return view


def _collect_java() -> None:
    """Java's garbage may hold pins too, through loans. Another thread returns those."""
    java_class("java.lang.System").gc()
    time.sleep(_RELEASE_SECONDS)


def _make_room(is_over_cap: bool) -> None:
    """Called when small pinned arrays hold too many regions, or large ones have grown far."""
    # Python's collector is driven by counts of objects, and cannot see what they hold in Java.
    gc.collect()
    if is_over_cap and _native.is_over_cap():
        _collect_java()
        if _native.is_over_cap():
            raise MemoryError(
                f'NumPy or Arrow views of small "jvm" tensors hold a quarter of the '
                f"{runtime().machine.heap_bytes >> 20} MiB Java heap in place, as each holds a "
                "whole region. Keep the tensors but drop their views, use slices of one large "
                "tensor, or raise -Xmx."
            )


_native.set_hooks(make_room=_make_room)

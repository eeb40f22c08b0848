"""Takes what remains in one of Java's NIO buffers."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from pyboof._core import memory
from pyboof._core.store import Source
from pyboof._jvm.sharing import buffers
from pyboof._stores.arrow import ArrowStore


def from_buffer(
    data: Any, from_array: Callable[[Any, bool], Source], sharing_expected: bool
) -> Source | None:
    """None unless the object is a buffer of numbers. `from_array` takes a heap buffer's array."""
    if (place := buffers.place_of(data)) is None:
        return None
    if isinstance(place.memory, np.ndarray):
        whole = Source(ArrowStore(place.memory))
    else:
        whole = from_array(place.memory, sharing_expected)
    end = place.start + place.length * place.dtype.itemsize
    array = whole.store.array.view(np.uint8)[place.start : end].view(place.dtype)
    if not place.dtype.isnative:
        reason = (
            "the buffer's byte order is not this machine's. "
            "Make it from a ByteBuffer with order(ByteOrder.nativeOrder())."
        )
        if sharing_expected:
            warnings.warn(f"this is a copy, since {reason}", RuntimeWarning, stacklevel=6)
        return Source(ArrowStore(array), None, reason, True)
    if place.writable and place.dtype == whole.store.dtype:
        return whole._replace(store=whole.store.derive(array))
    return whole._replace(store=ArrowStore(array if place.writable else memory.read_only(array)))

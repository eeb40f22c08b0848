"""Takes a `java.lang.foreign.MemorySegment`, as bytes."""

from collections.abc import Callable
from typing import Any

import numpy as np

from pyboof._core import memory
from pyboof._core.store import Source
from pyboof._jvm.sharing import arenas
from pyboof._stores.arrow import ArrowStore

_BYTE = np.dtype("uint8")


def from_segment(
    segment: Any, from_array: Callable[[Any, bool], Source], sharing_expected: bool
) -> Source:
    start, size, is_writable = (
        int(segment.address()),
        int(segment.byteSize()),
        not segment.isReadOnly(),
    )
    if segment.isNative():
        owner = arenas.kept_open(segment)
        array = memory.view_at(start, (size,), _BYTE, None, owner) if size else np.empty(0, _BYTE)
        whole = Source(ArrowStore(array))
    else:
        # heapBase() would hide the array of a segment that is read-only.
        whole = from_array(segment.unsafeGetBase(), sharing_expected)
        array = whole.store.array.view(_BYTE)[start : start + size]
    return whole._replace(store=ArrowStore(array if is_writable else memory.read_only(array)))

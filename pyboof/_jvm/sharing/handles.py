"""Python objects that Java holds, and collections in Java when they may be holding much."""

import functools
import sys
import time
from typing import Any

import jpype
import pyarrow as pa

from pyboof._jvm.native import _native

_ALLOWANCE = 256 << 20
_CHECK_SECONDS = 0.02
_BLOCK_BYTES = 64  # About the mean size of Python's small objects.

_class = functools.cache(jpype.JClass)
_next_check = 0.0
_least_used = sys.maxsize


def handle(value: object) -> Any:
    """A Handle.java, which keeps the value alive."""
    return _class("pyboof.internal.handoff.Handle")(_native.new_handle(value))


def collect_if_memory_has_grown() -> None:
    """Java sees a few bytes for each handle, and might not collect for a long time.

    Nobody can say how much one object holds, so this goes by all that Python has allocated.
    Resident memory would not do: it also rises and falls with Java's heap.
    """
    global _next_check, _least_used
    if (start := time.monotonic()) < _next_check:
        return
    used = _native.malloc_bytes() + pa.total_allocated_bytes()
    used += _BLOCK_BYTES * sys.getallocatedblocks()
    # Counting takes longer in a larger process, and must stay a small part of the time.
    _next_check = start + max(_CHECK_SECONDS, 50 * (time.monotonic() - start))
    _least_used = min(_least_used, used)
    if used - _least_used > max(_ALLOWANCE, _least_used // 2):
        _least_used = used
        _class("java.lang.System").gc()

"""Tells Gauge.java how much of Python's memory Java's garbage may be holding."""

import functools
import sys
import time
from typing import Any

import jpype
import pyarrow as pa

from pyboof._jvm.native import _native

_BLOCK_BYTES = 64  # About the mean size of Python's small objects.

_next_measure = 0.0


@functools.cache
def _gauge(name: str) -> Any:
    return getattr(jpype.JClass("pyboof.internal.pacing.Gauge"), name)


def measure(*, only_if_cheap: bool = True) -> int | None:
    """How many bytes Python's allocators hold, or None if it is too soon to look again."""
    global _next_measure
    if only_if_cheap and time.monotonic() < _next_measure:
        return None
    start = time.thread_time()
    allocated: int = _native.malloc_bytes() + pa.total_allocated_bytes()
    allocated += _BLOCK_BYTES * sys.getallocatedblocks()
    # Measuring takes longer in a larger process, and must stay a small part of the time.
    _next_measure = time.monotonic() + 50 * (time.thread_time() - start)
    return allocated


def report(news: tuple[int, bool]) -> None:
    """Takes the bytes that only Java holds, and whether it also holds things of unknown size."""
    lent_bytes, has_unknown_sizes = news
    _gauge("LENT").report(lent_bytes)
    if has_unknown_sizes and (allocated := measure()) is not None:
        _gauge("ALLOCATED").report(allocated)

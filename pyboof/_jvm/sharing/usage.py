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


def _allocated_bytes() -> int:
    allocated: int = _native.malloc_bytes() + pa.total_allocated_bytes()
    return allocated + _BLOCK_BYTES * sys.getallocatedblocks()


def report(news: tuple[int, bool]) -> None:
    """Takes the bytes that only Java holds, and whether it also holds things of unknown size."""
    global _next_measure
    lent_bytes, has_unknown_sizes = news
    _gauge("LENT").report(lent_bytes)
    if has_unknown_sizes and time.monotonic() >= _next_measure:
        start = time.thread_time()
        allocated = _allocated_bytes()
        # Measuring takes longer in a larger process, and must stay a small part of the time.
        _next_measure = time.monotonic() + 50 * (time.thread_time() - start)
        _gauge("ALLOCATED").report(allocated)

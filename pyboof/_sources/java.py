"""Takes the tensors, arrays, buffers, images, matrices and Arrow vectors that Java made."""

import warnings
from typing import Any

import numpy as np

from pyboof._core.dtypes import STOCK_CLASSES, Array
from pyboof._core.store import Source
from pyboof._jvm import Held
from pyboof._jvm.jpype_internals import JavaObject
from pyboof._jvm.native import _native
from pyboof._jvm.sharing import objects
from pyboof._jvm.sharing.objects import is_list
from pyboof._stores.arrow import ArrowStore
from pyboof._stores.heap import HeapStore
from pyboof._stores.stock_backed import StockBackedStore

__all__ = ["JavaObject", "from_java", "is_list", "store_of"]

_warned_of_copying = False


def store_of(shared: HeapStore | Array) -> HeapStore | ArrowStore:
    """The store for elements that the native module has shared."""
    if isinstance(shared, HeapStore):
        return shared
    owner: object = shared.base
    if isinstance(owner, Held):
        # Handing the same ArrowTensor back keeps round trips from piling loan upon loan.
        return ArrowStore(shared, owner)
    return StockBackedStore(shared) if shared.dtype in STOCK_CLASSES else ArrowStore(shared)


def from_java(data: Any, sharing_expected: bool = True) -> Source:
    """Shares a Java object's elements where that is safe, and otherwise copies them."""
    if (clone := objects.clone_if_sliced(data)) is not None:
        reason = "JPype copies a slice of a Java array. Slice the tensor: tensor(array)[a:b]."
        return Source(ArrowStore(from_java(clone, False).store.array), None, reason, True)
    shared = _native.share(data)
    if shared is None:
        return _other(data, sharing_expected)
    if not isinstance(shared, tuple):
        return Source(store_of(shared))
    shape, dtype, reason = shared
    if sharing_expected:
        _warn_once(reason)
    return Source(ArrowStore(objects.copy_of(data, shape, dtype)), None, reason)


def _warn_once(reason: str) -> None:
    global _warned_of_copying
    if not _warned_of_copying:
        _warned_of_copying = True
        warnings.warn(
            f"Java's tensors are being copied, so writes are not shared: {reason} The same goes "
            "for its images and arrays. Where you write, pass copy=False to get an error instead.",
            RuntimeWarning,
            stacklevel=5,
        )


def _other(data: Any, sharing_expected: bool) -> Source:
    if (parts := objects.parts_of(data)) is not None:
        # Copies, since views of many small arrays would hold too much of Java's heap in place.
        rows = [from_java(row, sharing_expected=False).store.array.copy() for row in parts]
        if len(shapes := {row.shape for row in rows}) > 1:
            raise ValueError(f"the Java array is ragged: its rows have shapes {sorted(shapes)}.")
        reason = "each of its rows or bands is a Java array of its own. Share them one by one."
        return Source(ArrowStore(np.array(rows)), None, reason, True)
    from pyboof._sources import awt, nio, segments  # Slow to import.

    if objects.is_a(data, "java.awt.image.BufferedImage"):
        return awt.from_image(data, from_java, sharing_expected)
    if objects.is_a(data, "java.lang.foreign.MemorySegment"):
        return segments.from_segment(data, from_java, sharing_expected)
    if (source := nio.from_buffer(data, from_java, sharing_expected)) is not None:
        return source
    if objects.is_vector(data):
        array, is_shared = objects.vector_elements(data)
        reason = "its bools are bit-packed, and a tensor's take a byte each."
        return Source(ArrowStore(array), None, None if is_shared else reason)
    raise TypeError(
        f"cannot make a tensor from a Java {type(data).__name__}. Pass a stock DeepBoof tensor, "
        "an ArrowTensor, a primitive array, an NIO buffer, a MemorySegment, an Arrow vector, a "
        "BufferedImage, a BoofCV image or one of EJML's dense row-major matrices."
    )

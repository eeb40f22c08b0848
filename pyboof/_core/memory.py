"""Native memory: allocating it from Arrow's pool, and viewing it by address."""

import math
from typing import Any

import numpy as np
import pyarrow as pa

from pyboof._core.dtypes import DTYPES, Array, DType
from pyboof._shape import MOST_AXES
from pyboof._system import system

_ALWAYS_TRY_BYTES = 64 << 20
_TYPE_STRINGS = {dtype: dtype.str for dtype in DTYPES}  # NumPy formats these anew each time.


def check_rank(shape: tuple[int, ...]) -> None:
    if len(shape) > MOST_AXES:
        raise ValueError(f"a tensor has at most {MOST_AXES} axes, but got {len(shape)}.")


def allocate(shape: tuple[int, ...], dtype: DType) -> Array:
    """An uninitialised, contiguous array in Arrow's default memory pool."""
    check_rank(shape)
    size = math.prod(shape) * dtype.itemsize
    # The kernel may grant more than exists, and then kill the process that fills it.
    if size > _ALWAYS_TRY_BYTES and size > (limit := system.machine_bytes()):
        raise MemoryError(
            f"a {dtype} tensor of shape {shape} needs {size:,} bytes, but this machine has "
            f"{limit:,}. Use a smaller shape, or work in batches."
        )
    if size == 0 and math.prod(filter(None, shape)) * dtype.itemsize >= 2**63:
        raise OverflowError(f"shape {shape} is too large for a tensor. Use smaller lengths.")
    return np.ndarray(shape, dtype, pa.allocate_buffer(size))


def address_of(array: Array) -> int:
    return int(array.__array_interface__["data"][0])


def read_only(array: Array) -> Array:
    view = array.view()
    view.flags.writeable = False
    return view


def has_element_strides(array: Array) -> bool:
    """Whether every step is a whole number of elements, as Java needs."""
    return array.flags.forc or not any(
        stride % array.itemsize and length > 1
        for stride, length in zip(array.strides, array.shape, strict=True)
    )


class _Owned:
    __slots__ = ("__array_interface__", "owner")
    __array_interface__: dict[str, Any]
    owner: object


def view_at(
    address: int,
    shape: tuple[int, ...],
    dtype: DType,
    strides: tuple[int, ...] | None,
    owner: object,
    writable: bool = True,
) -> Array:
    """An array on memory that `owner` keeps valid. It and its views keep `owner` alive."""
    base = _Owned()
    base.owner = owner
    base.__array_interface__ = {
        "version": 3,
        "data": (address, not writable),
        "shape": shape,
        "typestr": _TYPE_STRINGS[dtype],
        "strides": strides,
    }
    return np.asarray(base)

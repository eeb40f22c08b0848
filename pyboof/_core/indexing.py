"""Which keys a tensor takes, and what they do to the names of its axes."""

import warnings
from types import EllipsisType, NoneType
from typing import Any

import numpy as np

from pyboof._core.devices import DeviceStore
from pyboof._core.store import Names, Store

BASIC_TYPES = frozenset({int, slice, EllipsisType, NoneType})

Key = tuple[Any, ...]


def normalise(key: Any, store: Store) -> tuple[Key, bool]:
    """The key as a tuple that NumPy takes, and whether it has an array and so selects a copy."""
    parts, has_arrays = [], False
    for part in key if isinstance(key, tuple) else (key,):
        if type(part) is bool:
            warnings.warn(
                f"the index {part} selects {'every' if part else 'no'} element. Comparing two "
                "tensors with == or != gives one bool. For a mask, use numpy.equal(a, b) or "
                "numpy.not_equal(a, b).",
                RuntimeWarning,
                stacklevel=3,
            )
        if type(part) not in BASIC_TYPES:
            part = _index(part, store)
            has_arrays = has_arrays or type(part) is not int
        parts.append(part)
    if has_arrays and isinstance(store, DeviceStore):
        _check_bounds(tuple(parts), store.shape)
    return tuple(parts), has_arrays


def _index(part: Any, store: Store) -> Any:
    """An int, or an array of integers or bools."""
    on_device = isinstance(store, DeviceStore) and store.can_share(part)
    array = store.share(part) if on_device else np.asarray(part)  # type: ignore[attr-defined]
    if array.dtype.kind in "iu" and array.ndim == 0:
        return int(array)
    if array.dtype.kind in "iub":
        return array
    if array.size == 0 and not hasattr(part, "dtype"):
        return array.astype(np.intp)  # NumPy reads an empty list as floats.
    raise IndexError(
        f"cannot index a tensor with a {type(part).__name__} of {array.dtype}. Use integers, "
        "slices, ..., None, an array of integers or a bool mask."
    )


def _check_bounds(key: Key, shape: tuple[int, ...]) -> None:
    """NumPy checks an integer array itself, but a GPU would wrap a bad position around."""
    counts = [_axes_used(part) for part in key]
    axis = 0
    for part, count in zip(key, counts, strict=True):
        if _is_array(part) and part.dtype.kind != "b" and part.size and axis < len(shape):
            for position in (int(part.min()), int(part.max())):
                if not -shape[axis] <= position < shape[axis]:
                    raise IndexError(
                        f"index {position} is out of bounds for axis {axis} of shape {shape}."
                    )
        axis += max(len(shape) - sum(counts), 0) if part is ... else count


def _is_array(part: Any) -> bool:
    return type(part) not in BASIC_TYPES


def _axes_used(part: Any) -> int:
    if part is None or part is ...:
        return 0
    return part.ndim if _is_array(part) and part.dtype.kind == "b" else 1


def names_after(names: tuple[str | None, ...], key: Any) -> Names:
    """The axis names of the view that a valid basic key gives."""
    parts = key if isinstance(key, tuple) else (key,)
    skipped = len(names) - sum(part is not None and part is not ... for part in parts)
    left, result = list(names), list[str | None]()
    for part in parts:
        if part is None:
            result.append(None)
        elif part is ...:
            result, left = result + left[:skipped], left[skipped:]
        elif isinstance(part, slice):
            result.append(left.pop(0))
        else:
            left.pop(0)
    result += left
    return tuple(result) if any(name is not None for name in result) else None


def names_after_selecting(names: tuple[str | None, ...], key: Key) -> Names:
    """The axis names of the copy that a valid key with arrays gives.

    A lone array of rank 1 picks along one axis, as a slice does. Other keys merge or move axes.
    """
    picking = [part for part in key if type(part) is int or _is_array(part)]
    if len(picking) > 1 or picking[0].ndim != 1:
        return None
    return names_after(names, tuple(slice(None) if _is_array(part) else part for part in key))

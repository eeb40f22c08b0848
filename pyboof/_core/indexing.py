"""Which keys a tensor takes, and what they do to the names of its axes."""

import warnings
from types import EllipsisType, NoneType
from typing import Any

import numpy as np

from pyboof._core.dtypes import is_javas_boolean, with_booleans
from pyboof._core.store import Names

BASIC_TYPES = frozenset({int, slice, EllipsisType, NoneType})

Key = tuple[Any, ...]


def normalise(key: Any) -> tuple[Key, bool]:
    """The key as a tuple that NumPy takes, and whether it has an array and so selects a copy."""
    parts, has_arrays = [], False
    for part in key if isinstance(key, tuple) else (key,):
        if type(part) is bool or is_javas_boolean(type(part)):
            warnings.warn(
                f"the index {part} selects {'every' if part else 'no'} element. Comparing two "
                "tensors with == or != gives one bool. For a mask, use numpy.equal(a, b) or "
                "numpy.not_equal(a, b).",
                RuntimeWarning,
                stacklevel=3,
            )
        if type(part) not in BASIC_TYPES:
            part = _index(part)
            has_arrays = has_arrays or type(part) is not int
        parts.append(part)
    return tuple(parts), has_arrays


def _index(part: Any) -> Any:
    """An int, or an array of integers or bools."""
    array = np.asarray(part)
    if not hasattr(part, "dtype"):
        array = with_booleans(array, part)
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


def _is_array(part: Any) -> bool:
    return type(part) not in BASIC_TYPES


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

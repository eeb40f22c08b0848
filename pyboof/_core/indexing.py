"""Which keys a tensor takes, and what they do to the names of its axes."""

from types import EllipsisType, NoneType
from typing import Any

import numpy as np

from pyboof._core.store import Names

BASIC_TYPES = frozenset({int, slice, EllipsisType, NoneType})


def normalise(key: Any) -> tuple[tuple[Any, ...], bool]:
    """The key as a tuple that NumPy takes, and whether it has a mask and so selects a copy."""
    parts, masked = [], False
    for part in key if isinstance(key, tuple) else (key,):
        if type(part) not in BASIC_TYPES:
            array = np.asarray(part)
            if array.dtype.kind in "iu" and array.ndim == 0:
                part = int(array)
            elif array.dtype.kind == "b":
                part, masked = array, True
            else:
                raise IndexError(
                    f"cannot index a tensor with a {type(part).__name__} of {array.dtype}. Use "
                    "integers, slices, ..., None or a bool mask, or index its to_numpy()."
                )
        parts.append(part)
    return tuple(parts), masked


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

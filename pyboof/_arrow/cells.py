"""Makes Python objects safe to hand to pyarrow.

It ends the process on a list that contains itself, and reads what an inner array's mask hides. It
also takes Java's booleans and typed nulls for numbers or text, which JPype makes them a kind of.
"""

from collections.abc import Collection, ValuesView
from itertools import chain
from typing import Any

import numpy as np

from pyboof._core.dtypes import as_bool, is_javas_boolean

_MOST_LEVELS = 100
_NESTED = (list, tuple, set, frozenset, ValuesView, dict, np.ndarray)


def prepared(values: Any) -> Any:
    """The values themselves, or a list with Python's bools and None in place of Java's."""
    level, has_boxes = _inside(values), False
    for _ in range(_MOST_LEVELS):
        kinds = set(map(type, level))
        has_boxes = has_boxes or any(map(_is_box, kinds))
        if not any(issubclass(kind, _NESTED) for kind in kinds):
            return _unboxed(values) if has_boxes else values
        if any(hasattr(kind, "mask") for kind in kinds) and any(map(np.ma.is_masked, level)):
            raise ValueError(
                "a masked array in these values would lose its mask. Give its filled(value), or "
                "its tolist(), which has None for each hidden value."
            )
        distinct = {id(item): item for item in level}.values()  # Or a cycle might double each time.
        level = list(chain.from_iterable(map(_inside, distinct)))
    raise ValueError(f"a value contains itself, or nests {_MOST_LEVELS} deep. Flatten it.")


def _inside(value: Any) -> Collection[Any]:
    if isinstance(value, np.ndarray):
        return np.asarray(value).ravel() if value.dtype == object else ()
    if isinstance(value, dict):
        return value.values()
    return value if isinstance(value, _NESTED) else ()


def _is_box(kind: type) -> bool:
    is_boxed = issubclass(kind, int | float | str) and kind.__name__.startswith("java.lang.")
    return is_boxed or is_javas_boolean(kind)


def _unboxed(value: Any) -> Any:
    if is_javas_boolean(type(value)):
        return as_bool(value)
    if _is_box(type(value)):
        return None if value == None else value  # noqa: E711
    if isinstance(value, dict):
        return {name: _unboxed(item) for name, item in value.items()}
    if len(_inside(value)) == 0:
        return value
    return list(map(_unboxed, value))

"""Gives the rows of tensor columns their shape and order. Arrow stores each as a flat list."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa

from pyboof._arrow import layouts, metadata
from pyboof._arrow.readers import Reading, Shaped
from pyboof._core.dtypes import Array


def positions(field: Any) -> Array | None:
    """For a tensor type of one shape, where in a flat row each of its elements is."""
    name, _, storage = metadata.extension_of(field)
    if not name or not hasattr(storage, "value_field"):
        return None
    try:
        reader = layouts.reader_for(field, Reading())
    except layouts.NotATensor:
        return None
    return reader.positions() if isinstance(reader, Shaped) else None


def _shaper(field: Any) -> Callable[[Any], Any] | None:
    """What mends one of this field's values that is not null. None if they need nothing."""
    kind = field.type
    if (places := positions(field)) is not None:
        return lambda flat: np.array(flat, object)[places.ravel()].reshape(places.shape).tolist()
    if pa.types.is_struct(kind):
        inner = {child.name: each for child in kind if (each := _shaper(child))}
        if inner:
            return lambda row: row | {name: _unless_null(inner[name], row[name]) for name in inner}
    elif pa.types.is_map(kind):
        if of_item := _shaper(kind.item_field):
            return lambda entries: {key: _unless_null(of_item, entries[key]) for key in entries}
    elif hasattr(kind, "value_field") and (of_value := _shaper(kind.value_field)):
        return lambda items: [_unless_null(of_value, item) for item in items]
    return None


def _unless_null(shaper: Callable[[Any], Any], value: Any) -> Any:
    return None if value is None else shaper(value)


def values_of(data: Any, kind: Any) -> list[Any]:
    """The values of a column, or the rows of a batch, with each tensor as nested lists."""
    values: list[Any] = data.to_pylist(maps_as_pydicts="strict")
    shaper = _shaper(pa.field("", kind))
    return [_unless_null(shaper, value) for value in values] if shaper else values

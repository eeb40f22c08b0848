"""Gives the rows of tensor columns their shape and order. Arrow stores each as a flat list."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from pyboof._arrow import layouts, metadata
from pyboof._arrow.readers import Reading, Shaped
from pyboof._core.dtypes import Array


def positions(field: Any) -> Array | None:
    """For a tensor type of one shape, where in a flat row each of its elements is."""
    if isinstance(kind := field.type, pa.FixedShapeTensorType):  # Of any elements, such as text.
        stored = np.arange(math.prod(kind.shape)).reshape(kind.shape)
        return stored.transpose(kind.permutation) if kind.permutation else stored
    name, _, storage = metadata.extension_of(field)
    if not name or not hasattr(storage, "value_field"):
        return None
    try:
        reader = layouts.reader_for(field, Reading())
    except layouts.NotATensor:
        return None
    return reader.positions() if isinstance(reader, Shaped) else None


def _arranged(places: Array, flat: Any) -> Any:
    if not isinstance(flat, list):
        return flat  # The type's own library has shaped it, as Ray does.
    if len(flat) != places.size:
        raise ValueError(f"a tensor's type says {places.shape}, but it has {len(flat)} values.")
    return np.fromiter(flat, object)[places.ravel()].reshape(places.shape).tolist()


def _shaper(field: Any) -> Callable[[Any], Any] | None:
    """What mends one of this field's values that is not null. None if they need nothing."""
    kind = field.type
    storage = getattr(kind, "storage_type", kind)
    if isinstance(storage, pa.DictionaryType | pa.RunEndEncodedType):
        return _shaper(pa.field("", storage.value_type))
    children = [storage.field(index) for index in range(storage.num_fields)]
    inner = {child.name: each for child in children if (each := _shaper(child))}
    places = positions(field)
    if not inner:
        return None if places is None else partial(_arranged, places)
    if pa.types.is_struct(kind):
        return lambda row: row | {name: _unless_null(inner[name], row[name]) for name in inner}
    if pa.types.is_map(kind):
        if not _shaper(kind.key_field):
            return partial(_with_items, _shaper(kind.item_field))
    elif hasattr(kind, "value_field") and places is None:
        return lambda items: [_unless_null(inner[kind.value_field.name], item) for item in items]
    raise TypeError(
        f"the tensors inside {kind!s:.200} would lose their shape. Give them a column of their own."
    )


def _with_items(shaper: Any, entries: Any) -> Any:
    """A map's entries, as the dict or the list of pairs that they came in."""
    pairs = entries.items() if isinstance(entries, dict) else entries
    return type(entries)((key, _unless_null(shaper, item)) for key, item in pairs)


def _unless_null(shaper: Callable[[Any], Any], value: Any) -> Any:
    return None if value is None else shaper(value)


def shaped(values: list[Any], field: Any) -> list[Any]:
    """What `to_pylist` has made of this field's values, with each tensor as nested lists."""
    shaper = _shaper(field)
    return [_unless_null(shaper, value) for value in values] if shaper else values

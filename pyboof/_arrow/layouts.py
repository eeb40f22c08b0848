"""Recognises tensor columns by their Arrow type, and puts together the reader for each."""

import math
import re
from typing import Any

import numpy as np
import pyarrow as pa

from pyboof._arrow import metadata, vectors
from pyboof._arrow.readers import Lists, Primitive, Reader, Reading, Shaped, VariablyShaped
from pyboof._core.dtypes import DTYPES
from pyboof._shape import MOST_AXES

_DTYPES = {pa.from_numpy_dtype(dtype).id: dtype for dtype in DTYPES}
_LISTS = (pa.ListType, pa.LargeListType, pa.ListViewType, pa.LargeListViewType)
_HUGGING_FACE = re.compile(r"datasets\.features\.(features\.)?Array\dDExtensionType")


class NotATensor(TypeError):
    """The column's type is not one that holds tensors."""


def reader_for(field: Any, reading: Reading, depth: int = 1) -> Reader:
    if depth > MOST_AXES:
        raise ValueError(f"its lists nest deeper than the limit of {MOST_AXES - 1}.")
    name, text, storage = metadata.extension_of(field)
    if not name:
        return _plain(storage, reading, depth)
    if name == "arrow.bool8" and storage == pa.int8():
        return Primitive(reading, np.dtype(bool))
    if name == "arrow.fixed_shape_tensor":
        entries = metadata.parse_json(text, dict)
        return _fixed_shape(_flat(storage, reading, depth), entries.get("shape"), entries)
    if name in ("ray.data.arrow_tensor", "ray.data.arrow_tensor_v2"):
        return _fixed_shape(_flat(storage, reading, depth), metadata.ray_integers(text), {})
    if name == "arrow.variable_shape_tensor":
        return _variable_shape(storage, reading, depth, metadata.parse_json(text, dict), None)
    if name == "ray.data.arrow_variable_shaped_tensor":
        (rank, *_) = metadata.lengths(metadata.ray_integers(text) or None)
        return _variable_shape(storage, reading, depth, {}, rank)
    if _HUGGING_FACE.fullmatch(name):
        (shape, *_) = metadata.parse_json(text, list) or [None]
        return _declared(_plain(storage, reading, depth), metadata.lengths(shape, open_ended=True))
    if name == "daft.super_extension":
        return _daft(storage, reading, depth, text)
    reader = _plain(storage, reading, depth)
    reading.is_incidental |= not reader.shape
    return reader


def _plain(kind: Any, reading: Reading, depth: int) -> Reader:
    if isinstance(kind, pa.FixedSizeListType):
        return Lists(reader_for(kind.value_field, reading, depth + 1), kind.list_size)
    if isinstance(kind, _LISTS) and not pa.types.is_map(kind):
        return Lists(reader_for(kind.value_field, reading, depth + 1), None)
    if kind.id in _DTYPES:
        return Primitive(reading, _DTYPES[kind.id])
    if isinstance(kind, pa.DictionaryType | pa.RunEndEncodedType):
        return reader_for(pa.field("", kind.value_type), reading, depth)
    if pa.types.is_decimal(kind):
        reading.is_incidental = True
        return Primitive(reading, np.dtype("float64" if kind.scale else "int64"))
    if vectors.is_vector(kind):
        return vectors.Vectors(_flat(kind.field("values").type, reading, depth))
    raise NotATensor(f"a tensor cannot hold Arrow's {kind!s:.200}. Cast it to numbers or bools.")


def _flat(storage: Any, reading: Reading, depth: int) -> Lists:
    reader = _plain(storage, reading, depth)
    if not isinstance(reader, Lists) or reader.item.shape:
        raise ValueError(f"its tensors should be stored as flat lists, not as {storage!s:.200}.")
    return reader


def _declared(reader: Reader, shape: tuple[int | None, ...]) -> Reader:
    """Holds nested lists to the lengths that their metadata declares."""
    if len(shape) != len(reader.shape):
        raise ValueError(f"its metadata declares shape {shape}, but its rows have another rank.")
    level = reader
    for length in shape:
        if not isinstance(level, Lists) or (
            length is not None and level.length not in (None, length)
        ):
            raise ValueError(
                f"its metadata declares {shape} values a row, but its type has {reader.shape}."
            )
        if length is not None:
            level.length, level.is_declared = length, True
        level.may_vary = level.length is None
        level = level.item
    return reader


def _axes(entries: dict[str, Any], rank: int) -> tuple[tuple[int, ...], tuple[str | None, ...]]:
    return metadata.permutation(entries, rank), metadata.dim_names(entries, rank)


def _fixed_shape(flat: Lists, lengths: Any, entries: dict[str, Any]) -> Reader:
    shape = metadata.lengths(lengths)
    _declared(flat, (math.prod(shape),))
    return Shaped(flat, shape, *_axes(entries, len(shape)))


def _data_and_shapes(storage: Any, reading: Reading, depth: int) -> tuple[Lists, Lists]:
    if not pa.types.is_struct(storage) or sorted(storage.names) != ["data", "shape"]:
        raise ValueError(f"its tensors should have data and shape, not {storage!s:.200}.")
    shapes = _flat(storage.field("shape").type, Reading(), depth)
    if shapes.dtype.kind not in "iu":
        raise ValueError(f"its shapes should be integers: {storage!s:.200}.")
    return _flat(storage.field("data").type, reading, depth), shapes


def _variable_shape(
    storage: Any, reading: Reading, depth: int, entries: dict[str, Any], rank: int | None
) -> Reader:
    flat, shapes = _data_and_shapes(storage, reading, depth)
    rank = shapes.length if rank is None else rank
    if rank is None or rank >= MOST_AXES:
        raise ValueError(f"its shapes should be up to {MOST_AXES - 1} integers: {storage!s:.200}.")
    shape = metadata.lengths(entries.get("uniform_shape") or [None] * rank, open_ended=True)
    if len(shape) != rank:
        raise ValueError(f"its metadata declares shape {shape}, but its rows have rank {rank}.")
    _declared(shapes, (rank,))
    return VariablyShaped(flat, shapes, shape, *_axes(entries, rank))


def _daft(storage: Any, reading: Reading, depth: int, text: bytes) -> Reader:
    match metadata.daft_type(text):
        case "FixedShapeTensor", [_, shape]:
            return _fixed_shape(_flat(storage, reading, depth), shape, {})
        case "FixedShapeImage", [str(mode), height, width]:
            channels = len(re.split(r"\d", mode)[0])  # One letter each, as in "LA" and "RGB16".
            return _fixed_shape(_flat(storage, reading, depth), [height, width, channels], {})
        case "Tensor", _:
            flat, shapes = _data_and_shapes(storage, reading, depth)
            return VariablyShaped(flat, shapes, (None,), *_axes({}, 1))
    return _plain(storage, reading, depth)

"""Recognises tensor columns by their Arrow type, and reads them chunk by chunk."""

import math
import re
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from pyboof._arrow import metadata
from pyboof._arrow.readers import BadRow, Lists, Primitive, Reader, Reading, Shaped, VariablyShaped
from pyboof._core.dtypes import CHECK_VALUE, DTYPES, Array
from pyboof._shape import MOST_AXES

_DTYPES = {pa.from_numpy_dtype(dtype).id: dtype for dtype in DTYPES}
_LISTS = (pa.ListType, pa.LargeListType, pa.ListViewType, pa.LargeListViewType)
_HUGGING_FACE = re.compile(r"datasets\.features\.(features\.)?Array\dDExtensionType")
_PANDAS_INDEX = re.compile(r"__index_level_\d+__")


class NotATensor(TypeError):
    """The column's type is not one that holds tensors."""


def _reader(field: Any, reading: Reading, depth: int = 1) -> Reader:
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
    raise NotATensor(f"the extension type {name!r} is not a tensor type. Pass its storage.")


def _plain(kind: Any, reading: Reading, depth: int) -> Reader:
    if isinstance(kind, pa.FixedSizeListType):
        return Lists(_reader(kind.value_field, reading, depth + 1), kind.list_size)
    if isinstance(kind, _LISTS) and not pa.types.is_map(kind):
        return Lists(_reader(kind.value_field, reading, depth + 1), None)
    value_type = kind.value_type if pa.types.is_dictionary(kind) else kind
    if value_type.id not in _DTYPES:
        raise NotATensor(
            f"a tensor cannot hold Arrow's {kind!s:.200}. Cast it to numbers or bools."
        )
    return Primitive(reading, _DTYPES[value_type.id])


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
        level = level.item
    return reader


def _shaped(
    kind: type[Shaped], flat: Lists, shape: tuple[Any, ...], entries: dict[str, Any]
) -> Any:
    rank = len(shape)
    return kind(flat, shape, metadata.permutation(entries, rank), metadata.dim_names(entries, rank))


def _fixed_shape(flat: Lists, lengths: Any, entries: dict[str, Any]) -> Reader:
    shape = metadata.lengths(lengths)
    _declared(flat, (math.prod(shape),))
    return _shaped(Shaped, flat, shape, entries)  # type: ignore[no-any-return]


def _variable_shape(
    storage: Any, reading: Reading, depth: int, entries: dict[str, Any], rank: int | None
) -> Reader:
    if not pa.types.is_struct(storage) or sorted(storage.names) != ["data", "shape"]:
        raise ValueError(f"its tensors should have data and shape, not {storage!s:.200}.")
    shapes = _flat(storage.field("shape").type, Reading(), depth)
    rank = shapes.length if rank is None else rank
    if rank is None or rank >= MOST_AXES or shapes.dtype.kind not in "iu":
        raise ValueError(f"its shapes should be up to {MOST_AXES - 1} integers: {storage!s:.200}.")
    shape = metadata.lengths(entries.get("uniform_shape") or [None] * rank, open_ended=True)
    if len(shape) != rank:
        raise ValueError(f"its metadata declares shape {shape}, but its rows have rank {rank}.")
    flat = _flat(storage.field("data").type, reading, depth)
    reader: VariablyShaped = _shaped(VariablyShaped, flat, shape, entries)
    reader.shapes = _declared(shapes, (rank,))
    return reader


def is_candidate(field: Any) -> bool:
    try:
        _reader(field, Reading())
    except NotATensor:
        return False
    except ValueError:
        pass  # A damaged tensor column: reading it says how.
    return True


def choose(fields: Iterable[Any], name: str | None, how_to_choose: str) -> int:
    """The position of the column called `name`, or else of the only tensor column."""
    fields = list(fields)
    if len(fields) == 1 and name in (None, fields[0].name):
        return 0  # If it holds no tensors, reading it says why.
    candidates = {i: field.name for i, field in enumerate(fields) if is_candidate(field)}
    if name is None:
        found = [i for i in candidates if not _PANDAS_INDEX.fullmatch(candidates[i])]
        problem = "it has several tensor columns"
    else:
        found = [i for i in candidates if candidates[i] == name]
        problem = f"it has {'several tensor columns' if found else 'no tensor column'} {name!r}"
    if len(found) == 1:
        return found[0]
    if not candidates:
        others = ", ".join(f"{field.name}: {field.type}" for field in fields)
        raise ValueError(f"it has no column of numbers, bools or tensors, only: {others:.1000}")
    raise ValueError(f"{problem}. {how_to_choose} one of {list(candidates.values())}.")


class Column:
    """Reads one column's chunks, holding them all to one row shape."""

    def __init__(self, field: Any, fill_null: Any = None) -> None:
        self._reading = Reading(fill_null)
        self._reader = _reader(field, self._reading)
        self.dtype = self._reader.dtype
        if fill_null is not None:
            CHECK_VALUE[self.dtype](fill_null)
        names = self._reader.names
        self.names = (None, *names) if any(name is not None for name in names) else None

    @property
    def copied(self) -> str | None:
        """Why some block read so far is a copy, if one is."""
        return self._reading.copied

    def blocks(self, chunks: Iterable[Any]) -> Iterator[Array]:
        """An ndarray for each chunk that has rows, or a single empty one if none has."""
        rows, waiting = 0, []
        for chunk in chunks:
            if len(chunk) == 0:
                continue
            chunk.validate()
            block = self._read(chunk, rows)
            shape = self._reader.shape
            if None in shape and 0 not in shape:
                waiting.append(chunk)  # All nulls so far: a later chunk may give the row shape.
            else:
                yield from (self._reader.read(early) for early in waiting)
                waiting = []
                yield block
            rows += len(chunk)
        yield from (self._reader.read(early) for early in waiting)
        if rows == 0:
            yield self._reader.read(pa.nulls(0))

    def _read(self, chunk: Any, first_row: int) -> Array:
        try:
            return self._reader.read(chunk)
        except BadRow as bad:
            row, problem = bad.row, bad.problem
        # The outer levels are checked first, so an inner one may have an earlier fault.
        if row:
            self._read(chunk.slice(0, row), first_row)
        raise ValueError(f"row {first_row + row} {problem}")

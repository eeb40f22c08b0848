"""Finds a column in a schema, and reads it chunk by chunk."""

import json
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import pyarrow as pa

from pyboof._arrow import layouts
from pyboof._arrow.metadata import holds_periods
from pyboof._arrow.readers import BadRow, Reading
from pyboof._core.dtypes import CHECK_VALUE, Array

Path = tuple[str, ...]
"""A column's name, and then those of the struct fields on the way down."""

_PANDAS_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")
_MOST_NAMES = 10


def is_tensor(field: Any, reading: Reading | None = None) -> bool:
    try:
        layouts.reader_for(field, reading or Reading())
    except layouts.NotATensor:
        return False
    except ValueError:
        pass  # A damaged tensor column: reading it says how.
    return True


def is_meant_as_tensor(field: Any) -> bool:
    """Unlike decimals, say, or pandas' index, which are read when no other column has numbers."""
    reading = Reading()
    is_plain = is_tensor(field, reading) and not reading.is_incidental
    return is_plain and not _PANDAS_INDEX.fullmatch(field.name)


def walk(fields: Iterable[Any], above: Path = ()) -> Iterator[tuple[Path, Any]]:
    """Every column, and every field of those structs that are no tensors themselves."""
    for field in fields:
        yield (path := (*above, field.name)), field
        if pa.types.is_struct(field.type) and not is_tensor(field):
            yield from walk(field.type, path)


def listed(names: Sequence[str], like: str | None = None) -> str:
    """A short list for a message. From many names, it picks those most like `like`."""
    shown = names[:_MOST_NAMES]
    if like is not None and len(names) > _MOST_NAMES:
        import difflib  # Slow to import, so not before it is needed.

        shown = difflib.get_close_matches(like[:60], names, _MOST_NAMES, 0)
    rest = f" and {len(names) - len(shown)} more" if len(names) > len(shown) else ""
    return f"{[name[:60] for name in shown]}{rest}"


def _choices(fields: Sequence[Any], how_to_choose: str, like: str | None = None) -> str:
    if names := [".".join(path) for path, field in walk(fields) if is_tensor(field)]:
        return f"{how_to_choose} one of {listed(names, like)}."
    others = [f"{field.name}: {field.type}" for field in fields]
    return f"No column holds numbers, bools or tensors: {listed(others)}."


def _in_place_of(name: str, schema: Any) -> str:
    for other in schema.names:
        if other.strip().casefold() == name.strip().casefold():
            return f"It has {other!r:.80}, which differs in case or spaces."
    if not any(is_tensor(field) for _, field in walk(schema)):
        return f"It has {listed(schema.names, name)}."
    return _choices(schema, "Pass", name)


def locate(schema: Any, name: str) -> tuple[Path, Any]:
    """The column called `name`, or else the struct field that it names with dots."""
    indices = schema.get_all_field_indices(name)
    found: list[tuple[Path, Any]] = [((name,), schema.field(index)) for index in indices]
    if not found:
        above = (field for field in schema if name.startswith(f"{field.name}."))
        found = [(path, field) for path, field in walk(above) if ".".join(path) == name]
    if len(found) > 1:
        raise ValueError(f"it has {len(found)} columns called {name!r:.80}. Rename all but one.")
    if not found:
        raise ValueError(f"it has no column {name!r:.80}. {_in_place_of(name, schema)}")
    return found[0]


def require_tensor(schema: Any, name: str) -> None:
    _, field = locate(schema, name)
    if not is_tensor(field):
        is_encoded = "binary" in str(field.type)
        hint = " Decode images and other packed bytes to arrays first." if is_encoded else ""
        raise ValueError(
            f"its column {name!r:.80} is {field.type!s:.200}, which a tensor cannot hold.{hint} "
            + _choices(schema, "Pass", name)
        )


def index_names(metadata: Mapping[bytes, bytes] | None) -> set[str]:
    """The columns that hold a pandas frame's index, by the metadata of its table."""
    try:
        entries = json.loads((metadata or {})[b"pandas"])["index_columns"]
        return {entry for entry in entries if isinstance(entry, str)}
    except (LookupError, ValueError, TypeError, RecursionError):
        return set()  # It is not from pandas.


def choose(
    fields: Iterable[Any], metadata: Mapping[bytes, bytes] | None, how_to_choose: str
) -> int:
    """The position of the only tensor column. A frame's index is never that."""
    fields, index = list(fields), index_names(metadata)
    data = [
        (i, field)
        for i, field in enumerate(fields)
        if field.name not in index and not _PANDAS_INDEX.fullmatch(field.name)
    ]
    if len(fields) == len(data) == 1:
        return 0  # If it holds no tensors, reading it says why.
    found = [i for i, field in data if is_meant_as_tensor(field)] or [
        i for i, field in data if is_tensor(field)
    ]
    if len(found) == 1:
        _warn_of_decimals(fields[found[0]], [field for _, field in data], how_to_choose)
        return found[0]
    problem = "several tensor columns" if found else "no tensor column to take by default"
    if len(data) < len(fields) and not found:
        problem += f", only an index beside {listed([f'{f.name}: {f.type}' for _, f in data])}"
    raise ValueError(f"it has {problem}. {_choices(fields, how_to_choose)}")


def _warn_of_decimals(chosen: Any, fields: list[Any], how_to_choose: str) -> None:
    """In SQL a sum of integers is a decimal, so the column that is left may be the groups' keys."""
    decimals = [field.name for field in fields if pa.types.is_decimal(field.type)]
    if decimals and pa.types.is_primitive(chosen.type):
        warnings.warn(
            f"column {chosen.name!r:.80} is taken, and not the decimals in {listed(decimals)}. "
            + _choices(fields, how_to_choose),
            stacklevel=2,
        )


def take(batch: Any, path: Path) -> Any:
    """The array at `path` in a record batch. Where a struct is null, so is its field."""
    array = batch.column(path[0])
    for name in path[1:]:
        array.validate()
        array = array.flatten()[array.type.get_field_index(name)]
    return array


class Column:
    """Reads one column's chunks, holding them all to one row shape."""

    def __init__(
        self, field: Any, fill_null: Any = None, null_advice: str = Reading.null_advice
    ) -> None:
        self._reading = Reading(fill_null, null_advice)
        self._reader = layouts.reader_for(field, self._reading)
        self.dtype = self._reader.dtype
        if self._reading.is_incidental and holds_periods(field):
            warnings.warn(
                "a column holds pandas' periods, and its tensor has only their counts from 1970. "
                'If those are meant, convert it first with astype("int64").',
                stacklevel=1,  # Many ways lead here, each of another length.
            )
        if fill_null is not None:
            try:
                CHECK_VALUE[self.dtype](fill_null)
            except (ValueError, OverflowError) as error:
                advice = "That is fill_null. Read this column without it, or pass another."
                raise type(error)(f"{error} {advice}") from None
        names = self._reader.names
        self.names = (None, *names) if any(name is not None for name in names) else None

    @property
    def copied(self) -> str | None:
        """Why some block read so far is a copy, if one is."""
        return self._reading.copied

    @property
    def has_filled(self) -> bool:
        return self._reading.has_filled

    @property
    def is_settled(self) -> bool:
        """Whether the row shape is known. Rows of nothing but nulls may not show it."""
        shape = self._reader.shape
        return None not in shape or 0 in shape

    def forget(self) -> None:
        """Lets the next rows have another shape, if the column's type says that shapes vary."""
        self._reader.forget()

    def blocks(self, chunks: Iterable[Any]) -> Iterator[Array]:
        """An ndarray for each chunk that has rows, or a single empty one if none has."""
        rows, waiting = 0, list[Any]()
        for chunk in chunks:
            if len(chunk) == 0:
                continue
            block = self.read(chunk, range(rows, rows + len(chunk)))
            if self.is_settled:
                yield from (self._reader.read(early) for early in waiting)
                waiting = []
                yield block
            else:
                waiting.append(chunk)  # A later chunk may give the row shape.
            rows += len(chunk)
        yield from (self._reader.read(early) for early in waiting)
        if rows == 0:
            yield self.empty()

    def empty(self) -> Array:
        return self._reader.read(pa.nulls(0))

    def read(self, chunk: Any, numbers: Sequence[int] | Array) -> Array:
        """One chunk. `numbers` are what an error calls its rows."""
        chunk.validate()
        try:
            return self._reader.read(chunk)
        except BadRow as bad:
            row, problem = bad.row, bad.problem
        # The outer levels are checked first, so an inner one may have an earlier fault.
        if row:
            self.read(chunk.slice(0, row), numbers)
        raise ValueError(f"row {numbers[row]} {problem}")

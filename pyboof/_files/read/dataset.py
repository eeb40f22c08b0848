"""The files of a data set, read as one table."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from pyboof._arrow import columns, frames, kinds, metadata, streams
from pyboof._arrow.columns import Path
from pyboof._files import errors
from pyboof._files.formats.table import Batches, Chunks, Table, size_of
from pyboof._files.read import discovery
from pyboof._files.read.part import Part
from pyboof._files.read.streaming import Origin, Piece, Span, read_ahead

STREAMING_BYTES = 32 << 20

_MOST_OPEN_FILES = 64
_KEY_ROWS = 1 << 16


class Wanted(NamedTuple):
    """A column to read from every file."""

    name: str
    field: Any
    is_tensor: bool
    is_optional: bool = False
    """Whether a file that lacks it gives nulls."""


class Declared(NamedTuple):
    rows: int | None
    stored_bytes: int
    unpacked_bytes: int


def _with_keys(schema: Any, part: Part) -> Any:
    for name, value in part.keys.items():
        if not schema.get_all_field_indices(name):  # polars also writes the key into the file.
            schema = schema.append(pa.field(name, value.type))
    return schema


class DataSet:
    def __init__(self, source: Any, writable: bool = False) -> None:
        self._writable = writable
        self._opened: dict[int, Table] = {}
        # A frame is refused only for the columns that are asked for.
        self._given = source, (table := frames.keeping_nans(source))
        if (reader := streams.batches_of(table)) is not None:
            self.parts, self._opened[0] = [Part(f"this {type(source).__name__}")], Batches(reader)
        else:
            self.parts = discovery.find(source)
        names = list(dict.fromkeys(part.folder or part.name for part in self.parts))
        self.name = names[0] + (f" and {len(names) - 1} more" if names[1:] else "")

    def tables(self, keep: bool = True) -> Iterator[tuple[Part, Table]]:
        """Opens each file in turn. The first few stay open for the next pass, if `keep`."""
        for index, part in enumerate(self.parts):
            table = self._opened.pop(index, None) or part.open(self._writable)
            if keep and index < _MOST_OPEN_FILES:
                self._opened[index] = table
            yield part, table

    def _first(self, names: Sequence[str] | None) -> tuple[Part, Table, Any]:
        """The file by whose columns all are read: the first with rows, and with types for them.

        pandas gives the type null to a column that has nothing but None in one file.
        """
        best: tuple[int, Part, Table] | None = None
        for part, table in self.tables():
            with part.naming():
                untyped = {field.name for field in table.schema if pa.types.is_null(field.type)}
            is_typed = not (untyped if names is None else untyped.intersection(names))
            merit = 4 * (table.rows != 0) + 2 * (not table.is_lone) + is_typed
            if best is None or merit > best[0]:
                best = merit, part, table
            if merit == 7:
                break
        assert best is not None
        _, part, table = best
        return part, table, _with_keys(table.schema, part)

    def choose(self, column: str | Sequence[str] | None) -> list[Wanted]:
        names = _names(column)
        part, table, schema = self._first(names)
        with part.naming():
            if names is None:
                fields = table.schema if any(map(columns.is_tensor, table.schema)) else schema
                field = fields[columns.choose(fields, fields.metadata, "Pass as column")]
                if len(fields) == 1:
                    columns.require_tensor(fields, field.name)
                return [Wanted(field.name, field, True)]
            if table.is_lone and not set(names) & set(part.keys):
                raise ValueError(
                    f"it holds one array, not a column {names[0]!r:.80}. Leave column out."
                )
            if isinstance(column, str):
                columns.require_tensor(schema, column)
            found = [columns.locate(schema, name) for name in names]
            others = {path[0] for path, field in found if not columns.is_tensor(field)}
            frames.require_unchanged(*self._given, others)
            fields = [_roomy(field) if self.parts[1:] else field for _, field in found]
            return [Wanted(n, f, columns.is_tensor(f)) for n, f in zip(names, fields, strict=True)]

    def outline(self) -> tuple[Any, int]:
        """Every column of every file, in types that hold them all, and the declared rows."""
        schemas: list[Any] = []
        rows = 0
        for part, table in self.tables():
            schema = _with_keys(table.schema, part)
            schema = pa.schema(map(_roomy, schema), schema.metadata)
            rows += table.rows or 0
            if table.rows != 0 and schema not in schemas:
                schemas.append(schema)
        if len(schemas) < 2:
            return schemas[0] if schemas else self._first(None)[2], rows
        schemas = _alike_in_coding(schemas)
        try:
            merged = pa.unify_schemas(
                [_best_typed(schemas), *schemas], promote_options="permissive"
            )
        except pa.ArrowException as error:
            raise ValueError(
                f"cannot read {self.name}: their columns differ. {error!s:.300}. Give it one type "
                "in all the files, or read them apart."
            ) from None
        return pa.schema([field.with_nullable(True) for field in merged], merged.metadata), rows

    def aligned(self, wanted: list[Wanted]) -> list[list[Wanted]]:
        """Groups that can be read together. The arrays of an .npz may differ in length."""
        is_aligned = len(wanted) == 1 or next(self.tables())[1].is_aligned
        return [wanted] if is_aligned else [[one] for one in wanted]

    def declared(self, wanted: Sequence[Wanted]) -> Declared:
        """The sizes in the headers of all files. Nothing is unpacked."""
        rows = stored = unpacked = 0
        for part, table in self.tables():
            if table.rows is None:
                return Declared(None, 0, 0)
            if table.rows:
                with part.naming():
                    paths = [path for path, _ in _located(part, table, wanted) if path]
                    rows += table.rows_in(paths) or 0
                    unpacked += table.unpacked_bytes(paths)
                stored += table.stored_bytes
        return Declared(rows, stored, unpacked)

    def pieces(self, wanted: Sequence[Wanted], ahead: int = STREAMING_BYTES) -> Iterator[Piece]:
        """Every row. Threads unpack up to about `ahead` bytes before they are asked for."""
        origin, start = None, 0
        for piece in read_ahead(self._spans(wanted), ahead):
            if piece.origin is not origin:
                origin, start = piece.origin, 0
            yield piece._replace(start=start)
            start += piece.rows

    def _spans(self, wanted: Sequence[Wanted]) -> Iterator[Span]:
        meanings: dict[Path, str] = {}
        for column in wanted:
            _require_same_meaning(column, column.field, meanings)
        for part, table in self.tables(keep=False):
            if table.rows == 0:
                continue
            with part.naming():
                located = _located(part, table, wanted)
                origin = Origin(part, table, [field for _, field in located])
                for column, (path, field) in zip(wanted, located, strict=True):
                    if path:
                        _require_same_meaning(column, field, meanings)
                paths = [path for path, _ in located if path]
                rows = table.rows_in(paths)
                spans = table.spans(paths) if paths else iter([_no_columns(rows or 0)])
                for span in spans:
                    stored = [bool(path) for path, _ in located]
                    yield Span(_pieces(origin, span, wanted, stored), table.is_packed)


def _require_same_meaning(column: Wanted, field: Any, others: dict[Path, str]) -> None:
    for path, meaning in metadata.pandas_meanings(field, (column.name,)):
        if others.setdefault(path, meaning) != meaning:
            raise ValueError(
                f"its column {column.name!r:.80} holds {meaning}, but in other files it holds "
                f"{others[path]}. Give it one type in all."
            )


def _best_typed(schemas: list[Any]) -> Any:
    """Each column as the file with the fewest untyped parts has it.

    A merged column has the first one's metadata, which may be all that tells periods from integers.
    """

    def untyped(field: Any) -> int:
        return sum(map(pa.types.is_null, kinds.leaves(field.type)))

    best: dict[str, Any] = {}
    for field in (field for schema in schemas for field in schema):
        best[field.name] = min(best.get(field.name, field), field, key=untyped)
    return pa.schema(best.values(), schemas[0].metadata)


def _roomy(field: Any) -> Any:
    return field.with_type(kinds.with_room_for_categories(field.type))


def _alike_in_coding(schemas: list[Any]) -> list[Any]:
    """A column that is categorical in only some of the files is decoded in all."""
    is_coded = pa.types.is_dictionary
    fields = (field for schema in schemas for field in schema)
    plain = {f.name for f in fields if not (is_coded(f.type) or pa.types.is_null(f.type))}

    def alike(field: Any) -> Any:
        is_odd = is_coded(field.type) and field.name in plain
        return field.with_type(field.type.value_type) if is_odd else field

    return [pa.schema(map(alike, schema), schema.metadata) for schema in schemas]


def _names(column: Any) -> list[str] | None:
    if column is None or isinstance(column, str):
        return None if column is None else [column]
    names: list[Any] = list(column) if isinstance(column, list | tuple) else [None]
    if not all(isinstance(name, str) for name in names):
        raise TypeError(f"column must be a name or a list of names, but got {column!r:.80}.")
    if not names:
        raise ValueError("the list of columns is empty. Name at least one.")
    return list(dict.fromkeys(names))


def _located(part: Part, table: Table, wanted: Sequence[Wanted]) -> list[tuple[Path, Any]]:
    """Each column's path and field in one file. The path is empty if the file does not store it."""
    located: list[tuple[Path, Any]] = []
    for name, field, _, is_optional in wanted:
        is_stored = bool(table.schema.get_all_field_indices(name))
        if name in part.keys and not is_stored:
            located.append(((), pa.field(name, part.keys[name].type)))
        elif table.is_lone and len(wanted) == 1:  # Its one array stands for the chosen column.
            located.append(columns.locate(table.schema, table.schema[0].name))
        elif is_optional and not is_stored:
            located.append(((), field))
        else:
            located.append(columns.locate(table.schema, name))
    return located


def _no_columns(rows: int) -> Iterator[Chunks]:
    """Stand-ins that only count the rows, for when no stored column is wanted."""
    for start in range(0, rows, _KEY_ROWS):
        yield [pa.nulls(min(_KEY_ROWS, rows - start))]


def _pieces(
    origin: Origin, span: Iterator[Chunks], wanted: Sequence[Wanted], stored: list[bool]
) -> Iterator[Piece]:
    part = origin.part
    # What a caller's own stream raises is no fault of a file.
    read = span if isinstance(origin.table, Batches) else _named(part, span)
    for found in read:
        rows = 1 if isinstance(found[0], np.ndarray) and found[0].ndim == 0 else len(found[0])
        if not rows:
            continue
        size, left, chunks = sum(map(size_of, found)), iter(found), []
        for column, is_stored in zip(wanted, stored, strict=True):
            if is_stored:
                chunks.append(next(left))
            else:
                chunks.append(pa.repeat(_key(part, column), rows))
            if not column.is_tensor and isinstance(chunks[-1], pa.Array):
                with errors.naming(part.name):
                    chunks[-1].validate(full=True)  # It goes to code that trusts its offsets.
        yield Piece(origin, chunks, rows, size)


def _key(part: Part, column: Wanted) -> Any:
    """Where other files store it as text, a key such as 007 is text too."""
    if column.field.type in kinds.TEXT:
        return pa.scalar(part.key_texts.get(column.name), pa.string())
    return part.keys.get(column.name, pa.NA)


def _named(part: Part, span: Iterator[Chunks]) -> Iterator[Chunks]:
    with part.naming():
        yield from span

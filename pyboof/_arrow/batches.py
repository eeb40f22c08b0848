"""Reads a stream's batches, and checks each against the schema that the stream declares.

pyarrow does not check the batches of a generator, so their bytes would be read as other types.
"""

from collections.abc import Container, Iterator
from typing import Any

import pyarrow as pa

from pyboof._arrow import kinds


def next_batch(reader: Any, names: Container[str] | None = None) -> Any:
    """None at the end. The named columns, or else all, have their declared types."""
    try:
        batch = next(reader, None)
    except BaseException:
        del reader  # A scanner keeps its error, and so this frame, in a cycle that gc cannot see.
        raise
    schema = reader.schema
    if batch is None or batch.schema == schema:
        return batch
    if batch.schema.names != schema.names:
        raise _misfit(batch, schema)
    for index, field in enumerate(schema):
        if names is None or field.name in names:
            batch = batch.set_column(index, field, _as_declared(batch, index, schema))
    return batch


def checked(reader: Any, names: Container[str] | None = None) -> Iterator[Any]:
    while (batch := next_batch(reader, names)) is not None:
        yield batch


def table_of(reader: Any) -> Any:
    return pa.Table.from_batches(list(checked(reader)), reader.schema)


def _as_declared(batch: Any, index: int, schema: Any) -> Any:
    column, kind = batch.column(index), schema.field(index).type
    if column.type == kind:
        return column
    if pa.types.is_null(column.type):  # pandas has given it nothing but None.
        return pa.nulls(len(column), kind)
    if not kinds.is_alike(column.type, kind):
        raise _misfit(batch, schema)
    try:
        (column := column.cast(kind)).validate()  # The cast can cut a list of nulls short.
    except pa.ArrowException as error:
        raise _misfit(batch, schema) from error
    return column


def _misfit(batch: Any, schema: Any) -> ValueError:
    found, declared = ([f"{each.name}: {each.type}" for each in x] for x in (batch.schema, schema))
    return ValueError(
        f"a batch has the columns {found}, but its stream has {declared}. Give each batch the "
        "stream's schema."
    )

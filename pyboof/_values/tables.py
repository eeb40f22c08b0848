"""Arrow tables between the languages. LentTable.java and PythonReader.java are the other ends."""

import functools
import itertools
from typing import Any

import numpy as np
import pyarrow as pa

from pyboof import _jvm
from pyboof._arrow import batches, buffers, frames, nesting, streams


@functools.cache
def _java_tables() -> Any:
    return _jvm.java_class("pyboof.internal.values.Tables").instance()


def _next_batch(source: Any, schema: Any) -> Any:
    _jvm.runtime()
    loan = source.newLoan()
    owner = _jvm.Held(loan, loan.release)
    if (words := loan.fill()) is None:
        return None
    return buffers.batch_from(np.asarray(words).tolist(), schema, owner)


def from_source(source: Any) -> Any:
    """A RecordBatch for a VectorSchemaRoot, and a RecordBatchReader for an ArrowReader."""
    nesting.check(described := bytes(source.schema()))
    schema = pa.ipc.read_schema(pa.py_buffer(described))
    if not source.isStream():
        return _next_batch(source, schema)
    # Not a generator, which would seem to have ended after a failure.
    return pa.RecordBatchReader.from_batches(
        schema, iter(lambda: _next_batch(source, schema), None)
    )


def from_java(table: Any) -> Any:
    return from_source(_java_tables().open(table))


class Stream:
    """What a PythonReader reads. It keeps each batch until Java has released all of its buffers."""

    def __init__(self, reader: Any) -> None:
        self._schema, self._reader = reader.schema, reader
        self._numbers = itertools.count()
        self._lent: dict[int, list[Any]] = {}
        self.drop = self._lent.__delitem__  # No Python code, in which a timeout could strike.

    def schema(self) -> bytes:
        return bytes(self._schema.serialize())

    def next(self) -> dict[str, Any] | None:
        if (batch := batches.next_batch(self._reader)) is None:
            if _jvm.is_ending_elsewhere():  # DuckDB's exit handler ends its streams with no error.
                raise RuntimeError(
                    "the process is exiting, so this stream may have been cut short."
                )
            return None
        number = next(self._numbers)
        words, self._lent[number] = buffers.describe(batch)
        return {"number": number, "words": words}

    def close(self) -> None:
        self._reader = None  # Its own close() may read to the end, as that of a scanner does.


def _check_types(schema: Any) -> None:
    for field in schema:
        for kind in buffers.nested_types(field.type):
            if len({kind.field(i).name for i in range(kind.num_fields)}) < kind.num_fields:
                raise TypeError(
                    f"column {field.name!r} holds {kind}, whose children of one name Arrow Java "
                    "would merge. Rename them."
                )
            is_narrow = pa.types.is_decimal(kind) and kind.bit_width < 128
            if is_narrow or (pa.types.is_union(kind) and kind.mode == "sparse"):
                fix = "decimal128" if is_narrow else "a struct or a dense union"
                raise TypeError(
                    f"column {field.name!r} holds {kind}, which Arrow Java misreads. Use {fix}."
                )


def reader_for_java(value: Any) -> Any:
    """A RecordBatchReader, or None if the value is no table."""
    if (reader := streams.batches_of(frames.indexed_table(value))) is None:
        return None
    _check_types(reader.schema)
    streams.refuse_periods(reader.schema)
    return reader.read_all().to_reader() if frames.may_end_early(value) else reader

"""Runs a network over a column of Arrow record batches. Spark and `pyboof predict` share this."""

import contextlib
import json
import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from pyboof._arrow import columns, export
from pyboof._core import memory
from pyboof._core.dtypes import Array
from pyboof._create import tensor
from pyboof.nn._network import Network

_CALL_BYTES = 16 << 20
_MOST_CALL_ROWS = 1024
_SPARK_SCHEMA = b"org.apache.spark.sql.parquet.row.metadata"
_NULL_ADVICE = "Fill them, or make the whole row null."


def rows_per_call(network: Network) -> int:
    row_bytes = max(network._takes.size, network._gives.size, 1) * network._dtype.itemsize
    return max(min(_CALL_BYTES // row_bytes, _MOST_CALL_ROWS), 1)


def _fits(shape: tuple[int, ...], takes: tuple[int, ...]) -> bool:
    """Whether a reshape is safe. From (H, W, C) to (C, H, W) it would scramble the values."""
    found, wanted = ([length for length in s if length != 1] for s in (shape, takes))
    is_flat = len(found) < 2 or len(wanted) < 2
    return math.prod(shape) == math.prod(takes) and (is_flat or found == wanted)


def could_take(network: Network, field: Any) -> bool:
    """Whether a column's type allows rows that the network takes."""
    if not columns.is_meant_as_tensor(field):
        return False
    column = columns.Column(field)
    return not column.is_settled or _fits(column.empty().shape[1:], network._takes)


def _with_result(schema: Any, result: Any) -> Any:
    entries = dict(schema.metadata or {})
    # Spark believes its own copy of a file's schema, and would not see a column missing from it.
    with contextlib.suppress(ValueError, LookupError, TypeError, AttributeError):
        described = json.loads(entries.pop(_SPARK_SCHEMA))
        element = "float" if result.type.value_type == pa.float32() else "double"
        kind = {"type": "array", "elementType": element, "containsNull": True}
        added = {"name": result.name, "type": kind, "nullable": True, "metadata": {}}
        # A folder's partition keys are not in that copy, and then Spark does better without it.
        if [field["name"] for field in described["fields"]] == schema.names:
            described["fields"].append(added)
            entries[_SPARK_SCHEMA] = json.dumps(described)
    return pa.schema([*schema, result], entries or None)


class Scorer:
    """Adds the column `output` to batches of one schema: each row's result, flattened."""

    def __init__(
        self, network: Network, schema: Any, column: str, output: str, call_rows: int | None = None
    ) -> None:
        if output in schema.names:
            raise ValueError(f"it already has a column {output!r}. Pass another output.")
        self._network, self._name, self._rows = network, column, 0
        self._call_rows = call_rows or rows_per_call(network)
        self._path, field = columns.locate(schema, column)
        self._column = None  # pandas gives the type null to a column of nothing but None.
        if not pa.types.is_null(field.type):
            columns.require_tensor(schema, column)
            self._column = columns.Column(field, null_advice=_NULL_ADVICE)
        self._type = pa.list_(pa.from_numpy_dtype(network._dtype))
        self.schema = _with_result(schema, pa.field(output, self._type))

    def scored(self, batches: Iterable[Any]) -> Iterator[Any]:
        for batch in batches:
            for start in range(0, len(batch), self._call_rows):
                part = batch.slice(start, self._call_rows)
                results = self._results(columns.take(part, self._path))
                self._rows += len(part)
                yield pa.RecordBatch.from_arrays([*part.columns, results], schema=self.schema)

    def _results(self, rows: Any) -> Any:
        if self._column is None or rows.null_count == len(rows):
            return pa.nulls(len(rows), self._type)
        if not rows.null_count:
            numbers = range(self._rows, self._rows + len(rows))
            return self._run(self._column.read(rows, numbers))
        valid = rows.is_valid().to_numpy(zero_copy_only=False)
        present = self._column.read(rows.filter(valid), valid.nonzero()[0] + self._rows)
        return export.spread(self._run(present), valid)

    def _run(self, x: Array) -> Any:
        network, rows = self._network, len(x)
        if not _fits(x.shape[1:], network._takes):
            raise ValueError(
                f"the network takes rows of shape {network._takes}, or flat rows of "
                f"{network._takes.size}, but column {self._name!r} has {x.shape[1:]}."
            )
        # Not a Java array: many batches may be held, and each view of a small one pins a region.
        out = memory.allocate((rows, *network._gives), network._dtype)
        network(np.reshape(x, (rows, *network._takes)), tensor(out))
        return export.to_arrow(out.reshape(rows, network._gives.size), None, lists=True)

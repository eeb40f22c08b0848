"""Runs a model over Arrow record batches. `map_column` and `pyboof predict` share this."""

import contextlib
import json
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from pyboof._arrow import columns, export, kinds
from pyboof._core.dtypes import Array
from pyboof.nn._onnx.ports import TEXT, Port
from pyboof.nn._onnx.rows import Feed
from pyboof.nn._scoring import inputs
from pyboof.nn._scoring.subjects import Subject

DEFAULT_OUTPUT = "output"

_STEP_BYTES = 16 << 20
_MOST_STEP_ROWS = 1 << 16
_FIRST_STEP_ROWS = 16
_MOST_CALL_ROWS = 1024
_SPARK_SCHEMA = b"org.apache.spark.sql.parquet.row.metadata"
_TEXT_LABELS = (["unicode"], ["string"], ["object"], ["mixed"], ["mixed-integer"])
_SPARK_TYPES = {
    **{"float": "float", "double": "double", "int32": "integer", "int64": "long"},
    **{"bool": "boolean", "string": "string"},
}


class NameTaken(ValueError):
    """A result's column would have the name of another."""


def _rows_in_a_step(row_bytes: int) -> int:
    return max(min(_STEP_BYTES // max(row_bytes, 1), _MOST_STEP_ROWS), 1)


def _field(port: Port, is_network: bool, output: str) -> Any:
    kind = pa.string() if port.dtype is TEXT else pa.from_numpy_dtype(port.dtype)
    if is_network:
        return pa.field(output, pa.list_(kind))
    name = port.name if output == DEFAULT_OUTPUT else output + port.name
    return pa.field(
        name, kind if port.row is not None and math.prod(port.row) == 1 else pa.list_(kind)
    )


def _for_spark(kind: Any) -> Any:
    if pa.types.is_list(kind):
        return {"type": "array", "elementType": _for_spark(kind.value_type), "containsNull": True}
    return _SPARK_TYPES[str(kind)]


def _with_results(schema: Any, results: list[Any]) -> Any:
    entries = dict(schema.metadata or {})
    # Spark believes its own copy of a file's schema, and would not see a column missing from it.
    with contextlib.suppress(ValueError, LookupError, TypeError, AttributeError):
        described = json.loads(entries.pop(_SPARK_SCHEMA))
        # A folder's partition keys are not in that copy, and then Spark does better without it.
        if [field["name"] for field in described["fields"]] == schema.names:
            described["fields"] += [
                {
                    "name": field.name,
                    "type": _for_spark(field.type),
                    "nullable": True,
                    "metadata": {},
                }
                for field in results
            ]
            entries[_SPARK_SCHEMA] = json.dumps(described)
    # pandas would parse a result's name as it does the other labels, which may be integers.
    with contextlib.suppress(ValueError, LookupError, TypeError):
        described = json.loads(entries[b"pandas"])
        if [level["pandas_type"] for level in described["column_indexes"]] not in _TEXT_LABELS:
            entries[b"pandas"] = json.dumps({**described, "column_indexes": []})
    return pa.schema([*schema, *results], entries or None)


def _column(values: Array, port: Port, field: Any) -> Any:
    """Each row's values, flattened."""
    flat = values.reshape(len(values), values.size // len(values))
    if port.dtype is TEXT:
        items = pa.array(flat.ravel(), pa.string())
    else:
        items = export.to_arrow(flat.astype(port.dtype, copy=False).ravel(), None, lists=True)
    if pa.types.is_list(field.type):
        return pa.ListArray.from_arrays(np.arange(len(flat) + 1) * flat.shape[1], items)
    if flat.shape[1] != 1:
        raise ValueError(f"the model declares the output {port}, but gave shape {values.shape}.")
    return items


class Scorer:
    """Adds a model's results to batches of one schema.

    It reads the columns in steps of up to 16 MiB, and runs the model on smaller parts of those.
    """

    def __init__(
        self,
        subject: Subject,
        schema: Any,
        choice: inputs.Choice,
        output: str,
        call_rows: int | None = None,
    ) -> None:
        self._subject, self._call_rows, self._rows = subject, call_rows, 0
        self.inputs = []
        choices = inputs.matched(subject.inputs, schema.names, choice)
        for port, chosen in zip(subject.inputs, choices, strict=True):
            if choice is None:
                inputs.require_column(port, schema, subject.inputs)
            self.inputs.append(inputs.Input(port, schema, chosen, subject.is_network))
        self.fields = [_field(port, subject.is_network, output) for port in subject.outputs]
        if taken := [field.name for field in self.fields if field.name in schema.names]:
            kind = "another output" if subject.is_network else "output, as a prefix for the results"
            raise NameTaken(f"it already has a column {taken[0]!r}. Pass {kind}.")
        self.schema = _with_results(schema, self.fields)
        ends = (*subject.inputs, *subject.outputs)
        row_bytes = max(math.prod(port.row or ()) * port.dtype.itemsize for port in ends)
        self.step_rows = call_rows or _rows_in_a_step(row_bytes)
        # Where the model leaves sizes open, a few rows go first and show how large they are.
        self._is_open = call_rows is None and any(port.row is None for port in ends)
        self._step = min(self.step_rows, _FIRST_STEP_ROWS) if self._is_open else self.step_rows

    def scored(self, batches: Iterable[Any]) -> Iterator[Any]:
        for batch in batches:
            done = 0
            while done < len(batch):
                part = batch.slice(done, self._step)
                results = self._results(part)
                self._rows, done = self._rows + len(part), done + len(part)
                yield pa.RecordBatch.from_arrays([*part.columns, *results], schema=self.schema)

    def _results(self, batch: Any) -> list[Any]:
        arrays = [[columns.take(batch, path) for path in each.paths] for each in self.inputs]
        nulls = [
            m for each, own in zip(self.inputs, arrays, strict=True) for m in each.null_rows(own)
        ]
        if not nulls or (valid := ~np.logical_or.reduce(nulls)).all():
            return self._run(arrays, range(self._rows, self._rows + len(batch)))
        if not valid.any():
            return [pa.nulls(len(batch), field.type) for field in self.fields]
        arrays = [[kinds.unviewed(array).filter(valid) for array in own] for own in arrays]
        results = self._run(arrays, valid.nonzero()[0] + self._rows)
        return [export.spread(result, valid) for result in results]

    def _run(self, arrays: list[list[Any]], numbers: Sequence[int] | Array) -> list[Any]:
        feed: Feed = {
            each.port.graph_name: each.values(own, numbers)
            for each, own in zip(self.inputs, arrays, strict=True)
        }
        results = self._subject.run(feed, self._call_rows or _MOST_CALL_ROWS)
        if self._is_open:
            self._step = _rows_in_a_step(
                max(x.nbytes for x in (*feed.values(), *results)) // len(numbers)
            )
        return list(map(_column, results, self._subject.outputs, self.fields))

"""Applies a model to an Arrow table or stream, or to a Spark DataFrame."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import pyarrow as pa
from numpy.typing import DTypeLike

from pyboof._arrow import streams
from pyboof._arrow.batches import checked
from pyboof.nn._deepboof import functions
from pyboof.nn._network import Network
from pyboof.nn._onnx.model import Model
from pyboof.nn._scoring import spark
from pyboof.nn._scoring.scorer import DEFAULT_OUTPUT, Scorer
from pyboof.nn._scoring.subjects import built, subject_of


def map_column(
    frame: Any,
    build: Callable[[], Network | Model] | Network | Model,
    column: str | Sequence[str] | None = None,
    output: str = DEFAULT_OUTPUT,
    *,
    dtype: DTypeLike = "float32",
) -> Any:
    """Adds a model's results to a frame, with a row for each row.

    `build` is a network or a model, or a function that makes one. Each input takes the column of
    its name. For the one that has none, `column` names a column of arrays, or lists scalar columns
    to join in that order. A null float among scalars is NaN, and any other null gives a null.

    One float input and one output give the list column `output`. Any other model gives a column
    for each output, in its own name and type, and `output` is then a prefix for those names.

    A pyarrow table or record batch gives a table. Any other Arrow stream, such as a polars frame
    or a DuckDB relation, gives a `pyarrow.RecordBatchReader`, which works as it is read.

    A Spark DataFrame gives another. There a network has to come from a function, which each Python
    worker calls once, and `dtype` is the network's.
    """
    element = functions.network_dtype(dtype)
    if not callable(build):
        raise TypeError(f"build is {build!r:.80}. Pass a network or an nn.Model.")
    if column is not None and not isinstance(column, str):
        names = list(column) if hasattr(column, "__len__") and not isinstance(column, set) else []
        if not names or not all(isinstance(name, str) for name in names):
            raise TypeError(f"column is {column!r:.80}. Give a name, or a list of names.")
        column = names
    if hasattr(type(frame), "mapInArrow"):
        return spark.mapped(frame, build, column, output, element)
    if (reader := streams.batches_of(frame)) is None:
        raise TypeError(
            f"cannot map a column of this {type(frame).__name__}. Pass an Arrow table or stream, "
            "or a Spark DataFrame. A lazy frame needs collect() first."
        )
    scorer = Scorer(subject_of(built(build)), reader.schema, column, output)
    if isinstance(frame, pa.Table | pa.RecordBatch):
        return pa.Table.from_batches(scorer.scored(reader), scorer.schema)
    return _reader_on(scorer.scored(checked(reader)), scorer.schema)


def _reader_on(batches: Iterator[Any], schema: Any) -> Any:
    """By itself, a generator that has failed would seem to have ended."""
    has_failed = False

    def next_batch() -> Any:
        nonlocal has_failed
        if has_failed:
            raise RuntimeError("an earlier error has ended this stream. Call map_column again.")
        has_failed = True
        batch = next(batches, None)
        has_failed = False
        return batch

    return pa.RecordBatchReader.from_batches(schema, iter(next_batch, None))

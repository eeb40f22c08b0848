"""Applies a network to a column of an Arrow table or stream, or of a Spark DataFrame."""

import uuid
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike

from pyboof._arrow import columns, streams
from pyboof._core.dtypes import DType
from pyboof.nn._deepboof import functions
from pyboof.nn._network import Network
from pyboof.nn._scoring.scorer import Scorer

_KEPT_NETWORKS = 4
_built: dict[str, Network] = {}
"""In a worker, the networks of its latest `map_column` calls. Spark reuses workers across tasks."""


def map_column(
    frame: Any,
    build: Callable[[], Network] | Network,
    column: str,
    output: str = "output",
    *,
    dtype: DTypeLike = "float32",
) -> Any:
    """Adds to a frame the column `output`: the network's result for `column`, flattened.

    `column` holds arrays, in the network's input shape or flat. A null row gives a null.

    A pyarrow table or record batch gives a table. Any other Arrow stream, such as a polars frame
    or a DuckDB relation, gives a `pyarrow.RecordBatchReader`, which works as it is read.
    `build` is the network, or a function that makes it.

    A Spark DataFrame gives another. There `build()` makes the network once in each Python worker,
    and `dtype` is the network's.
    """
    element = functions.network_dtype(dtype)
    if not callable(build):
        raise TypeError(f"build is {build!r:.80}. Pass a network, as nn.load gives it.")
    if not isinstance(column, str):
        raise TypeError(f"column is {column!r:.80}. Name one column that holds each row's inputs.")
    if hasattr(type(frame), "mapInArrow"):
        return _on_spark(frame, build, column, output, element)
    if (reader := streams.batches_of(frame)) is None:
        raise TypeError(
            f"cannot map a column of this {type(frame).__name__}. Pass an Arrow table or stream, "
            "or a Spark DataFrame. A lazy frame needs collect() first."
        )
    network = build if isinstance(build, Network) else _made(build)
    scorer = Scorer(network, reader.schema, column, output)
    if isinstance(frame, pa.Table | pa.RecordBatch):
        return pa.Table.from_batches(scorer.scored(reader), scorer.schema)
    return pa.RecordBatchReader.from_batches(scorer.schema, scorer.scored(reader))


def _made(build: Callable[[], Network]) -> Network:
    if not isinstance(network := build(), Network):
        raise TypeError(f"build must return a Network, but returned {network!r:.200}.")
    return network


def _spark_names(fields: Any, above: str = "") -> Iterator[str]:
    """The arrays and ML vectors among a Spark schema's columns and their structs' fields."""
    for field in fields:
        kind = field.dataType.typeName()
        if kind in ("array", "vectorudt"):
            yield above + field.name
        elif kind == "struct":
            yield from _spark_names(field.dataType, f"{above}{field.name}.")


def _on_spark(frame: Any, build: Any, column: str, output: str, dtype: DType) -> Any:
    from pyspark.sql import types  # The "spark" extra, which whoever has a DataFrame has.

    if isinstance(build, Network):
        raise TypeError("a Network cannot travel to the workers. Pass a function that builds it.")
    names, arrays = frame.columns, list(_spark_names(frame.schema))
    if column not in arrays or names.count(column) > 1:
        choices = columns.listed(arrays, column)
        raise ValueError(f"the frame has no single array column {column!r}. Use one of {choices}.")
    if output.lower() in map(str.lower, names):
        raise ValueError(f"the frame already has a column {output!r}. Pass another output.")
    # mapInArrow parses each name as an expression, so one with a dot or a backtick would break it.
    plain = frame.toDF(*(f"column{index}" for index in range(len(names))))
    values = types.FloatType() if dtype == np.float32 else types.DoubleType()
    result = types.StructField("result", types.ArrayType(values))
    key = uuid.uuid4().hex

    def apply(batches: Iterator[Any]) -> Iterator[Any]:
        for batch in batches:
            named = batch.rename_columns(names)
            scorer = Scorer(_network(key, build, dtype), named.schema, column, output)
            for scored in scorer.scored([named]):
                yield scored.rename_columns([*batch.schema.names, "result"])

    return plain.mapInArrow(apply, types.StructType([*plain.schema, result])).toDF(*names, output)


def _network(key: str, build: Callable[[], Network], dtype: DType) -> Network:
    if key not in _built:
        network = _made(build)
        if network._dtype != dtype:
            raise TypeError(f'the network is {network._dtype}. Pass dtype="{network._dtype}".')
        _built[key] = network
        if len(_built) > _KEPT_NETWORKS:
            del _built[next(iter(_built))]
    return _built[key]

"""Applies a network to a column of a Spark DataFrame."""

import uuid
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike

from pyboof._core.dtypes import DType
from pyboof._create import tensor
from pyboof.nn import _deepboof
from pyboof.nn._network import Network

_KEPT_NETWORKS = 4
_built: dict[str, Network] = {}
"""In a worker, the networks of its latest `map_column` calls. Spark reuses workers across tasks."""


def map_column(
    frame: Any,
    build: Callable[[], Network],
    column: str,
    output: str = "output",
    *,
    dtype: DTypeLike = "float32",
) -> Any:
    """Adds to a Spark DataFrame the column `output`: the network's result for `column`, flattened.

    `column` holds arrays, nested in the network's input shape or flat. A null row gives a null.
    `build()` makes the network, once in each Python worker, and `dtype` is the network's.
    """
    from pyspark.sql import types  # The "spark" extra, which whoever has a DataFrame has.

    element = _deepboof.network_dtype(dtype)
    if not callable(build) or isinstance(build, Network):
        raise TypeError("a Network cannot travel to the workers. Pass a function that builds it.")
    arrays = [f.name for f in frame.schema if isinstance(f.dataType, types.ArrayType)]
    if arrays.count(column) != 1:
        raise ValueError(f"the frame has no single array column {column!r}. Use one of {arrays}.")
    if output.lower() in map(str.lower, frame.columns):
        raise ValueError(f"the frame already has a column {output!r}. Pass another output.")
    values = types.FloatType() if element == np.float32 else types.DoubleType()
    schema = types.StructType([*frame.schema, types.StructField(output, types.ArrayType(values))])
    key = uuid.uuid4().hex

    def apply(batches: Iterator[Any]) -> Iterator[Any]:
        for batch in batches:
            result = _results(_network(key, build, element), batch.column(column))
            yield batch.append_column(output, result)

    return frame.mapInArrow(apply, schema)


def _network(key: str, build: Callable[[], Network], dtype: DType) -> Network:
    if key not in _built:
        network = build()
        if not isinstance(network, Network):
            raise TypeError(f"build must return a Network, but returned {network!r}.")
        if network._dtype != dtype:
            raise TypeError(f'the network is {network._dtype}. Pass dtype="{network._dtype}".')
        _built[key] = network
        if len(_built) > _KEPT_NETWORKS:
            del _built[next(iter(_built))]
    return _built[key]


def _results(network: Network, rows: Any) -> Any:
    present = rows.drop_null() if rows.null_count else rows
    if not len(present):
        return pa.nulls(len(rows), pa.list_(pa.from_numpy_dtype(network._dtype)))
    x = tensor(present)
    if x.shape[1:] == (network._takes.size,):
        x = x.reshape((len(x), *network._takes))
    # A copy, since Spark may hold many batches, and each view of a small Java array pins a region.
    results = network(x).to(backend="arrow").reshape((len(x), -1)).to_arrow(lists=True)
    if not rows.null_count:
        return results
    valid = rows.is_valid().to_numpy(zero_copy_only=False)
    return results.take(pa.array(np.cumsum(valid) - 1, mask=~valid))

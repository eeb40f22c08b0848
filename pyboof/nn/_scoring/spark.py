"""`map_column` on a Spark DataFrame. Whoever has one has pyspark, so it is imported only then."""

import pickle
import uuid
from collections.abc import Callable, Iterator
from typing import Any

import pyarrow as pa

from pyboof._arrow import columns
from pyboof._core.dtypes import DType
from pyboof.nn._network import Network
from pyboof.nn._onnx.model import Model
from pyboof.nn._scoring.inputs import Choice
from pyboof.nn._scoring.scorer import Scorer
from pyboof.nn._scoring.subjects import Subject, built, subject_of

_KEPT_MODELS = 4
_built: dict[str, Subject] = {}
"""In a worker, the models of its latest `map_column` calls. Spark reuses workers across tasks."""

_WIDER = {
    **{pa.float16(): pa.float32(), pa.uint8(): pa.int16(), pa.uint16(): pa.int32()},
    **{pa.uint32(): pa.int64(), pa.uint64(): pa.decimal128(20)},
}
"""For the types that Spark lacks."""


def _widened(kind: Any) -> Any:
    return pa.list_(_widened(kind.value_type)) if pa.types.is_list(kind) else _WIDER.get(kind, kind)


def _array_names(fields: Any, above: str = "") -> Iterator[str]:
    """The arrays and ML vectors among a Spark schema's columns and their structs' fields."""
    for field in fields:
        kind = field.dataType.typeName()
        if kind in ("array", "vectorudt"):
            yield above + field.name
        elif kind == "struct":
            yield from _array_names(field.dataType, f"{above}{field.name}.")


def _result_fields(frame: Any, build: Any, column: Choice, output: str, dtype: DType) -> list[Any]:
    """Spark needs the results' types before any worker runs."""
    if isinstance(build, Model) or not isinstance(column, str):
        no_rows = frame.sparkSession.createDataFrame([], frame.schema).limit(0).toArrow()
        scorer = Scorer(subject_of(built(build)), no_rows.schema, column, output)
        return [field.with_type(_widened(field.type)) for field in scorer.fields]
    # For a column of arrays, the function is called only in the workers.
    if (
        column not in (arrays := list(_array_names(frame.schema)))
        or frame.columns.count(column) > 1
    ):
        raise ValueError(
            f"the frame has no single array column {column!r}. Use one of "
            f"{columns.listed(arrays, column)}, or give a list of scalar columns."
        )
    return [pa.field(output, pa.list_(pa.from_numpy_dtype(dtype)))]


def mapped(frame: Any, build: Any, column: Choice, output: str, dtype: DType) -> Any:
    from pyspark.sql import types
    from pyspark.sql.pandas.types import from_arrow_type

    if isinstance(build, Network):
        raise TypeError("a Network cannot travel to the workers. Pass a function that builds it.")
    names, fields = frame.columns, _result_fields(frame, build, column, output, dtype)
    for field in fields:
        if field.name.lower() in map(str.lower, names):
            raise ValueError(f"the frame already has a column {field.name!r}. Pass another output.")
    # mapInArrow parses each name as an expression, so one with a dot or a backtick would break it.
    plain_names = [f"column{index}" for index in range(len(names) + len(fields))]
    plain = frame.toDF(*plain_names[: len(names)])
    kinds = [from_arrow_type(field.type) for field in fields]
    added = map(types.StructField, plain_names[len(names) :], kinds)
    # Spark unpickles this function for each task, which must not open the model each time.
    key, recipe = uuid.uuid4().hex, pickle.dumps(build) if isinstance(build, Model) else build

    def apply(batches: Iterator[Any]) -> Iterator[Any]:
        scorer = None
        for batch in batches:
            named = batch.rename_columns(names)
            scorer = scorer or Scorer(_subject(key, recipe), named.schema, column, output)
            for scored in scorer.scored([named]):
                results = _as_declared(scored.columns[len(names) :], fields)
                yield pa.RecordBatch.from_arrays(
                    [*scored.columns[: len(names)], *results], plain_names
                )

    result = plain.mapInArrow(apply, types.StructType([*plain.schema, *added]))
    return result.toDF(*names, *(field.name for field in fields))


def _as_declared(results: list[Any], fields: list[Any]) -> list[Any]:
    found, declared = [_widened(result.type) for result in results], [f.type for f in fields]
    if found == declared:
        return [result.cast(kind) for result, kind in zip(results, declared, strict=True)]
    is_list = len(found) == 1 and pa.types.is_list(found[0])
    if is_list and pa.types.is_floating(element := found[0].value_type):
        name = "float32" if element == pa.float32() else "float64"
        raise TypeError(f'the network is {name}. Pass dtype="{name}".')
    try:
        if is_list and pa.types.is_integer(element):
            return [results[0].cast(declared[0])]  # This refuses an integer that would be rounded.
    except pa.ArrowInvalid as error:
        found = [f"{found[0]} ({error})"]
    raise TypeError(
        f"the model gives {', '.join(map(str, found))}, but Spark was told {declared[0]}. Pass an "
        "nn.Model itself, and not a function, so that its types are known beforehand."
    )


def _subject(key: str, recipe: bytes | Callable[[], object]) -> Subject:
    if key not in _built:
        _built[key] = subject_of(
            built(pickle.loads(recipe) if isinstance(recipe, bytes) else recipe)
        )
        if len(_built) > _KEPT_MODELS:
            del _built[next(iter(_built))]
    return _built[key]

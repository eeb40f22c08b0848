"""Brings whatever `save` is given into batches of named columns, and those into Arrow or NumPy."""

import itertools
import warnings
from collections.abc import Iterable, Iterator, Mapping
from numbers import Number
from typing import Any

import pyarrow as pa

from pyboof._arrow import columns, export, frames, kinds, metadata, streams
from pyboof._core.dtypes import Array
from pyboof._create import tensor
from pyboof._files.formats.arrays import LONE_NAME
from pyboof._files.write.mappings import named_columns
from pyboof._tensor import Tensor

Batch = Any
"""A `pyarrow.RecordBatch`, or a dict whose values are tensors and Arrow arrays."""

_TABLES = (Mapping, pa.Table, pa.RecordBatch)
_DROP_INDEX = " That is the index of a frame whose rows were filtered. Call reset_index(drop=True)"
_INDEX_ADVICE = f"{_DROP_INDEX} on each frame, or keep the index by naming it with rename_axis."


def frame_as_table(data: Any) -> Any:
    """A frame has all of its rows at hand, so unlike a stream it can keep its categories."""
    return streams.batches_of(data).read_all() if frames.is_frame(data) else data


def batches_in(data: Any) -> tuple[Iterator[Batch], bool]:
    """At least one batch, and whether it is known to be the only one.

    A batch must be written or copied before the next is asked for, since its maker may
    use the same memory again.
    """
    if isinstance(data, Mapping):
        return iter([named_columns(data)]), True
    if frames.has_labels(data):
        warnings.warn(
            "a Series is saved without its index. To keep that, save its to_frame() as .arrow or "
            ".parquet.",
            stacklevel=3,
        )
    if isinstance(data, pa.Table) and any(column.num_chunks > 1 for column in data.columns):
        storable = pa.schema(
            [_storable(field, True) for field in data.schema], data.schema.metadata
        )
        if storable != data.schema:
            data = pa.Table.from_batches(
                (_conformed(b, storable) for b in data.to_batches()), storable
            )
        data = data.unify_dictionaries()
    data = streams.held(data)
    if not isinstance(data, Tensor) and (reader := streams.batches_of(data)) is not None:
        return _at_least_one(reader), isinstance(data, pa.RecordBatch)
    is_list = isinstance(data, list | tuple) and len(data) > 0
    if isinstance(data, Iterator) or (is_list and isinstance(data[0], _TABLES)):
        return _chained(data), False
    if is_list and hasattr(data[0], "columns"):
        warnings.warn(
            "a list of data frames is stacked into one tensor, without its columns' names and "
            "types. To write their rows one after another, pass iter(frames).",
            stacklevel=3,
        )
    return iter([{LONE_NAME: tensor(data)}]), True


def _is_record(item: Any) -> bool:
    return isinstance(item, Mapping) and any(isinstance(v, str | Number) for v in item.values())


def names_of(batch: Batch) -> list[str]:
    return list(batch if isinstance(batch, dict) else batch.schema.names)


def _at_least_one(reader: Any) -> Iterator[Batch]:
    is_empty = True
    for batch in reader:
        is_empty = False
        yield batch
    if is_empty:
        arrays = [pa.nulls(0, field.type) for field in reader.schema]
        yield pa.RecordBatch.from_arrays(arrays, schema=reader.schema)


def _chained(items: Iterable[Any]) -> Iterator[Batch]:
    expected = None
    for item in items:
        if _is_record(item):
            raise ValueError(
                f"{item!r:.80} is one row, but each item is taken for a batch of rows. "
                "Save pyarrow.Table.from_pylist(list(rows)), or put each value in a list of one."
            )
        for batch in batches_in(item)[0]:
            names = names_of(batch)
            if sorted(names) != sorted(expected := expected or names):
                is_index = "__index_level_0__" in set(names) ^ set(expected)
                raise ValueError(
                    f"a batch has the columns {columns.listed(names)}, but earlier ones have "
                    f"{columns.listed(expected)}.{_INDEX_ADVICE if is_index else ''}"
                )
            yield batch
    if expected is None:
        raise ValueError("there is nothing to save: the iterator gave no batches.")


def as_arrays(batch: Batch) -> dict[str, Array]:
    if not isinstance(batch, dict):
        if len(set(names := batch.schema.names)) < len(names):
            raise ValueError(f"the columns {columns.listed(names)} need different names.")
        if len(names) > 1:  # Beside other columns, a named index is an array like any other.
            batch = batch.replace_schema_metadata()
        batch = {name: batch.select([name]) for name in names}
    arrays = {}
    for name, values in batch.items():
        try:
            arrays[name] = tensor(values).to_numpy()
        except (TypeError, ValueError) as error:
            is_index = name == "__index_level_0__" and isinstance(values, pa.RecordBatch)
            if is_index and pa.types.is_integer(values.schema[0].type):
                raise ValueError(f"NumPy's files cannot hold {name!r}.{_DROP_INDEX}.") from None
            raise ValueError(
                f"column {name!r:.80} needs .arrow or .parquet, since it is no tensor: {error}"
            ) from None
    return arrays


def _as_lists(field: Any, array: Any) -> Any:
    """A column of a tensor type, as plain lists with the same rows null."""
    valid = array.is_valid().to_numpy(zero_copy_only=False)
    present = array.drop_null() if array.null_count else array
    block = next(columns.Column(field, null_advice="Save it without lists=True.").blocks([present]))
    lists = tensor(block).to_arrow(lists=True)
    return export.spread(lists, valid) if array.null_count else lists


def _is_tensor_type(field: Any) -> bool:
    name, _, storage = metadata.extension_of(field)
    is_shaped = bool(name and storage.num_fields) or name == "arrow.bool8"
    return is_shaped and columns.is_tensor(field)


def _record_batch(batch: Batch, lists: bool) -> Any:
    if isinstance(batch, dict):
        arrays = {
            name: values.to_arrow(lists=lists) if isinstance(values, Tensor) else values
            for name, values in batch.items()
        }
        if len(counts := {len(array): name for name, array in arrays.items()}) > 1:
            rows = columns.listed([f"{name}: {count}" for count, name in counts.items()])
            raise ValueError(f"the columns of one file need the same number of rows: {rows}.")
        batch = pa.record_batch(arrays)
    for index, field in enumerate(batch.schema if lists else ()):
        if _is_tensor_type(field):
            batch = batch.set_column(index, field.name, _as_lists(field, batch.column(index)))
    return batch


def _without_dictionaries(kind: Any) -> Any:
    if pa.types.is_dictionary(kind):
        return kinds.without_views(kind.value_type)
    return kinds.with_inner(kind, list(map(_without_dictionaries, kinds.inner(kind))))


def _with_plain_dictionaries(kind: Any) -> Any:
    if pa.types.is_dictionary(kind):
        # pyarrow cannot read back a dictionary of an extension type, such as pandas.cut gives.
        is_extension = isinstance(kind.value_type, pa.BaseExtensionType)
        return kind.value_type if is_extension else kinds.without_views(kind)
    return kinds.with_inner(kind, list(map(_with_plain_dictionaries, kinds.inner(kind))))


def _storable(field: Any, dictionaries: bool) -> Any:
    """The field with no dictionaries, or else with none of views, which pyarrow cannot unpack."""
    rebuilt = _with_plain_dictionaries if dictionaries else _without_dictionaries
    return field.with_type(rebuilt(field.type))


def with_plain_bools(batch: Batch) -> Batch:
    """pandas reads `arrow.bool8` as integers. Only a file that can be mapped gains by that type."""

    def plain(values: Any) -> Any:
        is_flags = isinstance(values, Tensor) and values.dtype == bool and values.ndim == 1
        return values.to_arrow(lists=True) if is_flags else values

    return {name: plain(each) for name, each in batch.items()} if isinstance(batch, dict) else batch


def as_record_batches(
    batches: Iterator[Batch], lists: bool, dictionaries: bool, roomy: bool = False
) -> tuple[Any, Iterator[Any]]:
    """The first batch's schema, and all the batches in it. `roomy` allows for more categories."""
    converted = (_record_batch(batch, lists) for batch in batches)
    first = next(converted)
    fields = [_storable(field, dictionaries) for field in first.schema]
    if roomy:
        fields = [field.with_type(kinds.with_room_for_categories(field.type)) for field in fields]
    schema = pa.schema(fields, first.schema.metadata)
    return schema, (_conformed(batch, schema) for batch in itertools.chain([first], converted))


def _conformed(batch: Any, schema: Any) -> Any:
    if batch.schema == schema:
        return batch
    given = (batch if batch.schema.names == schema.names else batch.select(schema.names)).columns
    arrays = [_converted(*pair) for pair in zip(given, schema, strict=True)]
    return pa.RecordBatch.from_arrays(arrays, schema=schema)


def _refuse_missing_intervals(array: Any, field: Any) -> None:
    name, _, ends = metadata.extension_of(field)
    if name == "pandas.interval" and array.null_count and pa.types.is_integer(ends[0].type):
        raise ValueError(
            f"column {field.name!r:.80} has missing intervals of integers, which pandas would read "
            "back as real ones. Give pandas.cut edges that are floats, or labels."
        )


def _converted(array: Any, field: Any) -> Any:
    """A column in the file's type, where only the way in which it is stored differs."""
    if array.type == field.type:
        return array
    coded, plain = (_storable(pa.field("", array.type), kept).type for kept in (True, False))
    if field.type == plain and pa.types.is_dictionary(array.type):
        _refuse_missing_intervals(array, field)
        return kinds.unviewed(array).dictionary_decode()  # A cast would fail on structs.
    if field.type in (coded, plain, kinds.with_room_for_categories(coded)):
        return array.cast(coded).cast(field.type)
    if array.null_count == len(array):
        return pa.nulls(len(array), field.type)
    advice = ""
    if pa.types.is_decimal(array.type) and pa.types.is_decimal(field.type):
        advice = " In pandas, use astype(pandas.ArrowDtype(pyarrow.decimal128(digits, places)))."
    raise ValueError(
        f"column {field.name!r:.80} is {array.type!s:.200} in a batch, but {field.type!s:.200} in "
        f"the first. Give it one type in all.{advice}"
    )

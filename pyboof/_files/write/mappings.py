"""Turns the values of a mapping into columns, and refuses those that this would change."""

import contextlib
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from pyboof._arrow import columns, frames, objects, streams
from pyboof._core.dtypes import Array
from pyboof._create import tensor
from pyboof._files.formats.arrays import as_arrow
from pyboof._sources.values import is_sequence

_SIGNS_OF_A_TYPE = ("dtype", "__arrow_array__", "__arrow_c_array__", "__arrow_c_stream__")


def named_columns(data: Mapping[Any, Any]) -> dict[str, Any]:
    if not data:
        raise ValueError("there is nothing to save: the mapping is empty. Give it a column.")
    for name in data:
        if not isinstance(name, str):
            raise TypeError(f"a column's name must be a str, but got {name!r}.")
    if frames.differ_in_index(data.values()):
        warnings.warn(
            "these series have different indexes, but their rows are paired by position. To pair "
            "them by index, save pandas.DataFrame(mapping).",
            stacklevel=4,
        )
    if len(data) > 1 and any(isinstance(values, set | frozenset) for values in data.values()):
        warnings.warn(
            "a set has no order, so its rows are paired with the other columns' at random. Give a "
            "list in the right order.",
            stacklevel=4,
        )
    named = {}
    for name, values in data.items():
        try:
            named[name] = _column(values)
        except (TypeError, ValueError) as error:
            error.add_note(f"It is in column {name!r:.80}.")
            raise
    return named


def _column(values: Any) -> Any:
    """A tensor, or an Arrow array for what no tensor would keep as it is."""
    values = streams.gathered(values)
    if hasattr(type(values), "columns") and len(values.columns) > 1:
        raise ValueError(
            "these values have several columns. Give each a key of its own, or make them one with "
            "pyarrow's to_struct_array()."
        )
    if isinstance(values, Mapping):
        raise ValueError(
            f"{values!r:.80} is a mapping, and only its keys would be saved. Give a list of its "
            'values, as DataFrame.to_dict("list") does.'
        )
    frames.refuse_polars_objects(values)
    if frames.has_own_type(values := frames.as_series(values)) or frames.holds_structs(values):
        values = streams.column_of(frames.keeping_nans(series := values))
        frames.require_same_objects(series, values)
    if isinstance(values, pa.ChunkedArray | pa.Array):
        is_categorical = pa.types.is_dictionary(values.type)
        if columns.is_meant_as_tensor(pa.field("", values.type)) and not is_categorical:
            with contextlib.suppress(ValueError):  # It has nulls or ragged rows.
                return tensor(values)
        return values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values
    if isinstance(values, np.ndarray) and values.dtype.kind in "USTMm" and values.ndim == 1:
        return _column(as_arrow(values))
    try:
        numbers = tensor(values)
    except (TypeError, ValueError) as no_tensor:
        if isinstance(values, str | bytes) or type(values).__name__ == "java.lang.String":
            raise
        values = _checkable(values)
        try:
            column = streams.column_of(table := frames.keeping_nans(values))
        except (pa.ArrowException, TypeError, ValueError) as error:
            raise type(no_tensor)(
                f"these values cannot be a column: {str(error)[:200].rstrip('.')}. Give them one "
                "type, with None for a missing value, and not NaN. "
                f"Nor are they a tensor: {no_tensor}"
            ) from None
        frames.require_unchanged(values, table)
        if _holds_objects(values):
            objects.require_whole_halves(values, column.type)
            objects.require_unchanged(values, column)
        return _column(column)
    if _holds_objects(values) and numbers.dtype.kind == "f":
        _require_same_integers(values, numbers.to_numpy())
    return numbers


def _checkable(values: Any) -> Any:
    """pyarrow would take any iterable, but the checks need a list or a series."""
    if any(hasattr(values, name) for name in _SIGNS_OF_A_TYPE):
        return frames.objects_as_series(values)
    if isinstance(values, Iterator):  # It may give one array again and again, with new contents.
        return [item.copy() if isinstance(item, np.ndarray) else item for item in values]
    if isinstance(values, Iterable):
        return list(values)
    return [values[index] for index in range(len(values))] if is_sequence(values) else values


def _holds_objects(values: Any) -> bool:
    return isinstance(values, Sequence) or "object" in str(getattr(values, "dtype", ""))


def _require_same_integers(values: Any, floats: Array) -> None:
    """One NaN among ids makes floats of them all."""
    is_large = np.abs(floats) >= np.float64(2**53)
    for given in np.array(list(values), object)[is_large] if is_large.any() else ():
        if isinstance(given, int | np.integer) and int(float(given)) != int(given):
            raise ValueError(
                f"{given} would be rounded, since its list holds floats too. Use None for a "
                "missing integer, or make them all floats."
            )

"""Turns the values of a mapping into columns, and refuses those that this would change."""

import contextlib
import warnings
from collections.abc import Mapping, Sequence
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

import numpy as np
import pyarrow as pa

from pyboof._arrow import columns, frames, streams
from pyboof._core.dtypes import Array
from pyboof._create import tensor
from pyboof._files.formats.arrays import as_arrow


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
    if len(getattr(values, "columns", ())) > 1:
        raise ValueError(
            f"a {type(values).__name__} has several columns. Give each a key of its own."
        )
    if frames.has_own_type(values := frames.as_series(values)) or frames.holds_structs(values):
        values = pa.chunked_array(values)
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
    except (TypeError, ValueError):
        if not isinstance(values, str | bytes):
            with contextlib.suppress(pa.ArrowException, TypeError):
                column = streams.column_of(frames.keeping_nans(values))
                _require_same_times(values, column)
                _require_no_text_as_bytes(values, column)
                return _column(column)
        raise
    if _holds_objects(values) and numbers.dtype.kind == "f":
        _require_same_integers(values, numbers.to_numpy())
    return numbers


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


def _require_same_times(values: Any, column: Any) -> None:
    """pyarrow gives a list of times the first one's type, and cuts the others down to it."""
    if _holds_objects(values) and pa.types.is_temporal(column.type):
        for given, kept in zip(values, column.to_pylist(), strict=True):
            is_time = isinstance(given, date | time | timedelta) and kept is not None
            if is_time and _comparable(given) != _comparable(kept):
                raise ValueError(
                    f"{given!r} would be saved as {kept!r}. Give all the times one type, as "
                    "pandas.to_datetime and pandas.to_timedelta do."
                ) from None


def _require_no_text_as_bytes(values: Any, column: Any) -> None:
    """Given text and bytes together, pyarrow encodes the text."""
    if _holds_objects(values) and pa.types.is_binary(column.type):
        for given in values:
            if isinstance(given, str):
                raise ValueError(
                    f"{given!r:.80} would be saved as bytes, since its list holds bytes too. "
                    "Encode the text, or decode the bytes."
                ) from None


def _comparable(value: Any) -> Any:
    if type(value) is date:
        return datetime.combine(value, time())
    # In the hour when clocks change, one instant in two zones is unequal.
    return value.astimezone(UTC) if isinstance(value, datetime) and value.tzinfo else value

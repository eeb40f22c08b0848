"""Checks what pyarrow has made of Python objects. It picks one type, and bends the rest to that."""

from collections.abc import Iterable
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

import numpy as np
import pyarrow as pa

from pyboof._arrow import kinds

_TIMES = (date, time, timedelta)
_EXACT = {date, datetime, timedelta, bytes}


def require_unchanged(values: Iterable[Any], column: Any) -> None:
    """Times are cut down to the first one's type, numbers become times, and text becomes bytes."""
    leaves = kinds.leaves(column.type)
    if not any(pa.types.is_temporal(kind) or pa.types.is_binary(kind) for kind in leaves):
        return
    types = set(map(type, values)) - {type(None)}
    are_naive = {value.tzinfo is None for value in values if type(value) is datetime}
    if not (types <= _EXACT and len(types) < 2 and len(are_naive) < 2):
        _compare(values, column.to_pylist())


def _compare(given: Any, kept: Any) -> None:
    if isinstance(kept, list):
        for pair in zip(given, kept, strict=True):
            _compare(*pair)
    elif isinstance(kept, dict):
        for name, item in given.items():
            _compare(item, kept.get(name))
    elif isinstance(kept, bytes) and isinstance(given, str):
        raise ValueError(
            f"{given!r:.80} would be saved as bytes, since its list holds bytes too. "
            "Encode the text, or decode the bytes."
        ) from None
    elif isinstance(kept, _TIMES) and _is_another_time(given, kept):
        raise ValueError(
            f"{given!r} would be saved as {kept!r}. Give all the times one type, as "
            "pandas.to_datetime and pandas.to_timedelta do."
        ) from None


def _is_another_time(given: Any, kept: Any) -> bool:
    if isinstance(given, _TIMES):
        return bool(_comparable(given) != _comparable(kept))
    return isinstance(given, int | float | np.number) and not isinstance(given, np.timedelta64)


def _comparable(value: Any) -> Any:
    if isinstance(value, date) and not isinstance(value, datetime):
        return datetime.combine(value, time())
    # In the hour when clocks change, one instant in two zones is unequal.
    return value.astimezone(UTC) if isinstance(value, datetime) and value.tzinfo else value

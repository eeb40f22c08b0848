"""Checks what pyarrow has made of Python objects. It picks one type, and bends the rest to that."""

from collections.abc import Iterable, Iterator, ValuesView
from datetime import UTC, date, datetime, time, timedelta
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from pyboof._arrow import kinds
from pyboof._core.dtypes import is_boolean

_TIMES = (date, time, timedelta)
_EXACT = {date, datetime, timedelta, bytes}


def require_unchanged(values: Iterable[Any], column: Any) -> None:
    """Times are cut down to the first one's type, numbers become times, text becomes bytes, and
    booleans become numbers."""
    leaves = kinds.leaves(column.type)
    if _has_two_kinds_of_key(values, column.type):
        raise ValueError("some values would be saved as nulls. Decode the keys that are bytes.")
    if any(map(_is_number, leaves)) and _has_booleans_as_numbers(values, column.type):
        raise ValueError(
            "a boolean would be saved as a number, as happens where its list holds numbers too. "
            "Give it a column of its own, or convert it with int() or bool()."
        )
    if not any(pa.types.is_temporal(kind) or pa.types.is_binary(kind) for kind in leaves):
        return
    types = set(map(type, values)) - {type(None)}
    are_naive = {value.tzinfo is None for value in values if type(value) is datetime}
    if not (types <= _EXACT and len(types) < 2 and len(are_naive) < 2):
        _compare(values, column.to_pylist())


def _is_number(kind: Any) -> bool:
    return bool(pa.types.is_floating(kind) or pa.types.is_integer(kind))


def _has_booleans_as_numbers(values: Iterable[Any], kind: Any) -> bool:
    return any(
        _is_number(inner) and any(map(is_boolean, set(map(type, level))))
        for level, inner in _levels(values, kind)
    )


def require_whole_halves(values: Iterable[Any], kind: Any) -> None:
    if any(map(pa.types.is_integer, kinds.leaves(kind))) and _has_halves_as_integers(values, kind):
        raise ValueError(
            "a float16 would become an integer, since its list holds those too. Make them all "
            "floats."
        )


def _has_halves_as_integers(values: Iterable[Any], kind: Any) -> bool:
    for level, inner in _levels(values, kind):
        if pa.types.is_integer(inner) and np.float16 in set(map(type, level)):
            return True
        is_of_integers = pa.types.is_list(inner) and pa.types.is_integer(inner.value_type)
        if is_of_integers and any(getattr(item, "dtype", None) == np.float16 for item in level):
            return True
    return False


def _has_two_kinds_of_key(values: Iterable[Any], kind: Any) -> bool:
    """pyarrow looks for every key as text, or for every key as bytes."""
    for level, inner in _levels(values, kind) if "struct<" in str(kind) else ():
        records = (item for item in level if isinstance(item, dict))
        keys = chain.from_iterable(records) if pa.types.is_struct(inner) else ()
        if len({issubclass(each, bytes) for each in set(map(type, keys))}) > 1:
            return True
    return False


def have_same_keys(values: Iterable[Any], kind: Any) -> bool:
    """If not, each dict has gained the keys of the others, with nulls."""
    return all(
        len(item) == inner.num_fields
        for level, inner in _levels(values, kind)
        if pa.types.is_struct(inner)
        for item in level
        if isinstance(item, dict)
    )


def _levels(values: Iterable[Any], kind: Any) -> Iterator[tuple[Iterable[Any], Any]]:
    """The objects at each depth, with the type that they were given."""
    yield values, kind
    if pa.types.is_struct(kind):
        records = [item for item in values if isinstance(item, dict)]
        for field in kind:
            name, raw = field.name, field.name.encode()
            yield from _levels(
                [item[name] if name in item else item.get(raw) for item in records], field.type
            )
    elif pa.types.is_list(kind) and not pa.types.is_boolean(kind.value_type):
        yield from _levels(
            list(chain.from_iterable(filter(_holds_objects, values))), kind.value_type
        )


def _holds_objects(item: Any) -> bool:
    if isinstance(item, np.ndarray):
        return item.dtype.kind in "Ob"  # Booleans may be bent too.
    return isinstance(item, list | tuple | set | ValuesView)


def _compare(given: Any, kept: Any) -> None:
    if isinstance(kept, list):
        for pair in zip(given, kept, strict=True):
            _compare(*pair)
    elif isinstance(kept, dict):
        for name, item in given.items():
            _compare(item, kept.get(name.decode() if isinstance(name, bytes) else name))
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

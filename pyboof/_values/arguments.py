"""Makes Python's values of what Java has passed by value, where the native module does not."""

import decimal
import functools
import uuid
from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np

from pyboof._jvm.jpype_internals import JavaObject
from pyboof._values import tags
from pyboof._values.objects import JavaFunction


def _duration(parts: list[int]) -> timedelta:
    return timedelta(seconds=parts[0], microseconds=parts[1] // 1000)


def _array(parts: list[Any]) -> Any:
    primitive, shape, elements = parts
    return np.frombuffer(elements, tags.PRIMITIVES[primitive]).reshape(shape).copy()


def _set(items: list[Any]) -> set[Any]:
    if any(isinstance(item, dict | list | set) for item in items):
        raise TypeError("a Python set cannot hold records, lists, sets or maps. Pass a List.")
    if len(made := set(items)) < len(items):
        raise ValueError("two items of a Java set are equal in Python. Use items of one type.")
    return made


def _table(table: Any) -> Any:
    from pyboof._values import tables  # Slow to import.

    return tables.from_source(table) if isinstance(table, JavaObject) else table  # As in a worker.


_MAKERS: dict[int, Callable[[Any], object]] = {
    tags.SET: _set,
    tags.BIG_INTEGER: lambda digits: int.from_bytes(digits, "big", signed=True),
    tags.DECIMAL: decimal.Decimal,
    tags.UUID: uuid.UUID,
    tags.PATH: Path,
    tags.DATE: lambda days: date(1970, 1, 1) + timedelta(days),
    tags.LOCAL_TIME: lambda parts: datetime(1970, 1, 1) + _duration(parts),
    tags.INSTANT: lambda parts: datetime(1970, 1, 1, tzinfo=UTC) + _duration(parts),
    tags.DURATION: _duration,
    tags.ARRAY: _array,
    tags.SHARED_ARRAY: lambda shared: shared.to_numpy(),
    tags.TABLE: _table,
    tags.LAMBDA: JavaFunction,
    tags.PARTIAL: lambda parts: functools.partial(parts[0], **parts[1]),
}


def from_tagged(tag: int, content: Any) -> object:
    try:
        return _MAKERS[tag](content)
    except OverflowError as error:
        error.add_note("Python's dates are in the years 1 to 9999. Pass null for an open end.")
        raise

"""Tags Python's single values for Java."""

import decimal
import enum
import uuid
from datetime import UTC, date, datetime, timedelta
from pathlib import PurePath
from typing import Any

import numpy as np

from pyboof._jvm.jpype_internals import JavaObject
from pyboof._values import tags
from pyboof._values.tags import Tagged

_BUILT_IN = (bool, float, str)


def integer(value: int) -> Tagged:
    if -(2**63) <= value < 2**63:
        return tags.AS_IT_IS, value
    return tags.BIG_INTEGER, value.to_bytes(value.bit_length() // 8 + 1, "big", signed=True)


def _seconds_and_nanoseconds(span: timedelta) -> list[int]:
    """pandas' subclass has nanoseconds too."""
    nanoseconds = span.microseconds * 1000 + getattr(span, "nanoseconds", 0)
    return [span.days * 86_400 + span.seconds, nanoseconds]


def _numpy_time(value: Any) -> Tagged:
    """`item()` would give a bare number for nanoseconds."""
    if np.isnat(value):
        return tags.AS_IT_IS, None
    is_span = isinstance(value, np.timedelta64)
    unit, count = np.datetime_data(value.dtype)
    if unit != "ns":
        item = value.item()
        return tags.misfit(value) if isinstance(item, int) else tagged(item) or tags.misfit(value)
    nanoseconds = int(value.astype(np.int64)) * count
    return tags.DURATION if is_span else tags.LOCAL_TIME, divmod(nanoseconds, 10**9)


def _time(value: date | timedelta) -> Tagged:
    if isinstance(value, timedelta):
        return tags.DURATION, _seconds_and_nanoseconds(value)
    if not isinstance(value, datetime):
        return tags.DATE, (value - date(1970, 1, 1)).days
    if value.utcoffset() is None:
        return tags.LOCAL_TIME, _seconds_and_nanoseconds(value - datetime(1970, 1, 1))
    return tags.INSTANT, _seconds_and_nanoseconds(value - datetime(1970, 1, 1, tzinfo=UTC))


def tagged(value: Any) -> Tagged | None:
    """None if this is no single value of a kind that Java has."""
    if isinstance(value, JavaObject):
        return tags.SIDE, value
    if isinstance(value, np.datetime64 | np.timedelta64):
        return _numpy_time(value)
    if isinstance(value, np.generic) and not isinstance(value, np.void | np.longdouble):
        value = value.item()
    if value is None or type(value) in _BUILT_IN:
        return tags.AS_IT_IS, value
    if isinstance(value, int):
        return integer(int(value))
    if isinstance(value, float):
        return tags.AS_IT_IS, float(value)
    if isinstance(value, str):
        return tags.AS_IT_IS, str.__str__(value)
    if isinstance(value, bytes | bytearray):
        return tags.AS_IT_IS, bytes(value)
    if type(value).__name__ in ("NAType", "NaTType", "MaskedConstant"):  # Other kinds of nothing.
        return tags.AS_IT_IS, None
    if isinstance(value, date | timedelta):
        return _time(value)
    if isinstance(value, decimal.Decimal):
        return (tags.DECIMAL, str(value)) if value.is_finite() else (tags.MISFIT, repr(value))
    if isinstance(value, uuid.UUID | PurePath):
        return tags.UUID if isinstance(value, uuid.UUID) else tags.PATH, str(value)
    return (tags.AS_IT_IS, value.name) if isinstance(value, enum.Enum) else None

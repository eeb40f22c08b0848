"""Parses the metadata of tensor extension types. Nothing in it is ever executed."""

import json
import pickletools
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from pyboof._arrow import cdata
from pyboof._shape import MOST_AXES

MOST_METADATA_BYTES = 1 << 20

_NAME, _METADATA = b"ARROW:extension:name", b"ARROW:extension:metadata"
_PICKLED_INTS = {"INT", "LONG", "BININT", "BININT1", "BININT2", "LONG1"}
_PICKLED_FRAMING = {
    *("PROTO", "FRAME", "STOP", "MARK", "MEMOIZE", "PUT", "BINPUT"),
    *("EMPTY_TUPLE", "TUPLE", "TUPLE1", "TUPLE2", "TUPLE3"),
    *("EMPTY_LIST", "LIST", "APPEND", "APPENDS"),
}


def extension_of(field: Any) -> tuple[str, bytes, Any]:
    """The extension name ("" if none), its metadata and the storage type, registered or not."""
    storage, entries = field.type, field.metadata or {}
    if isinstance(storage, pa.BaseExtensionType):
        entries = cdata.schema_metadata(storage.__arrow_c_schema__())
        storage = storage.storage_type
    text = entries.get(_METADATA, b"")
    if len(text) > MOST_METADATA_BYTES:
        raise ValueError(
            f"its extension metadata has {len(text)} bytes, above the limit of "
            f"{MOST_METADATA_BYTES}."
        )
    return entries.get(_NAME, b"").decode(errors="replace"), text, storage


def pandas_meanings(
    field: Any, path: tuple[str, ...] = ()
) -> Iterator[tuple[tuple[str, ...], str]]:
    """The path to each part that has a type, with pandas' name for that type if it is its own.

    pandas stores its months and days alike, and its open and closed intervals too.
    """
    name, text, kind = extension_of(field)
    if name in ("pandas.period", "pandas.interval"):
        facts = parse_json(text, dict)
        yield path, f"{name}[{facts.get('freq') or facts.get('closed')!s:.40}]"
    elif pa.types.is_dictionary(kind):
        yield from pandas_meanings(pa.field("", kind.value_type), path)
    elif not pa.types.is_null(kind):
        yield path, "a plain type"
        for child in map(kind.field, range(kind.num_fields)):
            step = child.name if pa.types.is_struct(kind) else ""  # Writers' names for it differ.
            yield from pandas_meanings(child, (*path, step))


def holds_periods(field: Any) -> bool:
    """Whether it has pandas' periods anywhere, whose values are counts such as 650 for a month."""
    return any(meaning.startswith("pandas.period") for _, meaning in pandas_meanings(field))


def _malformed(what: str, value: Any) -> ValueError:
    shown = "" if isinstance(value, bytes) else f": {value!r:.80}"
    return ValueError(f"its extension metadata has a malformed {what}{shown}.")


def parse_json(text: bytes, expected: type) -> Any:
    try:
        value = json.loads(text) if text else expected()
    except (ValueError, RecursionError):
        raise _malformed("text", text) from None
    if not isinstance(value, expected):
        raise _malformed("text", text)
    return value


def lengths(value: Any, *, open_ended: bool = False) -> tuple[Any, ...]:
    """A checked shape. If `open_ended`, None stands for a length that the data decides."""
    if not isinstance(value, list) or not all(
        (type(item) is int and 0 <= item < 2**63) or (open_ended and item is None) for item in value
    ):
        raise _malformed("shape", value)
    if len(value) >= MOST_AXES:
        raise ValueError(f"its rows have {len(value)} axes, above the limit of {MOST_AXES - 1}.")
    return tuple(value)


def permutation(entries: dict[str, Any], rank: int) -> tuple[int, ...]:
    order = entries.get("permutation")
    if order is None or order == []:
        return tuple(range(rank))
    is_ints = isinstance(order, list) and all(type(axis) is int for axis in order)
    if not is_ints or sorted(order) != list(range(rank)):
        raise _malformed("permutation", order)
    return tuple(order)


def dim_names(entries: dict[str, Any], rank: int) -> tuple[str | None, ...]:
    names = entries.get("dim_names")
    if names is None or names == []:
        return (None,) * rank
    if not isinstance(names, list) or [type(name) for name in names] != [str] * rank:
        raise _malformed("dim_names", names)
    return tuple(names)


def daft_type(text: bytes) -> tuple[str, Any]:
    """The name of a Daft data type, and its parameters."""
    match parse_json(text, dict).get("datatype"):
        case {**entries} if len(entries) == 1:
            return next(iter(entries.items()))  # type: ignore[return-value]
    return "", None


def ray_integers(text: bytes) -> list[Any]:
    """Ray writes JSON or a pickle, by release. A pickle is only scanned, for its integers."""
    try:
        value = json.loads(text)
        return value if isinstance(value, list) else [value]
    except (ValueError, RecursionError):
        pass
    try:
        steps = [(step.name, argument) for step, argument, _ in pickletools.genops(text)]
    except (ValueError, OverflowError, MemoryError):
        raise _malformed("shape", text) from None
    if not all(name in _PICKLED_INTS or name in _PICKLED_FRAMING for name, _ in steps):
        raise ValueError(
            "its extension metadata is a pickle of more than integers, and is not run."
        )
    return [argument for name, argument in steps if name in _PICKLED_INTS]

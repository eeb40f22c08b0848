"""Hive partitions: folders with names such as `year=2024`, which give their files a column."""

from collections.abc import Sequence
from typing import Any
from urllib.parse import unquote

import pyarrow as pa

_NULL = "__HIVE_DEFAULT_PARTITION__"


def _named_in(folders: str) -> dict[str, str | None]:
    pairs = (folder.partition("=") for folder in folders.split("/") if "=" in folder)
    return {unquote(key): None if text == _NULL else unquote(text) for key, _, text in pairs}


def _typed(texts: list[str | None]) -> Any:
    """int32 if all are such numbers, and otherwise text."""
    values = pa.array(texts, pa.string())
    # pyarrow would read hexadecimal, and 0xFFFFFFFF as -1.
    if values.null_count == len(values) or any("x" in text.lower() for text in texts if text):
        return values
    try:
        numbers = values.cast(pa.int32())
    except pa.ArrowInvalid:
        return values
    return numbers if len(set(numbers.to_pylist())) == len(set(texts)) else values  # As 7 and 007.


def texts_of(folders: Sequence[str]) -> list[dict[str, str | None]]:
    """For the path of each file's folder, the text of every key that any path has."""
    named = list(map(_named_in, folders))
    nulls = dict.fromkeys(key for own in named for key in own)
    return [nulls | own for own in named]


def typed(named: Sequence[dict[str, str | None]]) -> list[dict[str, Any]]:
    """The same keys as Arrow scalars. Each has one type in all the files."""
    keys = {key for own in named for key in own}
    columns = {key: _typed([own.get(key) for own in named]) for key in keys}
    return [{key: columns[key][row] for key in own} for row, own in enumerate(named)]

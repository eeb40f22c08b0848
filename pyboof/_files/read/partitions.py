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
    """As pyarrow has them: int32 if all are such numbers, and otherwise text."""
    values = pa.array(texts, pa.string())
    try:
        return values.cast(pa.int32()) if values.null_count < len(values) else values
    except pa.ArrowInvalid:
        return values


def keys_of(folders: Sequence[str]) -> list[dict[str, Any]]:
    """For the path of each file's folder, an Arrow scalar for every key that any path has."""
    named = list(map(_named_in, folders))
    keys = dict.fromkeys(key for own in named for key in own)
    columns = {key: _typed([own.get(key) for own in named]) for key in keys}
    return [{key: columns[key][row] for key in keys} for row in range(len(named))]

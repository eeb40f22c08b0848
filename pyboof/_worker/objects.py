"""The objects that Java has names for: those that are imported, and those that calls returned."""

import functools
import itertools
import sys
from typing import Any

from pyboof._bridge import lookup
from pyboof._jvm.native import _native

_kept: dict[int, object] = {}
_numbers = itertools.count()


def keep(value: object) -> int:
    _kept[number := next(_numbers)] = value
    return number


def drop(number: int) -> None:
    del _kept[number]


@functools.lru_cache(maxsize=4096)
def _prepared(path: bytes) -> tuple[Any, list[str], list[str]]:
    """The number of a kept object, or else a module; the attributes; and the keywords."""
    root, attributes, keywords = _native.decode(path, ())
    if isinstance(root, int):
        return root, attributes, keywords
    kind, name, folders = root
    lookup.add_to_path(folders)
    lookup.imported(kind, name)
    module, _, inside = name.partition(":")
    return sys.modules[module], [*filter(None, inside.split(".")), *attributes], keywords


def find(path: bytes) -> Any:
    """Remote.java describes the path."""
    found, attributes, keywords = _prepared(path)
    if type(found) is int:
        found = _kept[found]
    for name in attributes:
        found = getattr(found, name)
    return lookup.with_keywords(found, *keywords) if keywords else found

"""Works out which files a path, URI, folder, list or file object stands for."""

import errno
import io
import os
from collections.abc import Iterable
from typing import Any

from pyboof._files import paths
from pyboof._files.read import partitions
from pyboof._files.read.folders import Folder, entry_at, identity_of
from pyboof._files.read.part import Part


def find(source: Any) -> list[Part]:
    """At least one file, and none twice."""
    parts = _in(source)
    for part, keys in zip(parts, partitions.typed([p.key_texts for p in parts]), strict=True):
        part.keys = keys
    return parts


def _in(source: Any) -> list[Part]:
    if isinstance(source, str | bytes | os.PathLike):
        return _at(paths.path_name(source))
    if hasattr(source, "read"):
        return [_open_file(source)]
    if not isinstance(source, Iterable) or isinstance(source, bytearray | memoryview):
        raise TypeError(
            f"cannot read from this {type(source).__name__}. Pass a path, a URI, a list of them, "
            "a binary file object such as io.BytesIO, or an Arrow stream."
        )
    found: dict[Any, Part] = {}
    for item in source:
        for part in _in(item):
            found.setdefault(id(part.file) if part.file is not None else identity_of(part), part)
    if not found:
        raise ValueError("the list of files is empty. Give it at least one.")
    return list(found.values())


def _open_file(file: Any) -> Part:
    name = getattr(file, "name", None)
    name = name if isinstance(name, str) else f"this {type(file).__name__}"
    if isinstance(file, io.TextIOBase):
        raise TypeError(f'cannot read {name}: it is open as text. Open it with mode "rb".')
    if not file.seekable():
        raise ValueError(
            f"cannot read {name}: it cannot seek. Save it to a file or, if it is an Arrow stream, "
            "pass pyarrow.ipc.open_stream(file)."
        )
    return Part(name, file=file)


def _at(name: str) -> list[Part]:
    filesystem, path = paths.resolve(name)
    part, kind = Part(paths.shown(name), filesystem, path), entry_at(filesystem, path).kind
    if kind == "NotFound" or not name:
        hint = ". For a pattern, pass the list from glob.glob" if "*" in name else ""
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT) + hint, part.name)
    if kind == "Directory":
        return Folder(part).parts()
    if kind != "File":
        raise ValueError(f"cannot read {part.name}: it is not a regular file. Save it to one.")
    return [part]

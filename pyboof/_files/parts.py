"""One file of a data set, wherever it is."""

import contextlib
import functools
import os
import re
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from pyboof._files import errors
from pyboof._files.mapping import Mapping

_URI = re.compile(r"file:/|[A-Za-z][A-Za-z0-9+.-]+://")
_MOST_PATH_LENGTH = 4096


def is_uri(name: str) -> bool:
    return bool(_URI.match(name))


def path_name(path: Any) -> str:
    name = os.fsdecode(path)
    if len(name) > _MOST_PATH_LENGTH or "\0" in name:
        raise ValueError(
            f"this {type(path).__name__} of length {len(name):,} is not a path. If it is a "
            "file's content, wrap it in io.BytesIO."
        )
    return name


def shown(name: str) -> str:
    """A name for messages, without the password or options that a URI may hold."""
    return re.sub(r"(?<=://)[^/]*:[^/]*@|\?.*", "", name) if is_uri(name) else name


def resolve(name: str) -> tuple[Any, str]:
    """The file system of a path or URI, and the path within it."""
    from pyarrow import fs  # Slow to import, so not before it is needed.

    if is_uri(name):
        return fs.FileSystem.from_uri(name)  # type: ignore[no-any-return]
    path = os.path.expanduser(name)
    return fs.LocalFileSystem(), path if os.path.isabs(path) else os.path.join(os.getcwd(), path)


@dataclass
class Part:
    name: str
    filesystem: Any = None
    path: str = ""
    file: Any = None
    """An open file, in place of the file system and the path."""
    folder: str | None = None
    """The name of the folder that the caller gave, if the file was found in one."""
    keys: dict[str, Any] = field(default_factory=dict)
    """The Arrow scalars that its Hive partition gives to every row."""

    @property
    def is_local(self) -> bool:
        return self.filesystem is not None and self.filesystem.type_name == "local"

    def naming(self) -> contextlib.AbstractContextManager[None]:
        return errors.naming(self.name, is_remote=self.file is None and not self.is_local)

    def open(self) -> Any:
        return self.filesystem.open_input_file(self.path) if self.file is None else self._wrapped

    @functools.cached_property
    def _wrapped(self) -> Any:
        # One for all readers, since its lock keeps each thread's seek and read together.
        return pa.PythonFile(self.file, "r")

    def map(self, writable: bool) -> Mapping | None:
        return Mapping(self.path, writable) if self.is_local else None

"""One file of a data set, wherever it is."""

import contextlib
import functools
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from pyboof._files import errors
from pyboof._files.formats.detection import open_table
from pyboof._files.formats.table import Table
from pyboof._files.mapping import Mapping
from pyboof._system import system


@dataclass
class Part:
    name: str
    filesystem: Any = None
    path: str = ""
    file: Any = None
    """An open file, in place of the file system and the path."""
    folder: str | None = None
    """The name of the folder that the caller gave, if the file was found in one."""
    key_texts: dict[str, str | None] = field(default_factory=dict)
    """What its Hive partition gives to every row, as the folders' names spell it."""
    keys: dict[str, Any] = field(default_factory=dict)
    """The same as Arrow scalars."""

    @property
    def is_local(self) -> bool:
        return self.filesystem is not None and self.filesystem.type_name == "local"

    def naming(self) -> contextlib.AbstractContextManager[None]:
        return errors.naming(self.name, is_remote=self.file is None and not self.is_local)

    def open(self, writable: bool) -> Table:
        """Everything is read through one handle, since a save may replace the file at any time."""
        if not self.is_local:
            is_remote = self.file is None
            file = self.filesystem.open_input_file(self.path) if is_remote else self._wrapped
            with self.naming():
                return open_table(file, lambda: None)
        # Python opens it, since on macOS a mapping can be writable only if the first handle was.
        with open(self.path, "r+b" if writable else "rb", buffering=0) as first, self.naming():
            same_file = system.path_of_open(first.fileno(), self.path)
            return open_table(pa.OSFile(same_file), lambda: Mapping(same_file, writable))

    @functools.cached_property
    def _wrapped(self) -> Any:
        # One for all readers, since its lock keeps each thread's seek and read together.
        return pa.PythonFile(self.file, "r")

"""Python modules under python/ on Java's class path. Modules.java is the other end."""

import atexit
import functools
import os
import shutil
import sys
import tempfile
from typing import Any

import jpype

from pyboof._bridge import lookup


def _remove(folder: str, process: int) -> None:
    if os.getpid() == process:  # A forked child runs this too, while its parent needs the files.
        shutil.rmtree(folder, ignore_errors=True)


def _new_folder() -> str:
    folder = tempfile.mkdtemp(prefix="pyboof-")
    atexit.register(_remove, folder, os.getpid())
    return folder


@functools.cache
def _java_modules() -> Any:
    return jpype.JClass("pyboof.internal.host.Modules")(_new_folder, None)


def look_on_class_path(module: str) -> None:
    if module in sys.modules or not all(map(str.isidentifier, module.split("."))):
        return
    lookup.add_to_path(map(str, _java_modules().folders(module)))

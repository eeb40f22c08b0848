"""Python modules under python/ on Java's class path. Modules.java is the other end."""

import atexit
import importlib
import os
import shutil
import sys
import tempfile

import jpype


def _remove(folder: str, process: int) -> None:
    if os.getpid() == process:  # A forked child runs this too, while its parent needs the files.
        shutil.rmtree(folder, ignore_errors=True)


def _new_folder() -> str:
    folder = tempfile.mkdtemp(prefix="pyboof-")
    atexit.register(_remove, folder, os.getpid())
    return folder


def look_on_class_path(module: str) -> None:
    """Adds the folders to the end of Python's path, so that no jar can hide an installed module."""
    top = module.partition(".")[0]
    if top in sys.modules or not top.isidentifier():
        return
    folders = map(str, jpype.JClass("pyboof.internal.host.Modules").folders(top, _new_folder))
    if new := [folder for folder in folders if folder not in sys.path]:
        sys.path += new
        importlib.invalidate_caches()

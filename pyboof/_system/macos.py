"""macOS. linux.py says what each name means."""

import ctypes
import os
from pathlib import Path

from pyboof._system import posix
from pyboof._system.posix import *  # noqa: F403

JVM_LIBRARY = "lib/server/libjvm.dylib"
JDK_LIBRARIES = "lib"
LIBRARY_NAME = "lib{}.dylib"
LIBRARY_PATH_VARIABLE = "DYLD_LIBRARY_PATH"

copy_owner = posix.copy_ids
machine_bytes = posix.physical_bytes


def address_space_bytes() -> int:
    return 0


def libpython() -> Path | None:
    """A framework build has a link of this name to its library."""
    return posix.find_libpython(".dylib")


def library_to_load_first() -> Path | None:
    return None  # Each library records the path of those that it needs.


def hold_jvm_library() -> object:
    """The library's bare name would not find it. This is the name that it gives itself."""
    return ctypes.CDLL("@rpath/libjvm.dylib", os.RTLD_NOLOAD)

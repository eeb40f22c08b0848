"""Linux."""

import contextlib
import ctypes
import errno
import mmap
import os
import sys
from pathlib import Path

from pyboof._system import posix
from pyboof._system.posix import *  # noqa: F403

JVM_LIBRARY = "lib/server/libjvm.so"
JDK_LIBRARIES = "lib"
LIBRARY_NAME = "lib{}.so"
LIBRARY_PATH_VARIABLE = "LD_LIBRARY_PATH"

_ACCESS_LIST = "system.posix_acl_access"


def machine_bytes() -> int:
    """The machine's memory, or its container's."""
    with contextlib.suppress(ValueError, OSError), open("/sys/fs/cgroup/memory.max") as container:
        return min(int(container.read()), posix.physical_bytes())
    return posix.physical_bytes()


def address_space_bytes() -> int:
    """How much this process has mapped, on a system that can limit that."""
    return int(Path("/proc/self/statm").read_text().split()[0]) * mmap.PAGESIZE


def copy_owner(source: str, target: str) -> None:
    """A new file has its folder's access list, which may let in more users than the old one."""
    if _ACCESS_LIST in _attributes_of(target):
        os.removexattr(target, _ACCESS_LIST)
    posix.copy_ids(source, target)


def _attributes_of(path: str) -> list[str]:
    try:
        return os.listxattr(path)
    except OSError as error:
        if error.errno != errno.ENOTSUP:
            raise
        return []


def libpython() -> Path | None:
    return posix.find_libpython(".so.1.0", ".so")


def library_to_load_first() -> Path | None:
    """A conda environment has a C++ library of its own, which is newer than most systems'."""
    library = Path(sys.base_prefix, "lib", "libstdc++.so.6")
    return library if library.is_file() else None


def hold_jvm_library() -> object:
    """Opens the library of the running JVM once more. Its name alone finds it."""
    return ctypes.CDLL("libjvm.so", os.RTLD_NOLOAD)

"""What Linux and macOS do alike."""

import ctypes
import mmap
import os
import pwd
import resource
import sys
from pathlib import Path

__all__ = [
    "CREATION_FLAGS",
    "TRIAL_PROGRAM",
    "javas_home_folder",
    "limit_on_memory",
    "map_privately",
    "path_of_open",
    "prepare_as_guest",
    "release_pages",
    "trial_variables",
    "why_not_replaced",
]

TRIAL_PROGRAM = "pyboof-trial"
CREATION_FLAGS = 0
"""For a process that nobody is to see."""
_MAP_FIXED = 0x10


def physical_bytes() -> int:
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


def limit_on_memory() -> float:
    """What `ulimit` allows this process."""
    caps = (resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA))
    return min((cap for cap in caps if cap != resource.RLIM_INFINITY), default=float("inf"))


def release_pages(address: int, size: int) -> None:
    """Takes a mapped file's pages out of this process. They come back if they are used."""
    ctypes.CDLL(None).madvise(ctypes.c_void_p(address), ctypes.c_size_t(size), mmap.MADV_DONTNEED)


def map_privately(path: str, address: int, size: int, copies_now: bool) -> None:
    """Puts a mapping whose writes do not reach the file in the place of a shared one of it."""
    remap = ctypes.CDLL(None, use_errno=True).mmap
    remap.restype = ctypes.c_void_p
    remap.argtypes = (ctypes.c_void_p, ctypes.c_size_t, *[ctypes.c_int] * 3, ctypes.c_int64)
    access, flags = mmap.PROT_READ | mmap.PROT_WRITE, mmap.MAP_PRIVATE | _MAP_FIXED
    if copies_now:  # Until a page is copied, Linux shows later changes of the file in it.
        flags |= getattr(mmap, "MAP_POPULATE", 0)
    with open(path, "rb") as file:
        if remap(address, size, access, flags, file.fileno(), 0) != address:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), path)


def path_of_open(descriptor: int, path: str) -> str:
    """A path that leads to this very file, even if another has taken its name since."""
    return f"/dev/fd/{descriptor}"


def copy_ids(source: str, target: str) -> None:
    """The group goes first, since a process may be allowed to set that but not the owner."""
    old, new = os.stat(source), os.stat(target)
    if old.st_gid != new.st_gid:
        os.chown(target, -1, old.st_gid)
    if old.st_uid != new.st_uid:
        os.chown(target, old.st_uid, -1)


def why_not_replaced(error: OSError) -> str:
    """Advice for a complete new file that could not take the place of the old one."""
    return ""


def trial_variables(java_home: Path) -> dict[str, str]:
    """What the trial JVM needs in its environment, beyond what this process has."""
    return {}


def javas_home_folder() -> Path:
    """Java's `user.home`. That is the account's own, whatever HOME says."""
    try:
        return Path(pwd.getpwuid(os.getuid()).pw_dir)
    except KeyError:  # As in a container that is run under some number.
        return Path.home()


def prepare_as_guest() -> None:
    """Corrects what Python takes from its program, where that is `java`."""


def find_libpython(*suffixes: str) -> Path | None:
    import sysconfig  # Slow to import.

    setting = sysconfig.get_config_var
    stem, listed = f"libpython{setting('LDVERSION')}", Path(setting("LIBDIR") or "")
    # A Python that was moved after it was built, as conda's is, may list a folder that is gone.
    folders = (Path(sys.base_prefix, "lib"), listed, listed / (setting("MULTIARCH") or ""))
    candidates = (folder / (stem + suffix) for folder in folders for suffix in suffixes)
    return next(filter(Path.is_file, candidates), None)

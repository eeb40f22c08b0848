"""Windows. linux.py and posix.py say what each name means."""

import ctypes
import os
import sys
import threading
from pathlib import Path

assert sys.platform == "win32"

JVM_LIBRARY = "bin/server/jvm.dll"
JDK_LIBRARIES = "bin"
LIBRARY_NAME = "{}.dll"
LIBRARY_PATH_VARIABLE = "PATH"
TRIAL_PROGRAM = "pyboof-trial.exe"
CREATION_FLAGS = 0x08000000  # CREATE_NO_WINDOW

_ACCESS_LIST = 0x4  # DACL_SECURITY_INFORMATION
_IN_USE = (5, 32, 1224)  # Access denied, a sharing violation, and a file that is mapped.
_STACK_BYTES = 8 << 20

# Objects of our own, since whoever uses ctypes.windll shares its functions' settings.
_kernel, _security = (ctypes.WinDLL(name, use_last_error=True) for name in ("kernel32", "advapi32"))


def machine_bytes() -> int:
    status = (ctypes.c_uint64 * 8)(64)  # A MEMORYSTATUSEX: its size, and then the total.
    if not _kernel.GlobalMemoryStatusEx(status):
        raise ctypes.WinError(ctypes.get_last_error())
    return status[1]


def limit_on_memory() -> float:
    return float("inf")  # Windows refuses memory that it cannot back, and kills nobody later.


def address_space_bytes() -> int:
    return 0


def release_pages(address: int, size: int) -> None:
    """To unlock pages that are not locked takes them out of the working set."""
    _kernel.VirtualUnlock(ctypes.c_void_p(address), ctypes.c_size_t(size))


def map_privately(path: str, address: int, size: int, copies_now: bool) -> None:
    """Only a forked child would notice, and there is no fork."""


def path_of_open(descriptor: int, path: str) -> str:
    return path  # No file can take the place of one that is open.


def copy_owner(source: str, target: str) -> None:
    """Here it is a file's access list that says who may use it."""
    size = ctypes.c_uint32()
    _security.GetFileSecurityW(source, _ACCESS_LIST, None, 0, ctypes.byref(size))
    access = ctypes.create_string_buffer(size.value)
    # A file system with no such lists gives no size.
    if size.value and not (
        _security.GetFileSecurityW(source, _ACCESS_LIST, access, size, ctypes.byref(size))
        and _security.SetFileSecurityW(target, _ACCESS_LIST, access)
    ):
        raise ctypes.WinError(ctypes.get_last_error())


def why_not_replaced(error: OSError) -> str:
    if error.winerror not in _IN_USE:
        return ""
    return (
        " Windows cannot replace a file that is open or mapped. Drop the tensors that were loaded "
        "from it, keeping a copy() if need be, or save under another name."
    )


def trial_variables(java_home: Path) -> dict[str, str]:
    """The JVM's library needs a C++ runtime, which lies beside java.exe and python.exe."""
    folders = [str(java_home / JDK_LIBRARIES), sys.base_prefix, os.environ.get("PATH", "")]
    return {"PATH": os.pathsep.join(folders)}


def javas_home_folder() -> Path:
    return Path.home()


def prepare_as_guest() -> None:
    """Python's threads would get java.exe's small stacks, and multiprocessing would run it."""
    threading.stack_size(_STACK_BYTES)
    sys._base_executable = os.path.join(sys.base_prefix, "python.exe")


def libpython() -> Path | None:
    library = Path(sys.base_prefix, "python{}{}.dll".format(*sys.version_info))
    return library if library.is_file() else None


def library_to_load_first() -> Path | None:
    """The native module needs this one, and Java would not look for it beside Python."""
    return Path(sys.base_prefix, "python3.dll")

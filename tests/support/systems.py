"""Marks that leave a test out, for a reason that lies in the system or in its emulator."""

import sys

import pytest

from support import EMULATOR

IS_WINDOWS = sys.platform == "win32"


def not_on_windows(reason):
    return pytest.mark.skipif(IS_WINDOWS, reason=f"Windows {reason}")


def only_on_linux(what):
    return pytest.mark.skipif(sys.platform != "linux", reason=f"only Linux has {what}")


def not_under(emulator, reason):
    return pytest.mark.skipif(emulator == EMULATOR, reason=f"{emulator} {reason}")


needs_fork = not_on_windows("has no fork")
needs_signals = not_on_windows("cannot send a process a signal")
needs_owners = not_on_windows("has no POSIX owners and modes")
needs_ulimit = pytest.mark.skipif(
    sys.platform != "linux" or EMULATOR == "qemu", reason="only Linux itself limits address space"
)

"""Writes a file whole or not at all."""

import contextlib
import errno
import functools
import os
import shutil
import stat
import warnings
from collections.abc import Iterator
from typing import BinaryIO

from pyboof._system import system

# No Python code, in which Ctrl-C could lose the descriptor.
_open_privately = functools.partial(os.open, mode=0o600)


def _is_replacing(path: str, target: str) -> bool:
    """Raises for a file that could not be written in place, which a rename would not notice."""
    try:
        mode = os.stat(target).st_mode
    except FileNotFoundError:
        return False
    if not stat.S_ISREG(mode):
        error = IsADirectoryError if stat.S_ISDIR(mode) else ValueError
        raise error(f"cannot save to {path}: it is not a regular file. Give a file name.")
    if not os.access(target, os.W_OK, effective_ids=os.access in os.supports_effective_ids):
        raise PermissionError(
            errno.EACCES, f"cannot save to {path}: it is read-only. Allow writes, or delete it."
        )
    return True


def _copy_access(target: str, scratch: str) -> None:
    try:
        system.copy_owner(target, scratch)
    except OSError as error:
        warnings.warn(
            f"{target} will belong to this user, who may not give it its old owner or group: "
            f"{error.strerror}. Check that its readers can still read it.",
            RuntimeWarning,
            stacklevel=5,
        )
    shutil.copystat(target, scratch)  # On Linux this brings access lists too.
    os.utime(scratch)


@contextlib.contextmanager
def replacing(path: str) -> Iterator[BinaryIO]:
    """Gives an open scratch file that takes the place of `path` once it is complete and on disk.

    Write through the file object alone: it raises unless every byte was taken, where C's buffered
    output, as in `ndarray.tofile`, can lose the last ones without a word.
    The old file is never written to, so whatever maps it goes on seeing its old content.
    """
    target = os.path.realpath(path)
    exists = _is_replacing(path, target)
    scratch = os.path.join(os.path.dirname(target), f".pyboof-{os.urandom(8).hex()}.tmp")
    try:
        with open(scratch, "xb", opener=_open_privately if exists else None) as file:
            if exists:
                _copy_access(target, scratch)
            yield file
            file.flush()
            os.fsync(file.fileno())  # Some file systems report a full disk only now.
        os.replace(scratch, target)
    except OSError as error:
        advice = system.why_not_replaced(error) if error.filename2 == target else ""
        message = f"cannot save {path}, which is unchanged: {error.strerror or error}{advice}"
        raise (OSError(error.errno, message) if error.errno else OSError(message)) from error
    finally:
        # A timeout or Ctrl-C could strike inside contextlib.suppress, and leave the file behind.
        try:  # noqa: SIM105
            os.unlink(scratch)
        except FileNotFoundError:
            pass

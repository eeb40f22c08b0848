"""Writes a file whole or not at all."""

import contextlib
import os
import stat
from collections.abc import Iterator
from typing import BinaryIO


def _open_privately(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


@contextlib.contextmanager
def replacing(path: str) -> Iterator[BinaryIO]:
    """Gives an open scratch file that takes the place of `path` once it is complete and on disk.

    Write through the file object alone: it raises unless every byte was taken, where C's buffered
    output, as in `ndarray.tofile`, can lose the last ones without a word.
    The old file is never written to, so whatever maps it goes on seeing its old content.
    """
    target, mode = os.path.realpath(path), None
    with contextlib.suppress(FileNotFoundError):
        mode = os.stat(target).st_mode
    if mode is not None and not stat.S_ISREG(mode):
        error = IsADirectoryError if stat.S_ISDIR(mode) else ValueError
        raise error(f"cannot save to {path}: it is not a regular file. Give a file name.")
    scratch = os.path.join(os.path.dirname(target), f".pyboof-{os.urandom(8).hex()}.tmp")
    try:
        with open(scratch, "xb", opener=None if mode is None else _open_privately) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())  # Some file systems report a full disk only now.
        if mode is not None:
            os.chmod(scratch, stat.S_IMODE(mode))
        os.replace(scratch, target)
    except OSError as error:
        cause = error.strerror or error
        message = f"cannot save {path}, which is unchanged: {cause}"
        raise (OSError(error.errno, message) if error.errno else OSError(message)) from error
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(scratch)

"""Writes a file whole or not at all."""

import contextlib
import os
import secrets
import stat
from collections.abc import Iterator
from typing import BinaryIO

import pyarrow as pa

from pyboof._arrow import export
from pyboof._core.dtypes import Array
from pyboof._core.store import Names
from pyboof._files import dense, tables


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
    scratch = os.path.join(os.path.dirname(target), f".pyboof-{secrets.token_hex(8)}.tmp")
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
        raise OSError(error.errno, f"cannot save {path}, which is unchanged: {cause}") from error
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(scratch)


def write(path: str, columns: dict[str, tuple[Array, Names]]) -> None:
    suffix = os.path.splitext(path)[1].lower()
    if suffix == ".npy":
        if len(columns) != 1:
            raise ValueError(f"a .npy file holds one array, not {list(columns)}. Save as .arrow.")
        with replacing(path) as file:
            dense.write_npy(file, next(iter(columns.values()))[0])
        return
    arrays = {name: export.to_arrow(*column) for name, column in columns.items()}
    if len({len(array) for array in arrays.values()}) > 1:
        rows = {name: len(array) for name, array in arrays.items()}
        raise ValueError(f"the columns of one file need the same number of rows, but have {rows}.")
    write_table = tables.write_parquet if suffix in (".parquet", ".pq") else tables.write_ipc
    with replacing(path) as file:
        write_table(file, pa.record_batch(arrays))

"""The files in which a worker and Java share memory."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from pyboof._core.dtypes import Array, DType
from pyboof._core.memory import view_at

BYTE = np.dtype("uint8")
_PIECE_ELEMENTS = 1 << 15


def mapped(path: Path | str) -> Array:
    """All of a file's bytes. Python's own mmap would keep a descriptor open for each."""
    with pa.memory_map(str(path), "r+") as file:
        content = file.read_buffer()
    return view_at(content.address, (content.size,), BYTE, None, content)


def pieces_of(array: Array, dtype: DType) -> Iterable[Any]:
    """The elements in row-major order and in this type, with no copy of the whole."""
    if array.dtype == dtype and array.flags.c_contiguous:
        return [array]
    iterate: Any = np.nditer  # NumPy's stubs misspell "contig".
    pieces: Iterable[Any] = iterate(
        array,
        ["external_loop", "buffered", "zerosize_ok"],
        [["readonly", "contig"]],
        dtype,
        order="C",
        casting="unsafe",
        buffersize=_PIECE_ELEMENTS,
    )
    return pieces


def write(path: Path, pieces: Iterable[Any]) -> None:
    """On a full file system this raises OSError, where a store into a mapping would be SIGBUS."""
    with path.open("xb") as file:
        for piece in pieces:
            file.write(piece.data if isinstance(piece, np.ndarray) else piece)

"""NumPy's `.npy` encoding of one array."""

import io
import math
import tokenize
from collections.abc import Iterator
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.lib import format as npy

from pyboof._core import memory
from pyboof._core.dtypes import Array, DType
from pyboof._files import errors
from pyboof._shape import Shape

MAGIC = b"\x93NUMPY"
MOST_HEADER_BYTES = 10_012  # NumPy's own limit, and what precedes the text.

_PIECE_ELEMENTS = 1 << 18


class Header(NamedTuple):
    shape: tuple[int, ...]
    dtype: DType
    is_fortran: bool
    start: int

    def view(self, buffer: Any, start: int) -> Array:
        order: Any = "F" if self.is_fortran else "C"
        return np.ndarray(self.shape, self.dtype, buffer, start, order=order)


def read_header(head: bytes, size: int) -> Header:
    """Parses the first bytes of an encoding that has `size` in all."""
    text = io.BytesIO(head)
    try:
        major, _ = npy.read_magic(text)
        read = npy.read_array_header_1_0 if major == 1 else npy.read_array_header_2_0
        lengths, is_fortran, dtype = read(text)
    except (ValueError, TypeError, SyntaxError, tokenize.TokenError, RecursionError, IndexError):
        # NumPy's message would quote the header.
        raise ValueError("its .npy header is malformed, or longer than 10,000 bytes.") from None
    if major not in (1, 2, 3):
        raise ValueError(f"its .npy format version {major} is unknown.")
    if major == 3 and dtype.names:  # It differs from version 2 only in being UTF-8.
        dtype.names = tuple(name.encode("latin-1").decode() for name in dtype.names)
    shape = Shape(lengths)
    memory.check_rank(shape)
    needed, present = math.prod(shape) * dtype.itemsize, size - text.tell()
    if needed != present and not dtype.hasobject:
        cause = "It is truncated or damaged."
        if present > needed:
            cause = "If arrays were saved one after another, save them as one .npz instead."
        raise ValueError(
            f"its header declares {dtype!s:.80} of shape {shape}, which is {needed} bytes, "
            f"but {present} follow. {cause}"
        )
    return Header(tuple(shape), dtype, is_fortran, text.tell())


def read_blocks(file: IO[bytes], header: Header, rows: int) -> Iterator[Array]:
    """The array in blocks of `rows`, from a file that stands at the start of its header."""

    def read(part: Header) -> Array:
        size = math.prod(part.shape) * part.dtype.itemsize
        errors.check_fits(size, "one block of it", "Extract it to a .npy file, which is mapped.")
        data = file.read(size)
        if len(data) != size:
            raise ValueError("it is truncated or damaged: an array ends early.")
        return part.view(data, 0)

    file.read(header.start)
    if not header.shape:
        yield read(header)
        return
    whole = read(header) if header.is_fortran else None  # Its rows are spread all over it.
    for start in range(0, header.shape[0], rows):
        shape = (min(rows, header.shape[0] - start), *header.shape[1:])
        yield read(header._replace(shape=shape)) if whole is None else whole[start : start + rows]


def _write_values(file: IO[bytes], array: Array) -> None:
    # NumPy's own writer goes round the file object, and misses a failure of the last write.
    flat = array.reshape(-1) if array.flags.c_contiguous else array.flat
    for start in range(0, array.size, _PIECE_ELEMENTS):
        file.write(flat[start : start + _PIECE_ELEMENTS].data)


def write(file: IO[bytes], array: Array) -> None:
    header = npy.header_data_from_array_1_0(array)
    npy.write_array_header_1_0(file, header)
    _write_values(file, array.T if header["fortran_order"] else array)


class Appender:
    """Writes an array whose rows arrive in blocks, to a file that can seek."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._rows = file, 0
        self._kind: tuple[DType, tuple[int, ...]] | None = None

    def append(self, block: Array) -> None:
        if block.ndim == 0:
            raise ValueError("a batch needs rows, but this has rank 0. Use reshape((1,)).")
        kind = block.dtype, block.shape[1:]
        if not self._rows:
            self._kind = kind
            self.write_header()
            self._file.truncate()
        elif len(block) and self._kind and kind != self._kind:
            found, expected = ("{} of shape {}".format(*pair) for pair in (kind, self._kind))
            raise ValueError(f"a batch's rows are {found}, but earlier ones are {expected}.")
        _write_values(self._file, block)
        self._rows += len(block)

    def write_header(self) -> None:
        """NumPy pads a header so that any number of rows fits in the same space."""
        assert self._kind is not None
        dtype, row_shape = self._kind
        header = {"descr": dtype.str, "fortran_order": False, "shape": (self._rows, *row_shape)}
        self._file.seek(0)
        npy.write_array_header_1_0(self._file, header)

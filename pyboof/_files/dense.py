"""Formats that hold one array and no columns: `.npy` and Arrow's tensor message."""

import io
import math
import tokenize
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
from numpy.lib import format as npy

from pyboof._arrow.dense import tensor_view
from pyboof._core import memory
from pyboof._core.dtypes import Array, as_dtype
from pyboof._core.store import Names
from pyboof._shape import Shape

_MOST_HEADER_BYTES = 10_000  # NumPy's own limit.
_PIECE_ELEMENTS = 1 << 18


def read_npy(buffer: Any) -> tuple[Array, Names]:
    head = io.BytesIO(buffer[: _MOST_HEADER_BYTES + 12].to_pybytes())
    major, _ = npy.read_magic(head)
    if major not in (1, 2, 3):
        raise ValueError(f"its .npy format version {major} is unknown.")
    try:
        read_header = npy.read_array_header_1_0 if major == 1 else npy.read_array_header_2_0
        lengths, is_fortran, dtype = read_header(head)
    except (SyntaxError, tokenize.TokenError, RecursionError, IndexError) as error:
        raise ValueError(f"its .npy header is malformed: {error}") from None
    as_dtype(dtype)
    shape = Shape(lengths)
    memory.check_rank(shape)
    needed, present = math.prod(shape) * dtype.itemsize, buffer.size - head.tell()
    if needed != present:
        raise ValueError(
            f"its header declares {dtype} of shape {shape}, which is {needed} bytes, "
            f"but {present} follow. It is truncated or damaged."
        )
    return np.ndarray(shape, dtype, buffer, head.tell(), order="F" if is_fortran else "C"), None


def read_tensor_message(buffer: Any) -> tuple[Array, Names]:
    return tensor_view(pa.ipc.read_tensor(pa.BufferReader(buffer)))


def write_npy(file: BinaryIO, array: Array) -> None:
    # NumPy's own writer goes round the file object, and misses a failure of the last write.
    header = npy.header_data_from_array_1_0(array)
    npy.write_array_header_1_0(file, header)
    ordered = array.T if header["fortran_order"] else array
    flat = ordered.reshape(-1) if ordered.flags.c_contiguous else ordered.flat
    for start in range(0, array.size, _PIECE_ELEMENTS):
        file.write(flat[start : start + _PIECE_ELEMENTS].data)

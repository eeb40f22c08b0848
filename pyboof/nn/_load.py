"""Loads a network from a file."""

import os

from numpy.typing import DTypeLike

from pyboof._shape import ShapeLike
from pyboof.nn._deepboof import functions
from pyboof.nn._network import Network, from_engine
from pyboof.nn._onnx import importing
from pyboof.nn._onnx.sessions import Options, checked_options
from pyboof.nn._torch7 import file as torch7_file
from pyboof.nn._torch7 import network as torch7


def load(
    path: str | os.PathLike[str],
    input_shape: ShapeLike | None = None,
    *,
    dtype: DTypeLike | None = None,
    device: str = "cpu",
    threads: int | None = None,
) -> Network:
    """The network in an ONNX or Torch7 file, for any batch size.

    `input_shape` is that of one row, and is needed where the file leaves it open. `dtype` is by
    default the file's. onnxruntime runs an ONNX model, which needs no JVM until `to_java()` and
    gives "arrow" tensors. A Torch7 model becomes DeepBoof layers, which are accelerated if
    `device` or `threads` is given.
    """
    if isinstance(path, bytes) and not os.path.exists(path):
        raise ValueError(f"these {len(path):,} bytes name no file. Write the model to one first.")
    name = os.fsdecode(path)
    takes = None if input_shape is None else functions.row_shape(input_shape, "input_shape")
    element = None if dtype is None else functions.network_dtype(dtype)
    options = checked_options(device, threads)
    try:
        if torch7_file.is_torch7(name):
            stock = torch7.load(name, takes, element)
            return (
                stock if options == Options() else stock.accelerated(threads=threads, device=device)
            )
        return from_engine(importing.engine_of(importing.read(name), takes, element, options))
    except ValueError as error:
        raise ValueError(f"cannot load {name}: {error}") from None

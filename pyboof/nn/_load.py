"""Loads a network from a file."""

import os

from numpy.typing import DTypeLike

from pyboof._shape import ShapeLike
from pyboof.nn._deepboof import functions
from pyboof.nn._network import Network, from_engine
from pyboof.nn._onnx import files, importing
from pyboof.nn._onnx.sessions import Device, Options, checked_options
from pyboof.nn._torch7 import file as torch7_file
from pyboof.nn._torch7 import network as torch7


def load(
    path: str | os.PathLike[str],
    input_shape: ShapeLike | None = None,
    *,
    dtype: DTypeLike | None = None,
    device: Device = "cpu",
    threads: int | None = None,
    output: str | None = None,
) -> Network:
    """The network in an ONNX, .ort or Torch7 file, for any batch size.

    `input_shape` is that of one row, and is needed where the file leaves it open. `dtype` is by
    default the file's. `output` names one of several outputs.

    onnxruntime runs an ONNX model, which needs no JVM until `to_java()` and
    gives "arrow" tensors. A Torch7 model becomes DeepBoof layers, which are accelerated if
    `device` or `threads` is given.
    """
    name = files.name_of(path)
    takes = None if input_shape is None else functions.row_shape(input_shape, "input_shape")
    element = None if dtype is None else functions.network_dtype(dtype)
    options = checked_options(device, threads)
    try:
        if torch7_file.is_torch7(name):
            if output is not None:
                raise ValueError("a Torch7 model has one output, with no name. Leave output out.")
            stock = torch7.load(name, takes, element)
            return (
                stock if options == Options() else stock.accelerated(threads=threads, device=device)
            )
        return from_engine(importing.engine_of(files.read(name), takes, element, options, output))
    except ValueError as error:
        raise ValueError(f"cannot load {name}: {error}") from None

"""Opens a model that the command line names."""

import argparse
import os

import numpy as np

from pyboof import nn
from pyboof._shape import Shape
from pyboof.nn._network import from_engine
from pyboof.nn._onnx import importing
from pyboof.nn._onnx.engine import Engine, Spec
from pyboof.nn._torch7.file import is_torch7

SUFFIXES = (".onnx", ".ort", ".t7", ".net", ".th")


def add_input_shape(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--input-shape",
        type=_shape,
        metavar="C,H,W",
        help="the shape of one row, where the model leaves it open",
    )


def _shape(text: str) -> tuple[int, ...]:
    try:
        return tuple(map(int, text.split(",")))
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a shape such as 3,224,224") from None


def load(path: str, input_shape: tuple[int, ...] | None) -> nn.Network | nn.Model:
    name = os.path.expanduser(path)
    try:
        is_network = input_shape is not None or is_torch7(name)
        return nn.load(name, input_shape) if is_network else nn.Model(name)
    except (ValueError, TypeError, ImportError) as error:
        raise ValueError(in_flags(str(error))) from None


def in_flags(message: str) -> str:
    return message.replace(" input_shape", " --input-shape")


def describe(model: nn.Network | nn.Model) -> str:
    """A model that could be a network is tried as one too, which shows its true output shape."""
    if isinstance(model, nn.Network) or importing.obstacle(model):
        return repr(model)
    if (row := model._inputs[0].row) is None:
        return repr(model)
    try:
        spec = Spec(model._content, Shape(row), np.promote_types(model._inputs[0].dtype, "float32"))
        return f"{from_engine(Engine(spec, model._options, model))!r}\n{model!r}"
    except ValueError as error:
        return f"{model!r}\nIt cannot score rows: {error}"

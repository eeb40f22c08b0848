"""Opens a model that the command line names."""

import argparse
import os

from pyboof import nn

SUFFIXES = (".onnx", ".t7", ".net", ".th")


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


def load(path: str, input_shape: tuple[int, ...] | None) -> nn.Network:
    try:
        return nn.load(os.path.expanduser(path), input_shape)
    except (ValueError, TypeError, ImportError) as error:
        raise ValueError(str(error).replace("input_shape", "--input-shape")) from None

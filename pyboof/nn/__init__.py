"""Networks and ONNX models on shared memory: load them, build them, run them and speed them up."""

from pyboof.nn._deepboof.builders import (
    avg_pool2d,
    batch_norm,
    conv2d,
    linear,
    log_softmax,
    max_pool2d,
    relu,
    scale,
    sigmoid,
    softmax,
    spatial_batch_norm,
    tanh,
)
from pyboof.nn._deepboof.python_layer import layer
from pyboof.nn._load import load
from pyboof.nn._network import Network
from pyboof.nn._onnx.model import Model
from pyboof.nn._scoring.frames import map_column
from pyboof.nn._sequential import sequential

__all__ = [
    "Model",
    "Network",
    "avg_pool2d",
    "batch_norm",
    "conv2d",
    "layer",
    "linear",
    "load",
    "log_softmax",
    "map_column",
    "max_pool2d",
    "relu",
    "scale",
    "sequential",
    "sigmoid",
    "softmax",
    "spatial_batch_norm",
    "tanh",
]

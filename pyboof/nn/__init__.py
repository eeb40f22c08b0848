"""DeepBoof networks on shared memory: run them, build them, and speed them up."""

from pyboof.nn._builders import (
    avg_pool2d,
    batch_norm,
    conv2d,
    linear,
    max_pool2d,
    relu,
    scale,
    sequential,
    sigmoid,
    spatial_batch_norm,
    tanh,
)
from pyboof.nn._network import Network
from pyboof.nn._python_layer import layer
from pyboof.nn._spark import map_column

__all__ = [
    "Network",
    "avg_pool2d",
    "batch_norm",
    "conv2d",
    "layer",
    "linear",
    "map_column",
    "max_pool2d",
    "relu",
    "scale",
    "sequential",
    "sigmoid",
    "spatial_batch_norm",
    "tanh",
]

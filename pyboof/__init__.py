"""A tensor that Python, Arrow and DeepBoof's Java layers share without copying."""

from pyboof import _bridge  # noqa: F401
from pyboof._core.protocol import ITensor
from pyboof._create import backends, start_jvm, tensor, zeros
from pyboof._files import iter_batches, load, save
from pyboof._shape import Shape
from pyboof._tensor import Tensor

__all__ = [
    "ITensor",
    "Shape",
    "Tensor",
    "backends",
    "iter_batches",
    "load",
    "save",
    "start_jvm",
    "tensor",
    "zeros",
]

"""A tensor that Python, Arrow and Java share without copying."""

from typing import TYPE_CHECKING

from pyboof import _bridge
from pyboof._core.protocol import ITensor
from pyboof._create import backends, start_jvm, tensor, zeros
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

_bridge.register()

# Importing pyboof is meant to add little to NumPy and pyarrow. So the code for files, for Arrow's
# layouts and for starting Java is imported where it is first needed, here and in a few functions.
if TYPE_CHECKING:
    from pyboof._files import iter_batches, load, save
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'pyboof' has no attribute {name!r}")
        from pyboof import _files

        return globals().setdefault(name, getattr(_files, name))


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})

"""A stock tensor's elements on a JVM that has no "jvm" backend: a large array, or else a copy."""

from typing import Any, ClassVar

from pyboof._core.dtypes import Array, DType
from pyboof._jvm.native import _native
from pyboof._jvm.sharing import kinds
from pyboof._stores.arrow import ArrowStore


class StockBackedStore(ArrowStore):
    """An "arrow" store in every way, but that Java can also be given its stock tensor."""

    __slots__ = ("_values",)
    has_stock_tensor: ClassVar[bool] = True

    def __init__(self, array: Array) -> None:
        self._values = array
        self._java = None

    # Native, so that NumPy's request for a buffer runs no Python code.
    array = property(_native.fresh_values, lambda self, values: setattr(self, "_values", values))

    @property
    def shape(self) -> tuple[int, ...]:
        return self._values.shape

    @property
    def dtype(self) -> DType:
        return self._values.dtype

    def stock_tensor(self) -> Any:
        """None for a strided view, and for a copy that has outlived its call."""
        return kinds.stock_behind(self._values)

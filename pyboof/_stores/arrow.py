"""The "arrow" backend: any ndarray, which Java sees as an ArrowTensor."""

from typing import Any, ClassVar, Self

from pyboof import _jvm
from pyboof._core import memory
from pyboof._core.dtypes import Array, DType
from pyboof._core.store import Backend

_new = object.__new__


class ArrowStore:
    __slots__ = ("_java", "array")
    backend: ClassVar[Backend] = "arrow"
    maps_files: ClassVar[bool] = True
    fits_stock_layers: ClassVar[bool] = False
    has_stock_tensor: ClassVar[bool] = False

    def __init__(self, array: Array, java: _jvm.Held | None = None) -> None:
        self.array = array
        self._java = java

    @classmethod
    def is_available(cls) -> bool:
        return True

    @classmethod
    def check_shape(cls, shape: tuple[int, ...]) -> None:
        memory.check_rank(shape)

    @classmethod
    def allocate(cls, shape: tuple[int, ...], dtype: DType, *, zeroed: bool) -> Self:
        array = memory.allocate(shape, dtype)
        if zeroed:
            array.fill(0)
        return cls(array)

    @classmethod
    def adopt(cls, array: Array) -> Self | None:
        return cls(array) if array.dtype.isnative else None

    @property
    def shape(self) -> tuple[int, ...]:
        return self.array.shape

    @property
    def dtype(self) -> DType:
        return self.array.dtype

    def derive(self, view: Array) -> Self:
        store = _new(type(self))  # Slicing is hot, and a constructor is one more call.
        store.array, store._java = view, None
        return store

    def to_java(self) -> Any:
        if self._java is None:
            self._java = _jvm.lend(self.array)
        return self._java.get()

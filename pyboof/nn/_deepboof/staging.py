"""Reused stock tensors, for data that DeepBoof cannot work on where it lies."""

from typing import Any

from pyboof._core.dtypes import STOCK_CLASSES, DType
from pyboof._create import tensor, zeros
from pyboof._jvm import java_class
from pyboof._shape import Shape
from pyboof._tensor import Tensor


class PinnedStage:
    """A "jvm" tensor that grows to the largest batch."""

    def __init__(self, dtype: DType) -> None:
        self._dtype = dtype
        self._whole: Tensor | None = None

    def _rows(self, shape: Shape) -> Tensor:
        if self._whole is None or len(self._whole) < shape[0]:
            self._whole = None  # Frees the heap for its successor.
            self._whole = zeros(shape, self._dtype, backend="jvm")
        rows: Tensor = self._whole if len(self._whole) == shape[0] else self._whole[: shape[0]]
        return rows

    def blank(self, shape: Shape) -> Any:
        return self._rows(shape).to_java()

    def filled(self, source: Tensor) -> Any:
        rows = self._rows(source.shape)
        rows.copy_from(source)
        return rows.to_java()

    def drain(self, target: Tensor) -> None:
        target.copy_from(self._rows(target.shape))


class CopyingStage:
    """The same for a JVM that cannot pin, where Java does the copying."""

    def __init__(self, dtype: DType) -> None:
        self._dtype = dtype
        self._stock = java_class(STOCK_CLASSES[dtype])()

    def blank(self, shape: Shape) -> Any:
        self._stock.reshape(shape)
        return self._stock

    def filled(self, source: Tensor) -> Any:
        tensor(source, self._dtype).to_java().copyTo(self.blank(source.shape))
        return self._stock

    def drain(self, target: Tensor) -> None:
        target.to_java().copyFrom(self._stock)

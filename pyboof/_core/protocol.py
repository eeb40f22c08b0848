"""DeepBoof's tensor contract, as a Python protocol."""

from typing import Any, Protocol, runtime_checkable


@runtime_checkable
class ITensor(Protocol):
    """The six methods of `deepboof.ITensor`, which Python and Java tensors both have."""

    def getShape(self) -> Any:
        """The length of each axis."""

    def isShape(self, *shape: Any) -> bool:
        """Whether the tensor has exactly these lengths."""

    def length(self, dimension: int) -> int:
        """The length of one axis. A negative axis counts from the end."""

    def createCoor(self) -> Any:
        """A new, mutable coordinate of zeros."""

    def getDimension(self) -> int:
        """The number of axes."""

    def getDataType(self) -> Any:
        """The class of the elements."""

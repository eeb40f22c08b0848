"""What a tensor's elements are kept in: the one thing in which the backends differ."""

from typing import Any, ClassVar, Literal, NamedTuple, Protocol, Self

from pyboof._core.dtypes import Array, DType

Backend = Literal["arrow", "jvm"]
Names = tuple[str | None, ...] | None


class Store(Protocol):
    """One view of some memory. A backend is one class of this kind, listed in `_stores`."""

    __slots__ = ()

    backend: ClassVar[Backend]
    """The name that users give."""

    maps_files: ClassVar[bool]
    """Whether a store can lie on a file's own pages. What it loads is then always read-only."""

    @property
    def fits_stock_layers(self) -> bool:
        """Whether Java sees a stock DeepBoof tensor."""

    @property
    def has_stock_tensor(self) -> bool:
        """Whether Java can be given one where it asks for one."""

    @classmethod
    def is_available(cls) -> bool:
        """Whether this process can make such stores."""

    @classmethod
    def check_shape(cls, shape: tuple[int, ...]) -> None:
        """Raises, with the fix, if no store of this kind can have the shape."""

    @classmethod
    def allocate(cls, shape: tuple[int, ...], dtype: DType, *, zeroed: bool) -> Self:
        """New, contiguous, writable memory."""

    @classmethod
    def adopt(cls, array: Array) -> "Store | None":
        """The store for a pickle's own memory, or None if this backend has to copy it."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    @property
    def dtype(self) -> DType: ...

    @property
    def array(self) -> Array:
        """The elements. The memory stays valid and in place for as long as the result lives."""

    def derive(self, view: Array) -> Self:
        """The store of a view of `array`."""

    def to_java(self) -> Any:
        """A Java tensor on the same memory."""


class Source(NamedTuple):
    """Data on its way into a tensor."""

    store: Store
    names: Names = None
    unshared: str | None = None
    """Why `store` is not the caller's own memory, if it isn't."""
    temporary: bool = False
    """Whether `store` is unfit to keep, so that it must be copied into a tensor."""

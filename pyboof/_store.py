"""What a tensor's elements are kept in: the one thing in which the two backends differ."""

from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from pyboof import _lazy, _memory
from pyboof._dtypes import Array, DType

if TYPE_CHECKING:
    from pyboof import _jvm as jvm
else:
    jvm = _lazy.Deferred("pyboof._jvm")

__all__ = ["Names", "NativeStore", "Source", "Store", "allocate", "check_backend", "jvm"]

Names = tuple[str | None, ...] | None


class Store(Protocol):
    """One view of some memory."""

    @property
    def backend(self) -> str: ...

    @property
    def array(self) -> Array:
        """The elements. The memory stays valid and in place for as long as the result lives."""

    def derive(self, view: Array) -> "Store":
        """The store of a view of `array`."""

    def to_java(self) -> Any:
        """A Java tensor on the same memory."""


class NativeStore:
    """The "arrow" backend: any ndarray, which Java sees as an ArrowTensor."""

    __slots__ = ("_java", "array")
    backend = "arrow"

    def __init__(self, array: Array, java: "jvm.Held | None" = None) -> None:
        self.array = array
        self._java = java

    def derive(self, view: Array) -> "NativeStore":
        store = object.__new__(NativeStore)  # Slicing is hot, and a constructor is one more call.
        store.array, store._java = view, None
        return store

    def to_java(self) -> Any:
        if self._java is None:
            self._java = jvm.lend(self.array)
        return self._java.get()


class Source(NamedTuple):
    """Data on its way into a tensor."""

    store: Store
    names: Names = None
    unshared: str | None = None
    """Why `store` is not the caller's own memory, if it isn't."""
    temporary: bool = False
    """Whether `store` is unfit to keep, so that it must be copied into a tensor."""


def check_backend(backend: object) -> None:
    if backend not in ("arrow", "jvm"):
        raise ValueError(f'there is no backend {backend!r}. Use "arrow" or "jvm".')


def allocate(shape: tuple[int, ...], dtype: DType, backend: str, *, zeroed: bool = False) -> Store:
    check_backend(backend)
    if backend == "jvm":
        return jvm.allocate(shape, dtype)
    array = _memory.allocate(shape, dtype)
    if zeroed:
        array.fill(0)
    return NativeStore(array)

"""The "jvm" backend: a view of a Java array, which Java sees as a stock tensor if it can."""

from typing import Any, ClassVar, Self

from pyboof import _jvm
from pyboof._core import memory
from pyboof._core.dtypes import JVM_DTYPES, STOCK_CLASSES, Array, DType
from pyboof._core.store import Backend
from pyboof._jvm.native import _native
from pyboof._jvm.process import fork
from pyboof._jvm.sharing import heap
from pyboof._stores.arrow import ArrowStore


class HeapStore(_native.HeapView):
    __slots__ = ()
    backend: ClassVar[Backend] = "jvm"
    maps_files: ClassVar[bool] = False

    @classmethod
    def is_available(cls) -> bool:
        """Finding out starts the JVM."""
        try:
            return _jvm.runtime().refusal is None
        except (RuntimeError, ValueError, OSError):
            return False

    @classmethod
    def check_shape(cls, shape: tuple[int, ...]) -> None:
        memory.check_rank(shape)
        _jvm.check_java_shape(shape, one_array=True)

    @classmethod
    def allocate(cls, shape: tuple[int, ...], dtype: DType, *, zeroed: bool) -> Self:
        """Zeros in an exact array of their own: some DeepBoof layers mishandle any other offset."""
        if dtype not in JVM_DTYPES:
            raise TypeError(
                f'the "jvm" backend has no {dtype}, since neither DeepBoof nor BoofCV has. '
                f'Use one of {", ".join(map(str, JVM_DTYPES))}, or backend="arrow".'
            )
        cls.check_shape(shape)
        store: Self = heap.new_array(shape, dtype)
        return store

    @classmethod
    def adopt(cls, array: Array) -> ArrowStore | None:
        """A forked worker can have no Java array, so what it is sent stays in native memory."""
        if not fork.is_child():
            return None
        return ArrowStore(array.astype(array.dtype.newbyteorder("="), copy=False))

    def other_than_stock(self) -> Any:
        if self.dtype not in STOCK_CLASSES:
            return _jvm.lend(self.array).get()
        self.check_shape(self.shape)
        raise TypeError(
            f'this "jvm" view of shape {self.shape} is strided, which a stock DeepBoof tensor '
            "cannot be. Pass its copy(), and use copy_from() to bring results back."
        )

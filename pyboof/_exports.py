"""The protocols through which NumPy, DLPack and Arrow consumers see a tensor's memory."""

import functools
import sys
import warnings
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from pyboof._core.dtypes import Array
from pyboof._core.store import Names, Store
from pyboof._jvm import jpype_internals
from pyboof._jvm.native import _native
from pyboof._jvm.sharing import kinds


@functools.cache
def _arrow() -> Any:
    from pyboof._arrow import export  # Slow to import.

    return export


class Exporter(_native.Buffer):
    """The part of `Tensor` that hands its memory to other libraries."""

    __slots__ = ("_anchor", "_names", "_store")
    _anchor: Array
    _names: Names
    _store: Store
    _tried = jpype_internals.tried  # For buffer.c.

    @property
    def writable(self) -> bool:
        """False for memory taken from an Arrow array, a read-only array or a read-only file."""
        return self._store.array.flags.writeable

    def to_numpy(self) -> Array:
        """An ndarray on the same memory, which it keeps alive and in place."""
        return self._store.array.view()

    def to_arrow(self, *, lists: bool = False) -> Any:
        """A pyarrow array whose rows are axis 0.

        Rank 1 gives a primitive array, and higher ranks an `arrow.fixed_shape_tensor`, or plain
        nested lists if `lists` is true. A contiguous tensor is shared, so later writes show in
        the array. A strided one is copied.
        """
        return _arrow().to_arrow(self._store.array, self._names, lists)

    def to_java(self, kind: Any = None) -> Any:
        """A Java object on the same memory. It raises with the fix rather than copy.

        By default that is a `pyboof.ArrowTensor`, or a stock tensor for "jvm". `kind` is a Java
        class or its name: `float[]` and its kin, an NIO buffer, a BoofCV image or an EJML matrix.
        """
        return self._store.to_java() if kind is None else kinds.view_as(self._store, kind)

    def tolist(self) -> Any:
        """The values, as nested lists."""
        return self._store.array.tolist()

    def tobytes(self) -> bytes:
        """A copy of the values' bytes, in row-major order."""
        return self._store.array.tobytes()

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        return np.array(self.to_numpy(), dtype=dtype, copy=copy)

    @property
    def __array_struct__(self) -> Any:
        # NumPy prefers this to the dictionary below, and keeps the capsule, which holds the pin.
        return self.to_numpy().__array_struct__

    @property
    def __array_interface__(self) -> dict[str, Any]:
        # The consumer keeps only the tensor, so from now on the tensor itself must hold the pin.
        array = self._anchor = self._store.array
        return dict(array.__array_interface__)

    def _memoryview(self, flags: int) -> memoryview:
        if jpype_internals.is_copying_to_an_array(self, flags, sys._getframe().f_back):
            warnings.warn(
                "this tensor is copied into a new Java array, so it will not see Java's writes. "
                'Share it with to_java(kind), as in x.to_java("float[]"), or pass x.to_numpy() '
                "to copy it with no warning.",
                RuntimeWarning,
                stacklevel=2,
            )
        return self.to_numpy().data

    def __dlpack__(self, **options: Any) -> Any:
        return self.to_numpy().__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return (1, 0)

    def __arrow_c_schema__(self) -> Any:
        array = self._store.array
        return _arrow().column_type(array.shape, array.dtype, self._names).__arrow_c_schema__()

    def __arrow_c_array__(self, requested_schema: Any = None) -> Any:
        column = _arrow().as_requested(self._store.array, self._names, requested_schema)
        return column.__arrow_c_array__()

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any:
        return _arrow().stream(
            _arrow().as_requested(self._store.array, self._names, requested_schema)
        )


def read_only_error() -> ValueError:
    return ValueError(
        'this tensor is read-only. Write to its copy(), or load its file with mode="r+".'
    )

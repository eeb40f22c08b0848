"""The protocols through which NumPy, DLPack and Arrow consumers see a tensor's memory."""

import sys
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from pyboof._arrow import export as arrow
from pyboof._core.dtypes import Array
from pyboof._core.store import Names, Store


class Exporter:
    """The part of `Tensor` that hands its memory to other libraries."""

    __slots__ = ("_anchor", "_names", "_store")
    _anchor: Array
    _names: Names
    _store: Store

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
        return arrow.to_arrow(self._store.array, self._names, lists)

    def to_java(self) -> Any:
        """A Java tensor on the same memory: a `pyboof.ArrowTensor`, or a stock one for "jvm"."""
        return self._store.to_java()

    def tolist(self) -> Any:
        """The values, as nested lists."""
        return self._store.array.tolist()

    def tobytes(self) -> bytes:
        """A copy of the values' bytes, in row-major order."""
        return self._store.array.tobytes()

    def __bytes__(self) -> bytes:
        # Before Python 3.12, bytes() would take each element for one byte.
        return self.tobytes()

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
        interface = dict(array.__array_interface__)
        if sys.version_info < (3, 12):
            # Without strides, Pillow asks for the buffer protocol, which needs Python 3.12.
            interface["strides"] = array.strides
        return interface

    def __buffer__(self, flags: int) -> memoryview:
        return self.to_numpy().data

    def __dlpack__(self, **options: Any) -> Any:
        return self.to_numpy().__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return (1, 0)

    def __arrow_c_schema__(self) -> Any:
        array = self._store.array
        return arrow.column_type(array.shape, array.dtype, self._names).__arrow_c_schema__()

    def __arrow_c_array__(self, requested_schema: Any = None) -> Any:
        column = arrow.as_requested(self._store.array, self._names, requested_schema)
        return column.__arrow_c_array__()

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any:
        return arrow.stream(arrow.as_requested(self._store.array, self._names, requested_schema))


def read_only_error() -> ValueError:
    return ValueError(
        'this tensor is read-only. Write to its copy(), or load its file with mode="r+".'
    )

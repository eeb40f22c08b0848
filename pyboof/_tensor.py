"""The tensor: a store, and the rules for shaping, indexing and converting it."""

import pickle
from collections.abc import Iterator, Sequence
from typing import Any, NoReturn, SupportsIndex

import numpy as np
from numpy.typing import DTypeLike

from pyboof import _stores
from pyboof._core import indexing, layout, printing
from pyboof._core.dtypes import CHECK_VALUE, STOCK_CLASSES, Array, DType, as_dtype
from pyboof._core.indexing import BASIC_TYPES
from pyboof._core.store import Backend, Names, Store
from pyboof._exports import read_only_error
from pyboof._operators import Operand
from pyboof._shape import Shape, ShapeLike, as_ints
from pyboof._sources import SCALARS, find_source
from pyboof._stores.arrow import ArrowStore

_new = object.__new__
_FLAT_AXES = 32  # ndarray.flat handles no more.


class Tensor(Operand):
    """A typed, row-major view of memory that Python, Arrow and Java share.

    Make one with `tensor`, `zeros` or `load`. Its shape, dtype and backend never change. The
    memory lives for as long as any tensor, ndarray, Arrow array or Java object shows it.

    >>> import pyboof
    >>> t = pyboof.zeros((2, 3))
    >>> t[1].set(2, 7)
    >>> t.get((1, 2)), t.get(5)
    (7.0, 7.0)
    """

    __slots__ = ("__weakref__", "_grad", "_in_library")
    _grad: "Tensor"
    _in_library: Any  # The image or matrix that it was last passed to Java as.

    def __init__(self, *args: object, **kwargs: object) -> None:
        raise TypeError("make a Tensor with pyboof.tensor, pyboof.zeros or pyboof.load.")

    @property
    def shape(self) -> Shape:
        """The length of each axis."""
        return tuple.__new__(Shape, self._store.shape)

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self._store.shape)

    @property
    def size(self) -> int:
        """The number of elements."""
        return self.shape.size

    @property
    def dtype(self) -> DType:
        """The element type."""
        return self._store.dtype

    @property
    def backend(self) -> Backend:
        """Where the bytes live: "arrow" for native memory, or "jvm" for a Java array."""
        return self._store.backend

    @property
    def dim_names(self) -> Names:
        """A name or None for each axis, if the Arrow data named any. Rows have no name."""
        return self._names

    @property
    def grad(self) -> "Tensor":
        """Zeros of the same shape, dtype and backend, made on first use and then kept."""
        if not hasattr(self, "_grad"):
            store = _stores.allocate(self.shape, self.dtype, self.backend, zeroed=True)
            made = wrap(store, self._names)
            if not hasattr(self, "_grad"):  # Allocating lets other threads run.
                self._grad = made
        return self._grad

    @grad.setter
    def grad(self, value: "Tensor") -> None:
        # `t.grad += x` updates the gradient in place, and then assigns it back.
        if not hasattr(self, "_grad") or value is not self._grad:
            raise AttributeError("grad cannot be replaced. Write into it: t.grad[...] = values.")

    def getShape(self) -> Shape:
        """The shape."""
        return self.shape

    def isShape(self, *shape: ShapeLike) -> bool:
        """Whether the tensor has these lengths, given one by one or as one sequence."""
        return self._store.shape == as_ints(shape[0] if len(shape) == 1 else shape, "a length")

    def length(self, dimension: SupportsIndex) -> int:
        """The length of one axis. A negative axis counts from the end."""
        return self.shape.dim(dimension)

    def createCoor(self) -> list[int]:
        """A new coordinate of zeros."""
        return [0] * self.ndim

    def getDimension(self) -> int:
        """The number of axes."""
        return self.ndim

    def getDataType(self) -> type[np.generic]:
        """The NumPy scalar class of the elements."""
        return self.dtype.type

    def get(self, index_or_coordinate: SupportsIndex | Sequence[SupportsIndex]) -> Any:
        """One element as a Python scalar, by row-major flat index or by full coordinate."""
        array, where = self._store.array, index_or_coordinate
        if type(where) is int or (type(where) is tuple and len(where) == array.ndim):
            try:
                return array.item(where)
            except (IndexError, TypeError, ValueError, OverflowError):
                pass  # The checks below say what is wrong.
        return array.item(self._coordinate(where))

    def set(self, index_or_coordinate: SupportsIndex | Sequence[SupportsIndex], value: Any) -> None:
        """Writes one element, addressed as in `get`. A value that the dtype can't hold raises."""
        array: Array = self._store.array
        where: Any = index_or_coordinate
        value = CHECK_VALUE[array.dtype](value)
        try:
            if type(where) is tuple and len(where) == array.ndim:
                for position in where:
                    if type(position) is not int:
                        break
                else:
                    array[where] = value
                    return
            elif type(where) is int and array.ndim <= _FLAT_AXES:
                array.flat[where] = value
                return
        except (IndexError, ValueError, OverflowError):
            pass  # The checks below say what is wrong.
        self._check_writable()
        array[self._coordinate(where)] = value

    def _coordinate(self, where: Any) -> tuple[int, ...]:
        shape = self.shape
        return shape.unravel(shape.ravel(where) if np.iterable(where) else where)

    def _check_writable(self) -> None:
        if not self.writable:
            raise read_only_error()

    def __getitem__(self, key: Any) -> Any:
        """As in NumPy: a view, a scalar for a full coordinate, or a copy for a key with arrays."""
        store, kind = self._store, type(key)
        if not (BASIC_TYPES.issuperset(map(type, key)) if kind is tuple else kind in BASIC_TYPES):
            key, has_arrays = indexing.normalise(key)
            if has_arrays:
                return self._selected(key)
        view = store.array[key]
        if type(view) is not np.ndarray:
            return view
        tensor = _new(type(self))
        tensor._store = store.derive(view)
        tensor._names = self._names and indexing.names_after(self._names, key)
        return tensor

    def _selected(self, key: indexing.Key) -> "Tensor":
        store, chosen = self._store, self._store.array[key]
        names = self._names and indexing.names_after_selecting(self._names, key)
        if chosen.flags.c_contiguous and (adopted := store.adopt(chosen)):
            return wrap(adopted, names)
        return copied(chosen, store.dtype, store.backend, names)

    def __setitem__(self, key: Any, value: Any) -> None:
        """Assigns as NumPy does. A scalar is checked as in `set`, and an array is cast."""
        self._check_writable()
        store = self._store
        key = indexing.normalise(key)[0]
        if isinstance(value, SCALARS):
            value = CHECK_VALUE[store.dtype](value)
        else:
            value = self._values_from(value, fetch=False)
        store.array[key] = value

    def _values_from(self, data: Any, *, fetch: bool) -> Array:
        """The values of anything that `tensor` accepts, read for writing into this tensor."""
        if isinstance(data, Tensor):
            return data._store.array
        return find_source(data, self.dtype, fetch=fetch).store.array

    def __len__(self) -> int:
        if self.ndim == 0:
            raise TypeError("a tensor of rank 0 has no length. Read its value with get(0).")
        return self._store.shape[0]

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))

    def __repr__(self) -> str:
        return printing.describe(self._store.array, self.backend)

    def reshape(self, shape: ShapeLike, *lengths: SupportsIndex) -> "Tensor":
        """A view with these lengths, given one by one or as one sequence. It never copies.

        One length may be -1, which stands for the rest of the elements.
        """
        asked = as_ints((shape, *lengths) if lengths else shape, "a length")
        store = layout.reshaped(self._store, asked)
        return wrap(store, self._names if self._names and store.shape == self.shape else None)

    def view(self, dtype: DTypeLike) -> "Tensor":
        """The same bytes as another type. If that has another width, the last axis changes length.

        Unless the type is this tensor's own, the view has the "arrow" backend, wherever it lies.
        """
        wanted = as_dtype(dtype)
        if not np.dtype(dtype).isnative:
            raise TypeError(
                f"a tensor has only native byte order, which {dtype!r} is not. To copy the values, "
                f"use pyboof.tensor(t.to_numpy().view({dtype!r}))."
            )
        if wanted == self.dtype:
            return self[...]  # type: ignore[no-any-return]
        return wrap(ArrowStore(layout.retyped(self._store.array, wanted)), self._names)

    def transpose(self, *axes: ShapeLike | None) -> "Tensor":
        """A view with the axes, and their names, in this order. The default reverses them."""
        order = layout.permutation(self.shape, axes[0] if len(axes) == 1 else axes or None)
        store = self._store.derive(self._store.array.transpose(order))
        return wrap(store, self._names and tuple(self._names[axis] for axis in order))

    @property
    def T(self) -> "Tensor":
        """A view with the axes reversed."""
        return self.transpose()

    def resized(self, shape: ShapeLike) -> "Tensor":
        """A new tensor with this one's leading elements, in row-major order, and then zeros."""
        store = _stores.allocate(Shape(shape), self.dtype, self.backend, zeroed=True)
        source, target = self._store.array, store.array.reshape(-1)
        count = min(source.size, target.size)
        target[:count] = (source.reshape(-1) if source.flags.c_contiguous else source.flat)[:count]
        return wrap(store)

    def copy(self) -> "Tensor":
        """A contiguous, writable copy on the same backend."""
        return copied(self._store.array, self.dtype, self.backend, self._names)

    def copy_from(self, source: Any) -> None:
        """Overwrites the elements with those of anything of this shape that `tensor` accepts."""
        self._check_writable()
        values = self._values_from(source, fetch=True)
        if values.shape != self._store.shape:
            raise ValueError(
                f"cannot copy shape {values.shape} into shape {self.shape}. "
                "Reshape one of them, or broadcast with t[...] = source."
            )
        np.copyto(self._store.array, values, casting="unsafe")

    def to(
        self,
        dtype: DTypeLike | None = None,
        *,
        backend: Backend | None = None,
        out: "Tensor | None" = None,
    ) -> "Tensor":
        """The values with another dtype or backend, cast as `ndarray.astype` does, in one pass.

        Returns `self` if nothing changes. Otherwise it fills and returns `out`, whose dtype and
        backend are then the defaults, or else a new tensor.
        """
        if out is not None and not isinstance(out, Tensor):
            raise TypeError(f"out is a {type(out).__name__}. Wrap it with pyboof.tensor(out).")
        default = self if out is None else out
        dtype = default.dtype if dtype is None else as_dtype(dtype)
        backend = default.backend if backend is None else backend
        _stores.named(backend)
        if out is not None and (out.shape, out.dtype, out.backend) != (self.shape, dtype, backend):
            raise ValueError(
                f"out has shape {out.shape}, dtype {out.dtype} and backend {out.backend!r}. "
                f"Make it with pyboof.zeros({self.shape}, {dtype.name!r}, backend={backend!r})."
            )
        if dtype == self.dtype and backend == self.backend:
            return self
        if out is None:
            return copied(self._store.array, dtype, backend, self._names)
        out.copy_from(self)
        return out

    def __dir__(self) -> list[str]:
        return [name for name in super().__dir__() if name not in _ONLY_IN_NUMPY]

    def __copy__(self) -> "Tensor":
        return self.copy()

    def __deepcopy__(self, memo: dict[int, Any]) -> "Tensor":
        return self.copy()

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[Any, ...]:
        array = self._store.array
        own = np.ascontiguousarray(array).reshape(-1).view(np.uint8).data
        data = pickle.PickleBuffer(own) if int(protocol) >= 5 else bytearray(own)
        return unpickle, (data, array.dtype.str, array.shape, self.backend, self._names)


class _OnlyInNumPy:
    """Stands for an ndarray's method. `__getattr__` could too, but would slow every other one."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, tensor: object, owner: object) -> NoReturn:
        raise AttributeError(
            f"'Tensor' object has no attribute {self._name!r}. Use t.to_numpy().{self._name}: "
            "that ndarray is on the same memory."
        )


_ONLY_IN_NUMPY = {name for name in dir(np.ndarray) if name[0] != "_"} - set(dir(Tensor))
for _name in _ONLY_IN_NUMPY:
    setattr(Tensor, _name, _OnlyInNumPy(_name))


def _kind() -> type[Tensor]:
    return type("Tensor", (Tensor,), {"__slots__": (), "__module__": "pyboof"})


# JPype chooses among overloads by class, so each Java type has a Python class of its own.
ARROW_KIND = _kind()
JVM_KINDS = {dtype: _kind() for dtype in STOCK_CLASSES}
STOCK_BACKED_KINDS = {dtype: _kind() for dtype in STOCK_CLASSES}


def wrap(store: Store, names: Names = None) -> Tensor:
    kind = ARROW_KIND
    if store.has_stock_tensor:
        kind = (JVM_KINDS if store.fits_stock_layers else STOCK_BACKED_KINDS)[store.dtype]
    tensor = _new(kind)
    tensor._store, tensor._names = store, names
    return tensor


def copied(values: Array, dtype: DType, backend: str, names: Names) -> Tensor:
    store = _stores.allocate(values.shape, dtype, backend)
    np.copyto(store.array, values, casting="unsafe")
    return wrap(store, names)


def unpickle(data: Any, dtype: str, shape: tuple[int, ...], backend: str, names: Names) -> Tensor:
    """Stored pickles name this function, so it keeps its place and its parameters."""
    values = np.frombuffer(data, dtype).reshape(shape)
    if store := _stores.named(backend).adopt(values):
        return wrap(store, names)
    return copied(values, as_dtype(dtype), backend, names)

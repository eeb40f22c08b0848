"""The ways to make a tensor, and to choose the JVM."""

import os
from collections.abc import Iterable
from typing import Any

from numpy.typing import DTypeLike

from pyboof import _jvm, _stores
from pyboof._core.dtypes import as_dtype
from pyboof._core.store import Backend, Source
from pyboof._jvm.native import _native
from pyboof._shape import Shape, ShapeLike
from pyboof._sources import find_source
from pyboof._tensor import Tensor, copied, wrap

_shared_tensor = _native.shared_tensor


def tensor(
    data: Any,
    dtype: DTypeLike | None = None,
    *,
    backend: Backend | None = None,
    copy: bool | None = None,
    fill_null: float | None = None,
) -> Tensor:
    """Makes a tensor from sequences, NumPy, a buffer, DLPack, Arrow, or Java's tensors and kin.

    With `copy=None` the tensor shares the data's memory where it can, and keeps it alive. With
    `True` it copies. With `False` it shares, or raises `ValueError` with the reason. With
    `backend=None` the data stays where it is. Nulls are refused unless `fill_null` is given, and
    bfloat16 and decimals unless `dtype` is. Another library's array on a GPU is fetched by
    `copy=True`, and otherwise refused.

    >>> import numpy
    >>> values = numpy.zeros(3, "float32")
    >>> tensor(values).set(0, 5)
    >>> values.tolist()
    [5.0, 0.0, 0.0]
    """
    # The hand-off from Java is timed in microseconds, so its commonest case goes first.
    if dtype is None and backend is None and (copy is None or copy is False):
        shared: Tensor | None = _shared_tensor(data)
        if shared is not None:
            return shared
    wanted = None if dtype is None else as_dtype(dtype)
    if backend is not None:
        _stores.named(backend)
    if copy not in (None, True, False):
        raise TypeError(f"copy must be None, True or False, but got {copy!r}.")
    if isinstance(data, Tensor):
        source = Source(data._store, data._names)
    else:
        sharing_expected = copy is None and backend is None
        source = find_source(data, wanted, fill_null, sharing_expected, bool(copy))
    store, names, reason, temporary = source
    if not copy and reason is None and wanted is None and backend is None:
        return data if isinstance(data, Tensor) else wrap(store, names)

    array = store.array
    if wanted is None:
        wanted = as_dtype(array.dtype)
    if backend is None:
        backend = store.backend
    if reason is None and wanted != array.dtype:
        reason = f"it is {array.dtype}, and {wanted} was asked for."
    if reason is None and backend != store.backend:
        reason = f"it is on backend {store.backend!r}, and {backend!r} was asked for."
    if reason is not None and copy is not None and not copy:
        raise ValueError(f"copy=False, but this data cannot be shared: {reason}")
    if copy or temporary or wanted != array.dtype or backend != store.backend:
        return copied(array, wanted, backend, names)
    return data if isinstance(data, Tensor) else wrap(store, names)


def zeros(shape: ShapeLike, dtype: DTypeLike = "float32", *, backend: Backend = "arrow") -> Tensor:
    """A new tensor of zeros, in Arrow's memory pool or, with `backend="jvm"`, in a Java array."""
    return wrap(_stores.allocate(Shape(shape), as_dtype(dtype), backend, zeroed=True))


def backends() -> tuple[Backend, ...]:
    """The backends that this process can use. Finding out starts the JVM."""
    return tuple(name for name, kind in _stores.BACKENDS.items() if kind.is_available())


def start_jvm(
    *options: str,
    classpath: str | os.PathLike[str] | Iterable[str | os.PathLike[str]] = (),
    java_home: str | os.PathLike[str] | None = None,
) -> None:
    """Starts the JVM now, with JVM options and more jars. Otherwise it starts on first use.

    A JVM that is already running is kept: `classpath` is added to it, and `options` and
    `java_home` have no effect but a warning.
    """
    _jvm.start(options, classpath, java_home)

"""`to_java(kind)`: a tensor's memory as an object of a class that the caller names."""

import functools
from collections.abc import Callable
from typing import Any

import jpype
import numpy as np

from pyboof._core.dtypes import DTYPES, JVM_DTYPES, STOCK_CLASSES, Array
from pyboof._core.memory import address_of
from pyboof._core.store import Store
from pyboof._jvm.native import _native
from pyboof._jvm.process.runtime import java_class, runtime
from pyboof._jvm.sharing import buffers
from pyboof._jvm.sharing.loans import lend

_PACKAGES = ("", "boofcv.struct.image.", "org.ejml.data.", "java.nio.", "deepboof.tensors.")
_TENSORS = ("deepboof.ITensor", "deepboof.BaseTensor", "deepboof.Tensor", *STOCK_CLASSES.values())


def _class_of(kind: Any) -> Any:
    runtime()
    if isinstance(kind, jpype.JClass):
        return kind
    if isinstance(kind, java_class("java.lang.Class")):
        return jpype.JClass(kind)
    if not isinstance(kind, str):
        raise TypeError(f'kind is {kind!r}. Give a Java class or its name, such as "float[]".')
    for package in (*_PACKAGES, "pyboof.", "java.awt.image."):
        try:
            return jpype.JClass(package + kind)
        except TypeError:
            continue
    raise TypeError(
        f"Java has no class {kind!r}. Check the name, and that its jar is on the class path: "
        "start_jvm(classpath=...)."
    )


def _fits_stock(array: Array) -> bool:
    return array.ndim > 0 and array.flags.c_contiguous and array.flags.writeable


def stock_on_same_array(array: Array) -> Any:
    """A stock tensor on the Java array that an ndarray lies in, or None if there can be none."""
    if not _fits_stock(array):
        return None
    incoming = java_class("pyboof.internal.handoff.Incoming")
    return _native.send_region(array, incoming.stockTensorIfOf, DTYPES.index(array.dtype))


def stock_behind(array: Array) -> Any:
    """The same, or for the copy of an argument, a stock tensor on the original."""
    if (copy := _native.copy_under(array)) is None:
        return stock_on_same_array(array)
    if not _fits_stock(array):
        return None
    return copy.get().original(address_of(array), DTYPES.index(array.dtype), array.shape)


def not_stock(name: str, store: Store) -> TypeError:
    """The error for a tensor that cannot be of this DeepBoof class."""
    own = store.dtype if store.dtype in STOCK_CLASSES else np.dtype("float32")
    wanted = next((dtype for dtype, stock in STOCK_CLASSES.items() if stock == name), own)
    cast = "" if wanted == store.dtype else f'"{wanted}", '
    fix = f'Pass x.to({cast}backend="jvm"), or create it with backend="jvm".'
    if runtime().refusal is not None:
        fix = (
            f"Make a {STOCK_CLASSES[wanted]} of its shape, and fill that with "
            "x.to_java().copyTo(stock); copyFrom brings results back. A part of Java's own tensor "
            "can go back as it is, unless it is strided, or is a copy whose call has ended."
        )
    return TypeError(
        f"a {name} lives on the JVM heap, but this {store.dtype} tensor has backend "
        f"{store.backend!r}. {fix}"
    )


def _as_tensor(kind: Any, store: Store) -> Any:
    if not isinstance(made := store.to_java(), kind) and not store.fits_stock_layers:
        made = stock_behind(store.array)
    if not isinstance(made, kind):
        raise not_stock(kind.__name__, store)
    return made


def _on_java_array(view: Any, kind: Any, store: Store) -> Any:
    try:
        made = _native.send_region(store.array, view, kind)
    except java_class("java.lang.IllegalArgumentException") as error:
        raise TypeError(str(error.getMessage())) from None
    if made is None:
        fix = (
            'Pass x.to(backend="jvm"), or create it with backend="jvm".'
            if store.dtype in JVM_DTYPES
            else f'The "jvm" backend has no {store.dtype}, so make the object in Java and share '
            "it with pyboof.tensor."
        )
        raise TypeError(
            f"a {kind.__name__} lies in a Java array, but this tensor does not. "
            f"{runtime().refusal or fix}"
        )
    return made


@functools.lru_cache(maxsize=256)
def _maker(given: Any) -> Callable[[Store], Any]:
    kind = _class_of(given)
    name = kind.__name__
    if name in buffers.CLASSES:
        return lambda store: buffers.buffer_on(store.array, buffers.CLASSES[name])
    if name == "pyboof.ArrowTensor":
        return lambda store: lend(store.array).get()
    if name in _TENSORS:
        return functools.partial(_as_tensor, kind)
    if not java_class("pyboof.internal.libraries.Kind").isKnown(kind):
        raise TypeError(
            f"a tensor cannot be shared as a {name}. Ask for a primitive array, an NIO buffer, one "
            "of BoofCV's gray, interleaved or planar images, or a DMatrixRMaj or FMatrixRMaj. "
            "To fill a BufferedImage, make one and write to pyboof.tensor(image, copy=False)."
        )
    return functools.partial(
        _on_java_array, java_class("pyboof.internal.handoff.Incoming").view, kind
    )


def view_as(store: Store, kind: Any) -> Any:
    return _maker(kind)(store)

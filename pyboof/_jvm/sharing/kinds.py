"""`to_java(kind)`: a tensor's memory as an object of a class that the caller names."""

import functools
from collections.abc import Callable
from typing import Any

import jpype

from pyboof._core.dtypes import STOCK_CLASSES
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
    for package in (*_PACKAGES, "pyboof."):
        try:
            return jpype.JClass(package + kind)
        except TypeError:
            continue
    raise TypeError(
        f"Java has no class {kind!r}. Check the name, and that its jar is on the class path: "
        "start_jvm(classpath=...)."
    )


def _as_tensor(kind: Any, store: Store) -> Any:
    made = store.to_java()
    if not isinstance(made, kind):
        dtype = next((d for d, name in STOCK_CLASSES.items() if name == kind.__name__), "float32")
        raise TypeError(
            f"this {store.dtype} tensor with backend {store.backend!r} is no {kind.__name__}. "
            f'Pass x.to("{dtype}", backend="jvm").'
        )
    return made


def _on_java_array(view: Any, kind: Any, store: Store) -> Any:
    try:
        made = _native.send_region(store.array, view, kind)
    except java_class("java.lang.IllegalArgumentException") as error:
        raise TypeError(str(error.getMessage())) from None
    if made is None:
        fix = (
            'Pass x.to(backend="jvm"), or create it with backend="jvm".'
            if store.dtype in STOCK_CLASSES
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
            "of BoofCV's gray, interleaved or planar images, or a DMatrixRMaj or FMatrixRMaj."
        )
    return functools.partial(
        _on_java_array, java_class("pyboof.internal.handoff.Incoming").view, kind
    )


def view_as(store: Store, kind: Any) -> Any:
    return _maker(kind)(store)

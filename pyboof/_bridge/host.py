"""What Python does for Java: the other end of pyboof.internal.host.Host."""

import contextlib
import functools
import pkgutil
import traceback
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import jpype
import numpy as np

from pyboof import _jvm
from pyboof._core.dtypes import DTYPES
from pyboof._create import tensor, zeros
from pyboof._jvm.runtime import on_start
from pyboof._sources.java import from_java
from pyboof._tensor import Tensor, wrap

_UNBOXED: dict[str, Callable[[Any], Any]] = {
    "java.lang.Boolean": bool,
    **dict.fromkeys(("java.lang.String", "java.lang.Character"), str),
    **dict.fromkeys(("java.lang.Float", "java.lang.Double"), float),
    **dict.fromkeys((f"java.lang.{name}" for name in ("Byte", "Short", "Integer", "Long")), int),
}


@contextlib.contextmanager
def borrowed(java_tensor: Any, *, warn: bool = False) -> Iterator[Tensor]:
    """A Java tensor for the length of a call: shared, or else copied in and, if changed, back."""
    source = from_java(java_tensor, warn)
    shared = wrap(source.store)
    if source.unshared is None:
        yield shared
        return
    if type(java_tensor).__name__ == "pyboof.ArrowTensor":
        raise ValueError(source.unshared)
    before = shared.tobytes()
    yield shared
    if shared.tobytes() != before:
        shared.to_java().copyTo(java_tensor)


def _reporting(function: Callable[..., Any]) -> Callable[..., Any]:
    """Makes whatever `function` raises a Java exception that carries the traceback."""

    @functools.wraps(function)
    def reporting(*arguments: Any) -> Any:
        try:
            return function(*arguments)
        except BaseException:
            raise jpype.JClass("pyboof.PythonException")(traceback.format_exc()) from None

    return reporting


def _to_java(value: Any, originals: dict[int, Any]) -> Any:
    if id(value) in originals:
        return originals[id(value)]
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, jpype.JObject | str | bool | int | float):
        return jpype.JObject(value, jpype.JObject)
    if isinstance(value, Mapping):
        entries = jpype.JClass("java.util.LinkedHashMap")()
        for key, item in value.items():
            entries.put(_to_java(key, originals), _to_java(item, originals))
        return entries
    if isinstance(value, list | tuple):
        items = jpype.JClass("java.util.ArrayList")()
        for item in value:
            items.add(_to_java(item, originals))
        return items
    return tensor(value).to_java()


@_reporting
def _call(function: Callable[..., Any], java_arguments: Any) -> Any:
    kinds = (jpype.JClass("deepboof.Tensor"), jpype.JClass("pyboof.ArrowTensor"))
    with contextlib.ExitStack() as stack:
        arguments, originals = [], {}
        for given in java_arguments:
            if isinstance(given, kinds):
                arguments.append(stack.enter_context(borrowed(given, warn=True)))
                originals[id(arguments[-1])] = given
            else:
                unbox = _UNBOXED.get(type(given).__name__)
                arguments.append(given if unbox is None else unbox(given))
        return _to_java(function(*arguments), originals)


@_reporting
def _function(java_name: Any) -> Any:
    name = str(java_name)
    module, _, attribute = name.partition(":")
    if not module or not attribute:
        raise ValueError(f'{name!r} does not name a function. Write "module:name".')
    function = pkgutil.resolve_name(name)
    if not callable(function):
        raise TypeError(f"{name} is a {type(function).__name__}, which cannot be called.")
    methods = {"call": functools.partial(_call, function)}
    return jpype.JProxy("pyboof.internal.host.Host$Callee", dict=methods)


def _allocate(element_type: Any, shape: Any) -> Any:
    try:
        return zeros(list(shape), DTYPES[element_type.ordinal()]).to_java()
    except MemoryError as error:
        raise jpype.JClass("java.lang.OutOfMemoryError")(str(error)) from None


@_reporting
def _pin(stock: Any) -> Any:
    return _jvm.lend(tensor(stock, copy=False).to_numpy()).get()


def _install() -> None:
    methods = {"function": _function, "allocate": _allocate, "pin": _pin}
    services = jpype.JProxy("pyboof.internal.host.Host$Services", dict=methods)
    jpype.JClass("pyboof.internal.host.Host").install(services)


on_start.append(_install)

"""What Python does for Java: the other end of Host.java."""

import contextlib
import functools
import pkgutil
import shutil
import sys
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import jpype
import numpy as np

from pyboof import _jvm
from pyboof._bridge import failures, results
from pyboof._core.dtypes import DTYPES, STOCK_CLASSES
from pyboof._create import tensor, zeros
from pyboof._jvm import jpype_internals
from pyboof._jvm.native import _native
from pyboof._jvm.process import life
from pyboof._jvm.sharing.handles import handle
from pyboof._sources.java import from_java
from pyboof._tensor import Tensor, wrap

Function = Callable[..., Any]


@functools.cache
def _warn_of_copies_once(reason: str) -> None:
    warnings.warn(
        f"Java's tensors are being copied in for each call, and their changes back: {reason}",
        RuntimeWarning,
        stacklevel=1,  # The caller is in Java.
    )


@contextlib.contextmanager
def borrowed(java_tensor: Any, *, warn: bool = False) -> Iterator[Tensor]:
    """A Java tensor for the length of a call: shared, or else copied in and, if changed, back."""
    source = from_java(java_tensor, sharing_expected=False)
    shared = wrap(source.store)
    if source.unshared is None:
        yield shared
        return
    if type(java_tensor).__name__ == "pyboof.ArrowTensor":
        raise ValueError(source.unshared)
    if warn:
        _warn_of_copies_once(source.unshared)
    # Bits and not values are compared, since NaN differs from itself and -0.0 does not from 0.0.
    bits = shared.to_numpy().reshape(-1).view(f"u{shared.dtype.itemsize}")
    before = bits.copy()
    try:
        yield shared
    finally:
        # Only the runs that changed go back: other threads may be writing to the rest.
        edges = np.flatnonzero(np.diff(bits != before, prepend=False, append=False))
        if edges.size:
            outgoing = _jvm.java_class("pyboof.internal.handoff.Outgoing")
            outgoing.copyBack(shared.to_java(), java_tensor, edges.astype("int32"))


def _function(name: str) -> Any:
    module, _, attribute = name.partition(":")
    if not module or not attribute:
        raise ValueError(f'{name!r} does not name a function. Write "module:name".')
    function = pkgutil.resolve_name(name)
    if not callable(function):
        raise TypeError(f"{name} is a {type(function).__name__}, which cannot be called.")
    return handle(function)


def _with_keywords(function: Function, *names: str) -> Any:
    def call(*arguments: Any) -> Any:
        split = len(arguments) - len(names)
        return function(*arguments[:split], **dict(zip(names, arguments[split:], strict=True)))

    return handle(call)


def _with_result_type(function: Function, java_type: str) -> Any:
    convert = results.converter_to(java_type)
    return handle(lambda *arguments: convert(function(*arguments)))


def _with_copies(function: Function, warns: bool) -> Any:
    """For a call in which the tensors that cannot be shared arrive as Java objects."""
    kinds = tuple(map(jpype.JClass, (*STOCK_CLASSES.values(), "pyboof.ArrowTensor")))

    def call(*given: Any) -> Any:
        with contextlib.ExitStack() as stack:
            # A tensor that is passed twice is copied once, so that it still is one tensor.
            copies = jpype.JClass("java.util.IdentityHashMap")()
            arguments, originals = list(given), {}
            for index, item in enumerate(given):
                if not isinstance(item, kinds):
                    continue
                if (earlier := copies.putIfAbsent(item, index)) is not None:
                    arguments[index] = arguments[int(earlier)]
                else:
                    arguments[index] = stack.enter_context(borrowed(item, warn=warns))
                    originals[id(arguments[index])] = item
            return results.to_java(function(*arguments), originals.get)

    return handle(call)


def _is_interpreter(choice: str) -> bool:
    """Two environments can share an executable, so this compares the folders that name it."""
    given = Path(choice, "bin", "python") if Path(choice).is_dir() else shutil.which(choice)
    own = Path(sys.executable)
    return given is not None and all(
        mine.resolve() == theirs.resolve()
        for mine, theirs in ((own, Path(given)), (own.parent, Path(given).parent))
    )


_SERVICES: dict[str, Function] = {
    "function": _function,
    "attribute": lambda owner, name: handle(getattr(owner, name)),
    "with_keywords": _with_keywords,
    "with_result_type": _with_result_type,
    "with_copies": _with_copies,
    "allocate": lambda ordinal, shape: zeros(list(shape), DTYPES[ordinal]),
    "pin": lambda stock: _jvm.lend(tensor(stock, copy=False).to_numpy()).get(),
    "executable": lambda: sys.executable,
    "is_interpreter": _is_interpreter,
    "before_process_ends": life.before_process_ends,
    "before_jvm_ends": jpype_internals.before_shutdown_hook,
}


def _serve(service: str, *arguments: Any) -> Any:
    return _SERVICES[service](*arguments)


def install() -> None:
    _native.set_hooks(to_java=results.answer, to_exception=failures.to_exception)
    jpype.JClass("pyboof.internal.host.Host").install(handle(_serve))

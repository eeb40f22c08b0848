"""What Python does for Java: the other end of Host.java."""

import functools
import importlib
import inspect
import pkgutil
import shutil
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jpype

from pyboof import _jvm
from pyboof._bridge import modules
from pyboof._core.dtypes import DTYPES
from pyboof._create import tensor, zeros
from pyboof._jvm import jpype_internals
from pyboof._jvm.process import life
from pyboof._jvm.sharing.handles import handle
from pyboof._values import forms

Function = Callable[..., Any]


def _warn_of_copies() -> None:
    warnings.warn(
        "Java's tensors are being copied in for each call, and their changes back: "
        f"{_jvm.runtime().refusal}",
        RuntimeWarning,
        stacklevel=1,  # The caller is in Java.
    )


def _function(name: str) -> Any:
    module, _, attribute = name.partition(":")
    if not module or not attribute:
        raise ValueError(f'{name!r} does not name a function. Write "module:name".')
    modules.look_on_class_path(module)
    function = pkgutil.resolve_name(name)
    if not callable(function):
        raise TypeError(f"{name} is a {type(function).__name__}, which cannot be called.")
    return handle(function)


def _with_keywords(function: Function, *names: str) -> Any:
    def call(*arguments: Any) -> Any:
        split = len(arguments) - len(names)
        return function(*arguments[:split], **dict(zip(names, arguments[split:], strict=True)))

    return handle(call)


def _module(name: str) -> Any:
    modules.look_on_class_path(name)
    return handle(importlib.import_module(name))


def _method(owner: object, may_be_self: bool, *names: str) -> str | bool | None:
    """The name of the attribute to call for an interface's method, or True for the owner itself."""
    if may_be_self and (inspect.isroutine(owner) or isinstance(owner, functools.partial)):
        return True
    found = (name for name in names if callable(getattr(owner, name, None)))
    return next(found, True if may_be_self and callable(owner) else None)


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
    "module": _module,
    "method": _method,
    "form": lambda rows: handle(forms.from_rows(rows)),
    "warn_of_copies": _warn_of_copies,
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
    jpype.JClass("pyboof.internal.host.Host").install(handle(_serve))

"""Finds the objects that Java names, in this process or in a worker."""

import functools
import importlib
import inspect
import pkgutil
import sys
from collections.abc import Callable, Iterable
from typing import Any

Function = Callable[..., Any]


def add_to_path(folders: Iterable[str]) -> None:
    """They go last, so that no jar can hide an installed module."""
    if new := [folder for folder in folders if folder not in sys.path]:
        sys.path += new
        importlib.invalidate_caches()


def imported(kind: str, name: str) -> Any:
    """The kind is "module" or "function"."""
    if kind == "module":
        return importlib.import_module(name)
    module, _, attribute = name.partition(":")
    if not module or not attribute:
        raise ValueError(f'{name!r} does not name a function. Write "module:name".')
    function = pkgutil.resolve_name(name)
    if not callable(function):
        raise TypeError(f"{name} is a {type(function).__name__}, which cannot be called.")
    return function


def with_keywords(function: Function, *names: str) -> Function:
    """The same function, taking the values of these keywords as its last arguments."""

    def call(*arguments: Any) -> Any:
        split = len(arguments) - len(names)
        return function(*arguments[:split], **dict(zip(names, arguments[split:], strict=True)))

    return call


def method(owner: object, may_be_self: bool, *names: str) -> str | bool | None:
    """The name of the attribute to call for an interface's method, or True for the owner itself."""
    if may_be_self and (inspect.isroutine(owner) or isinstance(owner, functools.partial)):
        return True
    found = (name for name in names if callable(getattr(owner, name, None)))
    return next(found, True if may_be_self and callable(owner) else None)

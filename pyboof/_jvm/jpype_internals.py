"""Everything that pyboof uses of JPype beyond its documented API.

pyproject.toml allows only the JPype releases with which these were tested. Before allowing another,
read this file against its source, and run `make test test-stress`.
"""

import ctypes
import functools
import gc
import os
import sys
from collections.abc import Callable
from typing import Any

import _jpype
import jpype
import jpype.config

JavaObject = _jpype._JObject
"""The base class of Java's objects. An `isinstance` with it is faster than with `jpype.JObject`."""
JavaArray = _jpype._JArray

attach_thread = _jpype.attachThreadAsDaemon
"""Unlike `Thread.attachAsDaemon`, this runs no Python code, so Ctrl-C cannot strike in it."""

SHUTDOWN_HOOK_CLASS = "org.jpype.JPypeContext"


def class_loader() -> Any:
    """The loader through which `JClass` finds classes."""
    return jpype.JClass("org.jpype.JPypeContext").getInstance().getClassLoader()


def wrap_method(
    java_class: Any, name: str, wrapper_of: Callable[[str], Callable[..., Any]]
) -> None:
    """Replaces a method that this very class declares. The wrapper gets the original's new name."""
    method = java_class.__dict__.get(name)
    if isinstance(method, _jpype._JMethod):
        java_class._customize(f"_pyboof_{name}", method)
        java_class._customize(name, wrapper_of(f"_pyboof_{name}"))


def before_shutdown_hook() -> list[Any]:
    """Keeps JPype's hook from freeing its classes, which daemon threads may still be using.

    The hook then leaves JPype's own thread running too. This gives the Java method that stops it,
    and the object to call that on.
    """
    jpype.JClass("org.jpype.JPypeContext").freeResources = False
    queue = jpype.JClass("org.jpype.ref.JPypeReferenceQueue")
    return [queue.class_.getMethod("stop"), queue.getInstance()]


@functools.cache
def before_fork() -> object:
    """Opens the JVM's library once more, so that it stays when the child's JPype closes it."""
    name = "libjvm.dylib" if sys.platform == "darwin" else "libjvm.so"
    return ctypes.CDLL(name, os.RTLD_NOLOAD)


def forget_jvm() -> None:
    """In a forked child, makes JPype raise or do nothing wherever it would have called the JVM."""
    jpype.config.onexit = False
    gc.callbacks[:] = [hook for hook in gc.callbacks if hook is not _jpype._collect]
    _jpype.shutdown(False, True)  # Do not destroy the JVM; do let go of it.

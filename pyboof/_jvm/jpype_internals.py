"""Everything that pyboof uses of JPype beyond its documented API.

pyproject.toml allows only the JPype releases with which these were tested. Before allowing another,
read this file against its source, and run `make test test-stress`.
"""

import contextlib
import ctypes
import functools
import gc
from collections.abc import Callable
from types import FrameType
from typing import Any

import _jpype
import jpype
import jpype.config

from pyboof._jvm.native import _native

JavaObject = _jpype._JObject
"""The base class of Java's objects. An `isinstance` with it is faster than with `jpype.JObject`."""
JavaArray = _jpype._JArray

attach_thread = _jpype.attachThreadAsDaemon
"""Unlike `Thread.attachAsDaemon`, this runs no Python code, so Ctrl-C cannot strike in it."""
forget_thread = _jpype.detachThreadFromJVM
"""For a thread that has left the JVM, which JPype would attach and detach again at its end."""

exit_handler = jpype._core._JTerminate
"""The `atexit` handler that shuts the JVM down."""

SHUTDOWN_HOOK_CLASS = "org.jpype.JPypeContext"
RELEASE_THREAD = "Python Reference Queue"
"""Frees the Python objects behind Java's proxies. It allocates, and so dies in a full heap."""


def class_loader() -> Any:
    """The loader through which `JClass` finds classes."""
    return jpype.JClass("org.jpype.JPypeContext").getInstance().getClassLoader()


def wrap_methods(
    java_class: str, names: tuple[str, ...], wrapper_of: Callable[[Any, str, Any], Any]
) -> None:
    """Replaces methods of a class and its subclasses. `wrapper_of` gets the class, the name and the
    original, which is also kept under the name `_pyboof_<name>`."""

    # Unlike a sticky JOverride, this hook also reaches classes that JPype has already loaded.
    def __jclass_init__(cls: Any) -> None:
        for name in names:
            if isinstance(method := cls.__dict__.get(name), _jpype._JMethod):
                cls._customize(f"_pyboof_{name}", method)
                cls._customize(name, wrapper_of(cls, name, method))

    jpype.JImplementationFor(java_class)(type("Hooks", (), {"__jclass_init__": __jclass_init__}))


_PUBLIC = 1  # java.lang.reflect.Modifier.PUBLIC
_SHAPE_AND_FORMAT = 0x8 | 0x4  # PyBUF_ND | PyBUF_FORMAT
tried: dict[int, object] = {}
"""By the id of each tensor that JPype has tried as an array, and not yet converted: the call."""
_MOST_TRIED = 1024


def is_copying_to_an_array(exporter: object, flags: int, caller: FrameType | None) -> bool:
    """Whether this request for a buffer is JPype's, as it fills an argument such as a `float[]`.

    JPype tries its own conversions to an array before any that pyboof could register. For each
    overload that takes one, it asks for a buffer with flags that others do not use. For the
    overload that it chooses, it asks once more, within the same instruction of the caller.
    """
    call = caller and (id(caller), caller.f_code, caller.f_lasti)
    if flags != _SHAPE_AND_FORMAT:
        return tried.pop(id(exporter), False) == call
    if len(tried) > _MOST_TRIED:  # They are left over from calls that found no overload.
        tried.clear()
    tried[id(exporter)] = call
    return False


def diverted_shutdown_hooks() -> tuple[Any, str]:
    """The object and field that hold what Python code has given to `Runtime.addShutdownHook`."""
    return jpype.JClass("org.jpype.JPypeContext").getInstance(), "shutdownHooks"


def before_shutdown_hook() -> list[Any]:
    """Keeps JPype's hook from freeing its classes, which daemon threads may still be using.

    The hook then leaves JPype's own thread running too. This gives the Java method that stops it,
    the object to call that on, and the lock under which JPype makes a Python class for a Java one.
    """
    context = jpype.JClass("org.jpype.JPypeContext")
    context.freeResources = False
    queue = jpype.JClass("org.jpype.ref.JPypeReferenceQueue")
    lock = context.getInstance().getTypeFactory()
    return [queue.class_.getMethod("stop"), queue.getInstance(), lock]


def proxy_entry() -> tuple[Any, int | None]:
    """JPype's proxy class, and the address of the native method through which that calls Python."""
    function = ctypes.CDLL(_jpype.__file__).Java_org_jpype_proxy_JPypeProxy_hostInvoke
    proxy = jpype.JClass("org.jpype.proxy.JPypeProxy")
    return proxy.class_, ctypes.cast(function, ctypes.c_void_p).value


def prepare_for_exhaustion() -> None:
    """JPype ends the process if it cannot make the Python class for an exception that it meets. It
    cannot when the heap or the stack has run out, so it makes these now."""
    for name in ("OutOfMemoryError", "StackOverflowError", "StackTraceElement"):
        jpype.JClass(f"java.lang.{name}")


def stop_collections() -> None:
    """JPype calls System.gc() whenever Python has grown a little, and collects all of Python after
    each of Java's collections. Both stop the world, and both end when its callback is removed."""
    gc.callbacks[:] = [hook for hook in gc.callbacks if hook is not _jpype._collect]


def _begin_jpype_class(name: str, bases: list[type], members: dict[str, Any]) -> Any:
    """JPype's first step in making a class, on copies, so that it can be repeated."""
    return jpype._jclass._jclassPre(name, list(bases), dict(members))


def _finish_jpype_class(made: Any) -> None:
    """For JPype's own last step, which cannot be repeated: a class takes its hints only once."""
    hints = jpype._jcustomizer.getClassHints(made.__name__)
    with contextlib.suppress(AttributeError):
        made._hints = hints
    hints.applyInitializer(made)
    can_reflect = bool(_jpype._java_lang_Class)  # Not while the first few classes are being made.
    for member in made.class_.getDeclaredClasses() if can_reflect else ():
        if member.getModifiers() & _PUBLIC:
            made._customize(str(member.getSimpleName()), _jpype.JClass(member))


def start_jvm(*options: str, **settings: Any) -> None:
    """`jpype.startJVM`, without the full collections that JPype's callback would make in it."""
    # If Ctrl-C or a timeout cuts off the making of a class, JPype crashes: at once if that is the
    # class of an exception from Java, and otherwise when the class is used. alarms.c knows
    # these two functions by their names, and holds a timeout back while they run.
    _jpype._jclassPre = functools.partial(_native.call_again_on_error, _begin_jpype_class)
    _jpype._jclassPost = functools.partial(_native.call_again_on_error, _finish_jpype_class)
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        # With `interrupt`, JPype leaves the signals alone.
        jpype.startJVM(*options, interrupt=True, **settings)
        stop_collections()
    finally:
        if was_enabled:
            gc.enable()


def forget_jvm() -> None:
    """In a forked child, makes JPype raise or do nothing wherever it would have called the JVM."""
    jpype.config.onexit = False
    stop_collections()
    _jpype.shutdown(False, True)  # Do not destroy the JVM; do let go of it.

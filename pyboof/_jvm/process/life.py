"""When the JVM may be called: not in a forked child, and not once Python is exiting."""

import atexit
import ctypes
import functools
import gc
import os
import threading
from collections.abc import Callable
from typing import ParamSpec, TypeVar

import _jpype
import jpype
import jpype.config

from pyboof._jvm import jni as _jni

_P = ParamSpec("_P")
_R = TypeVar("_R")

_FORKED = (
    "this process is a fork of the one that runs the JVM, and cannot use it. "
    'Start processes with multiprocessing.get_context("spawn").'
)
_EXITING = "the JVM has shut down, and cannot be restarted in this process."


class Life:
    """Finalizers take this as a default argument, since they outlive their modules' globals, and
    test `ended` before `lock`, since a daemon thread may have been frozen while holding it."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        """Held around raw JNI calls, so that the JVM cannot be destroyed in the middle of one."""
        self.ended: str | None = None
        self._jpype_context = 0
        self._paused_by: set[int] = set()

    def before_fork(self) -> None:
        """Notes what the child will need to stop JPype, while the JVM can still be asked."""
        if not self._jpype_context and self.is_running():
            context = jpype.JClass("org.jpype.JPypeContext").getInstance()
            self._jpype_context = int(context.getContext())
        # Other hooks run in the child before ours, and a collection there would call the JVM.
        if _jpype.isStarted() and gc.isenabled():
            self._paused_by.add(threading.get_ident())
            gc.disable()

    def after_fork_in_parent(self) -> None:
        if threading.get_ident() in self._paused_by:
            self._paused_by.discard(threading.get_ident())
            gc.enable()

    def begin(self) -> None:
        # JPype registered its own hook on import, so this one runs before it.
        atexit.register(self._end_at_exit)

    def is_running(self) -> bool:
        return self.ended is None and _jpype.isStarted()

    def check(self) -> None:
        """Raises unless the JVM may be called."""
        if self.ended is None and _jpype.isStarted():
            return
        if self.ended is _EXITING and threading.current_thread().daemon:
            raise SystemExit  # Ends just this thread, silently, as the interpreter is about to.
        raise RuntimeError(self.ended or _EXITING)

    def _end_at_exit(self) -> None:
        with self.lock:
            self.ended = self.ended or _EXITING

    def end_in_child(self) -> None:
        """Only the forking thread exists here, so any call into the JVM could wait for ever."""
        self.lock = threading.RLock()
        if not _jpype.isStarted():
            return
        self.ended = _FORKED
        jpype.config.onexit = False
        gc.callbacks[:] = [hook for hook in gc.callbacks if hook is not _jpype._collect]
        _jni.disarm_reference_deletion()
        # This entry point, which JPype's shutdown hook uses, only marks the JVM as stopped. JPype
        # then raises where it would have called it.
        library = ctypes.PyDLL(_jpype.__file__)
        stop = getattr(library, "Java_org_jpype_JPypeContext_onShutdown", None)
        if stop is not None and self._jpype_context:
            stop(None, None, ctypes.c_int64(self._jpype_context))
        if self._paused_by:
            self._paused_by.clear()
            gc.enable()


life = Life()


def calls_java(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """Marks a hand-off. The JVM can shut down after its check, which must end it alike."""

    @functools.wraps(function)
    def guarded(*arguments: _P.args, **options: _P.kwargs) -> _R:
        try:
            return function(*arguments, **options)
        except Exception:
            life.check()
            raise

    return guarded


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=life.before_fork,
        after_in_parent=life.after_fork_in_parent,
        after_in_child=life.end_in_child,
    )

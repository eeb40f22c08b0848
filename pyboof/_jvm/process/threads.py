"""Detaches Python's threads from the JVM before the system ends them.

JPype does that from a destructor that Windows runs. Wine holds a lock meanwhile which each new
thread needs, while the detach waits for any Java thread that is starting one: a deadlock.
"""

import contextvars
import ctypes
import sys
import threading

from pyboof._jvm import jpype_internals
from pyboof._jvm.native import _native


class _Detach:
    def __init__(self) -> None:
        self._thread = threading.get_native_id()

    def __del__(self) -> None:
        # A finalizer may have given a copy of the context to another thread.
        if threading.get_native_id() == self._thread and _native.detach_thread():
            jpype_internals.forget_thread()


_last_to_go = contextvars.ContextVar[_Detach]("pyboof.detach")


def _detach_after_all_else() -> None:
    """What a thread holds may need the JVM as it is freed. Python frees the thread's locals first,
    and then its contexts, from the outermost to the one that was entered last."""
    ctypes.pythonapi.PyContext_Enter(ctypes.py_object(contextvars.Context()))
    _last_to_go.set(_Detach())


def detach_as_they_end() -> None:
    last_step = threading.Thread._delete  # type: ignore[attr-defined]

    def end(thread: threading.Thread) -> None:
        # With gevent, a Thread is a task of some real thread, which goes on.
        current_task = getattr(sys.modules.get("greenlet"), "getcurrent", lambda: None)
        if getattr(current_task(), "parent", None) is None:
            _detach_after_all_else()
        last_step(thread)

    threading.Thread._delete = end  # type: ignore[attr-defined]

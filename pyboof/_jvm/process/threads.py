"""Detaches Python's threads from the JVM before the system ends them.

JPype does that from a destructor that Windows runs. Wine holds a lock meanwhile which each new
thread needs, while the detach waits for any Java thread that is starting one: a deadlock.
"""

import contextvars
import ctypes
import threading

from pyboof._jvm import jpype_internals
from pyboof._jvm.native import _native


class _Detach:
    def __del__(self) -> None:
        if _native.detach_thread():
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
        # With gevent, a Thread is a task of the main thread, which goes on.
        if threading.get_native_id() != threading.main_thread().native_id:
            _detach_after_all_else()
        last_step(thread)

    threading.Thread._delete = end  # type: ignore[attr-defined]

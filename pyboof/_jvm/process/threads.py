"""Detaches Python's threads from the JVM before the system ends them.

JPype does that from a destructor that Windows runs. Wine holds a lock meanwhile which each new
thread needs, while the detach waits for any Java thread that is starting one: a deadlock.
"""

import threading
from contextvars import ContextVar

from pyboof._jvm import jpype_internals
from pyboof._jvm.native import _native


class _Detach:
    def __del__(self) -> None:
        # With gevent, a Thread is a task of the main thread, which goes on.
        is_main = threading.get_native_id() == threading.main_thread().native_id
        if not (is_main or _native.is_closed()):
            jpype_internals.detach_thread()


# Python frees a thread's context after its locals, which may need the JVM as they are freed.
_last_to_go: ContextVar[_Detach] = ContextVar("pyboof.detach")


def detach_as_they_end() -> None:
    last_step = vars(threading.Thread)["_delete"]

    def end(thread: threading.Thread) -> None:
        _last_to_go.set(_Detach())
        last_step(thread)

    threading.Thread._delete = end  # type: ignore[attr-defined]

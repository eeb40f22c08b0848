"""Keeps Ctrl-C and SIGTERM meaning what they do in any other Python program."""

import _thread
import contextlib
import ctypes
import os
import signal
import threading
from collections.abc import Iterator
from typing import Any

import jpype

_RETRY_SECONDS = 0.01


@contextlib.contextmanager
def kept() -> Iterator[None]:
    """Surrounds the start of a JVM, which replaces the process's signal handlers."""
    if os.name != "posix":
        yield
        return
    # JPype would pass these on to Python's handlers, and so ignore those that have none.
    libc = ctypes.CDLL(None)  # signal.signal works on the main thread only.
    numbers = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    saved = {number: (ctypes.c_long * 64)() for number in numbers}
    for number, action in saved.items():
        libc.sigaction(number, None, action)
    try:
        yield
        if _route_ctrl_c(libc):
            del saved[signal.SIGINT]
    finally:
        for number, action in saved.items():
            libc.sigaction(number, action, None)


def _route_ctrl_c(libc: ctypes.CDLL) -> bool:
    """Makes Ctrl-C end a wait in Java as well as one in Python. False leaves it to Python alone.

    JPype's own handler leaves Python asleep in a blocking call. It also interrupts Java when that
    is not waiting, which surfaces as a stray InterruptedException, or crashes JPype.
    """
    if (
        threading.current_thread() is not threading.main_thread()
        or not callable(signal.getsignal(signal.SIGINT))
        or signal.getsignal(signal.SIGURG) != signal.SIG_DFL
    ):
        return False
    main, java_main = threading.get_ident(), jpype.JClass("java.lang.Thread").currentThread()

    def handle(_: Any) -> None:
        is_waiting_in_java = "WAITING" in str(java_main.getState().name())
        _thread.interrupt_main()  # First, so that JPype finds it pending when Java wakes.
        if is_waiting_in_java:
            java_main.interrupt()
        else:
            signal.pthread_kill(main, signal.SIGURG)

    try:
        java_signal = jpype.JClass("sun.misc.Signal")
        handler = jpype.JProxy("sun.misc.SignalHandler", dict={"handle": handle})
        java_signal.handle(java_signal("INT"), handler)
    except (TypeError, jpype.JException):
        return False  # As with -Xrs.
    # Any harmless C function will do: the signal only has to interrupt a system call.
    libc.signal(signal.SIGURG, libc.getpid)
    signal.siginterrupt(signal.SIGURG, True)
    return True

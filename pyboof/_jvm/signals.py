"""Keeps Ctrl-C and SIGTERM meaning what they do in any other Python program."""

import contextlib
import ctypes
import faulthandler
import os
import signal
import sys
import threading
import traceback
from collections.abc import Iterator
from typing import Any

import jpype

_RETRY_SECONDS = 0.01


@contextlib.contextmanager
def kept() -> Iterator[None]:
    """Surrounds the start of a JVM, which replaces the process's signal handlers."""
    # The JVM needs SIGSEGV for itself. Disabling the fault handler later would remove the JVM's.
    faulthandler.disable()
    if os.name != "posix":
        yield
        return
    # JPype passes these on to Python's handlers, so those that have none would be ignored.
    numbers = [signal.SIGTERM, signal.SIGHUP]
    python_takes_ctrl_c = callable(signal.getsignal(signal.SIGINT))
    if not python_takes_ctrl_c:
        numbers.append(signal.SIGINT)
    libc = ctypes.CDLL(None)  # signal.signal works on the main thread only.
    saved = {number: (ctypes.c_long * 64)() for number in numbers}
    for number, action in saved.items():
        libc.sigaction(number, None, action)
    try:
        yield
    finally:
        for number, action in saved.items():
            libc.sigaction(number, action, None)
    if python_takes_ctrl_c:
        _wake_python_at_ctrl_c(libc)


def _wake_python_at_ctrl_c(libc: ctypes.CDLL) -> None:
    """JPype's handler interrupts a Java call, but leaves Python asleep in a blocking one."""
    if signal.getsignal(signal.SIGURG) != signal.SIG_DFL:
        return
    main, previous = threading.main_thread().ident or 0, list[Any]()

    def handle(java_signal: Any) -> None:
        previous[0].handle(java_signal)
        signal.pthread_kill(main, signal.SIGURG)

    try:
        java_signal = jpype.JClass("sun.misc.Signal")
        handler = jpype.JProxy("sun.misc.SignalHandler", dict={"handle": handle})
        previous.append(java_signal.handle(java_signal("INT"), handler))
    except (TypeError, jpype.JException):
        return  # As with -Xrs, where the JVM has left Python's handler in place.
    # Any harmless C function will do: the signal only has to interrupt a system call.
    libc.signal(signal.SIGURG, libc.getpid)
    signal.siginterrupt(signal.SIGURG, True)


def rescue_interrupts() -> None:
    """Python drops a KeyboardInterrupt that strikes in a finalizer, and hand-offs run many."""
    report = sys.unraisablehook

    def hook(failure: Any) -> None:
        frame = next(traceback.walk_tb(failure.exc_traceback), (None,))[0]
        is_ours = frame is not None and frame.f_globals.get("__package__") == __package__
        if failure.exc_type is not KeyboardInterrupt or frame is None or not is_ours:
            report(failure)
            return
        if frame.f_code.co_name == "__del__":
            frame.f_locals["self"].__del__()  # Each of ours can run again, and finishes its work.
        again = threading.Timer(_RETRY_SECONDS, os.kill, (os.getpid(), signal.SIGINT))
        again.daemon = True
        again.start()

    sys.unraisablehook = hook

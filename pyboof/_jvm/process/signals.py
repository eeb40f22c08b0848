"""Which signals are the JVM's, and which stay Python's. signals.c does the work."""

import contextlib
import faulthandler
import signal
import threading
from collections.abc import Iterator

import jpype

from pyboof._jvm.native import _native


@contextlib.contextmanager
def kept() -> Iterator[None]:
    """Surrounds the start of a JVM, which takes Ctrl-C, SIGTERM and SIGHUP for itself."""
    _native.save_signals()
    try:
        yield
    finally:
        _native.restore_signals()


def route_ctrl_c() -> None:
    """Makes Ctrl-C end a wait in Java as well as one in Python."""
    is_main = threading.current_thread() is threading.main_thread()
    if is_main and callable(signal.getsignal(signal.SIGINT)):
        jpype.JClass("pyboof.internal.host.Interrupter").install()


def leave_faults_to_the_jvm() -> None:
    """The JVM finds a null, and stops its threads, by way of SIGSEGV. Python's fault handler would
    take the next one for a crash, and test runners and Spark turn that on unasked."""
    if not _native.jvm_handles(signal.SIGSEGV):
        faulthandler.disable()  # It was turned on after the JVM started, so this puts that back.

    def enable(*_: object, **__: object) -> None:
        """Does nothing, since this process has a JVM, which reports crashes itself."""

    def disable() -> bool:
        """Does nothing, since this process has a JVM, whose handlers must stay."""
        return False

    faulthandler.enable, faulthandler.disable = enable, disable  # type: ignore[assignment]

"""When the JVM may be called, and what happens at exit. Exit.java is the other end."""

import atexit
import contextlib
import io
import signal
import sys
import threading
from collections.abc import Iterable
from typing import Any

import jpype
import jpype.config

from pyboof._jvm import jpype_internals
from pyboof._jvm.native import _native

_SHUT_DOWN = "the JVM has shut down, and cannot be restarted in this process."
_BUFFERED_FILES = (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom)
_PROCESS_POOLS = (
    "concurrent.futures.process",
    "joblib.externals.loky.process_executor",
    "loky.process_executor",
)
_POOL_SECONDS = 2
_BEFORE_OTHER_FINALIZERS = 100

_why_closed = _SHUT_DOWN
_is_python_exiting = False
_java_owns_process = False


def check() -> None:
    """Raises if the JVM may never be called again."""
    if not _native.is_closed():
        return
    if _is_python_exiting and threading.current_thread().daemon:
        raise SystemExit  # Ends just this thread, silently, as the interpreter is about to.
    raise RuntimeError(_why_closed)


def close_in_child(reason: str) -> None:
    global _why_closed
    _why_closed = reason
    _native.close_in_child()


def begin(*, java_owns_process: bool) -> None:
    global _java_owns_process
    _java_owns_process = java_owns_process
    if java_owns_process:
        jpype.config.onexit = False
    else:
        # JPype registered the hook that shuts the JVM down on import, so this one runs before it.
        atexit.register(_before_python_exits)
    exit_class = jpype.JClass("pyboof.internal.host.Exit")
    hooks = jpype_internals.diverted_shutdown_hooks()
    exit_class.install(java_owns_process, jpype_internals.SHUTDOWN_HOOK_CLASS, hooks)


def _before_python_exits() -> None:
    global _is_python_exiting
    _is_python_exiting = True
    report = threading.excepthook

    def report_unless_cut_off(failure: Any) -> None:
        # Whatever a daemon thread was doing in Java fails once the JVM is gone.
        if not (_native.is_closed() and threading.current_thread().daemon):
            report(failure)

    threading.excepthook = report_unless_cut_off
    if not (jpype.config.onexit and jpype.config.destroy_jvm):
        _native.close()  # The JVM will not shut down, which is when Java would close the gate.
    elif signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        # The JVM is about to wait for its own threads, where Python's handler would never run.
        _flush([sys.stdout, sys.stderr])
        with contextlib.suppress(ValueError):  # Unless this is not the main thread.
            signal.signal(signal.SIGINT, signal.SIG_DFL)


def _flush(streams: Iterable[Any]) -> None:
    for stream in streams:
        with contextlib.suppress(AttributeError, OSError, ValueError):
            stream.flush()


def _flush_files() -> None:
    """Python would flush these as it freed them."""
    _flush([sys.stdout, sys.stderr])
    _flush(_native.instances_of(_BUFFERED_FILES))


def _before_children_are_joined() -> None:
    """multiprocessing is about to wait for its processes, which may take all the time there is."""
    if all(child.daemon for child in sys.modules["multiprocessing"].active_children()):
        return
    _flush_files()
    # An idle pool's processes end only when told, which Python does as it waits for its threads.
    for name in _PROCESS_POOLS:
        if close := getattr(sys.modules.get(name), "_python_exit", None):
            closing = threading.Thread(target=close, daemon=True)
            closing.start()
            closing.join(_POOL_SECONDS)


def before_process_ends() -> None:
    """Java is ending the process, so Python will not get to do this itself."""
    if not _java_owns_process:
        # Python waits for this thread, so it cannot end the process first, with its own exit code.
        with contextlib.suppress(RuntimeError):  # Unless it is past that point.
            threading.Thread(target=threading.Event().wait, daemon=False).start()
    jpype.config.onexit = False
    atexit.unregister(_before_python_exits)
    if finalize := getattr(sys.modules.get("multiprocessing.util"), "Finalize", None):
        finalize(None, _before_children_are_joined, exitpriority=_BEFORE_OTHER_FINALIZERS)
    atexit._run_exitfuncs()
    _flush_files()

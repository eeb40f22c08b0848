"""Python inside a Java program: the other end of Embedding.java and Interpreter.java."""

import io
import os
import sys
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import jpype
import jpype.config

from pyboof import _jvm
from pyboof._bridge import logs
from pyboof._jvm import jpype_internals
from pyboof._jvm.native import _native
from pyboof._system import system

_JOIN_LIBRARY = Path(_native.__file__).with_name(system.LIBRARY_NAME.format("pyboof_join"))


def report() -> None:
    """Prints what Java needs to know in order to start this Python. It runs in a child process."""
    facts = {
        "executable": sys.executable,
        "libpython": system.libpython(),
        "first": system.library_to_load_first(),
        "join": _JOIN_LIBRARY,
        "module": _native.__file__,
    }
    sys.stdout.flush()
    for name, path in facts.items():
        if path is not None:
            sys.stdout.buffer.write(os.fsencode(f"pyboof.{name}={path}\n"))


def serve_java(send_log: logs.Send | None = None) -> None:
    """Sets Python up as a guest, whose output mixes with Java's and whose modules lie nearby.

    This comes after the JVM's start, so that a nearby random.py cannot hide what that imports.
    """
    logs.forward_to_java(send_log)
    sys.path[:] = [os.getcwd(), *filter(None, sys.path)]
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(line_buffering=True)


def _join() -> None:
    jpype.config.onexit = False
    system.prepare_as_guest()
    jpype_internals.start_jvm(jvmpath=_JOIN_LIBRARY, classpath=[])
    application = jpype.JClass("java.lang.Thread").currentThread().getContextClassLoader()
    embedding = jpype.JClass("pyboof.internal.host.Embedding", loader=application)
    try:
        embedding.adopt(jpype_internals.class_loader())
        _jvm.start(java_owns_process=True)
        serve_java()
    except Exception:
        embedding.finish(traceback.format_exc())
    else:
        embedding.finish(None)
    finally:
        # JPype never detaches the thread that it started on. If that ends while attached, the JVM
        # keeps its record, and the next thread dump reads freed memory.
        jpype.JClass("java.lang.Thread").detach()


def main() -> None:
    """Python's main program. It returns only if it fails: Java ends the process."""
    # At exit, Java waits a while for every native thread that is attached to it. This thread never
    # ends, so a short-lived one joins the JVM in its place.
    with ThreadPoolExecutor(1) as pool:
        pool.submit(_join).result()
    threading.Event().wait()

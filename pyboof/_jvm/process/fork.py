"""Keeps a forked child away from the JVM, of which it has the memory but none of the threads."""

import functools
import os
import signal
import sys
import traceback
from typing import Any, NoReturn

import jpype

from pyboof._jvm import jpype_internals
from pyboof._jvm.native import _native
from pyboof._jvm.process import life
from pyboof._system import system

_FORKED = (
    "this process is a fork of the one that runs the JVM, and cannot use it. "
    'Start processes with multiprocessing.get_context("spawn").'
)

is_child = _native.is_forked_child
"""Whether this process was forked from one in which the JVM had started."""


def end_child(error: BaseException) -> NoReturn:
    """For a child that leaves a call from Java. It ends as a script would that raised this."""
    status = 128 + signal.SIGINT if isinstance(error, KeyboardInterrupt) else 1
    try:
        if not isinstance(error, SystemExit):
            traceback.print_exception(error)
        elif error.code is None or isinstance(error.code, int):
            status = (error.code or 0) & 0xFF
        else:
            print(error.code, file=sys.stderr)
        traceback.clear_frames(error.__traceback__)  # Closes the files that they had open.
        life.flush([sys.stdout, sys.stderr])
    finally:
        os._exit(status)


def _take_signals_back() -> None:
    """The JVM's handlers pass each signal to one of its threads, so in a child nothing happens."""
    usual: dict[int, Any] = {
        signal.SIGINT: signal.default_int_handler,
        signal.SIGPIPE: signal.SIG_IGN,
        signal.SIGXFSZ: signal.SIG_IGN,
    }
    for number in filter(_native.jvm_handles, signal.valid_signals()):
        pythons = signal.getsignal(number)  # None, if the JVM's handler was there first.
        signal.signal(number, usual.get(number, signal.SIG_DFL) if pythons is None else pythons)


@functools.cache
def _hold_jvm_library() -> object:
    """So that it stays when the child's JPype closes it."""
    return system.hold_jvm_library()


def _before() -> None:
    if not jpype.isJVMStarted():
        return
    _hold_jvm_library()
    _native.pause_for_fork()


def _after_in_child() -> None:
    if not jpype.isJVMStarted():
        return
    life.close_in_child(_FORKED)
    jpype_internals.forget_jvm()
    _take_signals_back()


def guard() -> None:
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(before=_before, after_in_child=_after_in_child)
        os.register_at_fork(
            after_in_parent=_native.resume_in_parent, after_in_child=_native.resume_in_child
        )

"""Keeps a forked child away from the JVM, of which it has the memory but none of the threads."""

import gc
import os
import signal
import threading
from typing import Any

import jpype

from pyboof._jvm import jpype_internals
from pyboof._jvm.native import _native
from pyboof._jvm.process import life

_FORKED = (
    "this process is a fork of the one that runs the JVM, and cannot use it. "
    'Start processes with multiprocessing.get_context("spawn").'
)

_collector_paused_by: set[int] = set()
_signal_masks: dict[int, set[int | signal.Signals]] = {}
_is_child = False


def is_child() -> bool:
    """Whether this process was forked from one in which the JVM had started."""
    return _is_child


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


def _before() -> None:
    if not jpype.isJVMStarted():
        return
    jpype_internals.before_fork()
    # A signal that is sent to the child at once has to wait until the child has its own handlers.
    faults = {signal.SIGSEGV, signal.SIGBUS, signal.SIGFPE, signal.SIGILL}
    others = signal.valid_signals() - faults
    _signal_masks[threading.get_ident()] = signal.pthread_sigmask(signal.SIG_BLOCK, others)
    # Other hooks run in the child before ours, and a collection there would call the JVM.
    if gc.isenabled():
        _collector_paused_by.add(threading.get_ident())
        gc.disable()


def _restore_signal_mask() -> None:
    if (mask := _signal_masks.pop(threading.get_ident(), None)) is not None:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _after_in_parent() -> None:
    if threading.get_ident() in _collector_paused_by:
        _collector_paused_by.discard(threading.get_ident())
        gc.enable()
    _restore_signal_mask()


def _after_in_child() -> None:
    global _is_child
    if not jpype.isJVMStarted():
        return
    _is_child = True
    life.close_in_child(_FORKED)
    jpype_internals.forget_jvm()
    if _collector_paused_by:
        _collector_paused_by.clear()
        gc.enable()
    _take_signals_back()
    _restore_signal_mask()


def guard() -> None:
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(
            before=_before, after_in_parent=_after_in_parent, after_in_child=_after_in_child
        )

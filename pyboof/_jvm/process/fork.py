"""Keeps a forked child away from the JVM, of which it has the memory but none of the threads."""

import gc
import os
import threading

import jpype

from pyboof._jvm import jpype_internals
from pyboof._jvm.process import life

_FORKED = (
    "this process is a fork of the one that runs the JVM, and cannot use it. "
    'Start processes with multiprocessing.get_context("spawn").'
)

_collector_paused_by: set[int] = set()
_is_child = False


def is_child() -> bool:
    """Whether this process was forked from one in which the JVM had started."""
    return _is_child


def _before() -> None:
    if not jpype.isJVMStarted():
        return
    jpype_internals.before_fork()
    # Other hooks run in the child before ours, and a collection there would call the JVM.
    if gc.isenabled():
        _collector_paused_by.add(threading.get_ident())
        gc.disable()


def _after_in_parent() -> None:
    if threading.get_ident() in _collector_paused_by:
        _collector_paused_by.discard(threading.get_ident())
        gc.enable()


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


def guard() -> None:
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(
            before=_before, after_in_parent=_after_in_parent, after_in_child=_after_in_child
        )

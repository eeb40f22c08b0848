"""Finds a safe moment for the exception that ends a call past its time limit.

From Python 3.13, an exception that another thread sends is raised some way after the place where
its target had paused, so the sender cannot tell whether it is safe. There `sys.monitoring` has the
late thread look for itself, at the places where Python would raise `KeyboardInterrupt`.
"""

import functools
import opcode
import sys
from types import CodeType, FrameType
from typing import Any

from pyboof._jvm.native import _native

_MONITORING: Any = getattr(sys, "monitoring", None)
_TOOLS = (4, 3, 5, 2, 1, 0)  # The first two are not set aside for debuggers and the like.
_LOAD_SPECIAL = opcode.opmap.get("LOAD_SPECIAL")


def is_delicate(frame: FrameType | None) -> bool:
    """Whether an exception that is raised in this frame now could leave a lock held for ever."""
    if frame is None:
        return False
    # From 3.14, `with` calls `__enter__` in a step of its own, which `__exit__` does not yet cover.
    is_entering = frame.f_code.co_code[frame.f_lasti - 2] == _LOAD_SPECIAL
    return is_entering or _native.is_delicate(frame)


def watch(frame: FrameType | None) -> None:
    """Makes the code of this frame, and of its callers, look whether its call is late."""
    events = _MONITORING.events
    while frame is not None:
        _MONITORING.set_local_events(
            _tool(), frame.f_code, events.PY_START | events.JUMP | events.CALL
        )
        frame = frame.f_back


@functools.cache
def _tool() -> int:
    free = [tool for tool in _TOOLS if _MONITORING.get_tool(tool) is None]
    if not free:
        raise RuntimeError(
            "a call past its time limit cannot be stopped, since all six tool ids of "
            "sys.monitoring are taken. Free one, or use PythonWorkers."
        )
    tool, events = free[0], _MONITORING.events
    _MONITORING.use_tool_id(tool, "pyboof")
    _MONITORING.register_callback(tool, events.PY_START, _after_step)
    _MONITORING.register_callback(tool, events.C_RETURN, _after_step)
    _MONITORING.register_callback(tool, events.JUMP, _at_jump)
    return tool


def _after_step(*_: object) -> None:
    _look(sys._getframe(1))


def _at_jump(_code: CodeType, origin: int, target: int) -> None:
    if target < origin:
        _look(sys._getframe(1))


def _look(frame: FrameType) -> None:
    if not _native.is_any_call_late():
        _MONITORING.set_local_events(_tool(), frame.f_code, 0)
    elif not is_delicate(frame):
        _native.raise_if_late()

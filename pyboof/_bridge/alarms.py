"""Finds a safe moment for the exception that ends a call past its time limit.

From Python 3.13, an exception that another thread sends is raised some way after the place where
its target had paused, so the sender cannot tell whether it is safe. There `sys.monitoring` has the
late thread look for itself, at the places where Python would raise `KeyboardInterrupt`.
"""

import dis
import functools
import sys
from traceback import walk_stack
from types import CodeType, FrameType
from typing import Any

from pyboof._jvm.native import _native

_MONITORING: Any = getattr(sys, "monitoring", None)
_TOOLS = (4, 3, 5, 2, 1, 0)  # The first two are not set aside for debuggers and the like.
_LOAD_SPECIAL = dis.opmap.get("LOAD_SPECIAL")


def _is_delicate(frame: FrameType) -> bool:
    """Whether an exception that is raised in this frame now could leave a lock held for ever."""
    # From 3.14, `with` calls `__enter__` in a step of its own, which `__exit__` does not yet cover.
    is_entering = frame.f_code.co_code[frame.f_lasti - 2] == _LOAD_SPECIAL
    return is_entering or _native.is_delicate(frame)


def can_stop_worker(frame: FrameType | None) -> bool:
    """A worker can be killed in place of an exception that would do harm, so it is choosier."""
    if frame is None:
        return True
    # A module that is left half imported can fail for the rest of the process's life.
    is_importing = any(each.f_code.co_name == "_find_and_load" for each, _ in walk_stack(frame))
    return not (is_importing or _is_delicate(frame) or _would_skip_handlers(frame))


def _would_skip_handlers(frame: FrameType) -> bool:
    """Whether Python would miss a `finally` or `with`, as it can at a loop's jump back."""
    if dis.opname[frame.f_code.co_code[frame.f_lasti]] != "JUMP_BACKWARD":
        return False
    code: Any = dis.Bytecode(frame.f_code)
    steps = {step.offset: step for step in code}

    def handler(offset: int) -> int | None:
        return next((e.target for e in code.exception_entries if e.start <= offset < e.end), None)

    if sys.version_info < (3, 13):  # It takes the handler of what comes before the loop.
        start = steps[frame.f_lasti].argval
        taken, first = handler(start - 2), handler(_first_real(frame.f_code, start))
        is_enclosed = first is not None and code.exception_entries[0].start < start
        return handler(start) not in (None, taken) or (taken is None and is_enclosed)
    has_handlers = any(step.opname == "PUSH_EXC_INFO" for step in steps.values())
    return has_handlers and handler(frame.f_lasti) is None  # Some such jumps have been given none.


def watch(frame: FrameType | None) -> None:
    """Makes the code of this frame, and of its callers, look whether its call is late."""
    events = _MONITORING.events
    while frame is not None:
        _MONITORING.set_local_events(
            _tool(), frame.f_code, events.PY_START | events.INSTRUCTION | events.CALL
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
    _MONITORING.register_callback(tool, events.INSTRUCTION, _at_instruction)
    return tool


def _after_step(*_: object) -> None:
    _look(sys._getframe(1))


def _at_instruction(code: CodeType, offset: int) -> Any:
    """Not at a JUMP event: before 3.13.15 and 3.14.7, an exception there skips every `finally`."""
    if offset not in _loop_starts(code):
        return _MONITORING.DISABLE
    _look(sys._getframe(1))
    return None


@functools.lru_cache(maxsize=256)
def _loop_starts(code: CodeType) -> frozenset[int]:
    jumps = (step for step in dis.get_instructions(code) if step.opname == "JUMP_BACKWARD")
    return frozenset(_first_real(code, jump.argval) for jump in jumps)


def _first_real(code: CodeType, offset: int) -> int:
    """The offset itself, or the next that holds no NOP, since a NOP may have no handler."""
    while dis.opname[code.co_code[offset]] == "NOP":
        offset += 2
    return offset


def _look(frame: FrameType) -> None:
    if not _native.is_any_call_late():
        _MONITORING.set_local_events(_tool(), frame.f_code, 0)
    elif not _is_delicate(frame):
        _native.raise_if_late()

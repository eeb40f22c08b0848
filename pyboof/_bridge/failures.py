"""Turns what a Python function raises into a Java exception."""

import re
import sys
import threading
import traceback
from pathlib import Path
from typing import Any

import jpype

from pyboof._jvm.process import fork

_MOST_CHARACTERS = 1 << 16
_OLD_LIBRARY = re.compile(r"Error: (/[^:\n]{1,4096}): version `[\w.]+' not found")


class Relayed(Exception):
    """Raised from another exception, which is to reach any Python caller of Java as itself."""


def _advice_on_libraries(text: str) -> str:
    """A process has one library of each name, and Java may have loaded too old a one."""
    clash = _OLD_LIBRARY.search(text)
    if not clash or not (own := Path(sys.base_prefix, "lib", Path(clash[1]).name)).is_file():
        return ""
    return (
        f"Java loaded {clash[1]} before Python could load its own, which is newer. Start Java with "
        f"LD_PRELOAD={own}, or launch the program with: {sys.executable} -m pyboof run\n"
    )


def traceback_of(error: BaseException) -> str:
    text = "".join(traceback.format_exception(error))
    if len(text) > _MOST_CHARACTERS:
        text = f"{text[: _MOST_CHARACTERS // 2]}\n...\n{text[-_MOST_CHARACTERS // 2 :]}"
    return (text + _advice_on_libraries(text)).encode(errors="backslashreplace").decode()


def _java_cause_of(error: BaseException) -> Any:
    """The nearest Java exception in the chain that led to this one, or None."""
    cause: BaseException | None = error
    seen = set()
    while cause is not None and id(cause) not in seen:
        if isinstance(cause, jpype.JException):
            return cause
        seen.add(id(cause))
        cause = cause.__cause__ or (None if cause.__suppress_context__ else cause.__context__)
    return None


def to_exception(error: BaseException) -> Any:
    if fork.is_child():
        fork.end_child(error)
    if isinstance(error, jpype.JClass("pyboof.PythonException")):
        return error  # From a call further down. It has its traceback and its type already.
    is_ctrl_c = (
        type(error) is KeyboardInterrupt  # A timeout raises a subclass.
        and threading.current_thread() is threading.main_thread()
    )
    is_relayed = is_ctrl_c or isinstance(error, Relayed)
    if isinstance(error, Relayed) and error.__cause__ is not None:
        error = error.__cause__
    outcomes = jpype.JClass("pyboof.internal.results.Outcomes")
    failure = jpype.JClass("pyboof.internal.access.Failures").of(
        traceback_of(error), type(error).__name__, _java_cause_of(error)
    )
    if not is_relayed:
        return failure

    def raise_again() -> None:
        raise error

    # What a JProxy raises is the only exception that JPype turns back into the original.
    return outcomes.thrownBy(jpype.JProxy("java.lang.Runnable", dict={"run": raise_again}), failure)

"""Sends Python's log records and warnings to System.Logger, where no handler would take them."""

import functools
import logging
import sys
import warnings
from collections.abc import Callable
from typing import Any, TextIO

import jpype

from pyboof._jvm.native import _native

_LEVELS = {
    logging.ERROR: "ERROR",
    logging.WARNING: "WARNING",
    logging.INFO: "INFO",
    logging.DEBUG: "DEBUG",
}


Send = Callable[[str, str, str], None]
"""Takes the logger's name, the name of Java's level, and the text."""


def _log_in_this_process(name: str, level: str, text: str) -> None:
    if _native.is_closed():  # In a forked child, or at exit.
        print(text, file=sys.stderr)
    else:
        jpype.JClass("pyboof.internal.host.Logs").log(name, level, text)


class _ToJava(logging.Handler):
    def __init__(self, send: Send) -> None:
        super().__init__()
        self._send = send

    def handle(self, record: logging.LogRecord) -> bool:
        """Takes no lock, since Java's logging has its own, and may call Python under them."""
        try:
            text = self.format(record).encode(errors="backslashreplace").decode()
            levels = (name for least, name in _LEVELS.items() if record.levelno >= least)
            self._send(record.name, next(levels, "TRACE"), text)
        except Exception:
            self.handleError(record)
        return True


def forward_to_java(send: Send | None) -> None:
    logging.lastResort = _ToJava(send or _log_in_this_process)
    configure, show = logging.basicConfig, warnings.showwarning

    @functools.wraps(configure)
    def configure_if_asked(**settings: Any) -> None:
        # logging.warning() and its kin call this unasked, which would add a handler for stderr.
        if sys._getframe(1).f_globals is not vars(logging):
            configure(**settings)

    def log_warning(
        message: Warning | str,
        category: type[Warning],
        filename: str,
        lineno: int,
        file: TextIO | None = None,
        line: str | None = None,
    ) -> None:
        if file is not None:
            show(message, category, filename, lineno, file, line)
            return
        text = warnings.formatwarning(message, category, filename, lineno, line)
        logging.getLogger("py.warnings").warning("%s", text.rstrip())

    logging.basicConfig = configure_if_asked
    if show.__module__ == "warnings" or show.__module__ == "_py_warnings":
        warnings.showwarning = log_warning

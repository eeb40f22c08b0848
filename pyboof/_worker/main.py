"""A worker's main program, which serves one call at a time. Worker.java starts it."""

import faulthandler
import functools
import importlib.machinery
import os
import signal
import sys
import time
from pathlib import Path
from types import FrameType
from typing import Any

from pyboof._bridge import alarms, embedded, failures, hooks
from pyboof._jvm.native import _native
from pyboof._jvm.process import fork
from pyboof._jvm.sharing import usage
from pyboof._values import forms
from pyboof._worker import arguments, objects, results
from pyboof._worker.channel import (
    BEGUN,
    ENDED,
    FAILURE,
    NO_ROOM,
    RESULT,
    TO_STOP,
    Channel,
    Request,
    plain,
)

_FRESH_SECONDS = 2

_form = functools.lru_cache(maxsize=4096)(forms.described)


def _drop(numbers: list[int], paths: list[str]) -> None:
    for number in numbers:
        objects.drop(number)
    for path in paths:
        arguments.allocations.pop(path, None)


class _Server:
    def __init__(self, channel: Channel, folder: Path) -> None:
        self._channel, self._status, self._folder = channel, channel.status, folder
        self._stoppable = 0
        """The number of the call, for as long as an exception may be raised in it."""
        self._copies: arguments.Copies | None = None
        self._is_fork = self._is_looking = False
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(before=self._leave_copies, after_in_child=self._become_child)

    def _leave_copies(self) -> None:
        if (copies := self._copies) is not None:
            copies.before_fork()

    def _become_child(self) -> None:
        self._is_fork = True
        signal.signal(signal.SIGINT, signal.default_int_handler)

    def stop_if_asked(self, _signal: int = 0, frame: FrameType | None = None) -> None:
        is_asked = self._stoppable and self._status[TO_STOP] == self._stoppable
        if not is_asked or self._is_looking:
            return
        self._is_looking = True  # The next signal may come meanwhile, with a frame of this look.
        try:
            is_safe = alarms.can_stop_worker(frame)
        finally:
            self._is_looking = False
        if is_safe:
            self._stoppable = self._status[TO_STOP] = 0
            raise KeyboardInterrupt

    def serve(self) -> None:
        request = self._channel.receive()
        number = self._status[BEGUN] = request[0]
        dropped, forgotten, scratch, described = (
            _native.decode(request[3], ()) if request[3] else ([], [], None, [])
        )
        if dropped or forgotten:
            _drop(dropped, forgotten)
        try:
            kind, (value, sides) = RESULT, self._answer(request, scratch, described)
        except BaseException as error:
            if self._is_fork:
                fork.end_child(error)
            kind, sides = FAILURE, []
            value = plain([type(error).__name__, failures.traceback_of(error)])
        self._status[ENDED] = number
        extras = b""
        if sides or dropped or self._copies:
            is_kept = self._copies is not None and self._copies.end()
            self._copies = None
            has_news = bool(dropped) or any(side[0] in ("object", "stream") for side in sides)
            allocated = usage.measure(only_if_cheap=not dropped) if has_news else None
            extras = plain([sides, is_kept, allocated])
        self._channel.send(number, kind, value, extras)

    def _answer(self, request: Request, scratch: Any, described: list[Any]) -> tuple[bytes, Any]:
        number, callee, form, _, encoded = request
        if scratch:
            self._copies = arguments.Copies(*scratch)
        try:
            self._stoppable = number
            self.stop_if_asked()
            given = tuple([arguments.side(each, self._copies) for each in described])
            result = objects.find(callee)(*_native.decode(encoded, given))
            if self._is_fork:
                raise SystemExit  # A forked child has returned from the call too.
            value, sides = _native.encode(result, _form(form) if form else forms.PLAIN)
        finally:
            self._stoppable = 0
        if sides is None:
            return value, ()
        packer = results.Packer(self._folder, given, described)
        try:
            return value, packer.pack(sides)
        except results.NoRoom as full:
            self._channel.send(number, NO_ROOM, plain(full.size), b"")
        # Java has freed what it can. Earlier results that it had dropped may have been in the way.
        if extras := self._channel.receive()[3]:
            _drop(*_native.decode(extras, ())[:2])
        try:
            return value, packer.pack(sides)
        except results.NoRoom as full:
            raise OSError(*full.args) from None


def _cache_no_fresh_source() -> None:
    """Python takes a source to be unchanged if its size and its time, in whole seconds, are.

    So a restart would miss a second edit within one second, if the first had been cached.
    """
    loader: Any = importlib.machinery.SourceFileLoader
    write = loader.set_data

    def write_unless_fresh(self: Any, path: str, data: bytes, **options: Any) -> None:
        if abs(time.time() - Path(self.path).stat().st_mtime) > _FRESH_SECONDS:
            write(self, path, data, **options)

    loader.set_data = write_unless_fresh


def main() -> None:
    folder, modules, jvm_process = Path(sys.argv[1]), sys.argv[2], int(sys.argv[3])
    del sys.argv[1:]
    channel = Channel(folder, modules, jvm_process)
    server = _Server(channel, folder)
    signal.signal(signal.SIGINT, server.stop_if_asked)
    faulthandler.enable()
    hooks.set_for_values()
    _cache_no_fresh_source()
    embedded.serve_java(channel.log)
    channel.greet()
    try:
        while True:
            server.serve()
    except BrokenPipeError:
        _native.clean_up_for_jvm()  # The JVM has gone.

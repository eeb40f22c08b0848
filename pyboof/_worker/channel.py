"""A worker's lines to Java. Channel.java, Status.java and Output.java are the other ends."""

import base64
import os
import struct
import threading
from pathlib import Path
from zlib import crc32

from pyboof._jvm.native import _native
from pyboof._values import forms
from pyboof._worker.files import mapped

RESULT, FAILURE, NO_ROOM = range(3)
BEGUN, ENDED, TO_STOP, LOGGED = range(4)

Request = tuple[int, bytes, bytes, bytes, bytes]
"""The call's number, and then its callee, form, extras and arguments."""

_REQUEST, _REPLY, _CHECK = struct.Struct("<q4I"), struct.Struct("<q3iI"), struct.Struct("<I")
_MOST_LOGGED_CHARACTERS = 1 << 16


def plain(value: object) -> bytes:
    return _native.encode(value, forms.ANY)[0]


class Channel:
    """Takes over standard input and output, so that nothing else reads or writes them."""

    def __init__(self, folder: Path, modules: str, jvm_process: int) -> None:
        # The watcher uses these until the process ends.
        self._requests = open(os.dup(0), "rb", closefd=False)  # noqa: SIM115
        self._replies = open(os.dup(1), "wb", closefd=False)  # noqa: SIM115
        with open(os.devnull, "rb") as nothing:
            os.dup2(nothing.fileno(), 0)
        os.dup2(2, 1)
        self._process, self._logs, self._logging = os.getpid(), os.dup(2), threading.RLock()
        words = mapped(folder / "status")
        self.status = words.data.cast("q")
        pipes = self._requests.fileno(), self._replies.fileno()
        _native.start_watcher(
            *pipes, jvm_process, words, os.fsencode(folder.parent), os.fsencode(modules)
        )

    def greet(self) -> None:
        self._replies.write(b"\npyboof worker ready\n")
        self._replies.flush()

    def receive(self) -> Request:
        """Raises SystemExit when there are no more."""
        head = self._read(_REQUEST.size)
        number, callee_end, form_end, extras_end, end = _REQUEST.unpack(head)
        if number == 0:
            raise SystemExit
        body = self._read(end)
        callee, form = body[:callee_end], body[callee_end:form_end]
        return number, callee, form, body[form_end:extras_end], body[extras_end:]

    def _read(self, size: int) -> bytes:
        if len(content := self._requests.read(size)) < size:
            _native.clean_up_for_jvm()  # The JVM has gone.
            raise SystemExit
        return content

    def send(self, number: int, kind: int, value: bytes, extras: bytes) -> None:
        head = _REPLY.pack(number, kind, len(value), len(extras), crc32(extras, crc32(value)))
        self._replies.write(head + _CHECK.pack(crc32(head)))
        self._replies.write(value)
        self._replies.write(extras)
        self._replies.flush()

    def log(self, name: str, level: str, text: str) -> None:
        if os.getpid() != self._process:  # A thread that is gone may have had the lock.
            self._write_record(0, name, level, text)
            return
        with self._logging:
            number = self.status[LOGGED] + 1
            self._write_record(number, name, level, text)
            self.status[LOGGED] = number

    def _write_record(self, number: int, name: str, level: str, text: str) -> None:
        record = plain([number, name, level, text[:_MOST_LOGGED_CHARACTERS]])
        with open(self._logs, "wb", closefd=False) as logs:
            logs.write(b"\0" + base64.b64encode(record) + b"\n")

"""The numbers and bytes of a Torch7 file, binary or ASCII."""

import re
import struct

import numpy as np

from pyboof._core.dtypes import Array

_LONGEST_WORD = 400
# This takes the one space or newline after the word too, since raw bytes may follow that.
_WORD = re.compile(rb"\s*(\S{1,%d})\s" % _LONGEST_WORD)
_INT, _DOUBLE = struct.Struct("<i"), struct.Struct("<d")
_TOO_SOON = "it ends too soon"


class Tokens:
    def __init__(self, content: bytes, is_ascii: bool) -> None:
        self._content, self._is_ascii, self._at = content, is_ascii, 0

    def integer(self) -> int:
        return int(self._word() if self._is_ascii else _INT.unpack(self._bytes(4))[0])

    def number(self) -> float:
        return float(self._word() if self._is_ascii else _DOUBLE.unpack(self._bytes(8))[0])

    def long(self) -> int:
        return int(self._word()) if self._is_ascii else int(self.array("<i8", 1)[0])

    def text(self) -> str:
        return str(self._bytes(self.integer()), "utf-8", "replace")

    def array(self, dtype: str, count: int) -> Array:
        width = np.dtype(dtype).itemsize
        if not self._is_ascii or width == 1:
            return np.frombuffer(self._bytes(count * width), dtype)
        self._check_room(count)
        return np.fromiter((self._word() for _ in range(count)), dtype, count)

    def _check_room(self, size: int) -> None:
        if size < 0:
            raise ValueError(f"a length is {size}")
        if size > len(self._content) - self._at:
            raise ValueError(_TOO_SOON)

    def _bytes(self, size: int) -> memoryview:
        self._check_room(size)
        self._at += size
        return memoryview(self._content)[self._at - size : self._at]

    def _word(self) -> bytes:
        if not (word := _WORD.match(self._content, self._at)):
            is_long = len(self._content[self._at :].strip()) > _LONGEST_WORD
            raise ValueError(
                f"a number has over {_LONGEST_WORD} characters" if is_long else _TOO_SOON
            )
        self._at = word.end()
        return word[1]

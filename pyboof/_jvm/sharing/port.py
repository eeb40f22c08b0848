"""The Python end of pyboof.internal.host.Port, which carries one hand-off at a time."""

import struct
from typing import Any

import jpype

from pyboof._core.dtypes import DTYPES, DType
from pyboof._jvm.jni import Jni
from pyboof._jvm.process.life import life
from pyboof._shape import MOST_AXES

OTHER, HEAP, WRITABLE, READ_ONLY, SCATTERED = range(5)
"""The kinds of thing that a port describes."""

_FIELDS = 5  # Kind, element type, offset, extent and rank; the lengths and strides follow.
_WORDS = [struct.Struct(f"{count}q") for count in range(_FIELDS + 2 * MOST_AXES + 1)]
_ORDINALS = {dtype: ordinal for ordinal, dtype in enumerate(DTYPES)}


class Port:
    def __init__(self, jni: Jni) -> None:
        java = jpype.JClass("pyboof.internal.host.Port")()
        self.describe, self.allocate, self.header = java.describe, java.allocate, java.header
        self.borrow, self.borrow_all = java.borrow, java.borrowAll
        self._bytes = memoryview(java.bytes)
        self._jni = jni
        with life.lock:
            life.check()
            self._slot = jni.global_ref(java.slot)

    def write(
        self,
        kind: int,
        dtype: DType,
        offset: int,
        extent: int,
        shape: tuple[int, ...],
        strides: Any = (),
    ) -> None:
        _WORDS[_FIELDS + len(shape) + len(strides)].pack_into(
            self._bytes, 0, kind, _ORDINALS[dtype], offset, extent, len(shape), *shape, *strides
        )

    def read(self) -> tuple[int, DType, int, int, tuple[int, ...]]:
        """The kind, element type, offset, extent and shape."""
        kind, ordinal, offset, extent, rank = _WORDS[_FIELDS].unpack_from(self._bytes)
        shape = _WORDS[rank].unpack_from(self._bytes, 8 * _FIELDS)
        return kind, DTYPES[ordinal], offset, extent, shape

    def read_strides(self, rank: int) -> tuple[int, ...]:
        return _WORDS[rank].unpack_from(self._bytes, 8 * (_FIELDS + rank))

    def put_array(self, ref: int) -> None:
        with life.lock:
            life.check()
            self._jni.set_element(self._jni.env(), self._slot, 0, ref)

    def take_array(self) -> int:
        """Empties the slot into a global reference, which the caller must delete."""
        return self._take(self._jni.new_global)

    def take_address(self) -> int:
        """Empties the slot, and gives the address of the direct buffer that was in it."""
        return self._take(self._jni.buffer_address)

    def _take(self, convert: Any) -> int:
        jni = self._jni
        with life.lock:
            life.check()
            env = jni.env()
            local = jni.get_element(env, self._slot, 0)
            result: int = convert(env, local)
            jni.delete_local(env, local)
            jni.set_element(env, self._slot, 0, None)
        return result

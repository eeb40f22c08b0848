"""Keeps Java from freeing an arena's memory while Python has a view of it."""

from typing import Any

import jpype

from pyboof._jvm.native import _native


def kept_open(segment: Any) -> _native.Held:
    """Until the result is dropped, the arena's `close` throws, as it does during a native call.

    The JDK has no public way to ask for that. These are the methods that its own linker uses.
    """
    scope = segment.scope()
    try:
        return _native.Held(segment, scope.release0, scope.acquire0)
    except jpype.JClass("java.lang.IllegalStateException"):
        raise ValueError("this memory's arena has been closed. Share it before that.") from None
    except jpype.JClass("java.lang.WrongThreadException"):
        raise ValueError(
            "this memory's arena is confined to another thread. Allocate it in Arena.ofShared()."
        ) from None


def kept_open_under(buffer: Any) -> _native.Held | None:
    """The same for a direct buffer, which may be a view of a segment."""
    if jpype.getJVMVersion()[0] < 21:
        return None
    return kept_open(jpype.JClass("java.lang.foreign.MemorySegment").ofBuffer(buffer))

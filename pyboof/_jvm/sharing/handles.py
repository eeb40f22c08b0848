"""References to Java objects that any thread may drop, at any time."""

from typing import Any

from pyboof._jvm.jni import Jni
from pyboof._jvm.process.life import Life, life


class Held:
    """A JPype object. JPype leaks one that a thread unknown to the JVM drops, so this attaches."""

    __slots__ = ("_jni", "_object")

    def __init__(self, jni: Jni, java_object: Any) -> None:
        self._jni, self._object = jni, java_object

    def get(self) -> Any:
        life.check()
        return self._object

    def __del__(self, life: Life = life) -> None:
        if life.ended:
            return
        with life.lock:
            if hasattr(self, "_object") and life.is_running():
                self._jni.env()


class GlobalRef:
    """A raw JNI global reference."""

    __slots__ = ("_jni", "ref")

    def __init__(self, jni: Jni, ref: int) -> None:
        self._jni, self.ref = jni, ref

    def __del__(self, life: Life = life) -> None:
        if life.ended:
            return
        with life.lock:
            if getattr(self, "ref", 0) and life.is_running():
                env = self._jni.env()
                # Another finalizer in the same garbage cycle may still reach this object.
                ref, self.ref = self.ref, 0
                self._jni.delete_global(env, ref)

"""The JVM: starting it, pinning its arrays, and lending it native memory."""

from pyboof._jvm.handles import Held
from pyboof._jvm.heap import allocate, check_java_shape
from pyboof._jvm.loans import lend
from pyboof._jvm.runtime import java_class, runtime, start

__all__ = [
    "Held",
    "allocate",
    "check_java_shape",
    "java_class",
    "lend",
    "runtime",
    "start",
]

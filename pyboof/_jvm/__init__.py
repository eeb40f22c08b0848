"""The JVM: starting it, pinning its arrays, and lending it native memory."""

from pyboof._jvm.runtime import java_class, runtime, start
from pyboof._jvm.sharing.handles import Held
from pyboof._jvm.sharing.heap import check_java_shape
from pyboof._jvm.sharing.loans import lend

__all__ = [
    "Held",
    "check_java_shape",
    "java_class",
    "lend",
    "runtime",
    "start",
]

"""What needs both `Tensor` and the JVM: passing tensors to Java, and serving calls from it."""

# Importing these registers them, which needs no JVM.
from pyboof._bridge import conversions, host, libraries

__all__ = ["conversions", "host", "libraries"]

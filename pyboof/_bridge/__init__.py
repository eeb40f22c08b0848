"""What needs both `Tensor` and the JVM: passing tensors to Java, and serving calls from it."""

from pyboof._bridge import conversions
from pyboof._jvm.process.runtime import on_start


def _connect() -> None:
    from pyboof._bridge import host, libraries

    host.install()
    libraries.register()


def register() -> None:
    """Needs no JVM. Passing a tensor to one that the program started is itself a first use."""
    conversions.register()
    on_start.append(_connect)

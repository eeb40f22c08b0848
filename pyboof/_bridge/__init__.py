"""What needs both `Tensor` and the JVM: passing tensors to Java, and serving calls from it."""

from pyboof._bridge import conversions, hooks
from pyboof._jvm.process.runtime import on_start


def _connect() -> None:
    from pyboof._bridge import host, libraries

    hooks.set_at_jvm_start()
    host.install()
    libraries.register()


def register() -> None:
    """Needs no JVM. Passing a tensor to one that the program started is itself a first use."""
    hooks.set_at_import()
    conversions.register()
    on_start.append(_connect)

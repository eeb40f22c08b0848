"""Lends native memory to Java as an ArrowTensor, until Java's collector lets go of it."""

from pyboof._core.dtypes import Array
from pyboof._jvm.native import _native
from pyboof._jvm.sharing.limits import check_java_shape


def lend(array: Array) -> _native.Held:
    check_java_shape(array.shape, one_array=False)
    return _native.Held(_native.lend(array))

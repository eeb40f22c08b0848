"""Java objects whose elements the native module cannot share as they are."""

from typing import Any

import jpype

from pyboof._core import memory
from pyboof._core.dtypes import STOCK_CLASSES, Array, DType
from pyboof._jvm.jpype_internals import JavaArray
from pyboof._jvm.native import _native
from pyboof._jvm.process.runtime import java_class
from pyboof._jvm.sharing.loans import lend

_OUTGOING = "pyboof.internal.handoff.Outgoing"


def clone_if_sliced(data: Any) -> Any:
    """JPype passes a sliced array to Java as the whole array. Only a cast makes it a clone."""
    if not isinstance(data, JavaArray):
        return None
    outgoing = java_class(_OUTGOING)
    cast = type(data) @ data
    return None if outgoing.same(cast, data) else cast


def has_rows(data: Any) -> bool:
    return isinstance(data, JavaArray) and data.getClass().getComponentType().isArray()


def is_vector(data: Any) -> bool:
    return any(
        kind.__name__ == "org.apache.arrow.vector.ValueVector" for kind in type(data).__mro__
    )


def copy_of(data: Any, shape: tuple[int, ...], dtype: DType) -> Array:
    """The elements of a Java tensor or array, copied without any pin."""
    array = memory.allocate(shape, dtype)
    if isinstance(data, JavaArray) and dtype not in STOCK_CLASSES:
        array[...] = data.clone()  # JPype would reuse a stale snapshot of the array itself.
    else:
        java_class(_OUTGOING).copy(data, lend(array).get())
    return array


def vector_elements(vector: Any) -> tuple[Array, bool]:
    """The elements of an Arrow Java vector, and whether they are shared with it."""
    try:
        tensor = java_class("pyboof.arrow.TensorVectors").toTensor(vector)
    except jpype.JClass("java.lang.IllegalArgumentException") as error:
        raise ValueError(str(error.getMessage())) from None
    array = _native.share(tensor)
    give_back = java_class("pyboof.internal.memory.View").of(tensor).memory().giveBack()
    if give_back is None:
        return array, not array.size
    # The Java tensor is never handed out, so these views are all that use its memory. Giving that
    # back as the last one goes lets the vector's allocator close.
    owner = (array, _native.Held(give_back, give_back.run))
    address, writable = memory.address_of(array), array.flags.writeable
    return memory.view_at(address, array.shape, array.dtype, array.strides, owner, writable), True

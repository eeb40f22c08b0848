"""Java objects whose elements the native module cannot share as they are."""

from typing import Any

import jpype
import numpy as np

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


def is_list(data: Any) -> bool:
    """Whether this is a List, or an array of objects that are no arrays themselves."""
    if isinstance(data, JavaArray):
        items = data.getClass().getComponentType()
        return not (items.isPrimitive() or items.isArray())
    return isinstance(data, java_class("java.util.List"))


def parts_of(data: Any) -> Any:
    """The rows of an array of arrays or the bands of a Planar, and otherwise None."""
    if isinstance(data, JavaArray):
        return data if data.getClass().getComponentType().isArray() else None
    return data.bands if is_a(data, "boofcv.struct.image.Planar") else None


def is_a(data: Any, name: str) -> bool:
    """Unlike `isinstance`, this works for classes of libraries that may be absent."""
    return any(kind.__name__ == name for kind in type(data).__mro__)


def is_vector(data: Any) -> bool:
    return is_a(data, "org.apache.arrow.vector.ValueVector")


def copy_of(data: Any, shape: tuple[int, ...], dtype: DType) -> Array:
    """The elements of a Java tensor, array, image or matrix, copied without any pin."""
    is_array = isinstance(data, JavaArray)
    region = None if is_array else java_class("pyboof.internal.libraries.Kind").regionOf(data)
    if region is not None:
        layout, width = region.layout(), dtype.itemsize
        whole = copy_of(region.array(), (len(region.array()),), dtype)
        strides = [step * width for step in layout.strides()]
        return np.ndarray(
            tuple(layout.shape()), dtype, whole, layout.offset() * width, strides
        ).copy()
    array = memory.allocate(shape, dtype)
    if is_array and dtype not in STOCK_CLASSES:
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
    give_back = java_class("pyboof.internal.access.Tensors").viewOf(tensor).memory().giveBack()
    if give_back is None:
        return array, not array.size
    # The Java tensor is never handed out, so these views are all that use its memory. Giving that
    # back as the last one goes lets the vector's allocator close.
    owner = (array, _native.Held(give_back, give_back.run))
    address, writable = memory.address_of(array), array.flags.writeable
    return memory.view_at(address, array.shape, array.dtype, array.strides, owner, writable), True

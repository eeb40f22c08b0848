"""Makes the Java objects for the parts of a result that are not plain data."""

import contextlib
from typing import Any

import jpype
import numpy as np

from pyboof import _jvm
from pyboof._core.dtypes import STOCK_CLASSES, DType
from pyboof._create import tensor
from pyboof._jvm.native import _native
from pyboof._jvm.sharing import kinds
from pyboof._tensor import Tensor
from pyboof._values import tensors
from pyboof._values.objects import JavaFunction, python_object
from pyboof._values.sides import Batches, Cast, Kept


def _java_tensor(values: Tensor) -> Any:
    """A stock tensor has no strides and no rank 0, so such a view is an ArrowTensor."""
    if values._store.fits_stock_layers:
        array = values._store.array
        if not (array.ndim and array.flags.c_contiguous):
            return _jvm.lend(values.to_numpy()).get()
    return values.to_java()


def _as_stock(values: Tensor, dtype: DType) -> Any:
    values = values if values.ndim else values.reshape(1)
    if values.dtype == dtype:
        if values._store.fits_stock_layers and values.to_numpy().flags.c_contiguous:
            return values
        if (stock := kinds.stock_on_same_array(values.to_numpy())) is not None:
            return stock
    if _jvm.runtime().refusal is None:
        return tensor(values, dtype, backend="jvm", copy=True)
    stock = jpype.JClass(STOCK_CLASSES[dtype])(values.shape)
    tensor(values, dtype).to_java().copyTo(stock)
    return stock


def _as_array(values: Tensor, java_type: str) -> Any:
    kind, dtype = jpype.JClass(java_type), tensors.dtypes_of(java_type)[0]
    with contextlib.suppress(TypeError):  # Unless it is all of such an array.
        return kinds.view_as(values._store, kind)
    flat = np.ascontiguousarray(values, dtype).reshape(-1)
    return kind(flat.view("int8") if dtype == "uint8" else flat)


def _cast(values: Tensor, java_type: str) -> Any:
    """A Java object of this type, or a Tensor that becomes one. It is shared where that can be."""
    if java_type == "pyboof.ArrowTensor":
        is_stock = values._store.fits_stock_layers
        return _jvm.lend(values.to_numpy()).get() if is_stock else values.to_java()
    if java_type in STOCK_CLASSES.values():
        return _as_stock(values, tensors.dtypes_of(java_type)[0])
    return _as_array(values, java_type)


def answer(value: Any, arguments: tuple[Any, ...], originals: _native.Held) -> Any:
    """`originals` holds the Java objects that became the arguments."""
    if isinstance(value, Kept):
        return python_object(value.value)
    if isinstance(value, Batches):
        from pyboof._values import tables  # Slow to import.

        return python_object(tables.Stream(value.reader))
    if isinstance(value, Cast):
        value = _cast(value.values, value.java_type)
    if isinstance(value, Tensor):
        for index, argument in enumerate(arguments):
            if argument is value:
                return originals.get()[index]
        return _java_tensor(value)
    if isinstance(value, jpype.JClass):
        return value.class_
    if isinstance(value, JavaFunction):
        return value.java_object()
    if isinstance(value, int) and not -(2**63) <= value < 2**63:
        return jpype.JClass("java.math.BigInteger")(f"{value:x}", 16)
    if isinstance(value, jpype.JObject | str | int | float):
        return jpype.JObject(value, jpype.JObject)
    return python_object(value)

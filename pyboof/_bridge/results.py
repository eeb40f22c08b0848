"""Turns what a Python function returns into a Java object."""

import contextlib
import functools
from collections.abc import Callable, Mapping
from typing import Any

import jpype
import numpy as np

from pyboof import _jvm
from pyboof._core.dtypes import STOCK_CLASSES, DType
from pyboof._create import tensor
from pyboof._jvm.native import _native
from pyboof._jvm.sharing import handles, kinds
from pyboof._tensor import Tensor

_ARRAY_PROTOCOLS = (
    *("__array__", "__array_interface__", "__array_struct__", "__dlpack__"),
    *("__arrow_c_array__", "__arrow_c_stream__"),
)
_STOCK_DTYPES = {name: dtype for dtype, name in STOCK_CLASSES.items()}
_ARRAY_TYPES = {
    "float[]": (jpype.JFloat, "float32"),
    "double[]": (jpype.JDouble, "float64"),
    "byte[]": (jpype.JByte, "uint8"),
    "short[]": (jpype.JShort, "int16"),
    "int[]": (jpype.JInt, "int32"),
    "long[]": (jpype.JLong, "int64"),
    "boolean[]": (jpype.JBoolean, "bool"),
}
_OTHER_SIGN = {"uint8": ["int8"], "int16": ["uint16"]}

_class = functools.cache(jpype.JClass)


def _python_object(value: object) -> Any:
    description = f"a Python {type(value).__name__}"
    return _class("pyboof.internal.results.Outcomes").object(handles.handle(value), description)


def _is_array_like(value: Any) -> bool:
    """Not any sequence: a model or a data set can be one, and Java wants the object itself."""
    if isinstance(value, type):
        return False
    if isinstance(value, range) or any(hasattr(value, name) for name in _ARRAY_PROTOCOLS):
        return True
    try:
        return memoryview(value) is not None
    except TypeError:
        return False


def _java_tensor(values: Tensor) -> Any:
    """A stock tensor has no strides and no rank 0, so such a view is an ArrowTensor."""
    if values._store.fits_stock_layers:
        array = values._store.array
        if not (array.ndim and array.flags.c_contiguous):
            return _jvm.lend(values.to_numpy()).get()
    return values.to_java()


def to_java(value: Any, original_of: Callable[[int], Any]) -> Any:
    """`original_of` takes a tensor's id, and gives the Java object that it came from, or None."""
    if isinstance(value, Tensor):
        original = original_of(id(value))
        return _java_tensor(value) if original is None else original
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, jpype.JClass):
        return value.class_
    if isinstance(value, int) and not -(2**63) <= value < 2**63:
        return _class("java.math.BigInteger")(f"{value:x}", 16)
    if value is None or isinstance(value, jpype.JObject | str | bool | int | float):
        return jpype.JObject(value, jpype.JObject)
    if isinstance(value, Mapping):
        entries = _class("java.util.LinkedHashMap")()
        for key, item in value.items():
            entries.put(to_java(key, original_of), to_java(item, original_of))
        return entries
    if isinstance(value, list | tuple):
        items = _class("java.util.ArrayList")()
        for item in value:
            items.add(to_java(item, original_of))
        return items
    if _is_array_like(value):
        with contextlib.suppress(TypeError, ValueError):  # As for a table, or an array of text.
            return _java_tensor(tensor(value))
    return _python_object(value)


def answer(value: Any, arguments: tuple[Any, ...], originals: _native.Held) -> Any:
    """The result of a call. `originals` holds the Java objects that became the arguments."""

    def original_of(identity: int) -> Any:
        for index, argument in enumerate(arguments):
            if id(argument) == identity:
                return originals.get()[index]
        return None

    return to_java(value, original_of)


def _fitting(value: Any, *dtypes: DType | str) -> Tensor:
    """The value as a tensor, unless a cast to the first dtype would wrap an integer around."""
    values = tensor(value)
    if np.dtype(dtypes[0]).kind not in "iu" or np.can_cast(values.dtype, dtypes[0]):
        return values
    limits = [np.iinfo(dtype) for dtype in dtypes]
    least, most = min(each.min for each in limits), max(each.max for each in limits)
    for extreme in (np.min(values, initial=0).item(), np.max(values, initial=0).item()):
        if not least - 1 < extreme < most + 1:
            raise OverflowError(
                f"the result holds {extreme}, which {dtypes[0]} cannot. Ask for a wider type."
            )
    return values


def _as_stock(value: Any, dtype: DType) -> Any:
    values = _fitting(value, dtype)
    values = values if values.ndim else values.reshape(1)
    if values.dtype == dtype:
        if values._store.fits_stock_layers and values.to_numpy().flags.c_contiguous:
            return values
        if (stock := kinds.stock_on_same_array(values.to_numpy())) is not None:
            return stock
    if _jvm.runtime().refusal is None:
        return tensor(values, dtype, backend="jvm", copy=True)
    stock = _class(STOCK_CLASSES[dtype])(values.shape)
    tensor(values, dtype).to_java().copyTo(stock)
    return stock


def _as_arrow_tensor(value: Any) -> Any:
    values = tensor(value)
    return (
        _jvm.lend(values.to_numpy()).get() if values._store.fits_stock_layers else values.to_java()
    )


def _as_array(value: Any, primitive: Any, dtype: str) -> Any:
    # Java's bytes and shorts stand for signed and unsigned values alike.
    values = _fitting(value, dtype, *_OTHER_SIGN.get(dtype, ()))
    with contextlib.suppress(TypeError):  # Unless it is all of such an array.
        return kinds.view_as(values._store, primitive[:])
    flat = np.ascontiguousarray(values, dtype).reshape(-1)
    return primitive[:](flat.view("int8") if dtype == "uint8" else flat)


def converter_to(java_type: str) -> Callable[[Any], Any]:
    """A step before `to_java`, after which a tensor has this Java type. Java converts the rest."""
    convert: Callable[[Any], Any]
    if java_type == "pyboof.Python":
        return _python_object
    if java_type in _STOCK_DTYPES:
        convert = functools.partial(_as_stock, dtype=_STOCK_DTYPES[java_type])
    elif java_type == "pyboof.ArrowTensor":
        convert = _as_arrow_tensor
    elif java_type in _ARRAY_TYPES:
        primitive, dtype = _ARRAY_TYPES[java_type]
        convert = functools.partial(_as_array, primitive=primitive, dtype=dtype)
    else:
        return lambda value: value

    def convert_if_numbers(value: Any) -> Any:
        try:
            return None if value is None else convert(value)
        except TypeError:
            return value  # Java says that this is of another type.

    return convert_if_numbers

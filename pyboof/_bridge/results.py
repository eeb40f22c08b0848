"""Makes the Java objects for the parts of a result that are not plain data."""

from typing import Any

import jpype

from pyboof._jvm.native import _native
from pyboof._tensor import Tensor
from pyboof._values import tensors
from pyboof._values.objects import JavaFunction, python_object


def answer(value: Any, arguments: tuple[Any, ...], originals: _native.Held) -> Any:
    """`originals` holds the Java objects that became the arguments."""
    if isinstance(value, Tensor):
        for index, argument in enumerate(arguments):
            if argument is value:
                return originals.get()[index]
        return tensors.java_tensor(value)
    if isinstance(value, jpype.JClass):
        return value.class_
    if isinstance(value, JavaFunction):
        return value.java_object()
    if isinstance(value, int) and not -(2**63) <= value < 2**63:
        return jpype.JClass("java.math.BigInteger")(f"{value:x}", 16)
    if isinstance(value, jpype.JObject | str | int | float):
        return jpype.JObject(value, jpype.JObject)
    return python_object(value)

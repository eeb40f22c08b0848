"""The tags that the native module leaves to Python. Tag.java describes the content of each."""

from typing import Any

AS_IT_IS = -1
"""No tag: the content is one of Python's own types, and the native module writes it."""

SIDE = 11
SET, BIG_INTEGER, DECIMAL, UUID, PATH = range(12, 17)
DATE, LOCAL_TIME, INSTANT, DURATION, ARRAY = range(17, 22)
SHARED_ARRAY, TABLE, LAMBDA, MISFIT, PARTIAL = range(22, 27)

Tagged = tuple[int, Any]

PRIMITIVES = {
    **{"float": "float32", "double": "float64", "byte": "uint8", "short": "int16"},
    **{"int": "int32", "long": "int64", "char": "uint16", "boolean": "bool"},
}
"""The dtype that stands for each of Java's primitives."""


def misfit(value: object) -> Tagged:
    """For Java to report, with the place in the result and the type that it wanted."""
    dtype, shape = getattr(value, "dtype", None), getattr(value, "shape", None)
    details = f" of {dtype} with shape {tuple(shape)}" if dtype is not None and shape else ""
    return MISFIT, f"a Python {type(value).__name__}{details}"

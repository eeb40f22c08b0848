"""Finds out whether a result fits one of Java's tensors or primitive arrays."""

from collections.abc import Sized
from typing import Any

import numpy as np

from pyboof._core.dtypes import STOCK_CLASSES, Array, DType
from pyboof._create import tensor
from pyboof._tensor import Tensor
from pyboof._values import tags

_ARRAY_PROTOCOLS = ("__array__", "__array_interface__", "__array_struct__", "__dlpack__")
_ARROW_PROTOCOLS = ("__arrow_c_array__", "__arrow_c_stream__")
_STOCK_DTYPES = {name: dtype for dtype, name in STOCK_CLASSES.items()}
# Java's bytes and shorts stand for signed and unsigned values alike.
_OTHER_SIGN = {"byte[]": ["int8"], "short[]": ["uint16"]}


def _offers(value: object, protocols: tuple[str, ...]) -> bool:
    """Unlike `hasattr`, this is not fooled by an object that answers to every name."""
    own = getattr(value, "__dict__", ())
    return any(hasattr(type(value), name) or name in own for name in protocols)


def is_arrow(value: object) -> bool:
    return _offers(value, _ARROW_PROTOCOLS)


def _is_one_tensor_column(value: Any) -> bool:
    """Goes by the schema, and reads no row."""
    from pyboof._arrow import columns, frames, streams  # Slow to import.

    # A data frame may convert all of its columns to answer for its schema, and guess their types.
    names = getattr(value, "columns", None) if hasattr(value, "dtypes") else None
    if isinstance(names, Sized) and (len(names) != 1 or "object" in map(str, value.dtypes)):
        return False
    fields = streams.fields_of(frames.indexed_table(value))
    return len(fields) == 1 and columns.is_meant_as_tensor(fields[0])


def is_tensor_like(value: Any) -> bool:
    """Whether a tensor would hold all of it, by its type and schema and never by its values."""
    if isinstance(value, Tensor | range):
        return True
    if isinstance(value, type):
        return False
    if isinstance(dtype := getattr(value, "dtype", None), np.dtype):
        return dtype.kind in "fiub" and dtype.itemsize <= 8 and hasattr(value, "__array__")
    if hasattr(type(value), "__array_interface__"):
        return True
    if is_arrow(value):
        return _is_one_tensor_column(value)
    # Not any sequence: a model or a data set can be one, and Java wants the object itself.
    if _offers(value, _ARRAY_PROTOCOLS):
        return True
    try:
        return memoryview(value) is not None
    except TypeError:
        return False


def tensor_of(value: Any) -> Tensor:
    """As `tensor`, but it never takes one column of several, and its advice suits a Java caller."""
    if is_arrow(value) and not hasattr(value, "dtype"):
        from pyboof._arrow import frames  # Slow to import.

        if not is_tensor_like(value):
            raise TypeError("it is a table with more than a tensor in it.")
        value = frames.indexed_table(value)
    try:
        return tensor(value)
    except ValueError as error:
        error.add_note(
            "This result was to become a Java tensor. Mend it in Python, or ask for it as a "
            "Python, a List or an ArrowReader."
        )
        raise


def dtypes_of(java_type: str) -> list[DType]:
    """What a stock tensor or a primitive array holds, with the usual dtype first."""
    usual = _STOCK_DTYPES.get(java_type) or tags.PRIMITIVES[java_type.partition("[")[0]]
    return [np.dtype(name) for name in (usual, *_OTHER_SIGN.get(java_type, ()))]


def outside_range(values: Array, dtypes: list[DType]) -> Any:
    """A value that a cast to the first of these integer types would wrap around, or None."""
    if dtypes[0].kind not in "iu" or np.can_cast(values.dtype, dtypes[0]):
        return None
    if dtypes[0].itemsize > 1 and values.dtype not in dtypes:
        dtypes = dtypes[:1]  # 200 is a usual way to write a byte, but 60000 is no short.
    limits = [np.iinfo(dtype) for dtype in dtypes]
    least, most = min(each.min for each in limits), max(each.max for each in limits)
    extremes = (np.min(values, initial=0).item(), np.max(values, initial=0).item())
    return next((value for value in extremes if not least - 1 < value < most + 1), None)


def keeps_values(values: Array, dtypes: list[DType]) -> bool:
    """Whether a cast to the first dtype changes nothing, but for rounding to the nearest float."""
    wanted = dtypes[0]
    if values.dtype == wanted or "b" in (values.dtype.kind, wanted.kind):
        return bool(values.dtype == wanted)
    if wanted.kind == "f":
        with np.errstate(over="ignore"):
            return np.can_cast(values.dtype, wanted) or not np.any(
                np.isinf(values.astype(wanted)) & np.isfinite(values)
            )
    is_whole = values.dtype.kind != "f" or bool(np.all(values == np.trunc(values)))
    # Only a type of the same width can be meant as bits. Any other must fit Java's signed one.
    signed = np.dtype(f"i{wanted.itemsize}") if len(dtypes) > 1 else wanted
    return values.dtype in dtypes or (is_whole and outside_range(values, [signed]) is None)

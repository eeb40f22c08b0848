"""The twelve element types, and the values that each can hold."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]
DType = np.dtype[Any]

# In the order of pyboof.ElementType, whose ordinals cross to and from Java.
DTYPES: tuple[DType, ...] = tuple(
    np.dtype(name)
    for name in (
        *("float16", "float32", "float64"),
        *("int8", "int16", "int32", "int64"),
        *("uint8", "uint16", "uint32", "uint64"),
        "bool",
    )
)
STOCK_CLASSES: dict[DType, str] = {
    np.dtype("float32"): "deepboof.tensors.Tensor_F32",
    np.dtype("float64"): "deepboof.tensors.Tensor_F64",
    np.dtype("int32"): "deepboof.tensors.Tensor_S32",
    np.dtype("int64"): "deepboof.tensors.Tensor_S64",
    np.dtype("uint8"): "deepboof.tensors.Tensor_U8",
}
JVM_DTYPES = (*STOCK_CLASSES, *map(np.dtype, ("int8", "int16", "uint16")))
"""Those of the "jvm" backend. DeepBoof has no tensors of the last three, but BoofCV has images."""
_USER_DEFINED = 2  # A value of dtype.isbuiltin.
_BY_LAYOUT = {(dtype.kind, dtype.itemsize): dtype for dtype in DTYPES}


def as_dtype(dtype: DTypeLike) -> DType:
    """The native-order element type that `dtype` stands for."""
    try:
        given = np.dtype("O" if dtype is None else dtype)
        return _BY_LAYOUT[given.kind, given.itemsize]
    except (TypeError, ValueError, SyntaxError, KeyError):
        shown = dtype if isinstance(dtype, str | np.dtype) else repr(dtype)
        hint = " A shape is one argument, as in (2, 3)." if isinstance(dtype, int) else ""
        raise TypeError(
            f"a tensor cannot have dtype {shown}. Use one of {', '.join(map(str, DTYPES))}.{hint}"
        ) from None


def is_javas_boolean(kind: type) -> bool:
    """JPype makes Java's booleans a kind of int, so NumPy and pyarrow take them for 0 and 1."""
    return kind.__name__ in ("java.lang.Boolean", "JBoolean")


def is_boolean(kind: type) -> bool:
    return kind in (bool, np.bool_) or is_javas_boolean(kind)


def as_bool(boolean: Any) -> bool | None:
    return None if boolean == None else bool(boolean)  # noqa: E711  (Java's null may have a type.)


def with_booleans(array: Array, items: Any) -> Array:
    """NumPy's array of some items, as bools if that is what they all are."""
    may_be = array.dtype == np.int64 and array.size and array.min() >= 0 and array.max() <= 1
    is_mask = may_be and all(is_boolean(type(item)) for item in np.array(items, object).flat)
    return array.astype(bool) if is_mask else array


def is_narrow(dtype: DType) -> bool:
    """Whether this is a type that another library adds to NumPy, as ml_dtypes adds bfloat16."""
    return dtype.isbuiltin == _USER_DEFINED and np.can_cast(dtype, np.float32)


def needs_dtype(what: str) -> TypeError:
    """The error for numbers that can be cast to a tensor's type, but not held as they are."""
    return TypeError(f'a tensor cannot hold {what}. Pass a dtype to cast to, such as "float32".')


def _as_number(value: Any) -> int | float:
    if isinstance(value, np.generic | np.ndarray) and value.ndim == 0:
        value = value.item() if value.dtype.kind in "biuf" or is_narrow(value.dtype) else value
    if not isinstance(value, int | float):
        raise TypeError(f"an element must be a bool, an int or a float, but got {value!r}.")
    return value


def _out_of_range(value: float, dtype: DType, least: float, most: float) -> OverflowError:
    return OverflowError(
        f"{dtype} cannot hold {value}: its range is {least} to {most}. "
        "Clip the value, or use a wider dtype."
    )


def _integer_check(dtype: DType) -> Callable[[Any], int]:
    least, most = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)

    def check(value: Any) -> int:
        if type(value) is not int:
            value = _as_number(value)
            if isinstance(value, float) and not value.is_integer():
                raise ValueError(f"{dtype} cannot hold {value}. Round it, or use a float dtype.")
            value = int(value)
        if least <= value <= most:
            return value  # type: ignore[no-any-return]
        raise _out_of_range(value, dtype, least, most)

    return check


def _float_check(dtype: DType) -> Callable[[Any], float]:
    info = np.finfo(dtype)
    most = float(info.max)
    # Up to half a step past the largest value still rounds to it.
    beyond = int(most) + 2 ** (info.maxexp - info.nmant - 2)

    def check(value: Any) -> float:
        if type(value) is float and -most <= value <= most:
            return value
        number = _as_number(value)
        if beyond <= abs(number) != math.inf:
            raise _out_of_range(number, dtype, -most, most)
        return float(number)

    return check


CHECK_VALUE: dict[DType, Callable[[Any], float]] = {
    dtype: _float_check(dtype) if dtype.kind == "f" else _integer_check(dtype) for dtype in DTYPES
}
"""For each type, a function that returns a scalar fit to store, or raises."""


def filled(array: Array, is_null: Array, fill_null: Any) -> Array:
    """The same array, with a user's value in place of its nulls."""
    if is_null.any():
        try:
            array[is_null] = CHECK_VALUE[array.dtype](fill_null)
        except (ValueError, OverflowError) as error:
            raise type(error)(f"{error} That is fill_null.") from None
    return array

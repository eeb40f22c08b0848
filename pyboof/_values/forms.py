"""Brings a result into a form from which Java can give it its declared type.

A form is a list, which values.c reads. It holds: which of Python's own types can be written as they
are; a function that tags any other value; the form of the items; that of the keys; and for a
record, that of each component by name.
"""

import dataclasses
import enum
from collections.abc import Callable, Coroutine, Generator, Mapping, Sequence, Set, ValuesView
from functools import partial
from typing import Any

import numpy as np

from pyboof._arrow import frames
from pyboof._jvm.jpype_internals import JavaArray, JavaObject
from pyboof._jvm.native import _native
from pyboof._tensor import Tensor
from pyboof._values import scalars, tags, tensors
from pyboof._values.sides import Batches, Cast, Kept
from pyboof._values.tags import AS_IT_IS, SIDE, Tagged

Form = list[Any]

_SCALARS, _LISTS, _DICTS, _BYTES, _ARGUMENTS = 1, 2, 4, 8, 16


def _plain(value: Any, _: str) -> Tagged:
    """What `Python.call` gives."""
    if isinstance(value, JavaObject | Tensor | type):
        return SIDE, value
    if isinstance(value, np.generic):
        value = value.item()
    if type(value) is int:
        return scalars.integer(value)
    if value is None or type(value) in (bool, float, str):
        return AS_IT_IS, value
    if isinstance(value, Mapping):
        return AS_IT_IS, dict(value.items())
    if isinstance(value, list | tuple):
        return AS_IT_IS, list(value)
    if not tensors.is_tensor_like(value):
        return SIDE, value
    try:
        return SIDE, tensors.tensor_of(value)
    except TypeError:
        return SIDE, value  # Its elements are of a type that no tensor has.


def _fields(value: Any) -> dict[Any, Any] | None:
    if isinstance(value, Mapping):
        return dict(value.items())
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return dict(zip(value._fields, value, strict=True))
    return None


def _any(value: Any, java_type: str) -> Tagged:
    """For an Object, where values cross by value."""
    if (single := scalars.tagged(value)) is not None:
        if single[0] == tags.MISFIT:
            raise ValueError(f"Java has nothing that can hold {value!r}. Convert it in Python.")
        return single
    if isinstance(value, set | frozenset):
        return tags.SET, list(value)
    return _plain(value, java_type)


def _scalar(value: Any, _: str) -> Tagged:
    if getattr(value, "shape", None) == () and not isinstance(value, np.generic | JavaObject):
        value = np.asanyarray(value)[()]
    return scalars.tagged(value) or tags.misfit(value)


def _enum(value: Any, java_type: str) -> Tagged:
    return (AS_IT_IS, value.name) if isinstance(value, enum.Enum) else _scalar(value, java_type)


def _has_numpy_dtype(value: Any) -> bool:
    return isinstance(getattr(value, "dtype", None), np.dtype)


def _is_image(value: Any) -> bool:
    """Pillow's offer Arrow data too, but that is flat and padded."""
    return hasattr(type(value), "__array_interface__") and not hasattr(value, "dtype")


def _items(value: Any) -> list[Any] | None:
    """None for what has no items, or might have no last one."""
    if isinstance(value, str | bytes | bytearray | type):
        return None
    if frames.is_multi_index(value):  # Its tuples turn integers into floats if one is missing.
        return None
    if isinstance(value, Sequence | Set | ValuesView):
        return list(value)
    if not _has_numpy_dtype(value := frames.as_series(value)):
        if tensors.is_arrow(value) and not _is_image(value):
            from pyboof._arrow import streams  # Slow to import.

            return streams.rows_of(value)
        if not tensors.is_tensor_like(value):
            return None
    array = np.asanyarray(value)
    if array.ndim == 0:
        return None
    # Rows stay arrays, and times keep their units.
    return list(array) if array.ndim > 1 or array.dtype.kind in "Mm" else array.tolist()


def _sequence(value: Any, _: str) -> Tagged:
    if isinstance(value, JavaObject):
        return SIDE, value
    items = _items(value)
    return tags.misfit(value) if items is None else (AS_IT_IS, items)


def _array(value: Any, java_type: str) -> Tagged:
    """For an array of a primitive. What may not fit goes item by item, so Java can say where."""
    primitive, rank = java_type.partition("[")[0], java_type.count("[")
    if isinstance(value, JavaArray | np.ma.MaskedArray):
        return _sequence(value, java_type)
    if isinstance(value, bytes | bytearray) and java_type == "byte[]":
        return AS_IT_IS, bytes(value)
    if isinstance(value, memoryview) or _is_image(value):
        value = np.asarray(value)
    if frames.is_frame(value):  # Its rows are records, and Java would complain of those.
        return tags.misfit(value)
    # NumPy would take an Arrow column's nulls for NaN, and its lists for objects.
    has_more = tensors.is_arrow(value) and (getattr(value, "null_count", None) or rank > 1)
    is_plain = _has_numpy_dtype(value) or (hasattr(value, "__dlpack__") and not has_more)
    if not (is_plain and tensors.is_tensor_like(value)):
        return _sequence(value, java_type)
    array, dtypes = np.asarray(value), tensors.dtypes_of(f"{primitive}[]")
    if array.ndim != rank:
        return tags.misfit(value)
    if not tensors.keeps_values(array, dtypes):
        return _sequence(array, java_type)
    if rank == 1 and primitive != "char":
        return SIDE, Cast(tensors.tensor_of(array), java_type)
    return tags.ARRAY, [primitive, array.shape, array.astype(dtypes[0], copy=False).tobytes()]


def _mapping(value: Any, _: str) -> Tagged:
    if isinstance(value, JavaObject):
        return SIDE, value
    fields = _fields(value)
    return tags.misfit(value) if fields is None else (AS_IT_IS, fields)


def _tensor(value: Any, java_type: str, *, rounds: bool = False) -> Tagged:
    if java_type == "pyboof.Python":
        return SIDE, Kept(value)
    if value is None:
        return AS_IT_IS, None
    try:
        values = tensors.tensor_of(value)
    except TypeError:
        return (SIDE, value) if isinstance(value, JavaObject) else tags.misfit(value)
    if java_type != "pyboof.ArrowTensor":
        dtypes = tensors.dtypes_of(java_type)
        if not rounds and not tensors.keeps_values(values.to_numpy(), dtypes):
            return tags.MISFIT, f"values of {values.dtype} that are not all {dtypes[0]}"
        if (extreme := tensors.outside_range(values.to_numpy(), dtypes)) is not None:
            fix = "a wider type" if extreme == extreme else "a type of floats"
            raise OverflowError(
                f"the result holds {extreme}, which {dtypes[0]} cannot. Ask for {fix}."
            )
    return SIDE, Cast(values, java_type)


def _void(value: Any, _: str) -> Tagged:
    if isinstance(value, Coroutine | Generator):
        value.close()
        raise TypeError(
            f"the function returned a {type(value).__name__}, which nothing would run. Run it in a "
            "plain function, as with asyncio.run."
        )
    return AS_IT_IS, None


def _object(value: Any, _: str) -> Tagged:
    return (AS_IT_IS, None) if value is None else (SIDE, Kept(value))


def _table(value: Any, _: str) -> Tagged:
    from pyboof._values import tables  # Slow to import.

    if isinstance(value, JavaObject):
        return SIDE, value
    reader = tables.reader_for_java(value)
    return tags.misfit(value) if reader is None else (SIDE, Batches(reader))


_FORMS: dict[str, tuple[int, Callable[[Any, str], Tagged]]] = {
    "plain": (_SCALARS | _LISTS | _DICTS | _ARGUMENTS, _plain),
    "any": (_SCALARS | _LISTS | _DICTS | _BYTES | _ARGUMENTS, _any),
    "void": (_SCALARS, _void),
    "ignored": (_SCALARS, lambda *_: (AS_IT_IS, None)),
    "scalar": (_SCALARS, _scalar),
    "enum": (_SCALARS, _enum),
    "sequence": (_SCALARS | _LISTS, _sequence),
    "array": (_SCALARS | _LISTS, _array),
    "map": (_SCALARS | _DICTS, _mapping),
    "record": (_SCALARS | _DICTS, _mapping),
    "tensor": (0, _tensor),
    "cast": (0, partial(_tensor, rounds=True)),
    "object": (0, _object),
    "table": (_SCALARS, _table),
}


def _form(name: str, java_type: str) -> Form:
    """Its items and keys have the same form, until they are given others."""
    takes, tag = _FORMS[name]
    form: Form = [takes, lambda value: tag(value, java_type), None, None, None]
    form[2:4] = form, form
    return form


PLAIN, ANY = _form("plain", "java.lang.Object"), _form("any", "java.lang.Object")
_SCALAR, _IGNORED = _form("scalar", "java.lang.Object"), _form("ignored", "void")


def described(description: bytes) -> Form:
    """The first of the forms that Conversion.describe lists."""
    rows = _native.decode(description, ())

    def past_optionals(number: int) -> int:
        name, _, parts = rows[number]
        return past_optionals(parts["item"]) if name == "optional" else number

    forms = {i: _form(name, kind) for i, (name, kind, _) in enumerate(rows) if name != "optional"}
    for number, form in forms.items():
        name, _, numbers = rows[number]
        parts = {key: forms[past_optionals(part)] for key, part in numbers.items()}
        if name == "record":
            form[2:] = _IGNORED, _SCALAR, parts  # Java refuses a name that it does not know.
        elif parts:
            form[2:4] = parts["item"], parts.get("key", _SCALAR)
    return forms[past_optionals(0)]

"""A model's inputs and outputs, and the values that they take and give."""

import math
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from pyboof._arrow import frames
from pyboof._core.dtypes import DTYPES, Array, DType
from pyboof._sources import find_source
from pyboof._sources.values import is_sequence
from pyboof._tensor import Tensor
from pyboof.nn._onnx import graphs

_MOST_LEVELS = 64
TEXT: DType = np.dtype(str)
OpenShape = tuple[int | None, ...]
"""None is a length that the model leaves open."""

_ELEMENTS: dict[str, DType] = {
    **{f"tensor({dtype})": dtype for dtype in DTYPES},
    "tensor(float)": np.dtype("float32"),
    "tensor(double)": np.dtype("float64"),
    "tensor(string)": TEXT,
}


class Port(NamedTuple):
    graph_name: str
    dtype: DType
    shape: OpenShape | None
    """None if even the rank is open."""

    @property
    def name(self) -> str:
        return graphs.own_name(self.graph_name)

    @property
    def row(self) -> tuple[int, ...] | None:
        """The shape without axis 0, if none of that is open."""
        if self.shape is None or None in self.shape[1:]:
            return None
        return tuple(length or 0 for length in self.shape[1:])

    def fits(self, shape: tuple[int, ...]) -> bool:
        return self.shape is None or (
            len(shape) == len(self.shape)
            and all(own in (None, length) for own, length in zip(self.shape, shape, strict=True))
        )

    def taken(self, value: Any) -> Array:
        """The value as onnxruntime needs it, on its own memory if that will do."""
        if self.dtype is TEXT:
            text = text_of(value)
            return text if text.ndim > 1 else unflattened(text, self.shape)
        if isinstance(value, Tensor):
            array = value._store.array
        elif len(self.shape or ()) == 2 and (features := frames.number_columns(value)):
            if frames.hides_nulls(value):
                raise ValueError("the frame has a null, which a model cannot take. Fill it first.")
            array = np.stack([self.taken(feature) for feature in features], axis=1)
        else:
            array = find_source(value, self.dtype if self.dtype.kind == "f" else None).store.array
            if array.ndim == 1 and len(self.shape or ()) == 2 and frames.is_frame(value):
                raise ValueError(
                    f"the frame's columns, {list(value.columns)!s:.200}, are not all numbers. "
                    "Select the model's features, and cast those that are text, times, decimals or "
                    "categories."
                )
        return np.require(cast(array, self.dtype), None, ["C_CONTIGUOUS", "ALIGNED"])

    def __str__(self) -> str:
        lengths = ", ".join("?" if length is None else str(length) for length in self.shape or ())
        shape = "of any shape" if self.shape is None else f"({lengths})"
        return f"{self.name!r} {'text' if self.dtype is TEXT else self.dtype} {shape}"


def port_of(described: Any, role: str, is_scalar: bool) -> Port:
    """From onnxruntime's description, in which a scalar looks like a tensor of any rank."""
    if described.type not in _ELEMENTS:
        raise ValueError(
            f"its {role} {described.name!r} is a {described.type}, which a tensor cannot hold. "
            "Export it with tensors of numbers or text as its ends."
        )
    shape = tuple(n if isinstance(n, int) and n >= 0 else None for n in described.shape)
    return Port(described.name, _ELEMENTS[described.type], shape if shape or is_scalar else None)


def cast(values: Array, dtype: DType) -> Array:
    """Rounds a float to a narrower one, and refuses to change a number in any other way."""
    if values.dtype == dtype:
        # Any byte but 0 is true, and Pillow writes 255, but onnxruntime computes with the byte.
        is_loose = dtype.kind == "b" and values.view(np.uint8).max(initial=0) > 1
        return values.view(np.uint8).astype(bool) if is_loose else values
    with np.errstate(all="ignore"):
        result = values.astype(dtype, order="C")
        if values.dtype.kind == dtype.kind == "f":
            if not (is_changed := np.isinf(result)).any():
                return result
            is_changed &= np.isfinite(values)
        else:
            is_changed = (result.astype(values.dtype) != values) | ((result < 0) != (values < 0))
            integers, floats = (result, values) if values.dtype.kind == "f" else (values, result)
            if floats.dtype.kind == "f" and integers.dtype.kind != "b":
                # Past the integers' range a cast may stop at their end, and so come back the same.
                is_changed |= np.abs(floats) == np.inf
                is_changed |= floats >= np.float64(np.iinfo(integers.dtype).max + 1)
    if is_changed.any():
        raise ValueError(f"{dtype} cannot hold {values.flat[is_changed.argmax()]}.")
    return result


def unflattened(flat: Array, shape: OpenShape | None) -> Array:
    """In a declared shape, if its length leaves only one way to do that."""
    if shape is None or shape.count(None) > 1:
        return flat
    known = math.prod(length for length in shape if length is not None)
    lengths = [flat.size // max(known, 1) if length is None else length for length in shape]
    return flat.reshape(lengths) if math.prod(lengths) == flat.size else flat


def text_of(value: Any) -> Array:
    """An ndarray of Python's strings."""
    if not isinstance(value, np.ndarray) and not hasattr(value, "to_numpy"):
        if hasattr(value, "__arrow_c_stream__"):
            value = pa.chunked_array(value)
        elif hasattr(value, "__arrow_c_array__"):
            value = pa.array(value)
    text = np.array(_as_lists(value), object)
    for item in text.flat:
        if not isinstance(item, str):
            raise TypeError(f"{item!r:.80} is not text.")
    return text


def _as_lists(value: Any, depth: int = 0) -> Any:
    """NumPy alone would split Java's strings into characters, and read what a mask hides."""
    if type(value) is str:
        return value
    if type(value).__name__ in ("java.lang.String", "java.lang.Character"):
        return None if value == None else str(value)  # noqa: E711  (Java's null may have a type.)
    if isinstance(value, str):
        return value[:]  # Its plain text. onnxruntime would take the name of an Enum's member.
    if hasattr(type(value), "to_pylist"):
        return value.to_pylist()
    if depth > _MOST_LEVELS:
        raise ValueError(f"the text contains itself, or nests over {_MOST_LEVELS} deep.")
    if hasattr(value, "__array__"):
        # Unless asked for objects, polars makes every string as wide as the longest.
        is_numpy = isinstance(value, np.ndarray | np.generic)
        array = np.asanyarray(value, None if is_numpy else object)
        # The list has None for what a mask hides. It could not keep an empty array's shape.
        return _as_lists(array.tolist(), depth + 1) if array.size else array
    if not is_sequence(value):
        return value
    return [_as_lists(value[index], depth + 1) for index in range(len(value))]


def text_column(text: Array) -> Any:
    """Each axis after the first is a level of lists. A scalar is one row."""
    column = pa.array(text.ravel(), pa.string())
    for axis in range(text.ndim - 1, 0, -1):
        kind = pa.list_(column.type, text.shape[axis])
        column = pa.Array.from_buffers(
            kind, math.prod(text.shape[:axis]), [None], children=[column]
        )
    return column

"""Finds the columns for each of a model's inputs, and turns their rows into its values."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from pyboof._arrow import columns, metadata
from pyboof._core.dtypes import Array
from pyboof.nn._onnx import ports
from pyboof.nn._onnx.ports import TEXT, Port
from pyboof.nn._onnx.rows import squeezed

Choice = str | Sequence[str] | None
"""The column that the caller has named, the scalar columns to join, or neither."""

_NULL_ADVICE = "Fill them, or make the whole row null."
_JOINED_ROWS = 4096  # A block of this many rows stays in the processor's cache.


class NeedsChoice(ValueError):
    """An input has no column of its name. `likely` are the columns that could be joined for it."""

    def __init__(self, problem: str, likely: list[str], width: int | None) -> None:
        self.problem, self.likely, self.width = problem, likely, width
        super().__init__(f"{problem} {self.advice(f'column={likely}', 'column=NAME')}")

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.problem, self.likely, self.width)

    def advice(self, joining: str, naming: str) -> str:
        """The two are how the caller would join the likely columns, and name a single one."""
        if len(self.likely) < (self.width or 1):
            return f"Name the column that holds each row's values, with {naming}."
        if self.width in (None, len(self.likely)):
            return f"If these are its features, in this order, use: {joining:.4000}"
        return f"Keep {self.width} of these, in the model's order: {joining:.4000}"


class NeedsShape(ValueError):
    """A column's rows do not have the shape that the model takes."""


def _holds_text(kind: Any) -> bool:
    while hasattr(kind, "value_type"):
        kind = kind.value_type
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def _is_scalar(field: Any) -> bool:
    kind = field.type.value_type if pa.types.is_dictionary(field.type) else field.type
    return not getattr(kind, "storage_type", kind).num_fields


def _suits(field: Any, port: Port) -> bool:
    if port.dtype is TEXT:
        return _holds_text(field.type)
    return columns.is_tensor(field) and not metadata.holds_periods(field)


def _fits(shape: tuple[int, ...], row: tuple[int, ...]) -> bool:
    """Whether a reshape is safe. From (H, W, C) to (C, H, W) it would scramble the values."""
    found, wanted = squeezed(shape), squeezed(row)
    is_flat = len(found) < 2 or len(wanted) < 2
    return math.prod(shape) == math.prod(row) and (is_flat or found == wanted)


def could_take(port: Port, field: Any) -> bool:
    """Whether a column's type allows rows of numbers that an input takes."""
    if not columns.is_meant_as_tensor(field):
        return False
    column = columns.Column(field)
    if port.row is None:
        return not _is_scalar(field)
    return not column.is_settled or _fits(column.empty().shape[1:], port.row)


def matched(inputs: list[Port], names: list[str], choice: Choice) -> list[Choice]:
    """The choice for each input. The caller's goes to the one that has no column of its name."""
    lacking = [port for port in inputs if port.name not in names] if inputs[1:] else inputs
    if choice is not None and not lacking:
        raise ValueError(f"each input has a column of its name, so leave out {choice!r:.200}.")
    if lacking[1:]:
        raise ValueError(
            f"it has no columns for the inputs {', '.join(map(str, lacking))}. Only one input "
            "can take columns of other names, so rename them to match. "
            f"It has {columns.listed(names, lacking[0].name)}."
        )
    return [choice if choice is not None and port in lacking else port.name for port in inputs]


def require_column(port: Port, schema: Any, all_inputs: list[Port]) -> None:
    """For an input that the caller has named no column for."""
    if port.name not in schema.names:
        # In CSV, pandas' row numbers are a column with no name.
        others = {"", *columns.index_names(schema.metadata), *(each.name for each in all_inputs)}
        scalars = (field for field in schema if _is_scalar(field) and field.name not in others)
        likely = [field.name for field in scalars if _suits(field, port)]
        width = None if port.row is None else math.prod(port.row)
        found = columns.listed(schema.names, port.name)
        raise NeedsChoice(f"it has no column for the input {port}, among {found}.", likely, width)


class Input:
    """Reads one input from the batches of one schema."""

    def __init__(self, port: Port, schema: Any, choice: Choice, is_network: bool) -> None:
        self.port, self._is_joined = port, not isinstance(choice, str)
        self.names = [choice] if isinstance(choice, str) else list(choice or ())
        self.paths, self._fields = zip(
            *(columns.locate(schema, n) for n in self.names), strict=True
        )
        # A network has always had its column cast as NumPy does, and a null for a null row.
        self._is_lenient = is_network and not self._is_joined
        for name, field in zip(self.names, self._fields, strict=True):
            if self._is_joined and not _is_scalar(field):
                raise ValueError(f"its column {name!r} is {field.type}. Join only single values.")
            # pandas gives the type null to a column of nothing but None.
            if not pa.types.is_null(field.type) and not _suits(field, port):
                if self._is_lenient:
                    columns.require_tensor(schema, name)
                kind = "pandas' periods" if metadata.holds_periods(field) else field.type
                raise ValueError(
                    f"its column {name!r} is {kind}, but the input is {port}. Convert it. If it "
                    "is a partition key, store it in the files too, where it keeps its type."
                )
        if self._is_joined or _is_scalar(self._fields[0]):
            self._shaped(np.empty((0, len(self.names)) if self._is_joined else 0))
        self._readers = list(map(self._reader, self._fields))

    def _takes_nan(self, field: Any) -> bool:
        is_float = pa.types.is_floating(field.type) and self.port.dtype.kind == "f"
        return is_float and not self._is_lenient

    def _reader(self, field: Any) -> Any:
        if self.port.dtype is TEXT or pa.types.is_null(field.type):
            return None
        return columns.Column(field, math.nan if self._takes_nan(field) else None, _NULL_ADVICE)

    def null_rows(self, arrays: list[Any]) -> list[Array]:
        """Masks of the rows that get a null result."""
        return [
            array.is_null().to_numpy(zero_copy_only=False)
            for array, field in zip(arrays, self._fields, strict=True)
            if (array.null_count or pa.types.is_dictionary(array.type))
            and not self._takes_nan(field)
        ]

    def values(self, arrays: list[Any], numbers: Sequence[int] | Array) -> Array:
        """`numbers` are what an error calls the rows."""
        if self.port.row is None:  # The next batch may be padded to another length.
            self._readers = list(map(self._reader, self._fields))
        parts = [self._read(index, array, numbers) for index, array in enumerate(arrays)]
        if not self._is_joined:
            return np.require(self._shaped(parts[0]), None, ["C_CONTIGUOUS", "ALIGNED"])
        joined = np.empty((len(numbers), len(parts)), parts[0].dtype)
        for start in range(0, len(joined), _JOINED_ROWS):
            rows = slice(start, start + _JOINED_ROWS)
            np.stack([part[rows] for part in parts], axis=1, out=joined[rows])
        return self._shaped(joined)

    def _read(self, index: int, array: Any, numbers: Sequence[int] | Array) -> Array:
        values = None if self.port.dtype is TEXT else self._readers[index].read(array, numbers)
        try:
            if values is None:
                return ports.text_of(array)
            if self._is_lenient:
                return values.astype(self.port.dtype, copy=False)  # type: ignore[no-any-return]
            return ports.cast(values, self.port.dtype)
        except (ValueError, TypeError) as error:
            raise ValueError(
                f"in column {self.names[index]!r}, {error} The input is {self.port}. If the value "
                "may be changed, cast the column first."
            ) from None

    def _shaped(self, x: Array) -> Array:
        shape, row, found = self.port.shape, self.port.row, x.shape[1:]
        if row is not None and _fits(found, row):
            return x.reshape(len(x), *row)
        if row is None:
            if shape and len(found) < 2:
                found = ports.unflattened(np.empty(found, bool), shape[1:]).shape
            if not shape or self.port.fits((shape[0] or 0, *found)):
                return x.reshape(len(x), *found)
        takes = (
            f"{self.port}"
            if row is None
            else f"rows of shape {row}, or flat rows of {math.prod(row)}"
        )
        given = (
            f"{len(self.names)} columns were named"
            if self._is_joined
            else f"column {self.names[0]!r} has {found}"
        )
        advice = " Give the column its shape, or pass input_shape." if row is None else ""
        raise NeedsShape(f"the model takes {takes}, but {given}.{advice}")

"""One reader for each Arrow layout. Nested, they turn an array of rows into an ndarray.

The layouts are worked out from the Arrow specification, because pyarrow's tensor conversions
mishandle permutations, children's offsets and nulls.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from pyboof._core import memory
from pyboof._core.dtypes import CHECK_VALUE, Array, DType

RowShape = tuple[int | None, ...]
"""None is a length that no row has shown yet."""


_RAGGED = "A tensor cannot be ragged: pad the rows, or take those of one shape."
_UNEVEN = "A tensor cannot be ragged: pad the rows, or use iter_batches with batch_size=1."


class BadRow(Exception):
    """Each reader that this passes through turns `row` into its own row number."""

    def __init__(self, row: int, problem: str) -> None:
        self.row, self.problem = int(row), problem


@dataclass
class Reading:
    """What the readers of one column share."""

    fill_null: Any = None
    null_advice: str = "Pass fill_null to replace them, as pyboof.tensor(data, fill_null=0) does."
    is_incidental: bool = False
    """Whether the numbers may stand for something else, as an amount or a period does."""
    has_filled: bool = False
    copied: str | None = None
    """Why the values had to be copied, once that has happened."""


def settled(shape: RowShape) -> tuple[int, ...]:
    return tuple(length or 0 for length in shape)


def decoded(array: Any) -> Any:
    """The plain values of a dictionary-encoded or run-end-encoded array."""
    import pyarrow.compute as pc  # Slow to import, so not before it is needed.

    array.validate(full=True)  # pyarrow's kernels trust the indices.
    is_dictionary = isinstance(array, pa.DictionaryArray)
    return array.dictionary_decode() if is_dictionary else pc.run_end_decode(array)


def _renumbering(read: Callable[[], Array], row_of: Callable[[int], Any]) -> Array:
    try:
        return read()
    except BadRow as bad:
        raise BadRow(row_of(bad.row), bad.problem) from None


class Reader(ABC):
    dtype: DType

    def __init__(self, reading: Reading, dtype: DType) -> None:
        self.reading, self.dtype = reading, dtype

    @property
    @abstractmethod
    def shape(self) -> RowShape:
        """The shape of one row."""

    @property
    def names(self) -> tuple[str | None, ...]:
        return (None,) * len(self.shape)

    def forget(self) -> None:  # noqa: B027
        """Lets the next rows decide anew the lengths that the type declares to vary."""

    @abstractmethod
    def _read_valid(self, array: Any) -> Array:
        """Reads at least one row, of which none is null."""

    def read(self, array: Any) -> Array:
        if isinstance(array, pa.ExtensionArray):
            array = array.storage
        if len(array) == 0:
            return memory.allocate((0, *settled(self.shape)), self.dtype)
        if isinstance(array, pa.DictionaryArray | pa.RunEndEncodedArray):
            self.reading.copied = "it is dictionary-encoded or run-end-encoded."
            return self.read(decoded(array))
        if not array.null_count:
            return self._read_valid(array)
        array.validate(full=True)  # pyarrow's kernels trust the offsets.
        valid = array.is_valid().to_numpy(zero_copy_only=False)
        if self.reading.fill_null is None:
            problem = f"has a null, and a tensor cannot hold nulls. {self.reading.null_advice}"
            raise BadRow(int(valid.argmin()), problem)
        fill = CHECK_VALUE[self.dtype](self.reading.fill_null)
        rest = _renumbering(lambda: self.read(array.filter(valid)), lambda i: valid.nonzero()[0][i])
        values = memory.allocate((len(array), *rest.shape[1:]), self.dtype)
        values[~valid] = fill
        values[valid] = rest
        self.reading.copied, self.reading.has_filled = "its nulls had to be filled.", True
        return values


class Primitive(Reader):
    @property
    def shape(self) -> RowShape:
        return ()

    def _read_valid(self, array: Any) -> Array:
        if pa.types.is_decimal(array.type):
            self.reading.copied = "its decimals had to be converted."
            if self.dtype.kind == "f":  # Arrow's direct cast often misses the nearest float.
                array = array.cast(pa.large_string())
            try:
                array = array.cast(pa.from_numpy_dtype(self.dtype))
            except pa.ArrowInvalid:
                raise ValueError("its decimals do not fit in int64. Cast them to floats.") from None
        if pa.types.is_boolean(array.type):
            self.reading.copied = "its bools are bit-packed, and a tensor's take a byte each."
            return np.asarray(array.to_numpy(zero_copy_only=False))
        start = array.offset * self.dtype.itemsize
        return np.frombuffer(array.buffers()[1], self.dtype, len(array), start)


class Lists(Reader):
    """Lists of any kind, all of one length: the declared one, or else the first one's."""

    def __init__(self, item: Reader, length: int | None) -> None:
        super().__init__(item.reading, item.dtype)
        self.item, self.length = item, length
        self.is_declared = length is not None
        self.may_vary = False

    @property
    def shape(self) -> RowShape:
        return (self.length, *self.item.shape)

    @property
    def names(self) -> tuple[str | None, ...]:
        return (None, *self.item.names)

    def forget(self) -> None:
        if self.may_vary:
            self.length = None
        self.item.forget()

    def _read_valid(self, array: Any) -> Array:
        items, length = self._items(array)
        values = _renumbering(lambda: self.item.read(items), lambda index: index // length)
        return values.reshape((len(array), length, *values.shape[1:]))

    def _items(self, array: Any) -> tuple[Any, int]:
        """Every list's items, in order, and how many each list has."""
        rows, kind = len(array), array.type
        if pa.types.is_fixed_size_list(kind):
            length = kind.list_size
            if length != self.length:
                self.common_length(np.array([length]))
            start = array.offset * length
        else:
            is_large = pa.types.is_large_list(kind) or pa.types.is_large_list_view(kind)
            is_view = pa.types.is_list_view(kind) or pa.types.is_large_list_view(kind)
            width, buffers = (8 if is_large else 4), array.buffers()

            def integers(index: int, count: int) -> Array:
                return np.frombuffer(buffers[index], f"i{width}", count, array.offset * width)

            offsets = integers(1, rows if is_view else rows + 1)
            length = self.common_length(integers(2, rows) if is_view else np.diff(offsets))
            start = int(offsets[0]) if length else 0
            if is_view and length and (np.diff(offsets) != length).any():
                array.validate(full=True)
                self.reading.copied = "its list views are not in memory order."
                return array.flatten(), length
        items = array.values
        if start < 0 or start + rows * length > len(items):
            raise ValueError(
                f"its lists need items {start} to {start + rows * length}, "
                f"but there are {len(items)}."
            )
        return items.slice(start, rows * length), length

    def common_length(self, lengths: Array) -> int:
        """The one length of all lists so far."""
        if self.length is None:
            if lengths[0] < 0:
                raise ValueError(f"its list offsets give the negative length {lengths[0]}.")
            self.length = int(lengths[0])
        if (other := lengths != self.length).any():
            row = int(other.argmax())
            expected = "its metadata declares" if self.is_declared else "earlier ones have"
            raise BadRow(
                row,
                f"has a list of length {lengths[row]}, where {expected} {self.length}. "
                + (_UNEVEN if self.may_vary else _RAGGED),
            )
        return self.length


class Shaped(Reader):
    """Flat rows with a physical shape, whose logical axis i is physical axis `order[i]`."""

    def __init__(
        self, flat: Lists, physical: RowShape, order: tuple[int, ...], names: tuple[str | None, ...]
    ) -> None:
        super().__init__(flat.reading, flat.dtype)
        self._flat, self._physical, self._order, self._names = flat, physical, order, names

    @property
    def shape(self) -> RowShape:
        return tuple(self._physical[axis] for axis in self._order)

    @property
    def names(self) -> tuple[str | None, ...]:
        return tuple(self._names[axis] for axis in self._order)

    def positions(self) -> Array:
        """The index in a flat row of each element of a logical one."""
        physical = settled(self._physical)
        return np.arange(math.prod(physical)).reshape(physical).transpose(self._order)

    def _read_valid(self, array: Any) -> Array:
        values = self._flat.read(array).reshape((len(array), *settled(self._physical)))
        return values.transpose(0, *(axis + 1 for axis in self._order))


class VariablyShaped(Shaped):
    """Rows that each carry their own shape, which must be the same until `forget` is called."""

    def __init__(
        self,
        flat: Lists,
        shapes: Lists,
        declared: RowShape,
        order: tuple[int, ...],
        names: tuple[str | None, ...],
    ) -> None:
        super().__init__(flat, declared, order, names)
        self._shapes, self._declared = shapes, declared

    def forget(self) -> None:
        self._physical = self._declared

    def _read_valid(self, array: Any) -> Array:
        shapes = self._shapes.read(array.field("shape"))
        if (rank := shapes.shape[1]) != len(self._declared):  # Daft's type leaves the rank open.
            memory.check_rank((0,) * (rank + 1))
            self._physical = self._declared = self._names = (None,) * rank
            self._order = tuple(range(rank))
        if shapes.min(initial=0) < 0:
            raise BadRow(int((shapes < 0).any(axis=1).argmax()), "has a negative length.")
        pairs = zip(self._physical, shapes[0].tolist(), strict=True)
        physical = tuple(first if known is None else known for known, first in pairs)
        self._physical = physical
        if (other := (shapes != physical).any(axis=1)).any():
            row = int(other.argmax())
            found = tuple(shapes[row].tolist())
            raise BadRow(row, f"has shape {found}, where {physical} was expected. {_UNEVEN}")
        self._flat.length, self._flat.is_declared = math.prod(physical), True
        return super()._read_valid(array.field("data"))

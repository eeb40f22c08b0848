"""Spark ML's vectors: a struct in which each row is either dense or sparse."""

from typing import Any

import numpy as np
import pyarrow as pa

from pyboof._arrow.readers import BadRow, Lists, Reader, RowShape
from pyboof._core import memory
from pyboof._core.dtypes import Array

_SPARSE, _DENSE = 0, 1


def is_vector(kind: Any) -> bool:
    if not pa.types.is_struct(kind) or kind.names != ["type", "size", "indices", "values"]:
        return False
    tag, size, indices, values = (field.type for field in kind)
    return all(isinstance(t, pa.ListType | pa.LargeListType) for t in (indices, values)) and all(
        pa.types.is_integer(t) for t in (tag, size, indices.value_type)
    )


def _integers(array: Any) -> Array:
    """With -1 for a null, which every check below refuses."""
    return np.asarray(array.cast(pa.int64()).fill_null(-1))


def _refuse(is_bad: Array, problem: str, rows: Array | None = None) -> None:
    if is_bad.any():
        first = int(is_bad.argmax())
        raise BadRow(first if rows is None else rows[first], problem)


class Vectors(Reader):
    def __init__(self, values: Lists) -> None:
        super().__init__(values.reading, values.dtype)
        self._values = values

    @property
    def shape(self) -> RowShape:
        return self._values.shape

    def _read_valid(self, array: Any) -> Array:
        array.validate(full=True)
        tags, values = _integers(array.field("type")), array.field("values")
        if (tags == _DENSE).all():
            return self._values.read(values)
        is_sparse, counts = tags == _SPARSE, _integers(values.value_lengths())
        _refuse(~is_sparse & (tags != _DENSE), "is neither a dense nor a sparse vector.")
        sizes = np.where(is_sparse, _integers(array.field("size")), counts)
        _refuse((sizes < 0) | (counts < 0), "is a vector with no size or no values.")
        size = self._values.common_length(sizes)

        indices = array.field("indices")
        is_uneven = is_sparse & (_integers(indices.value_lengths()) != counts)
        _refuse(is_uneven, "is a sparse vector whose indices and values differ in number.")
        # The row of each stored value, and its place in that row.
        rows = np.repeat(np.arange(len(array)), counts)
        places = np.arange(len(rows)) - (np.cumsum(counts) - counts)[rows]
        places[is_sparse[rows]] = _integers(indices.filter(is_sparse).flatten())
        _refuse((places < 0) | (places >= size), f"has an index outside its size, {size}.", rows)
        try:
            stored = self._values.item.read(values.flatten())
        except BadRow as bad:
            raise BadRow(rows[bad.row], bad.problem) from None

        dense = memory.allocate((len(array), size), self.dtype)
        dense.fill(0)
        dense[rows, places] = stored
        self.reading.copied = "it has sparse vectors."
        return dense

"""Arrow's dense tensor, which is no column."""

from typing import Any

from pyboof._core.dtypes import Array, as_dtype
from pyboof._core.store import Names


def tensor_view(data: Any) -> tuple[Array, Names]:
    """The elements and axis names of a `pyarrow.Tensor`."""
    array = data.to_numpy()
    as_dtype(array.dtype)
    names = tuple(name or None for name in data.dim_names)
    return array, names if any(names) and len(names) == array.ndim else None

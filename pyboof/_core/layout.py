"""Checks the lengths and axes with which a view is reshaped, retyped or transposed."""

from typing import Any

from pyboof._core.dtypes import Array, DType
from pyboof._core.memory import has_element_strides
from pyboof._core.store import Store
from pyboof._shape import Shape, as_ints


def reshaped(store: Store, asked: tuple[int, ...]) -> Store:
    """A view of the store with these lengths, of which one may be -1."""
    size, lengths = Shape(store.shape).size, list(asked)
    if lengths.count(-1) == 1:
        known = Shape(length for length in lengths if length != -1).size
        lengths[lengths.index(-1)] = size // known if known else -1
    shape = Shape(lengths)
    if shape.size != size:
        raise ValueError(
            f"shape {asked} cannot hold the {size} elements of shape {store.shape}. "
            "Use resized() to change the number of elements."
        )
    store.check_shape(shape)
    try:
        return store.derive(store.array.reshape(shape, copy=False))
    except ValueError as error:
        raise ValueError(
            f"this tensor of shape {store.shape} has no view of shape {asked} ({error}). "
            "If it is strided, reshape its copy()."
        ) from None


def retyped(array: Array, dtype: DType) -> Array:
    """A view of the same bytes as another type."""
    problem = "its rows do not start a whole number of those elements apart"
    try:
        if has_element_strides(view := array.view(dtype)):
            return view
    except ValueError as error:
        problem = str(error).rstrip(".")
    raise ValueError(
        f"this {array.dtype} tensor of shape {array.shape} has no view as {dtype} ({problem}). "
        "Slice or reshape it so that its last axis holds whole elements, or view its copy()."
    )


def permutation(shape: Shape, axes: Any) -> tuple[int, ...]:
    """Every axis of the shape once, in the given order, or in reverse if that is None."""
    if axes is None:
        return shape.axes[::-1]
    given = as_ints(axes, "an axis")
    shape.dims(given)  # Refuses an axis that is out of range.
    order = tuple(axis % shape.rank for axis in given)
    if tuple(sorted(order)) != shape.axes:
        raise ValueError(
            f"cannot transpose shape {shape} to the axes {given}. "
            f"Give each of its {shape.rank} axes exactly once."
        )
    return order

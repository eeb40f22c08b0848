"""Shapes, and row-major arithmetic on them."""

import math
import operator
from collections.abc import Iterable
from typing import Any, Self, SupportsIndex

ShapeLike = SupportsIndex | Iterable[SupportsIndex]

MOST_AXES = 64
"""NumPy's limit on the rank of an array."""


def as_int(value: Any, what: str) -> int:
    if not isinstance(value, bool):
        try:
            return operator.index(value)
        except TypeError:
            pass
    raise TypeError(f"{what} must be an integer, but got {value!r}.")


def as_ints(values: Any, what: str) -> tuple[int, ...]:
    """Accepts one integer or an iterable of them."""
    try:
        items = iter(values)
    except TypeError:
        return (as_int(values, what),)
    return tuple(as_int(item, what) for item in items)


class Shape(tuple[int, ...]):
    """The lengths of a tensor's axes: a tuple of non-negative integers of any size.

    >>> shape = Shape((2, 3, 5))
    >>> shape.size, shape.strides, shape.ravel((1, 1, 1)), shape.unravel(21)
    (30, (15, 5, 1), 21, (1, 1, 1))
    """

    __slots__ = ()

    def __new__(cls, lengths: ShapeLike = ()) -> Self:
        checked = as_ints(lengths, "a length")
        if checked and min(checked) < 0:
            raise ValueError(f"shape {checked} has a negative length. Use lengths of 0 or more.")
        return super().__new__(cls, checked)

    @property
    def rank(self) -> int:
        """The number of axes."""
        return len(self)

    @property
    def size(self) -> int:
        """The number of elements, which is 1 at rank 0."""
        return math.prod(self)

    @property
    def axes(self) -> tuple[int, ...]:
        """The axes' numbers, from 0."""
        return tuple(range(len(self)))

    @property
    def strides(self) -> tuple[int, ...]:
        """The row-major step along each axis, in elements."""
        return tuple(math.prod(self[axis + 1 :]) for axis in range(len(self)))

    def dim(self, axis: SupportsIndex) -> int:
        """The length of one axis. A negative axis counts from the end."""
        number = as_int(axis, "an axis")
        if not -len(self) <= number < len(self):
            raise IndexError(
                f"axis {number} is out of range for shape {self}, which has {len(self)} axes."
            )
        return self[number]

    def dims(self, axes: Iterable[SupportsIndex]) -> tuple[int, ...]:
        """The lengths of several axes."""
        return tuple(self.dim(axis) for axis in axes)

    def ravel(self, coordinate: Iterable[SupportsIndex]) -> int:
        """The flat index of a full coordinate. Negative positions count from the end."""
        positions = as_ints(coordinate, "a position")
        if len(positions) != len(self):
            raise IndexError(
                f"coordinate {positions} has {len(positions)} positions, "
                f"but shape {self} needs {len(self)}."
            )
        index = 0
        for axis, (position, length) in enumerate(zip(positions, self, strict=True)):
            if not -length <= position < length:
                raise IndexError(
                    f"position {position} is out of range for axis {axis} of shape {self}."
                )
            index = index * length + position % length
        return index

    def unravel(self, index: SupportsIndex) -> tuple[int, ...]:
        """The coordinate of a flat index. A negative index counts from the end."""
        flat, size = as_int(index, "a flat index"), self.size
        if not -size <= flat < size:
            raise IndexError(
                f"flat index {flat} is out of range for shape {self}, which has {size} elements."
            )
        positions = []
        for length in reversed(self):
            flat, position = divmod(flat, length)
            positions.append(position)
        return tuple(reversed(positions))

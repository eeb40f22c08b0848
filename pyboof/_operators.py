"""Arithmetic and comparisons, which NumPy's ufuncs carry out on a tensor's own memory."""

import numbers
from typing import Any, NoReturn, Self

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from pyboof._exports import Exporter, read_only_error


def _unwrapped(value: Any) -> Any:
    return value._store.array if isinstance(value, Exporter) else value


def _has_elements(value: object) -> bool:
    """Whether comparing a tensor with the value should give a mask."""
    return isinstance(value, numbers.Number | list | tuple | range) or hasattr(value, "__array__")


class Operand(Exporter, NDArrayOperatorsMixin):
    """The part of `Tensor` that takes part in NumPy's expressions.

    The mixin turns each operator into a ufunc, and each in-place one into a ufunc with `out`.
    """

    __slots__ = ()
    __hash__ = None  # type: ignore[assignment]

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        outputs = options.pop("out", ())
        for target in inputs[:1] if method == "at" else outputs:
            # NumPy's own error would not give the fix, and for `at` it has none.
            if isinstance(target, Exporter) and not target.writable:
                raise read_only_error()
        arrays = [_unwrapped(value) for value in inputs]
        options = {name: _unwrapped(value) for name, value in options.items()}
        if not outputs:
            return getattr(ufunc, method)(*arrays, **options)
        options["out"] = tuple(_unwrapped(output) for output in outputs)
        results = getattr(ufunc, method)(*arrays, **options)
        if len(outputs) == 1:
            return results if outputs[0] is None else outputs[0]
        pairs = zip(results, outputs, strict=True)
        return tuple(result if output is None else output for result, output in pairs)

    def __imatmul__(self, other: Any) -> Self:
        # The mixin would broadcast a product of lower rank over the tensor, which NumPy refuses.
        if not self.writable:
            raise read_only_error()
        mine = self._store.array
        product = np.matmul(mine, _unwrapped(other))
        if product.shape != mine.shape:
            raise ValueError(
                f"@= cannot store a product of shape {product.shape} in a tensor of shape "
                f"{mine.shape}. Use @, which makes a new array."
            )
        np.copyto(mine, product)
        return self

    def __eq__(self, other: object) -> Any:
        """Against a number or an array, a mask. Against a tensor, one bool.

        Tensors are equal if dtype, shape and values are the same, on any backend. NaN equals NaN.
        """
        if isinstance(other, Exporter):
            return self._equals(other)
        return self._store.array == other if _has_elements(other) else NotImplemented

    def __ne__(self, other: object) -> Any:
        if isinstance(other, Exporter):
            return not self._equals(other)
        return self._store.array != other if _has_elements(other) else NotImplemented

    def _equals(self, other: Exporter) -> bool:
        if (self._store.dtype, self._store.shape) != (other._store.dtype, other._store.shape):
            return False
        mine, theirs = self._store.array, other._store.array
        return np.array_equal(mine, theirs) or (
            mine.dtype.kind == "f" and np.array_equal(mine, theirs, equal_nan=True)
        )

    def __contains__(self, value: object) -> bool:
        # A tensor is compared element by element here, as an ndarray would be.
        return _unwrapped(value) in self._store.array

    def __bool__(self) -> bool:
        if (array := self._store.array).size != 1:
            raise ValueError(
                f"the truth value of a tensor of shape {array.shape} is ambiguous. "
                "Use numpy.any(t), numpy.all(t) or t.size."
            )
        return bool(array)

    def __trunc__(self) -> NoReturn:
        # Without this, int() would read the bytes as digits. With __int__ or __float__, JPype
        # would take any tensor for a number, and could no longer choose among overloads.
        raise TypeError("a tensor is not a number. Read an element with get(0).")

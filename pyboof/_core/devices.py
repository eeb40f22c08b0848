"""Stores whose memory the CPU cannot address, and moving values between any two stores."""

from typing import Any, ClassVar, Self

import numpy as np

from pyboof._core import memory
from pyboof._core.dtypes import Array, DType
from pyboof._core.store import Store


class NotOnCpu(TypeError):
    """Something that needs the CPU's memory was asked of a device's."""


class DeviceStore:
    """The base of a `Store` on a GPU. It refuses `array`, and offers the members below instead."""

    __slots__ = ("elements",)
    backend: ClassVar[str]
    maps_files: ClassVar[bool] = False
    fits_stock_layers: ClassVar[bool] = False

    def __init__(self, elements: Any) -> None:
        self.elements = elements
        """An array of the device's own library, with NumPy's indexing and ufuncs, and DLPack."""

    @classmethod
    def check_shape(cls, shape: tuple[int, ...]) -> None:
        memory.check_rank(shape)

    @classmethod
    def adopt(cls, array: Array) -> None:
        return None

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.elements.shape)

    @property
    def dtype(self) -> DType:
        return self.elements.dtype  # type: ignore[no-any-return]

    @property
    def array(self) -> Array:
        raise self._refusal()

    def to_java(self) -> Any:
        raise self._refusal()

    def _refusal(self) -> NotOnCpu:
        return NotOnCpu(
            f"this needs memory on the CPU, but backend {self.backend!r} is on a GPU. Fetch a "
            'tensor with to(backend="arrow") or to(backend="jvm"). To put data on the GPU, load '
            f'or make it on the CPU, and then call to(backend="{self.backend}").'
        )

    def derive(self, view: Any) -> Self:
        return type(self)(view)

    @classmethod
    def can_share(cls, data: Any) -> bool:
        """Whether `data` offers, through DLPack, memory on this kind of device."""
        raise NotImplementedError

    @classmethod
    def share(cls, data: Any) -> Any:
        """Elements on the memory of something that `can_share` accepts."""
        raise NotImplementedError

    def reshaped(self, shape: tuple[int, ...]) -> Any:
        """A view of the elements in another shape. Raises `ValueError` if there is none."""
        raise NotImplementedError

    def assign(self, key: Any, values: "Values | float") -> None:
        """Casts and writes values at a checked key. They may overlap these elements."""
        raise NotImplementedError

    def read_into(self, target: Array) -> None:
        """Casts and writes the elements into an ndarray of the same shape."""
        raise NotImplementedError


Values = Array | DeviceStore
"""Something to copy from, with a shape and a dtype."""


def values_of(store: Store) -> Values:
    return store if isinstance(store, DeviceStore) else store.array


def elements_of(store: Store) -> Any:
    """The store's ndarray, or what stands for one on its device."""
    return store.elements if isinstance(store, DeviceStore) else store.array


def fetched(store: Store) -> Array:
    """An ndarray to read the values from: the store's own, or a copy if it is on a device."""
    if not isinstance(store, DeviceStore):
        return store.array
    array = memory.allocate(store.shape, store.dtype)
    store.read_into(array)
    return array


def copy_values(values: Values, target: Store) -> None:
    """Casts values into a writable store of the same shape, wherever each of them lives."""
    if isinstance(target, DeviceStore):
        target.assign(..., values)
    elif isinstance(values, DeviceStore):
        values.read_into(target.array)
    else:
        np.copyto(target.array, values, casting="unsafe")

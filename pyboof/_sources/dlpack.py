"""Takes arrays through DLPack, from the CPU or from a GPU."""

import ctypes
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from pyboof._core.dtypes import DType, needs_dtype
from pyboof._core.store import Source
from pyboof._sources import capsules
from pyboof._sources.ndarrays import from_ndarray

_HOST_DEVICES = (1, 3, 11)  # The CPU, and its memory as pinned by CUDA or ROCm.
_UNSIGNED, _BFLOAT = 1, 4  # Two values of DLDataTypeCode.
# Where the DLTensor starts in each kind of capsule.
_TENSOR_OFFSETS = {b"dltensor": 0, b"dltensor_versioned": 32}
_REFUSALS = (BufferError, RuntimeError, TypeError, ValueError)


class _TensorHead(ctypes.Structure):
    """A DLTensor, as far as its element type."""

    _fields_ = (
        ("data", ctypes.c_void_p),
        *((name, ctypes.c_int32) for name in ("device_type", "device_id", "ndim")),
        *((name, ctypes.c_uint8) for name in ("code", "bits")),
    )


class _Bits:
    """Offers a producer's array with bfloat16, which NumPy would refuse, relabelled as uint16."""

    def __init__(self, producer: Any) -> None:
        self._producer = producer
        self.is_bfloat16 = False

    def __dlpack_device__(self) -> Any:
        return self._producer.__dlpack_device__()

    def __dlpack__(self, **options: Any) -> Any:
        capsule = self._producer.__dlpack__(**options)
        for name, offset in _TENSOR_OFFSETS.items():
            if capsules.is_named(capsule, name):
                # Each export has a description of its own, so the producer's array is unchanged.
                head = _TensorHead.from_address(capsules.address_in(capsule, name) + offset)
                if (head.code, head.bits) == (_BFLOAT, 16):
                    head.code, self.is_bfloat16 = _UNSIGNED, True
        return capsule


def from_dlpack(data: Any, dtype: DType | None, fetch: bool) -> Source:
    """Data on a GPU is copied to the CPU if `fetch`, and otherwise refused."""
    device = int(data.__dlpack_device__()[0])
    if device in _HOST_DEVICES:
        try:
            return from_ndarray(np.from_dlpack(data))
        except (BufferError, RuntimeError):
            array, reason = _take(np.from_dlpack, data, dtype)  # It may be bfloat16.
            return from_ndarray(array)._replace(unshared=reason)
    if not fetch:
        raise ValueError(
            f"this {type(data).__name__} is on a GPU or other device (DLPack device type "
            f"{device}). Fetch it with copy=True or copy_from(), or move it first, as with .cpu()."
        )
    array, _ = _take(partial(np.from_dlpack, device="cpu", copy=True), data, dtype)
    return from_ndarray(array)._replace(unshared="it is on a GPU or other device.")


def _take(consume: Callable[[Any], Any], data: Any, dtype: DType | None) -> tuple[Any, str | None]:
    """The array that `consume` makes of the data, and the reason if its type had to change."""
    bits = _Bits(data)
    try:
        array = consume(bits)
    except _REFUSALS as error:
        raise TypeError(f"cannot take this {type(data).__name__} through DLPack: {error}") from None
    if not bits.is_bfloat16:
        return array, None
    if dtype is None:
        raise needs_dtype(f"the bfloat16 that this {type(data).__name__} offers through DLPack")
    wide = array.astype("uint32", order="C")
    wide <<= 16  # A bfloat16 is the upper half of a float32.
    return wide.view("float32"), "its bfloat16 had to be cast."

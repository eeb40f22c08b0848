"""The "cuda" backend: a CuPy array on an NVIDIA GPU."""

from typing import Any, ClassVar, Self

import numpy as np

from pyboof._core import memory
from pyboof._core.devices import DeviceStore, Values
from pyboof._core.dtypes import Array, DType, as_dtype

_DLPACK_DEVICES = (2, 13)  # CUDA's own memory, and its managed memory.


def _cupy() -> Any:
    """The CuPy module, if it has a GPU to work on."""
    try:
        import cupy
    except ImportError as error:
        raise ImportError(
            f'the "cuda" backend needs CuPy ({error}). '
            'Run pip install "pyboof-tensor[cuda]", or use backend="arrow".'
        ) from None
    try:
        cupy.cuda.runtime.getDeviceCount()
    except RuntimeError as error:
        raise RuntimeError(
            f'the "cuda" backend found no GPU ({error}). '
            'Check the driver and CUDA_VISIBLE_DEVICES, or use backend="arrow".'
        ) from None
    return cupy


class CudaStore(DeviceStore):
    __slots__ = ()
    backend: ClassVar[str] = "cuda"

    @classmethod
    def is_available(cls) -> bool:
        try:
            _cupy()
        except (ImportError, RuntimeError):
            return False
        return True

    @classmethod
    def allocate(cls, shape: tuple[int, ...], dtype: DType, *, zeroed: bool) -> Self:
        """Memory from CuPy's pool, on the current device."""
        cupy = _cupy()
        memory.check_extent(shape, dtype)
        try:
            return cls((cupy.zeros if zeroed else cupy.empty)(tuple(shape), dtype))
        except MemoryError as error:
            raise MemoryError(
                f"the GPU has no room for a {dtype} tensor of shape {shape} ({error}) "
                "Drop tensors that you no longer need, or work in batches."
            ) from None

    @classmethod
    def can_share(cls, data: Any) -> bool:
        return hasattr(data, "__dlpack_device__") and data.__dlpack_device__()[0] in _DLPACK_DEVICES

    @classmethod
    def share(cls, data: Any) -> Any:
        return _cupy().from_dlpack(data)

    def reshaped(self, shape: tuple[int, ...]) -> Any:
        view = self.elements.reshape(tuple(shape))
        if view.size and view.data.ptr != self.elements.data.ptr:
            raise ValueError("CuPy had to copy it")
        return view

    def assign(self, key: Any, values: Values | float) -> None:
        cupy, target = _cupy(), self.elements
        with target.device:
            if isinstance(values, DeviceStore):
                # CuPy's plain copy is undefined where the source and the target overlap.
                overlaps = cupy.may_share_memory(values.elements, target)
                target[key] = values.elements.copy() if overlaps else values.elements
            elif isinstance(values, np.ndarray):
                self._upload(key, np.asarray(values, as_dtype(values.dtype), order="C"))
            else:
                target[key] = self.dtype.type(values)

    def _upload(self, key: Any, values: Array) -> None:
        cupy, target = _cupy(), self.elements
        is_straight = key is ... and (values.shape, values.dtype) == (self.shape, self.dtype)
        if is_straight and target.flags.c_contiguous:
            target.set(values)
        else:
            staged = cupy.empty(values.shape, values.dtype)
            staged.set(values)
            target[key] = staged
        # A transfer may still be under way, and the caller is free to change the values next.
        cupy.cuda.get_current_stream().synchronize()

    def read_into(self, target: Array) -> None:
        with self.elements.device:
            values = self.elements.astype(target.dtype, order="C", copy=False)
            if target.flags.c_contiguous:
                values.get(out=target)
            else:
                target[...] = values.get()

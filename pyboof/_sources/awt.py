"""Takes a `java.awt.image.BufferedImage`, with its bands in the order red, green, blue, alpha."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from pyboof._core.dtypes import Array, DType
from pyboof._core.memory import address_of
from pyboof._core.store import Source
from pyboof._jvm.sharing.objects import is_a
from pyboof._stores.arrow import ArrowStore

FromArray = Callable[[Any, bool], Source]

# By the numbers of DataBuffer's types.
_DTYPES = tuple(map(np.dtype, ("uint8", "uint16", "int16", "int32", "float32", "float64")))
_BYTE_OF_MASK = {0xFF << 8 * byte: byte for byte in range(4)}  # The lowest byte comes first.
_IGNORE_OFFSETS = ("sun.awt.image.ByteInterleavedRaster", "sun.awt.image.ShortInterleavedRaster")
_REDRAW = "Draw it into a BufferedImage of TYPE_3BYTE_BGR or TYPE_4BYTE_ABGR"


def from_image(image: Any, from_array: FromArray, sharing_expected: bool) -> Source:
    """`from_array` takes the Java array that the pixels lie in."""
    colours, raster = image.getColorModel(), image.getRaster()
    if is_a(colours, "java.awt.image.IndexColorModel"):
        raise TypeError(f"this image's pixels are places in a palette, not colours. {_REDRAW}.")
    space = colours.getColorSpace()
    if space.getType() not in (space.TYPE_RGB, space.TYPE_GRAY):
        raise TypeError(f"this image is neither gray nor red, green and blue. {_REDRAW}.")
    if any(raster.getDataBuffer().getOffsets()) and type(raster).__name__ in _IGNORE_OFFSETS:
        raise ValueError(
            "this image's DataBuffer has an offset, which Java's getPixels counts and its getRGB "
            "does not. Give the offset in the raster's band offsets instead."
        )
    if (places := _places_of_bands(raster)) is None:
        array = _drawn(image, from_array)
    else:
        banks = {
            bank: from_array(raster.getDataBuffer().getData(bank), sharing_expected)
            for bank in {bank for bank, _ in places[1]}
        }
        dtype, starts = places
        bands = [_band(raster, banks[bank].store.array, start, dtype) for bank, start in starts]
        if len(banks) == 1 and (view := _as_one_view(bands, *banks.values())) is not None:
            return view
        array = np.stack(bands, axis=2)
    reason = f"no view of this image has its bands as red, green, blue and alpha. {_REDRAW}."
    if sharing_expected:
        warnings.warn(f"this is a copy, since {reason}", RuntimeWarning, stacklevel=6)
    return Source(ArrowStore(array), None, reason)


def _places_of_bands(raster: Any) -> tuple[DType, list[tuple[int, int]]] | None:
    """The dtype, and each band's bank and first byte. None if samples are parts of bytes."""
    model, buffer = raster.getSampleModel(), raster.getDataBuffer()
    stored, offsets = _DTYPES[buffer.getDataType()], list(buffer.getOffsets())
    if is_a(model, "java.awt.image.ComponentSampleModel"):
        pairs = zip(model.getBankIndices(), model.getBandOffsets(), strict=False)
        return stored, [(int(bank), (offsets[bank] + at) * stored.itemsize) for bank, at in pairs]
    if is_a(model, "java.awt.image.SinglePixelPackedSampleModel"):
        masks = [mask & 0xFFFFFFFF for mask in model.getBitMasks()]
        if all(mask in _BYTE_OF_MASK for mask in masks):
            first = offsets[0] * stored.itemsize
            return _DTYPES[0], [(0, first + _BYTE_OF_MASK[mask]) for mask in masks]
    return None


def _band(raster: Any, bank: Array, start: int, dtype: DType) -> Array:
    """NumPy checks that it lies inside the bank."""
    model = raster.getSampleModel()
    per_pixel = model.getPixelStride() if hasattr(model, "getPixelStride") else 1
    down, across = (int(step) * bank.itemsize for step in (model.getScanlineStride(), per_pixel))
    # A subimage has its parent's array and strides.
    start += down * (raster.getMinY() - raster.getSampleModelTranslateY())
    start += across * (raster.getMinX() - raster.getSampleModelTranslateX())
    return np.ndarray((raster.getHeight(), raster.getWidth()), dtype, bank, start, (down, across))


def _as_one_view(bands: list[Array], bank: Source) -> Source | None:
    """None unless the bands are evenly spaced."""
    whole, array = bank.store.array, bands[0]
    starts = [address_of(band) - address_of(whole) for band in bands]
    if len(steps := set(np.diff(starts).tolist())) > 1:
        return None
    if steps:
        shape, strides = (*array.shape, len(bands)), (*array.strides, *steps)
        array = np.ndarray(shape, array.dtype, whole, starts[0], strides)
    is_same_type = array.dtype == whole.dtype
    return bank._replace(store=bank.store.derive(array) if is_same_type else ArrowStore(array))


def _drawn(image: Any, from_array: FromArray) -> Array:
    """The colours with 8 bits each, as Java would draw them."""
    height, width = image.getHeight(), image.getWidth()
    packed = from_array(image.getRGB(0, 0, width, height, None, 0, width), False).store.array
    order = [2, 1, 0, 3] if image.getColorModel().hasAlpha() else [2, 1, 0]
    return packed.view(np.uint8).reshape(height, width, 4).take(order, axis=2)

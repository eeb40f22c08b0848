"""Lets a Tensor be passed straight to a parameter of one of BoofCV's or EJML's types."""

import contextlib
import warnings
from typing import Any

import jpype

from pyboof._create import tensor
from pyboof._tensor import Tensor

_IMAGES, _MATRICES = "boofcv.struct.image.", "org.ejml.data."
_SUFFIXES = {
    **{"uint8": "U8", "int8": "S8", "uint16": "U16", "int16": "S16"},
    **{"int32": "S32", "int64": "S64", "float32": "F32", "float64": "F64"},
}
_USUAL_BANDS = 4  # At most, in a picture.
# The suffixes of BoofCV's abstract classes, and the dtypes that each stands for.
_FAMILIES = {
    "I8": ("uint8", "int8"),
    "I16": ("uint16", "int16"),
    "I": ("uint8", "int8", "uint16", "int16", "int32", "int64"),
    "F": ("float32", "float64"),
}


class _Fitting(type):
    """JPype chooses among overloads with `isinstance`, so this makes that test rank and dtype."""

    rank: int
    classes: dict[str, str]

    def __instancecheck__(cls, value: Any) -> bool:
        return (
            isinstance(value, Tensor) and value.ndim == cls.rank and value.dtype.name in cls.classes
        )


def _as_one_object(given: Tensor, kind: str) -> Any:
    """The same object each time, unless Java has changed it.

    Both libraries compare objects to find out whether an output is also an input.
    """
    last = getattr(given, "_in_library", None)
    if last is not None and type(last).__name__ == kind:
        with contextlib.suppress(TypeError, ValueError):
            theirs = tensor(last, copy=False).to_numpy()
            if theirs.__array_interface__ == given.to_numpy().__array_interface__:
                return last
    given._in_library = given.to_java(kind)
    return given._in_library


def _accept(parameter: str, rank: int, classes: dict[str, str]) -> None:
    """`classes` has the Java class that a tensor of each dtype becomes."""
    fitting = _Fitting("Tensor", (), {"rank": rank, "classes": classes})
    jpype.JConversion(parameter, instanceof=fitting)(
        lambda _, given: _as_one_object(given, classes[given.dtype.name])
    )


def _as_planar(_: Any, given: Tensor) -> Any:
    if given.shape[2] <= _USUAL_BANDS < given.shape[0]:
        warnings.warn(
            f"a tensor of shape {given.shape} is taken for a Planar of {given.shape[0]} bands. If "
            "it is (height, width, bands), pass y = x.transpose(2, 0, 1).copy(), and read any "
            'output from y. If not, pass x.to_java("Planar").',
            stacklevel=2,
        )
    return _as_one_object(given, f"{_IMAGES}Planar")


def _refuse_to_guess(parameter: Any, tensor: Tensor) -> Any:
    interleaved = f"Interleaved{_SUFFIXES[tensor.dtype.name]}"
    raise TypeError(
        f"a tensor of shape {tensor.shape} can be two kinds of {parameter.__name__}. Pass "
        f'x.to_java("{interleaved}") for (height, width, bands), or x.to_java("Planar") for '
        "(bands, height, width)."
    )


def register() -> None:
    for stem, rank in (("Gray", 2), ("Interleaved", 3)):
        images = {dtype: f"{_IMAGES}{stem}{suffix}" for dtype, suffix in _SUFFIXES.items()}
        for dtype, name in images.items():
            _accept(name, rank, {dtype: name})
        for suffix, dtypes in _FAMILIES.items():
            _accept(f"{_IMAGES}{stem}{suffix}", rank, {dtype: images[dtype] for dtype in dtypes})
        _accept(f"{_IMAGES}Image{stem}", rank, images)
        if rank == 2:
            _accept(f"{_IMAGES}ImageBase", rank, images)
    of_bands = _Fitting("Tensor", (), {"rank": 3, "classes": _SUFFIXES})
    jpype.JConversion(f"{_IMAGES}Planar", instanceof=of_bands)(_as_planar)
    for name in ("ImageBase", "ImageMultiBand"):
        jpype.JConversion(_IMAGES + name, instanceof=of_bands)(_refuse_to_guess)
    for letter, dtype in (("D", "float64"), ("F", "float32")):
        for name in ("MatrixRMaj", "Matrix1Row", "MatrixD1", "Matrix"):
            _accept(f"{_MATRICES}{letter}{name}", 2, {dtype: f"{_MATRICES}{letter}MatrixRMaj"})
        _accept(f"{_MATRICES}Matrix", 2, {dtype: f"{_MATRICES}{letter}MatrixRMaj"})

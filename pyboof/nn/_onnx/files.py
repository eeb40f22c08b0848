"""Reads a model's file, with its side files. ModelFile.java does the same."""

import os
from pathlib import Path
from typing import Any, NamedTuple

from pyboof.nn._onnx import graphs, packages

_MOST_BYTES = 2**31 - 1  # Protobuf's limit on one message.


class ModelFile(NamedTuple):
    """An ONNX model, which can be edited, or else one in onnxruntime's own format."""

    proto: Any = None
    ort: bytes = b""
    folder: str | None = None
    """Set if the weights are too large to go inside the model, and stay in side files there."""

    def serialised(self) -> bytes:
        return self.ort or bytes(self.proto.SerializeToString())


def is_ort(content: bytes) -> bool:
    return content[4:8] == b"ORTM"


def name_of(path: str | os.PathLike[str]) -> str:
    if isinstance(path, bytes) and not os.path.exists(path):
        raise ValueError(f"these {len(path):,} bytes name no file. Write the model to one first.")
    return os.fsdecode(path)


def parsed(content: bytes) -> ModelFile:
    if is_ort(content):
        return ModelFile(ort=content)
    onnx = packages.onnx()
    from google.protobuf.message import DecodeError  # type: ignore[import-untyped]

    try:
        proto = onnx.load_from_string(content)
    except DecodeError:
        proto = None
    if proto is None or not proto.graph.output or not proto.opset_import:
        raise ValueError(
            "it is damaged, or is neither ONNX nor Torch7. "
            "A PyTorch checkpoint has to be exported first, with torch.onnx.export, and a "
            "scikit-learn model with skl2onnx."
        )
    graphs.tidy(proto)
    return ModelFile(proto)


def read(path: str) -> ModelFile:
    with open(path, "rb") as file:
        if (size := os.fstat(file.fileno()).st_size) > _MOST_BYTES:
            raise ValueError(f"it takes {size:,} bytes, and a model's file has at most 2 GiB.")
        model = parsed(file.read())
    if model.ort:
        return model
    onnx, folder = packages.onnx(), os.path.dirname(os.path.abspath(path))
    outside = [
        item
        for item in graphs.messages(model.proto)
        if isinstance(item, onnx.TensorProto) and item.data_location == item.EXTERNAL
    ]
    places = [{entry.key: entry.value for entry in weight.external_data} for weight in outside]
    try:
        if size + sum(_size(place, folder) for place in places) > _MOST_BYTES:
            return model._replace(folder=folder)
        for weight, place in zip(outside, places, strict=True):
            weight.raw_data = _side_bytes(place, path)
            weight.data_location = weight.DEFAULT
            weight.ClearField("external_data")
    except (OSError, ValueError) as error:
        names = ", ".join(sorted({place.get("location", "") for place in places}))
        raise ValueError(
            f"its side file of weights is missing or damaged. Keep {names:.200} beside the model. "
            f"{error}"
        ) from None
    return model


def _size(place: dict[str, str], folder: str) -> int:
    if "length" in place:
        return int(place["length"])
    whole = os.path.getsize(os.path.join(folder, place.get("location", "")))
    return whole - int(place.get("offset", 0))


def _side_bytes(place: dict[str, str], model: str) -> bytes:
    """In Hugging Face's cache a model and its side files are links, to one folder elsewhere."""
    path = Path(model).absolute()
    file = (path.parent / place.get("location", "")).resolve()
    if not any(map(file.is_relative_to, (path.parent.resolve(), path.resolve().parent))):
        raise ValueError("It is not in the model's folder.")
    offset, length = int(place.get("offset", 0)), _size(place, str(path.parent))
    if not file.is_file() or min(offset, length) < 0 or offset + length > file.stat().st_size:
        raise ValueError(f"It lacks {length:,} bytes from {offset:,} on.")
    with file.open("rb") as weights:
        weights.seek(offset)
        return weights.read(length)

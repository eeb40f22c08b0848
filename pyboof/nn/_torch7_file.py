"""The tables, objects and tensors of a Torch7 file, as Python values."""

import os
from typing import Any

import numpy as np

from pyboof._core.dtypes import Array
from pyboof._create import tensor
from pyboof._jvm import java_class
from pyboof.nn import _deepboof

# A file starts with the type of its first value: 3 for a table, and 4 for an object.
_BINARY_STARTS, _ASCII_STARTS = (b"\3\0\0\0", b"\4\0\0\0"), (b"3\n", b"4\n")
_MOST_BYTES = 2**31 - 9  # The longest Java array.


def is_torch7(path: str) -> bool:
    with open(path, "rb") as file:
        return file.read(4).startswith(_BINARY_STARTS + _ASCII_STARTS)


def read(path: str) -> Any:
    """The file's first value."""
    if (size := os.path.getsize(path)) > _MOST_BYTES:
        raise ValueError(f"it has {size:,} bytes, and a Torch7 file may have at most 2 GiB.")
    # Java cannot open every path that Python can: under the C locale, none that is not ASCII.
    with open(path, "rb") as file:
        content = file.read()
    parser_class = java_class("pyboof.internal.torch7.Parser")
    with _deepboof.python_errors("it is damaged, or holds what DeepBoof's parser cannot read"):
        parser = parser_class(content, content.startswith(_ASCII_STARTS))
    return _Values(parser).of(parser.root())


class Table:
    """A table, or an object of the class `name`. Only the fields that are asked for are read."""

    def __init__(self, parsed: Any, values: "_Values") -> None:
        self.name = str(parsed.torchName or "table")
        self._fields, self._values = parsed.map, values

    def get(self, key: str, kind: Any, default: Any = None) -> Any:
        """A field of this Python type, or `default` if it is missing or an empty tensor."""
        value = self._values.of(self._fields.get(key))
        if value is None or (isinstance(value, np.ndarray) and not value.size):
            return default
        if not isinstance(value, kind):
            raise ValueError(f"its field {key!r} has the wrong type, {type(value).__name__}.")
        return value

    def need(self, key: str, kind: Any) -> Any:
        if (value := self.get(key, kind)) is None:
            raise ValueError(f"it lacks the field {key!r}.")
        return value

    def keys(self) -> list[str]:
        return sorted(map(str, self._fields.keySet()))


class _Values:
    def __init__(self, parser: Any) -> None:
        self._parser = parser
        self._storages: dict[int, Array] = {}
        """Each is copied once: after getParameters(), all the weights lie in a single storage."""

    def of(self, parsed: Any, *, in_list: bool = False) -> Any:
        match type(parsed).__name__.removeprefix("deepboof.io.torch7.struct.Torch"):
            case "Number":
                return float(parsed.value)
            case "Boolean":
                return bool(parsed.value)
            case "String":
                return str(parsed.message)
            case "Generic":
                return Table(parsed, self) if parsed.torchName or parsed.map.size() else []
            case "List" if not in_list:  # No layer has a list of lists, and those can nest deeply.
                return [self.of(item, in_list=True) for item in parsed.list]
            case "Tensor":
                return self._tensor(parsed)
            case "FloatStorage" | "DoubleStorage" | "LongStorage":
                return self._storage(parsed)
        return None

    def _storage(self, parsed: Any) -> Array:
        if (index := int(parsed.index)) not in self._storages:
            self._storages[index] = tensor(parsed.data, backend="arrow", copy=True).to_numpy()
        return self._storages[index]

    def _tensor(self, parsed: Any) -> Array:
        shape, storage = tuple(map(int, parsed.shape)), self.of(parsed.storage)
        if 0 in shape:
            return np.empty(0)
        if storage is None:
            raise ValueError(f"a {parsed.torchName} of it has no numbers that a layer can use.")
        start, size = int(parsed.startIndex), storage.itemsize
        strides = [int(step) * size for step in self._parser.stridesOf(parsed)]
        try:
            view = np.ndarray(shape, storage.dtype, storage, start * size, strides)
        except (TypeError, ValueError):
            raise ValueError(f"a tensor of shape {shape} lies outside its storage.") from None
        if view.size > storage.size:
            raise ValueError(f"a tensor of shape {shape} has only {storage.size} stored elements.")
        return view

"""The tables, objects and tensors of a Torch7 file, as File:writeObject lays them out."""

import os
import re
from collections.abc import Generator
from typing import Any, NamedTuple

import numpy as np

from pyboof._core.dtypes import Array
from pyboof._shape import MOST_AXES
from pyboof.nn._torch7.tokens import Tokens

_NIL, _NUMBER, _STRING, _TABLE, _OBJECT, _BOOLEAN, _OLDEST_FUNCTION, *_FUNCTIONS = range(9)
# A file starts with the type of its first value.
_BINARY_STARTS, _ASCII_STARTS = (b"\3\0\0\0", b"\4\0\0\0"), (b"3\n", b"4\n")
_MOST_BYTES = 2**31 - 9  # The longest Java array.
_MOST_DEPTH = 20_000
_BUILT_IN = re.compile(r"torch\.(?:Cuda)?(\w*)(Tensor|Storage)")
_ELEMENTS = {
    **{"": "<f4", "Half": "<f2", "Float": "<f4", "Double": "<f8"},
    **{"Byte": "u1", "Char": "i1", "Short": "<i2", "Int": "<i4", "Long": "<i8"},
}

_Reading = Generator[None, Any, Any]
"""Yields whenever it needs the file's next value, so that deep nesting takes no stack."""


class _Tensor(NamedTuple):
    name: str
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    start: int
    storage: Any

    def array(self) -> Array:
        shape, storage = self.shape, self.storage
        if not shape or 0 in shape:
            return np.empty(0)
        if not isinstance(storage, np.ndarray):
            raise ValueError(f"a {self.name} of it has no numbers that a layer can use.")
        strides = [step * storage.itemsize for step in self.strides]
        try:
            view = np.ndarray(shape, storage.dtype, storage, self.start * storage.itemsize, strides)
        except (TypeError, ValueError):
            raise ValueError(f"a tensor of shape {shape} lies outside its storage.") from None
        if view.size > storage.size:
            raise ValueError(f"a tensor of shape {shape} has only {storage.size} stored elements.")
        return view


class Table:
    """A table, or an object of the class `name`."""

    def __init__(self, name: str, fields: dict[Any, Any]) -> None:
        self.name, self.fields = name, fields

    def get(self, key: str, kind: Any, default: Any = None) -> Any:
        """A field of this Python type, or `default` if it is missing or an empty tensor."""
        value = self.fields.get(key)
        if isinstance(value, _Tensor):
            value = value.array()
        elif isinstance(value, Table) and value.name == "table":
            places = range(1, len(value.fields) + 1)
            if value.fields.keys() == set(places):
                value = [value.fields[place] for place in places]
        if value is None or (isinstance(value, np.ndarray) and not value.size):
            return default
        if not isinstance(value, kind):
            raise ValueError(f"its field {key!r} has the wrong type, {type(value).__name__}.")
        return value

    def need(self, key: str, kind: Any) -> Any:
        if (value := self.get(key, kind)) is None:
            raise ValueError(f"it lacks the field {key!r}.")
        return value

    def class_of(self, key: str) -> str:
        """The name of a field's class, even if it is an empty tensor."""
        return getattr(self.fields.get(key), "name", "")


def is_torch7(path: str) -> bool:
    with open(path, "rb") as file:
        return file.read(4).startswith(_BINARY_STARTS + _ASCII_STARTS)


def read(path: str) -> Any:
    """The file's first value."""
    with open(path, "rb") as file:
        if (size := os.fstat(file.fileno()).st_size) > _MOST_BYTES:
            raise ValueError(f"it has {size:,} bytes, and a Torch7 file may have at most 2 GiB.")
        content = file.read()
    try:
        return _Parser(Tokens(content, content.startswith(_ASCII_STARTS))).first_value()
    except (ValueError, OverflowError) as error:
        raise ValueError(f"it is damaged, or holds what only Lua can read: {error}.") from None


class _Parser:
    def __init__(self, tokens: Tokens) -> None:
        self._tokens = tokens
        self._numbered: dict[int, Any] = {}

    def first_value(self) -> Any:
        unfinished, value = [self._value()], None
        while unfinished:
            try:
                unfinished[-1].send(value)
            except StopIteration as finished:
                unfinished.pop()
                value = finished.value
            else:
                unfinished.append(self._value())
                value = None
            if len(unfinished) > _MOST_DEPTH:
                raise ValueError("its tables are nested too deeply")
        return value

    def _value(self) -> _Reading:
        tokens = self._tokens
        if (kind := tokens.integer()) == _NIL:
            return None
        if kind in (_NUMBER, _STRING):
            return tokens.number() if kind == _NUMBER else tokens.text()
        if kind == _BOOLEAN:
            return tokens.integer() != 0
        if kind == _OLDEST_FUNCTION:
            return (yield from self._function())
        if kind not in (_TABLE, _OBJECT, *_FUNCTIONS):
            raise ValueError(f"a value has the unknown type {kind}")
        if (number := tokens.integer()) not in self._numbered:
            # What holds itself finds nil there. No layer computes with such a field.
            self._numbered[number] = None
            rest = {_TABLE: self._table, _OBJECT: self._object}.get(kind, self._function)
            self._numbered[number] = yield from rest()
        return self._numbered[number]

    def _function(self) -> _Reading:
        self._tokens.text()  # Its code is never run, and nor are its upvalues needed.
        yield

    def _table(self) -> _Reading:
        fields = {}
        for _ in range(self._tokens.integer()):
            key, value = (yield), (yield)
            fields[key if isinstance(key, str | float) else object()] = value
        return Table("table", fields)

    def _object(self) -> _Reading:
        tokens = self._tokens
        if (name := tokens.text()).startswith("V "):  # Old files give no version.
            name = tokens.text()
        if not (built_in := _BUILT_IN.fullmatch(name)) or built_in[1] not in _ELEMENTS:
            content = yield
            return Table(name, content.fields if isinstance(content, Table) else {})
        if built_in[2] == "Storage":
            return tokens.array(_ELEMENTS[built_in[1]], tokens.long())
        if not 0 <= (rank := tokens.integer()) <= MOST_AXES:
            raise ValueError(f"a tensor has {rank} axes")
        *sizes, start = (tokens.long() for _ in range(2 * rank + 1))
        if (largest := max(map(abs, [*sizes, start]))) >= 2**31:
            raise ValueError(f"a tensor's layout has the number {largest}")
        return _Tensor(name, tuple(sizes[:rank]), tuple(sizes[rank:]), start - 1, (yield))

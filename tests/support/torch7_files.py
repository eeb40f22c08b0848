"""Writes Python values as Torch7's File:writeObject does, in binary or in ASCII."""

import struct
from typing import NamedTuple

import numpy as np

NIL, NUMBER, STRING, TABLE, OBJECT, BOOLEAN, FUNCTION = 0, 1, 2, 3, 4, 5, 8
ELEMENTS = {"f": "Float", "d": "Double", "l": "Long", "i": "Int", "B": "Byte", "b": "Char"}


class Module(NamedTuple):
    name: str
    fields: dict


class Storage(NamedTuple):
    values: np.ndarray


class View(NamedTuple):
    """A tensor, in any layout."""

    storage: Storage | None
    shape: tuple
    strides: tuple
    offset: int = 0


class Function(NamedTuple):
    code: bytes


def module(name, **fields):
    return Module(name if "." in name else f"nn.{name}", fields)


def sequential(*modules):
    return module("Sequential", modules=list(modules))


def sizes(*lengths):
    return Storage(np.array(lengths, np.int64))


class Writer:
    def __init__(self, *, text=False, cuda=False, versions=True):
        self.text, self.cuda, self.versions = text, cuda, versions
        self.content, self.seen = bytearray(), {}

    def numbers(self, code, values):
        if not self.text or code in "Bb":
            self.content += struct.pack(f"<{len(values)}{code.replace('l', 'q')}", *values)
        else:
            spelling = {"f": "{:.9g}", "d": "{:.17g}"}.get(code, "{}")
            self.content += " ".join(map(spelling.format, values)).encode()
        if self.text and len(values):
            self.content += b"\n"

    def integer(self, value):
        self.numbers("i", [value])

    def string(self, data):
        self.integer(len(data))
        self.numbers("B", data)

    def is_new(self, kind, value):
        """Writes the type and the number. What was written before gets nothing more."""
        is_new = id(value) not in self.seen
        self.integer(kind)
        self.integer(self.seen.setdefault(id(value), (len(self.seen) + 1, value))[0])
        return is_new

    def header(self, name):
        if self.versions:
            self.string(b"V 1")
        if self.cuda:
            name = name.replace("torch.Float", "torch.Cuda")
            name = name.replace("torch.LongTensor", "torch.CudaLongTensor")
        self.string(name.encode())

    def write(self, value):
        match value:
            case None:
                self.integer(NIL)
            case bool():
                self.integer(BOOLEAN)
                self.integer(int(value))
            case int() | float():
                self.integer(NUMBER)
                self.numbers("d", [value])
            case str():
                self.integer(STRING)
                self.string(value.encode())
            case np.ndarray():
                dense = np.ascontiguousarray(value)
                strides = [step // dense.itemsize for step in dense.strides]
                self.write(View(Storage(dense.ravel()), dense.shape, strides))
            case Function() if self.is_new(FUNCTION, value):
                self.string(value.code)
                self.write([])
            case Module() if self.is_new(OBJECT, value):
                self.header(value.name)
                self.write(value.fields)
            case Storage() if self.is_new(OBJECT, value):
                self.header(f"torch.{ELEMENTS[value.values.dtype.char]}Storage")
                self.numbers("l", [value.values.size])
                self.numbers(value.values.dtype.char, value.values.tolist())
            case View() if self.is_new(OBJECT, value):
                element = ELEMENTS[value.storage.values.dtype.char] if value.storage else "Float"
                self.header(f"torch.{element}Tensor")
                self.integer(len(value.shape))
                for numbers in (value.shape, value.strides, [value.offset + 1]):
                    self.numbers("l", numbers)
                self.write(value.storage)
            case dict() | list() if self.is_new(TABLE, value):
                self.integer(len(value))
                for key, item in value.items() if isinstance(value, dict) else enumerate(value, 1):
                    self.write(key)
                    self.write(item)


def save(path, value, **options):
    writer = Writer(**options)
    writer.write(value)
    path.write_bytes(writer.content)
    return path

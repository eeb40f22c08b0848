"""`pyboof show`: describes a file, a folder or a model."""

import argparse
import os
import sys
from typing import Any

import numpy as np

from pyboof._arrow import columns
from pyboof._commands import models
from pyboof._core import printing
from pyboof._files import errors
from pyboof._files.read.dataset import DataSet, Wanted
from pyboof._files.read.joining import TensorColumn
from pyboof._files.read.streaming import Piece

_CHECKED_BYTES = 64 << 20
_SHOWN_VALUES = 6


def add_to(commands: Any) -> None:
    parser = commands.add_parser("show", help="describe a file's or folder's tensors, or a model")
    parser.add_argument("file", help="a file, a folder or a model")
    models.add_input_shape(parser)
    parser.set_defaults(action=_run)


def _run(arguments: argparse.Namespace) -> int:
    path = arguments.file
    if arguments.input_shape or (path.lower().endswith(models.SUFFIXES) and os.path.isfile(path)):
        print(models.describe(models.load(path, arguments.input_shape)))
        return 0
    data = DataSet(path)
    schema, rows = data.outline()
    with errors.naming(data.name):
        fields = {".".join(steps): field for steps, field in columns.walk(schema)}
        # A column that some files lack must not keep the others from being described.
        tensors = [
            Wanted(name, field, is_tensor=True, is_optional=name in schema.names)
            for name, field in fields.items()
            if columns.is_tensor(field)
        ]
    if data.parts[0].folder is not None:
        print(f"{len(data.parts):,} {'files' if data.parts[1:] else 'file'}, {rows:,} rows")
        for name, field in fields.items():
            if not columns.is_tensor(field):
                print(f"{name}: {field.type!s:.200}, no tensor")
    is_array = len(schema) == 1 and next(data.tables())[1].is_lone
    code = 0
    # With no tensor column, asking for the only one gives the error that lists the others.
    for group in data.aligned(tensors or data.choose(None)):
        rows = data.declared(group).rows or 0
        for wanted, sample in zip(group, _samples(data, group), strict=True):
            name = "(array)" if is_array else wanted.name
            if sample.error is None:
                print(f"{name}: {sample.describe(rows)}")
            else:
                print(f"{name}: {sample.error}", file=sys.stderr)
                code = 1
    return code


class _Sample:
    """What the leading rows show of one column."""

    def __init__(self, wanted: Wanted, index: int) -> None:
        self._column = TensorColumn(wanted, index, None)
        self._values: list[Any] = []
        self._rows, self._has_rows = 0, True
        self.error: ValueError | None = None

    def add(self, piece: Piece) -> None:
        try:
            if self.error is None and (block := self._column.read(piece)) is not None:
                self._values.extend(block.flat[: _SHOWN_VALUES + 1 - len(self._values)])
                self._rows, self._has_rows = self._rows + piece.rows, block.ndim > 0
        except ValueError as error:
            self.error = error

    def describe(self, rows: int) -> str:
        dtype, row_shape = self._column.kind
        shape = (rows, *row_shape) if self._has_rows else ()
        names = f", names {self._column.names}" if self._column.names else ""
        scope = f" (checked in the first {self._rows:,} rows)" if self._rows != rows else ""
        values = printing.preview(np.array(self._values, dtype), _SHOWN_VALUES)
        return f"shape {shape}, {dtype}{names}{scope}\n  {values}"


def _samples(data: DataSet, group: list[Wanted]) -> list[_Sample]:
    samples, size = [_Sample(wanted, index) for index, wanted in enumerate(group)], 0
    for piece in data.pieces(group):
        for sample in samples:
            sample.add(piece)
        if (size := size + piece.size) > _CHECKED_BYTES:
            break
    return samples

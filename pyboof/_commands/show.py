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
from pyboof._files.dataset import DataSet, Wanted
from pyboof._files.joining import TensorColumn

_CHECKED_BYTES = 64 << 20


def add_to(commands: Any) -> None:
    parser = commands.add_parser("show", help="describe a file's or folder's tensors, or a model")
    parser.add_argument("file", metavar="PATH")
    models.add_input_shape(parser)
    parser.set_defaults(action=_run)


def _run(arguments: argparse.Namespace) -> int:
    path = arguments.file
    if arguments.input_shape or (path.lower().endswith(models.SUFFIXES) and os.path.isfile(path)):
        print(repr(models.load(path, arguments.input_shape)))
        return 0
    data = DataSet(path)
    schema, rows = data.outline()
    with errors.naming(data.name):
        fields = {".".join(path): field for path, field in columns.walk(schema)}
        tensors = [Wanted(name, f, True) for name, f in fields.items() if columns.is_tensor(f)]
    if data.parts[0].name.startswith(f"{path.rstrip('/')}/"):
        print(f"{len(data.parts):,} {'files' if data.parts[1:] else 'file'}, {rows:,} rows")
        for name, field in fields.items():
            if not columns.is_tensor(field):
                print(f"{name}: {field.type!s:.200}, no tensor")
    is_lone = all(table.is_lone for _, table in data.tables())
    code = 0
    # With no tensor column, asking for the only one gives the error that lists the others.
    for wanted in tensors or data.choose(None):
        name = "(array)" if is_lone and wanted is tensors[0] else wanted.name
        try:
            print(f"{name}: {_describe(data, wanted)}")
        except ValueError as error:
            print(f"{name}: {error}", file=sys.stderr)
            code = 1
    return code


def _describe(data: DataSet, wanted: Wanted) -> str:
    """The declared row count, with the shape that the leading rows bear out."""
    column, rows = TensorColumn(wanted, 0, None), data.declared([wanted]).rows
    leading: list[Any] = []
    size = checked = 0
    has_rows = True
    for piece in data.pieces([wanted]):
        block = column.read(piece)
        assert block is not None  # Without fill_null, a null row raises.
        leading += list(block.flat[: max(7 - len(leading), 0)])
        has_rows, checked, size = block.ndim > 0, checked + piece.rows, size + piece.size
        if size > _CHECKED_BYTES:
            break
    dtype, row_shape = column.kind
    names = f", names {column.names}" if column.names else ""
    scope = f" (checked in the first {checked:,} rows)" if checked != rows else ""
    shape = (rows, *row_shape) if has_rows else ()
    return f"shape {shape}, {dtype}{names}{scope}\n  {printing.preview(np.array(leading, dtype))}"

"""Formats of dense arrays, seen as tables: `.npy` and Arrow's tensor message."""

import contextlib
import math
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from pyboof._arrow import columns, export
from pyboof._arrow.columns import Path
from pyboof._arrow.dense import tensor_view
from pyboof._core.dtypes import Array, DType, as_dtype
from pyboof._core.store import Names
from pyboof._files import errors
from pyboof._files.formats import ipc_headers, npy
from pyboof._files.formats.table import Chunks, Table
from pyboof._files.mapping import Mapping

LONE_NAME = "x"

_BLOCK_BYTES = 1 << 20


class Member(NamedTuple):
    shape: tuple[int, ...]
    dtype: DType
    blocks: Callable[[int], Iterator[Array]]
    """Reads it in blocks of so many rows. What is in memory already comes as one block."""

    @property
    def rows(self) -> int:
        return self.shape[0] if self.shape else 1

    @property
    def row_bytes(self) -> int:
        return math.prod(self.shape[1:]) * self.dtype.itemsize

    def arrow_type(self, names: Names) -> Any:
        if self.dtype.kind in "USMm" and len(self.shape) < 2:
            with contextlib.suppress(pa.ArrowException):
                return pa.from_numpy_dtype(self.dtype)
        try:
            return export.column_type(self.shape or (1,), as_dtype(self.dtype), names)
        except OverflowError:  # The rows are too long for Arrow's tensor type.
            return pa.large_list(pa.from_numpy_dtype(as_dtype(self.dtype)))
        except TypeError:
            return pa.opaque(pa.null(), f"{self.dtype!s:.80}", "NumPy")

    def field(self, name: str) -> "Member":
        kind = self.dtype[name]
        return Member(
            self.shape + kind.shape, kind.base, lambda n: (b[name] for b in self.blocks(n))
        )

    def chunks(self, rows: int) -> Iterator[Any]:
        if self.dtype.kind in "biuf":
            return self.blocks(rows)
        if isinstance(self.arrow_type(None), pa.OpaqueType):
            as_dtype(self.dtype)  # Raises, so that a pickle is never even read.
        return map(as_arrow, self.blocks(rows))


def _in_whole_units(times: DType) -> DType:
    return np.dtype(f"{times.kind}8[{np.datetime_data(times)[0]}]")


def as_arrow(block: Array) -> Any:
    """Text, bytes or times."""
    if block.dtype.kind == "T":  # pyarrow 25 does not know NumPy's text of any length.
        return pa.array(block.tolist(), pa.string(), from_pandas=True)
    values = block.reshape(-1).astype(block.dtype.newbyteorder("="))
    if values.dtype.kind == "U" and np.asarray(values).view("u4").max(initial=0) > sys.maxunicode:
        raise ValueError("it is damaged: its text is not Unicode.")
    if values.dtype.kind in "US":  # pyarrow itself would end each value at its first zero.
        return pa.array(values.tolist(), pa.from_numpy_dtype(values.dtype))
    if values.dtype.kind in "Mm":  # pyarrow would read M8[10ms] as M8[ms].
        values = values.astype(_in_whole_units(values.dtype), copy=False)
    try:
        return pa.array(values)
    except pa.ArrowNotImplementedError:
        raise TypeError(f"Arrow has no {values.dtype}. Cast it to seconds with astype.") from None


class Arrays(Table):
    def __init__(self, members: dict[str, Member], size: int, names: Names = None) -> None:
        self._members, self.stored_bytes, self.names = members, size, names
        self.schema = pa.schema({name: m.arrow_type(names) for name, m in members.items()})
        counts = {member.rows for member in members.values()}
        self.rows, self.is_aligned = max(counts, default=0), len(counts) < 2

    def rows_in(self, paths: Sequence[Path]) -> int | None:
        counts = {self._members[name].rows: name for (name,) in paths}
        if len(counts) > 1:
            lengths = columns.listed([f"{name}: {rows}" for rows, name in counts.items()])
            raise ValueError(f"its arrays differ in length: {lengths}. Read them one at a time.")
        return next(iter(counts), self.rows)

    def unpacked_bytes(self, paths: Sequence[Path]) -> int:
        members = (self._members[name] for (name,) in paths)
        return 0 if self.mapping else sum(member.rows * member.row_bytes for member in members)

    def spans(self, paths: Sequence[Path]) -> Iterator[Iterator[Chunks]]:
        members = [self._members[name] for (name,) in paths]
        row_bytes = sum(member.row_bytes for member in members)
        rows = max(_BLOCK_BYTES // row_bytes if row_bytes else self.rows or 0, 1)
        yield map(list, zip(*(member.chunks(rows) for member in members), strict=True))


def _one_array(member: Member, size: int, mapping: Mapping | None, names: Names = None) -> Table:
    if member.dtype.names and not member.dtype.hasobject:
        table = Arrays({name: member.field(name) for name in member.dtype.names}, size)
    else:
        as_dtype(member.dtype)
        table = Arrays({LONE_NAME: member}, size, names)
        table.is_lone = True
    table.mapping = mapping
    return table


def open_npy(file: Any, mapping: Mapping | None) -> Table:
    size = file.size()
    header = npy.read_header(file.read_at(min(npy.MOST_HEADER_BYTES, size), 0), size)

    def blocks(rows: int) -> Iterator[Array]:
        if mapping is None:
            return npy.read_blocks(file.get_stream(0, size), header, rows)
        return iter([header.view(mapping.buffer, header.start)])

    return _one_array(Member(header.shape, header.dtype, blocks), size, mapping)


def open_tensor_message(file: Any, mapping: Mapping | None) -> Table:
    if mapping is None:
        errors.check_fits(file.size(), advice=errors.MAP_IT)
        file.seek(0)
    source = pa.BufferReader(mapping.buffer if mapping else file.read_buffer())
    array, names = tensor_view(pa.ipc.read_tensor(source))
    if array.flags.forc and ipc_headers.message_at(file, 0, file.size()).body >= array.nbytes + 64:
        raise ValueError(f"it is damaged: it has more values than its shape, {array.shape}, holds.")
    member = Member(array.shape, array.dtype, lambda _: iter([array]))
    return _one_array(member, file.size(), mapping, names)

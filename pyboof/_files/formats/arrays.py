"""Formats of dense arrays, seen as tables: `.npy`, `.npz` and Arrow's tensor message."""

import contextlib
import lzma
import math
import shutil
import struct
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, BinaryIO, NamedTuple

import pyarrow as pa

from pyboof._arrow import columns, export
from pyboof._arrow.columns import Path
from pyboof._arrow.dense import tensor_view
from pyboof._core.dtypes import Array, DType, as_dtype
from pyboof._core.store import Names
from pyboof._files import errors
from pyboof._files.formats import npy
from pyboof._files.formats.table import Chunks, Table
from pyboof._files.mapping import Mapping

LONE_NAME = "x"

_BLOCK_BYTES = 1 << 20


class _Member(NamedTuple):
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

    def field(self, name: str) -> "_Member":
        kind = self.dtype[name]
        return _Member(
            self.shape + kind.shape, kind.base, lambda n: (b[name] for b in self.blocks(n))
        )

    def chunks(self, rows: int) -> Iterator[Any]:
        if self.dtype.kind in "biuf":
            return self.blocks(rows)
        if isinstance(self.arrow_type(None), pa.OpaqueType):
            as_dtype(self.dtype)  # Raises, so that a pickle is never even read.
        return map(_as_arrow, self.blocks(rows))


def _as_arrow(block: Array) -> Any:
    """Text, bytes or times."""
    values = block.reshape(-1).astype(block.dtype.newbyteorder("="))
    if values.dtype.kind == "U" and values.view("u4").max(initial=0) > sys.maxunicode:
        raise ValueError("it is damaged: its text is not Unicode.")
    return pa.array(values)


class Arrays(Table):
    def __init__(self, members: dict[str, _Member], size: int, names: Names = None) -> None:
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


def _one_array(member: _Member, size: int, mapping: Mapping | None, names: Names = None) -> Table:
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

    return _one_array(_Member(header.shape, header.dtype, blocks), size, mapping)


def open_tensor_message(file: Any, mapping: Mapping | None) -> Table:
    if mapping is None:
        errors.check_fits(file.size(), advice=errors.MAP_IT)
        file.seek(0)
    source = pa.BufferReader(mapping.buffer if mapping else file.read_buffer())
    array, names = tensor_view(pa.ipc.read_tensor(source))
    member = _Member(array.shape, array.dtype, lambda _: iter([array]))
    return _one_array(member, file.size(), mapping, names)


@contextlib.contextmanager
def _unzipping() -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, lzma.LZMAError, struct.error, EOFError):
        raise ValueError("its zip archive is truncated or damaged.") from None
    except RuntimeError:
        raise ValueError("its zip archive is encrypted, or packed in an unknown way.") from None


def open_npz(file: Any) -> Table:
    def blocks(entry: zipfile.ZipInfo, header: npy.Header, rows: int) -> Iterator[Array]:
        with _unzipping(), archive.open(entry) as member:
            yield from npy.read_blocks(member, header, rows)

    members = {}
    with _unzipping():
        archive = zipfile.ZipFile(file)
        for entry in archive.infolist():
            if entry.filename.endswith(".npy") and not entry.filename.startswith("__MACOSX/"):
                with archive.open(entry) as member:
                    header = npy.read_header(member.read(npy.MOST_HEADER_BYTES), entry.file_size)
                name = entry.filename.removesuffix(".npy")
                members[name] = _Member(header.shape, header.dtype, partial(blocks, entry, header))
    if not members:
        raise ValueError("it is a zip archive with no .npy arrays in it, so it is not an .npz.")
    return Arrays(members, file.size())


def write_npz(file: BinaryIO, arrays: dict[str, Array]) -> None:
    with zipfile.ZipFile(file, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                npy.write(member, array)


def stream_npz(file: BinaryIO, batches: Iterable[dict[str, Array]], folder: str) -> None:
    """An archive holds one column after another, so each waits in a scratch file in `folder`."""
    with contextlib.ExitStack() as stack:
        spools: dict[str, tuple[Any, npy.Appender]] = {}
        for batch in batches:
            for name, block in batch.items():
                if name not in spools:
                    spool = stack.enter_context(tempfile.TemporaryFile(dir=folder))
                    spools[name] = spool, npy.Appender(spool)
                spools[name][1].append(block)
        archive = stack.enter_context(zipfile.ZipFile(file, "w"))
        for name, (spool, appender) in spools.items():
            appender.write_header()
            spool.seek(0)
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                shutil.copyfileobj(spool, member)

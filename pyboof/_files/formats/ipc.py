"""Arrow IPC files and streams."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, BinaryIO

import pyarrow as pa

from pyboof._arrow.columns import Path
from pyboof._files import errors
from pyboof._files.formats import ipc_headers
from pyboof._files.formats.table import Chunks, Table, chunks_of
from pyboof._files.mapping import Mapping


def _widths(kind: Any) -> Iterator[int]:
    """The least bytes for a value of a type, and then for one of each child, depth first."""
    if isinstance(kind, pa.BaseExtensionType):
        kind = kind.storage_type
    is_fixed = pa.types.is_primitive(kind) or isinstance(kind, pa.FixedSizeBinaryType)
    yield max(kind.bit_width // 8, 1) if is_fixed and kind != pa.null() else 0
    for index in range(kind.num_fields):
        yield from _widths(kind.field(index).type)


class Ipc(Table):
    def __init__(self, file: Any, mapping: Mapping | None, is_stream: bool) -> None:
        self._file, self._is_stream, self.stored_bytes = file, is_stream, file.size()
        self.rows = 0
        for header in self._headers():
            self.rows += header.rows
            self.is_packed |= header.is_compressed
        self.mapping = None if self.is_packed else mapping
        self._reader = self._open(None)
        self.schema = self._reader.schema
        if self.rows == 0:  # It will never be read, so pyarrow has to check it now.
            self._open(None).read_all().validate()
        if not is_stream and (first := ipc_headers.leading_schema(file, self.stored_bytes)):
            leading = pa.ipc.open_stream(file.read_at(len(first), first.start)).schema
            if list(leading) != list(self.schema):
                raise ValueError("it is damaged: its two copies of its schema differ.")

    def _headers(self) -> Iterator[ipc_headers.Message]:
        # From the file and not its mapping, where each header would bring in the pages around it.
        read = ipc_headers.stream_batches if self._is_stream else ipc_headers.file_batches
        return read(self._file, self.stored_bytes)

    def _open(self, options: Any) -> Any:
        source = self._file if self.mapping is None else pa.BufferReader(self.mapping.buffer)
        if self._is_stream:
            return pa.ipc.open_stream(source.get_stream(0, source.size()), options=options)
        return pa.ipc.open_file(source, options=options)

    def _batch_bytes(self, paths: Sequence[Path]) -> Iterator[int]:
        names = {path[0] for path in paths}
        widths = [width * (f.name in names) for f in self.schema for width in _widths(f.type)]
        for header in self._headers():
            yield sum(width * length for width, length in zip(widths, header.lengths, strict=False))

    def unpacked_bytes(self, paths: Sequence[Path]) -> int:
        return sum(self._batch_bytes(paths)) if self.is_packed else 0

    def spans(self, paths: Sequence[Path]) -> Iterator[Iterator[Chunks]]:
        if self.is_packed:
            advice = "Even iter_batches unpacks a batch whole, so write smaller ones."
            errors.check_fits(max(self._batch_bytes(paths)), "one compressed batch", advice)
        if self.mapping is None:
            indices = sorted({self.schema.get_field_index(path[0]) for path in paths})
            reader = self._open(pa.ipc.IpcReadOptions(included_fields=indices))
        else:
            # Given a choice of columns, pyarrow would copy them out of the mapping.
            reader = self._open(None) if self._is_stream else self._reader
        if not self._is_stream:
            reader = map(reader.get_batch, range(reader.num_record_batches))
        yield (chunks_of(batch, paths) for batch in reader)


def write(file: BinaryIO, schema: Any, batches: Iterable[Any], is_stream: bool) -> None:
    new = pa.ipc.new_stream if is_stream else pa.ipc.new_file
    with new(file, schema, options=pa.ipc.IpcWriteOptions(allow_64bit=True)) as out:
        for batch in batches:
            out.write_batch(batch)

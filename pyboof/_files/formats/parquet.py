"""Parquet. pyarrow.parquet is slow to import, so each function imports it when it is needed."""

import base64
import functools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, BinaryIO

import pyarrow as pa

from pyboof._arrow import kinds, nesting
from pyboof._arrow.columns import Path
from pyboof._files.formats import flatbuffers
from pyboof._files.formats.table import Chunks, Table, chunks_of, size_of

_STORED_OTHERWISE = re.compile(r"(?:timestamp|time32)\[s\b|date64\[")
_NOT_STORED = re.compile(r"(?:^|: )(?:\w+_union<|run_end_encoded<|month_day_nano_interval)")
_NOTED_SCHEMA = re.compile(rb"ARROW:schema.[\x80-\xff]*.([A-Za-z0-9+/]+)", re.DOTALL)
_BATCH_BYTES = 1 << 20
_MOST_BATCH_ROWS = 1 << 16
_MOST_GROWTH = 256
_MOST_LEVELS = 99
_SPAN_BYTES = 4 << 20
_GROUP_BYTES = 8 << 20


def _check_nesting(file: Any, size: int) -> None:
    """The footer has Arrow's schema in Base64. Only pyarrow could say just where, and too late."""
    length = int.from_bytes(flatbuffers.read(file, size - 8, 4, size), "little")
    for text in _NOTED_SCHEMA.findall(flatbuffers.read(file, size - 8 - length, length, size)):
        nesting.check(base64.b64decode(text[: len(text) // 4 * 4]))


def _as_written(reader: Any) -> Any:
    """Parquet has no seconds and no date64. pyarrow notes those types, but reads others back."""
    schema, note = reader.schema_arrow, (reader.metadata.metadata or {}).get(b"ARROW:schema")
    written = note and pa.ipc.read_schema(pa.py_buffer(base64.b64decode(note)))
    for index, field in enumerate(written if written and written.names == schema.names else ()):
        if _STORED_OTHERWISE.search(str(field.type)):
            kind = _with_times_of(field.type, schema[index].type)
            schema = schema.set(index, schema[index].with_type(kind))
    return schema


def _with_times_of(written: Any, read: Any) -> Any:
    """The type as it is read, but with each time in it as that was written."""
    types = pa.types
    if types.is_dictionary(written):
        return _with_times_of(written.value_type, read)
    if types.is_temporal(written) and types.is_temporal(read):
        return written
    if written.id != read.id or written.num_fields != read.num_fields:
        return read
    inner = map(_with_times_of, kinds.inner(written), kinds.inner(read))
    return kinds.with_inner(read, list(inner))


def _writable(field: Any) -> Any:
    """pyarrow can write only the first 1,024 views inside a struct."""
    return field.with_type(kinds.without_views(field.type)) if field.type.num_fields else field


def _inner(outer: Any, name: str) -> Any:
    return outer.field(name).type


def _in_type(chunk: Any, kind: Any) -> Any:
    if chunk.type == kind:
        return chunk
    chunk.validate(full=True)
    return chunk.cast(kind)


class Parquet(Table):
    is_packed = True

    def __init__(self, file: Any) -> None:
        self._file, self.stored_bytes = file, file.size()
        if nesting.CAN_CRASH:
            _check_nesting(file, self.stored_bytes)
        self._idle = self._open(None)
        self.schema, self._metadata = _as_written(self._idle), self._idle.metadata
        # Only the row groups are asked: asking about a damaged column aborts the process.
        self._groups = list(map(self._metadata.row_group, range(self._metadata.num_row_groups)))
        counts = [group.num_rows for group in self._groups]
        self.rows = sum(counts)
        # Old releases of parquet-rs left the total at zero.
        if self._metadata.num_rows not in (0, self.rows) or min(counts, default=0) < 0:
            raise ValueError(f"it declares {self._metadata.num_rows} rows, but has {self.rows}.")
        self._batch_rows = 1

    def _open(self, metadata: Any) -> Any:
        import pyarrow.parquet as pq

        # With a buffer size, pages are read as needed, not a whole row group at a time.
        options = {"buffer_size": 1 << 20, "pre_buffer": False, "page_checksum_verification": True}
        return pq.ParquetFile(self._file, metadata=metadata, **options)

    def spans(self, paths: Sequence[Path]) -> Iterator[Iterator[Chunks]]:
        first = size = 0
        for stop, group in enumerate(self._groups, 1):
            size += group.total_byte_size
            if size >= _SPAN_BYTES or stop == len(self._groups):
                # The batch size belongs to the reader, so each span needs a reader of its own.
                reader, self._idle = self._idle or self._open(self._metadata), None
                yield self._read(reader, range(first, stop), paths)
                first, size = stop, 0

    def _read(self, file: Any, groups: range, paths: Sequence[Path]) -> Iterator[Chunks]:
        names = list(dict.fromkeys(map(".".join, paths)))
        wanted = [functools.reduce(_inner, path, self.schema) for path in paths]
        for group in groups:
            rows, declared = 0, self._groups[group].num_rows
            for batch in file.iter_batches(self._batch_rows, [group], names, use_threads=False):
                chunks = list(map(_in_type, chunks_of(batch, paths), wanted))
                rows += len(batch)
                # The stored size says little about the unpacked one, so the rows are measured.
                fitting = _BATCH_BYTES * len(batch) // max(sum(map(size_of, chunks)), 1)
                most = min(self._batch_rows * _MOST_GROWTH, _MOST_BATCH_ROWS)
                self._batch_rows = max(min(fitting, most), 1)
                file.reader.set_batch_size(self._batch_rows)
                yield chunks
            if rows != declared:
                raise ValueError(f"its row group {group} declares {declared} rows, but has {rows}.")


def _grouped(batches: Iterable[Any]) -> Iterator[Any]:
    """Tables that fill a row group, since the footer grows in memory with each group."""
    waiting: list[Any] = []
    size = 0
    for batch in batches:
        size += batch.nbytes
        if size < _GROUP_BYTES // 2:
            waiting.append(pa.concat_batches([batch]))  # A copy: its maker may reuse the memory.
        else:
            yield pa.Table.from_batches([*waiting, batch])
            waiting, size = [], 0
    if waiting:
        yield pa.Table.from_batches(waiting)


def _levels(kind: Any) -> int:
    """How deep this type goes in Parquet's schema, where a list takes two levels."""
    kind = getattr(kind, "storage_type", kind)
    own = 1 if pa.types.is_struct(kind) or pa.types.is_map(kind) or not kind.num_fields else 2
    return own + max(map(_levels, kinds.inner(kind)), default=0)


def write(file: BinaryIO, schema: Any, batches: Iterable[Any], codec: str) -> None:
    import pyarrow.parquet as pq

    for field in schema:
        if _NOT_STORED.search(str(field.type)):
            raise ValueError(
                f"column {field.name!r:.80} is {field.type!s:.200}, which Parquet cannot hold. "
                "Save it as .arrow."
            )
        if _levels(field.type) > _MOST_LEVELS:
            raise ValueError(
                f"column {field.name!r:.80} nests so deeply that pyarrow 26 and later would not "
                "read it back from Parquet. Flatten it."
            )
    # The least and greatest value help no query on a column of tensors, nor does a dictionary.
    scalars = [f for f in schema if not getattr(f.type, "storage_type", f.type).num_fields]
    options = {
        "compression": codec,
        "use_dictionary": [field.name for field in scalars if not pa.types.is_floating(field.type)],
        "write_statistics": [field.name for field in scalars],
        "write_page_checksum": True,
    }
    writable = pa.schema(map(_writable, schema), schema.metadata)
    with pq.ParquetWriter(file, writable, **options) as out:
        if writable != schema:  # Parquet stores both alike, and readers go by this note.
            out.add_key_value_metadata({"ARROW:schema": base64.b64encode(schema.serialize())})
        for table in _grouped(batches):
            for field in schema:
                if table.num_rows and 0 in getattr(field.type, "shape", ()):
                    raise ValueError(
                        f"column {field.name!r} has empty rows of shape {tuple(field.type.shape)}, "
                        "which pyarrow writes to Parquet but cannot read back. Save it as .arrow."
                    )
            groups = max(table.nbytes // _GROUP_BYTES, 1)
            stored = table if writable == schema else table.cast(writable)
            out.write_table(stored, max(-(-table.num_rows // groups), 1))

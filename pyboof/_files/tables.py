"""Formats that hold columns: Arrow IPC files and streams, and Parquet."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, BinaryIO

import pyarrow as pa

_PARQUET_BATCH_BYTES = 1 << 20
_PARQUET_GROUP_BYTES = 64 << 20
# A row count that implies more values than this for each byte is checked before it is believed.
_PLAUSIBLE_VALUES_PER_BYTE = 64


class Table(ABC):
    schema: Any

    @abstractmethod
    def chunks(self, index: int) -> Iterator[Any]:
        """One column's arrays, read one at a time."""

    def declared_rows(self, row_size: int) -> int | None:
        """The row count, if it is known without reading the rows."""
        return None


def _only(index: int) -> Any:
    return pa.ipc.IpcReadOptions(included_fields=[index])


def _column(batch: Any, index: int = 0) -> Any:
    batch.validate()
    return batch.column(index)


class IpcFile(Table):
    def __init__(self, buffer: Any) -> None:
        self._buffer = buffer
        self._reader = pa.ipc.open_file(buffer)
        self.schema = self._reader.schema

    def chunks(self, index: int) -> Iterator[Any]:
        # Given a choice of columns, pyarrow copies them out of the mapping. So whole batches are
        # taken until one turns out to be compressed, after which the choice saves work.
        reader, start = self._reader, self._buffer.address
        for number in range(reader.num_record_batches):
            batch = reader.get_batch(number)
            column = _column(batch, index)
            if batch.num_columns > 1 and any(
                part and not 0 <= part.address - start < self._buffer.size
                for part in column.buffers()
            ):
                reader, index = pa.ipc.open_file(self._buffer, options=_only(index)), 0
            yield column


class IpcStream(Table):
    def __init__(self, buffer: Any) -> None:
        self._buffer = buffer
        self.schema = pa.ipc.open_stream(buffer).schema
        # pyarrow takes a stream that was cut between two batches for a complete one.
        source = pa.BufferReader(buffer)
        end = max(source.tell() for _ in pa.ipc.MessageReader.open_stream(source))
        if end == buffer.size:
            raise ValueError(
                "its Arrow stream has no end marker, so it is truncated or still being written."
            )
        if source.tell() != buffer.size:
            raise ValueError(f"{buffer.size - source.tell()} bytes follow the end of its stream.")

    def chunks(self, index: int) -> Iterator[Any]:
        return map(_column, pa.ipc.open_stream(self._buffer, options=_only(index)))


class Parquet(Table):
    def __init__(self, path: str) -> None:
        import pyarrow.parquet as pq  # Slow to import, so not before it is needed.

        self._size = os.path.getsize(path)
        # With a buffer size, pages are read as needed, not a whole row group at a time.
        self._file = pq.ParquetFile(
            pa.OSFile(path), buffer_size=1 << 20, pre_buffer=False, page_checksum_verification=True
        )
        self.schema = self._file.schema_arrow

    def chunks(self, index: int) -> Iterator[Any]:
        name, rows, self._row_bytes = self.schema.field(index).name, 0, 0
        for group in range(self._file.num_row_groups):
            for batch in self._batches(group, name, self._batch_rows(group, name)):
                rows += len(batch)
                yield batch.column(name)
        if rows != self._file.metadata.num_rows:
            raise ValueError(f"it declares {self._file.metadata.num_rows} rows, but has {rows}.")

    def _batches(self, group: int, name: str, rows: int) -> Iterator[Any]:
        yield from self._file.iter_batches(rows, [group], [name], use_threads=False)

    def _batch_rows(self, group: int, name: str) -> int:
        """Measures a row. Asking pyarrow for a damaged column's metadata aborts the process."""
        if not self._row_bytes:
            first = next(self._batches(group, name, 1), None)
            if first is not None and not first.column(name).null_count:
                self._row_bytes = first.column(name).nbytes
        stored = self._file.metadata.row_group(group)
        row_bytes = max(self._row_bytes, stored.total_byte_size // max(stored.num_rows, 1), 8)
        return int(max(_PARQUET_BATCH_BYTES // row_bytes, 1))

    def declared_rows(self, row_size: int) -> int | None:
        rows = int(self._file.metadata.num_rows)
        return rows if 0 <= rows * row_size <= self._size * _PLAUSIBLE_VALUES_PER_BYTE else None


def write_ipc(file: BinaryIO, batch: Any) -> None:
    options = pa.ipc.IpcWriteOptions(allow_64bit=True)
    with pa.ipc.new_file(file, batch.schema, options=options) as out:
        out.write_batch(batch)


def write_parquet(file: BinaryIO, batch: Any) -> None:
    import pyarrow.parquet as pq

    for field in batch.schema:
        if batch.num_rows and 0 in getattr(field.type, "shape", ()):
            raise ValueError(
                f"column {field.name!r} has empty rows of shape {tuple(field.type.shape)}, which "
                "pyarrow writes to Parquet but cannot read back. Save it as .arrow."
            )
    group_rows = max(1, _PARQUET_GROUP_BYTES * batch.num_rows // max(batch.nbytes, 1))
    # The least and greatest value help no query on a column of tensors.
    scalars = [field.name for field in batch.schema if not hasattr(field.type, "shape")]
    options = {"use_dictionary": False, "write_statistics": scalars, "write_page_checksum": True}
    pq.write_table(pa.Table.from_batches([batch]), file, group_rows, **options)

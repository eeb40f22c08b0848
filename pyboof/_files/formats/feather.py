"""Feather version 1, by the slots of Arrow's feather.fbs. Version 2 is an Arrow IPC file.

pyarrow's reader is deprecated, and a damaged header makes it crash the process.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa

from pyboof._arrow.columns import Path
from pyboof._files import errors
from pyboof._files.formats.flatbuffers import DAMAGED, Flat
from pyboof._files.formats.table import Chunks, Table, chunks_of
from pyboof._files.mapping import Mapping

MAGIC = b"FEA1"

_PLAIN = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float double string binary"
_TYPES = {**dict(enumerate(_PLAIN.split())), 17: "large_string", 18: "large_binary"}
_OFFSET_BYTES = {"string": 4, "binary": 4, "large_string": 8, "large_binary": 8}
_UNITS = ("s", "ms", "us", "ns")
_CATEGORY, _TIMESTAMP, _DATE, _TIME = 1, 2, 3, 4


class FeatherV1(Table):
    def __init__(self, file: Any, mapping: Mapping | None) -> None:
        self.mapping, self.stored_bytes = mapping, file.size()
        footer = Flat.footer(file, self.stored_bytes, MAGIC)
        if mapping is None:
            errors.check_fits(self.stored_bytes, advice=errors.MAP_IT)
            file.seek(0)
        self._buffer = mapping.buffer if mapping else file.read_buffer()
        self._alignment = 8 if footer.number(3, "<i") >= 2 else 1
        columns = footer.tables(2)
        try:
            arrays = [self._column(column) for column in columns]
        except LookupError:
            raise ValueError(DAMAGED) from None
        self._batch = pa.RecordBatch.from_arrays(arrays, [column.text(0) for column in columns])
        self.schema, self.rows = self._batch.schema, len(self._batch)
        if arrays and self.rows != footer.number(1, "<q"):
            raise ValueError(DAMAGED)

    def _column(self, column: Flat) -> Any:
        values, meaning = self._values(column.table(1)), column.number(2, "<B")
        if meaning == _CATEGORY:
            levels, is_ordered = column.table(3).table(0), bool(column.table(3).number(1, "<B"))
            return pa.DictionaryArray.from_arrays(values, self._values(levels), ordered=is_ordered)
        if meaning == _DATE:
            return values.view(pa.date32())
        if meaning not in (_TIMESTAMP, _TIME):
            return values
        details = column.table(3)
        unit = _UNITS[details.number(0, "<B")]
        if meaning == _TIMESTAMP:
            return values.view(pa.timestamp(unit, details.text(1) or None))
        return values.view((pa.time32 if unit in ("s", "ms") else pa.time64)(unit))

    def _values(self, stored: Flat) -> Any:
        """One stretch of the file holds the validity bits, the offsets and the values."""
        name = _TYPES[stored.number(0, "<B")]
        at, length, nulls, size = (stored.number(slot, "<q") for slot in range(2, 6))
        if min(at, length, nulls, size) < 0 or at + size > self._buffer.size:
            raise ValueError(DAMAGED)
        rest = self._buffer.slice(at, size)
        sizes = [-(-length // 8) if nulls else None]
        if name in _OFFSET_BYTES:
            sizes.append((length + 1) * _OFFSET_BYTES[name])
        buffers = []
        for needed in sizes:
            padded = -(-(needed or 0) // self._alignment) * self._alignment
            if padded > rest.size:
                raise ValueError(DAMAGED)
            buffers.append(None if needed is None else rest.slice(0, padded))
            rest = rest.slice(padded)
        return pa.Array.from_buffers(pa.type_for_alias(name), length, [*buffers, rest])

    def spans(self, paths: Sequence[Path]) -> Iterator[Iterator[Chunks]]:
        yield iter([chunks_of(self._batch, paths)])

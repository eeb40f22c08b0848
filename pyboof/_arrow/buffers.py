"""Record batches as the addresses of their buffers, and back. No value is copied.

The words for a batch are its number of rows, and then those for each column. The words for an array
are its length, its number of nulls or -1, its number of buffers, the address and size of each, and
then the words for its children and for its dictionary. No array has an offset.
"""

import functools
import mmap
import tempfile
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_LARGE_BITMAP_BYTES = 256 << 10


def _storage(kind: Any) -> Any:
    return kind.storage_type if isinstance(kind, pa.BaseExtensionType) else kind


def _buffer(address: int, size: int, owner: object) -> Any:
    # Even an empty one needs an address, as in a column of text that has only nulls.
    return pa.foreign_buffer(address, size, owner) if size else pa.py_buffer(b"")


def _for_no_rows(count: int) -> list[Any]:
    """Buffers. Arrow Java keeps no offset for an empty vector, and other libraries read one."""
    return [pa.py_buffer(bytearray(8)) for _ in range(count)]


def _encoded(indices: Any, values: Any, kind: Any) -> Any:
    """Checks the indices, since DuckDB and others read wherever one points."""
    try:
        return pa.DictionaryArray.from_arrays(indices, values, ordered=kind.ordered)
    except pa.ArrowIndexError as error:
        raise ValueError(
            f"a column of {kind} points outside its {len(values)} values: {error}. Call "
            "setValueCount after filling the dictionary, and make an index under a null null too."
        ) from None


def _array_from(words: Iterator[int], kind: Any, owner: object) -> Any:
    if isinstance(kind, pa.BaseExtensionType):
        return pa.ExtensionArray.from_storage(kind, _array_from(words, kind.storage_type, owner))
    if pa.types.is_dictionary(kind):
        indices = _array_from(words, kind.index_type, owner)
        return _encoded(indices, _array_from(words, kind.value_type, owner), kind)
    length, nulls, count = next(words), next(words), next(words)
    buffers = [_buffer(next(words), next(words), owner) for _ in range(count)]
    children = [_array_from(words, kind.field(i).type, owner) for i in range(kind.num_fields)]
    if pa.types.is_null(kind):
        return pa.nulls(length)
    if length == 0:
        buffers = _for_no_rows(count)
    # Asking has the nulls counted. pyarrow 25 ends the process on a map whose count is not yet 0.
    if pa.types.is_map(kind) and (children[0].null_count or children[0].field(0).null_count):
        raise ValueError(f"a column of {kind} has a null entry or key. Give each entry a key.")
    if pa.types.is_union(kind) or pa.types.is_run_end_encoded(kind):
        buffers, nulls = [None, *buffers], 0
    return pa.Array.from_buffers(kind, length, buffers, nulls, children=children or None)


def _checked_unions(batch: Any) -> Any:
    """Arrow Java marks a null in a union with a type that does not exist, which crashes pyarrow."""
    for field, column in zip(batch.schema, batch.columns, strict=True):
        if any(map(pa.types.is_union, nested_types(field.type))):
            try:
                column.validate(full=True)
            except pa.ArrowInvalid as error:
                raise ValueError(
                    f"column {field.name!r} is not a valid Arrow union: {error}. Set every row, "
                    "and keep a null in one of the union's children."
                ) from None
    return batch


def batch_from(words: list[int], schema: Any, owner: object) -> Any:
    """`owner` keeps the memory valid, and lives for as long as any of it is in use."""
    rows, *rest = words
    remaining = iter(rest)
    columns = [_array_from(remaining, field.type, owner) for field in schema]
    for field, column in zip(schema, columns, strict=True):
        if len(column) != rows:
            raise ValueError(
                f"column {field.name!r} has {len(column)} values, but its VectorSchemaRoot has "
                f"{rows} rows. Call setRowCount after filling the vectors, and close them last."
            )
    if not columns:
        return pa.RecordBatch.from_struct_array(pa.nulls(rows, pa.struct([])).fill_null({}))
    return _checked_unions(pa.RecordBatch.from_arrays(columns, schema=schema))


@functools.lru_cache(maxsize=4)
def _file_of_ones(size: int) -> Any:
    file = tempfile.TemporaryFile()  # noqa: SIM115
    file.write(b"\xff" * size)
    file.flush()
    return file


def _all_valid(length: int) -> Any:
    """Arrow Java needs a bitmap even with no nulls. A large one is mapped, which takes no time."""
    size = (length + 7) // 8
    if size < _LARGE_BITMAP_BYTES:
        return pa.py_buffer(bytearray(b"\xff") * size)
    ones = _file_of_ones(1 << size.bit_length())
    return pa.py_buffer(mmap.mmap(ones.fileno(), size, access=mmap.ACCESS_COPY))


def _bits(buffer: Any, array: Any) -> Any:
    if array.offset % 8 == 0:
        return buffer.slice(array.offset // 8)
    bits = pa.Array.from_buffers(pa.bool_(), len(array), [None, buffer], offset=array.offset)
    return pc.and_(bits, bits).buffers()[1]  # The same bits, from the start of a byte.


def _from_zero(offsets: Any, width: int, length: int) -> tuple[Any, int]:
    """Offsets that start at 0, as Arrow Java's appenders assume, and where they did start."""
    if offsets is None or offsets.size == 0:
        return offsets, 0
    numbers = np.frombuffer(offsets, f"i{width}", length + 1)
    return (pa.py_buffer(numbers - numbers[0]) if numbers[0] else offsets), int(numbers[0])


def _runs(array: Any) -> list[Any]:
    first, count = array.find_physical_offset(), array.find_physical_length()
    ends = array.run_ends.slice(first, count)
    offset, length = (pa.scalar(number, ends.type) for number in (array.offset, len(array)))
    return [
        pc.min_element_wise(pc.subtract(ends, offset), length),
        array.values.slice(first, count),
    ]


def _parts(array: Any) -> tuple[list[Any], list[Any]]:
    """An array's own buffers from its first value on, and the arrays that follow it."""
    kind, start, given, types = array.type, array.offset, array.buffers(), pa.types

    def shifted(index: int, width: int) -> Any:
        return None if given[index] is None else given[index].slice(start * width)

    if types.is_null(kind):
        return [], []
    if types.is_run_end_encoded(kind):
        return [], _runs(array)
    if types.is_union(kind):
        # Arrow Java cuts each child to the number of values that use it, so none may have others.
        whole = array.take(np.arange(len(array)))
        return whole.buffers()[1:3], [whole.field(i) for i in range(kind.num_fields)]
    valid = _all_valid(len(array)) if given[0] is None else _bits(given[0], array)
    width = 8 if str(kind).startswith("large_") else 4
    if types.is_dictionary(kind):
        return [valid, shifted(1, kind.index_type.byte_width)], [array.dictionary]
    if types.is_struct(kind):
        return [valid], [array.field(i) for i in range(kind.num_fields)]
    if types.is_fixed_size_list(kind):
        return [valid], [array.values.slice(start * kind.list_size, len(array) * kind.list_size)]
    if types.is_list_view(kind) or types.is_large_list_view(kind):
        return [valid, shifted(1, width), shifted(2, width)], [array.values]
    if types.is_nested(kind):
        offsets, first = _from_zero(shifted(1, width), width, len(array))
        return [valid, offsets], [array.values.slice(first)]
    if types.is_string_view(kind) or types.is_binary_view(kind):
        return [valid, shifted(1, 16), *given[2:]], []
    if types.is_boolean(kind):
        return [valid, None if given[1] is None else _bits(given[1], array)], []
    if kind.num_buffers == 3:
        offsets, first = _from_zero(shifted(1, width), width, len(array))
        return [valid, offsets, given[2].slice(first) if first else given[2]], []
    return [valid, shifted(1, kind.byte_width)], []


def _describe(array: Any, words: list[int], kept: list[Any]) -> None:
    if isinstance(array.type, pa.BaseExtensionType):
        array = array.storage
    buffers, children = _parts(array)
    words += [len(array), array.null_count, len(buffers)]
    for buffer in buffers:
        words += [buffer.address, buffer.size] if buffer is not None else [0, 0]
    kept += buffers
    for child in children:
        _describe(child, words, kept)


def describe(batch: Any) -> tuple[list[int], list[Any]]:
    """A batch's words, and what must be kept for as long as they are in use."""
    batch.validate()
    words: list[int] = [batch.num_rows]
    kept: list[Any] = []
    for field, column in zip(batch.schema, batch.columns, strict=True):
        try:
            _describe(column, words, kept)
        except pa.ArrowNotImplementedError as error:
            raise TypeError(
                f"column {field.name!r} is {field.type}, which pyarrow cannot lay out for Java. "
                "Give a union no children that are views or runs."
            ) from error
    return words, kept


def _with_offsets(array: Any) -> Any:
    """An unsliced array, on the same memory, in which every empty list has its one offset."""
    kind, types = array.type, pa.types
    if isinstance(kind, pa.BaseExtensionType):
        return pa.ExtensionArray.from_storage(kind, _with_offsets(array.storage))
    if types.is_dictionary(kind):
        return _encoded(array.indices, _with_offsets(array.dictionary), kind)
    if not kind.num_fields:
        return array
    buffers = array.buffers()[: kind.num_buffers]
    if len(array) == 0:
        buffers[1:] = _for_no_rows(len(buffers) - 1)
    if types.is_struct(kind) or types.is_union(kind):
        children = [array.field(i) for i in range(kind.num_fields)]
    else:
        children = [array.run_ends] if types.is_run_end_encoded(kind) else []
        children.append(array.values)
    children = [_with_offsets(child) for child in children]
    return pa.Array.from_buffers(kind, len(array), buffers, array.null_count, children=children)


def written_by_java(batch: Any) -> Any:
    """A batch from Arrow Java's stream writer, made safe for other libraries."""
    for index, column in enumerate(_checked_unions(batch).columns):
        if any(
            kind.num_fields or pa.types.is_dictionary(kind) for kind in nested_types(column.type)
        ):
            batch = batch.set_column(index, batch.field(index), _with_offsets(column))
    return batch


def nested_types(kind: Any) -> Iterator[Any]:
    """This type, and every type inside it."""
    yield (kind := _storage(kind))
    inner = [kind.value_type] if pa.types.is_dictionary(kind) else []
    for each in inner or [kind.field(i).type for i in range(kind.num_fields)]:
        yield from nested_types(each)

"""Writes record batches as CSV or TSV that is safe to open in a spreadsheet."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa

from pyboof._arrow import kinds, metadata, shaping

_FORMULA = r"^[-+=@\t\r]"
_NUMBER = r"^[-+][\d.,]*\d[\d.,]*([eE][-+]?\d+)?%?$"
_UNFIT = re.compile(r"\w*(map|union|binary|duration)")  # A duration would be a count with no unit.


def write(
    file: BinaryIO,
    schema: Any,
    batches: Iterable[Any],
    delimiter: str,
    numeric: Collection[str] = (),
) -> None:
    """A list is spread over columns. `numeric` are text columns that are known to hold numbers."""
    import pyarrow.csv  # Slow to import, so not before it is needed.

    for field in filter(metadata.holds_periods, schema):
        raise _unfit(field.name, "pandas' periods")
    # The header needs each list's length, so batches wait until every list column has shown one.
    widths: dict[str, int] = {}
    batches, first = iter(batches), []
    for batch in batches:
        first.append(batch)
        if all(values is not None for _, values in list(_plain_columns(batch, widths))):
            break
    no_rows = pa.RecordBatch.from_arrays([pa.nulls(0, kind) for kind in schema.types], schema.names)
    names = [name for name, _ in _plain_columns(no_rows, widths)]
    allowed = Counter(set(names)) | Counter[str](schema.names)  # The table's own repeats may stay.
    if repeats := list(Counter(names) - allowed):
        raise ValueError(
            f"two columns would be called {repeats[0]!r}. Rename one, or pass --output."
        )
    header = io.StringIO()
    csv.writer(header, delimiter=delimiter).writerow(_guarded(pa.array(names)).to_pylist())
    file.write(header.getvalue().removesuffix("\r\n").encode() + b"\n")
    for batch in itertools.chain(first, batches):
        cells, needs_quotes = [], False
        for name, values in _plain_columns(batch, widths):
            if values is not None and values.type == pa.string():
                needs_quotes = needs_quotes or _needs_quotes(values, delimiter)
                values = values if name in numeric else _guarded(values)
            cells.append(pa.nulls(len(batch), pa.int8()) if values is None else values)
        options = pyarrow.csv.WriteOptions(
            include_header=False,
            delimiter=delimiter,
            quoting_style="needed" if needs_quotes else "none",
        )
        pyarrow.csv.write_csv(pa.RecordBatch.from_arrays(cells, names), file, options)


def _needs_quotes(text: Any, delimiter: str) -> bool:
    """Empty text needs them too, to differ from a null."""
    import pyarrow.compute as pc

    whole = text.buffers()[2].to_pybytes()
    has_marks = any(mark.encode() in whole for mark in (delimiter, '"', "\r", "\n"))
    return has_marks or bool(pc.equal(text, "").true_count)


def _unfit(name: str, kind: Any) -> ValueError:
    return ValueError(f"column {name!r:.80} is {kind}, which CSV cannot hold. Write Parquet.")


def _reads_back(times: Any) -> bool:
    if times.type == pa.timestamp("ns"):
        return True  # All can be written, though pyarrow cannot parse the very first.
    text = times.cast(pa.string())  # If the time zone is unknown, pyarrow's error says so.
    try:
        return bool(text.cast(times.type).equals(times))
    except pa.ArrowInvalid:
        return False


def _guarded(text: Any) -> Any:
    """With an apostrophe before whatever a spreadsheet would run as a formula."""
    import pyarrow.compute as pc

    is_formula = pc.match_substring_regex(text, _FORMULA)
    if not is_formula.true_count:
        return text
    is_formula = pc.and_not(is_formula, pc.match_substring_regex(text, _NUMBER))
    return pc.if_else(is_formula, pc.binary_join_element_wise("'", text, ""), text)


def _plain_columns(batch: Any, widths: dict[str, int]) -> Iterator[tuple[str, Any]]:
    for name, values in zip(batch.schema.names, batch.columns, strict=True):
        yield from _spread(name, kinds.unviewed(values), widths)


def _spread(name: str, values: Any, widths: dict[str, int]) -> Iterator[tuple[str, Any]]:
    """Columns of single values. One is None if it is a list whose length no row has shown yet."""
    import pyarrow.compute as pc

    if isinstance(values, pa.DictionaryArray):
        values = values.dictionary_decode()
    given = values.type
    if isinstance(values, pa.ExtensionArray):
        values = values.storage.cast(pa.bool_()) if values.type == pa.bool8() else values.storage
    kind = values.type
    if pa.types.is_struct(kind):
        for field, inner in zip(kind, values.flatten(), strict=True):
            yield from _spread(f"{name}.{field.name}", inner, widths)
    elif _UNFIT.match(str(kind)):
        raise _unfit(name, given)
    elif pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        if not _reads_back(values):
            raise _unfit(name, f"{kind}, with a time that would not read back, such as infinity")
        yield name, values
    elif not hasattr(kind, "value_field"):
        is_text = kind in (pa.large_string(), pa.string_view())
        yield name, values.cast(pa.string()) if is_text else values
    else:
        lengths = pc.unique(pc.list_value_length(values).drop_null()).to_pylist()
        if lengths and lengths != [widths.setdefault(name, lengths[0])]:
            raise ValueError(
                f"the lists of column {name!r:.80} differ in length, so they cannot be spread over "
                "columns. Write Parquet."
            )
        if name not in widths:
            yield name, None
            return
        items, valid = values.flatten(), values.is_valid().to_numpy(zero_copy_only=False)
        items = kinds.unviewed(items)
        starts = (np.cumsum(valid) - 1) * widths[name]
        order = shaping.positions(pa.field("", given))  # A tensor's axes may be permuted.
        for index, place in enumerate(range(widths[name]) if order is None else order.flat):
            places = pa.array(starts + place, mask=~valid)
            yield from _spread(f"{name}_{index}", items.take(places), widths)

"""Reads CSV and TSV for scoring. Every cell is text, until its column is asked for as numbers."""

import bisect
import csv
import io
import itertools
import re
import time
import weakref
from collections.abc import Callable, Collection, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

DELIMITERS = {".csv": ",", ".tsv": "\t"}

_HEAD_BYTES = 1 << 20
_SEARCHED_ROWS = 50
_MOST_CELL_LENGTH = 2 << 20  # A row can lie in two of pyarrow's blocks.
_RELEASE_SECONDS = 5
_BLANK = ",; \t"
_MISSING = ["", "NA", "N/A", "#N/A", "n/a", "NULL", "null", "None"]
_NOT_UTF8 = 'it is not UTF-8 text. Save it again as "CSV UTF-8".'
_COMMA_NUMBER = re.compile(r"[-+]?[\d. '\xa0\u202f]*\d,[\d,.]+([eE][-+]?\d+)?")


def delimiter_of(path: str) -> str | None:
    """What a file's suffix means, or None if that is not delimited text."""
    return DELIMITERS.get(path[-4:].lower())


def _rows(head: str, delimiter: str) -> Iterator[tuple[int, list[str], int]]:
    """The first rows that are not empty: each one's number, its cells, and where it ends."""
    text = io.StringIO(head, newline="")
    rows = itertools.islice(csv.reader(text, delimiter=delimiter), _SEARCHED_ROWS)
    try:
        for number, cells in enumerate(rows, 1):
            if any(cell.strip(_BLANK) for cell in cells):
                yield number, cells, text.tell()
    except csv.Error:
        return  # A cell is longer than the csv module allows, and so is not part of a header.


def _refuse_joined_rows(cells: list[str], row: int) -> None:
    """Many writers of TSV never quote, so two quotes that are only text can enclose whole rows."""
    if any(cell.count("\t") >= len(cells) - 1 and re.search("[\r\n]", cell) for cell in cells):
        raise ValueError(
            f"row {row} has a quoted cell with line breaks, which may be several rows "
            "between two stray quotes. Save the file as CSV or Parquet."
        )


def _await_release(handler: Callable[[], object]) -> None:
    """One of pyarrow's threads drops the handler. If Python is exiting by then, that aborts."""
    deadline = time.monotonic() + _RELEASE_SECONDS
    while handler() is not None and time.monotonic() < deadline:
        time.sleep(0.001)


class CsvFile:
    """`wanted` are the columns that the caller expects, which tell the delimiter."""

    def __init__(self, path: str, wanted: Collection[str]) -> None:
        self._file = pa.OSFile(path)
        head = self._file.read(_HEAD_BYTES).decode("utf-8", "surrogateescape")
        text = head.removeprefix("\ufeff")
        choices = dict.fromkeys([delimiter_of(path) or ",", ",", ";", "\t"])
        found = {each: rows for each in choices if (rows := list(_rows(text, each)))}
        if not found:
            raise ValueError("it has no header. Its first row must name the columns.")

        def merit(cells: list[str]) -> tuple[int, int]:
            return len(set(wanted).intersection(cells)), len(cells)

        self._delimiter = max(found, key=lambda each: merit(found[each][0][1]))
        self.header_row, names, end = found[self._delimiter][0]
        if re.search("[\0\udc80-\udcff]", text[:end]):
            raise ValueError(_NOT_UTF8)
        for number, cells, _ in itertools.chain(*found.values()) if not merit(names)[0] else ():
            if merit(cells)[0]:
                raise ValueError(f"its header is on row {number}. Delete the title rows above it.")
        self.schema = pa.schema([(name, pa.string()) for name in names])
        self._start = len(head[: len(head) - len(text) + end].encode())
        whole = self._file.get_stream(0, self._file.size())
        if any(b'"' in block for block in iter(lambda: whole.read(_HEAD_BYTES), b"")):
            self._check_quotes()

    def _check_quotes(self) -> None:
        """With no error, pyarrow drops stray quotes, or makes one cell of the rows after one."""
        whole = self._file.get_stream(0, self._file.size())
        text = io.TextIOWrapper(whole, "utf-8-sig", "replace", newline="")
        rows = csv.reader(text, delimiter=self._delimiter, strict=True)
        row, lines, usual_limit = 1, 0, csv.field_size_limit(_MOST_CELL_LENGTH)
        try:
            for cells in rows:
                if rows.line_num > lines + 1 and self._delimiter == "\t":
                    _refuse_joined_rows(cells, row)
                row, lines = row + 1, rows.line_num
        except csv.Error as error:
            if "field larger" in str(error):
                raise ValueError(f"row {row} has over 1 MiB, or a quote is never closed.") from None
            raise ValueError(
                f"row {row} has a quote that is never closed, or text after a closing quote. Put "
                "quotes round the whole cell, and double each one inside it."
            ) from None
        finally:
            csv.field_size_limit(usual_limit)

    def batches(self) -> Iterator[tuple[Any, Any]]:
        """The rows that are not empty, and their numbers as a spreadsheet shows them."""
        import pyarrow.csv  # Slow to import, so not before it is needed.

        if self._start == self._file.size():
            return
        names, row, skipped = self.schema.names, self.header_row + 1, list[int]()

        def skip_if_blank(short: Any) -> str:
            if short.text.strip(_BLANK):
                return "error"
            skipped.append(self.header_row + short.number)
            return "skip"

        handler = weakref.ref(skip_if_blank)
        try:
            for batch in pyarrow.csv.open_csv(
                self._file.get_stream(self._start, self._file.size() - self._start),
                pyarrow.csv.ReadOptions(column_names=names, use_threads=False),
                pyarrow.csv.ParseOptions(
                    delimiter=self._delimiter,
                    newlines_in_values=True,
                    ignore_empty_lines=False,
                    invalid_row_handler=skip_if_blank,
                ),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(names, pa.string()),
                    null_values=[""],
                    strings_can_be_null=True,
                    quoted_strings_can_be_null=False,
                ),
            ):
                numbers = np.arange(row, row + len(batch) + len(skipped))
                numbers = numbers[~np.isin(numbers, skipped)][: len(batch)]
                row = numbers.max(initial=row - 1) + 1
                skipped[:] = [number for number in skipped if number >= row]
                is_filled = _filled_rows(batch)
                yield (
                    (batch, numbers)
                    if is_filled.all()
                    else (batch.filter(is_filled), numbers[is_filled])
                )
        except pa.ArrowInvalid as error:
            raise ValueError(self._explained(str(error))) from None
        finally:
            del skip_if_blank
            _await_release(handler)

    def _explained(self, message: str) -> str:
        if "invalid UTF8" in message or "\ufffd" in message:
            return _NOT_UTF8
        if counts := re.search(r"Row #(\d+): Expected (\d+) columns, got (\d+)", message):
            return (
                f"row {int(counts[1]) + self.header_row} has {counts[3]} cells, but its header, "
                f"on row {self.header_row}, has {counts[2]}. Delete any title or note, and put "
                f"quotes round a cell that holds {self._delimiter!r}, as a decimal comma may."
            )
        if "straddl" in message:
            return "a row has over 1 MiB, or a quote is never closed."
        return f"{message:.200}"


def _filled_rows(batch: Any) -> Any:
    import pyarrow.compute as pc

    is_filled = np.zeros(len(batch), bool)
    for column in batch.columns:
        is_filled |= pc.binary_length(pc.ascii_trim(column, " \t")).fill_null(0).to_numpy() > 0
        if is_filled.all():
            break
    return is_filled


def _cast(cells: Any, kind: Any) -> Any:
    """None unless every cell is such a value."""
    import pyarrow.compute as pc

    # pyarrow would read hexadecimal, and 0xFFFFFFFF as -1.
    if pa.types.is_integer(kind) and pc.any(pc.starts_with(cells, "0x", ignore_case=True)).as_py():
        return None
    try:
        return cells.cast(kind)
    except pa.ArrowInvalid:
        return None


def _cleaned(cells: Any, kind: Any) -> Any:
    import pyarrow.compute as pc

    cells = pc.utf8_trim_whitespace(cells)
    for word, number in [("true", "1"), ("false", "0")]:  # As pandas and spreadsheets write bools.
        cells = pc.replace_substring_regex(cells, f"(?i)^{word}$", number)
    if pa.types.is_integer(kind):  # pandas writes 3.0 in a column that has gaps.
        cells = pc.replace_substring_regex(cells, r"^\+?(-?\d+)(\.0*)?$", r"\1")
    return pc.if_else(pc.is_in(cells, pa.array(_MISSING)), None, cells)


def is_numbers(cells: Any) -> bool:
    values = _cast(_cleaned(cells, pa.float64()), pa.float64())
    return values is not None and values.null_count < len(values)


def parsed(cells: Any, kind: Any, name: str, numbers: Any) -> Any:
    """One column's cells as values of this type. An empty cell is a null."""
    import pyarrow.compute as pc

    if kind == pa.string():
        return pc.if_else(pc.equal(cells, ""), None, cells)
    values = _cast(cells, kind)
    if values is None:
        values = _cast(cleaned := _cleaned(cells, kind), kind)
    if values is None:
        bad = bisect.bisect(
            range(len(cells)), False, key=lambda i: _cast(cleaned[: i + 1], kind) is None
        )
        cell = cells[bad].as_py()
        advice = "Correct it, or leave it empty."
        if _COMMA_NUMBER.fullmatch(cell.strip()):
            advice = "Save numbers with a decimal point, and no decimal comma or thousands mark."
        wanted = "a number" if pa.types.is_floating(kind) else f"a value of type {kind}"
        raise ValueError(
            f"row {numbers[bad]}, column {name!r}: {cell!r:.80} is not {wanted}. {advice}"
        )
    return values

"""`pyboof predict`: runs a model over the rows of a data set."""

import argparse
import contextlib
import csv
import io
import os
import re
import shlex
import sys
from collections.abc import Iterator
from typing import Any, NamedTuple

import pyarrow as pa

from pyboof._arrow import columns
from pyboof._commands import models
from pyboof._files import errors, save
from pyboof._files.formats import csv_reading, csv_writing
from pyboof._files.paths import local_path
from pyboof._files.read.batches import checked_size, record_batches
from pyboof._files.read.dataset import DataSet
from pyboof._files.write.replace import replacing
from pyboof.nn._onnx.ports import TEXT
from pyboof.nn._scoring import inputs
from pyboof.nn._scoring.scorer import DEFAULT_OUTPUT, NameTaken, Scorer
from pyboof.nn._scoring.subjects import Subject, subject_of

_INTERRUPTED = 130
_NAMED_RANGE = re.compile(rb'"kind": "range", "name": "')


def add_to(commands: Any) -> None:
    parser = commands.add_parser("predict", help="run a model over the rows of a file or folder")
    parser.add_argument("model", metavar="MODEL", help="an ONNX or Torch7 file")
    parser.add_argument("source", metavar="INPUT", help="a file, folder or URI, or a CSV file")
    parser.add_argument("target", metavar="OUTPUT", help="gets every input column, and the result")
    parser.add_argument("--column", metavar="NAME", help="the column that holds each row's input")
    parser.add_argument(
        "--output",
        metavar="NAME",
        default=DEFAULT_OUTPUT,
        help="the result's column, or a prefix for several",
    )
    parser.add_argument(
        "--batch-size", metavar="N", type=int, help="rows for each run of the model"
    )
    models.add_input_shape(parser)
    parser.add_argument(
        "--columns", metavar="A,B,C", type=_names, help="scalar columns to join into one input"
    )
    parser.set_defaults(action=_run)


def _names(text: str) -> list[str]:
    """As one row of CSV, so that a name in quotes may hold a comma."""
    if not (names := next(csv.reader(io.StringIO(text, newline="")), None)):
        raise argparse.ArgumentTypeError("name at least one column")
    return names


def _run(arguments: argparse.Namespace) -> int:
    try:
        _predict(arguments)
    except KeyboardInterrupt:
        print("pyboof: interrupted.", file=sys.stderr)
        return _INTERRUPTED
    return 0


class _Scored(NamedTuple):
    schema: Any
    batches: Iterator[Any]
    rows: int | None = None
    numeric: frozenset[str] = frozenset()
    """The columns that are text, but have been read as numbers."""


def _predict(arguments: argparse.Namespace) -> None:
    from tqdm import tqdm  # Slow to import, so not before it is needed.

    if arguments.batch_size is not None:
        checked_size(arguments.batch_size)
    if arguments.column and arguments.columns:
        raise ValueError("pass --column for one column of arrays, or --columns, but not both.")
    target = local_path(arguments.target)
    if os.path.exists(target) and _is_same_file(target, os.path.expanduser(arguments.model)):
        raise ValueError(f"OUTPUT, {arguments.target}, is the model. Name another file.")
    delimiter = csv_reading.delimiter_of(target)
    scored = (
        _score_csv(arguments, bool(delimiter))
        if _is_csv(arguments.source)
        else _score_data_set(arguments)
    )

    def counted() -> Iterator[Any]:
        for batch in scored.batches:
            yield batch
            progress.update(len(batch))

    with tqdm(total=scored.rows, unit=" rows", disable=None) as progress:
        if delimiter is None:
            save(target, pa.RecordBatchReader.from_batches(scored.schema, counted()))
        else:
            with replacing(target) as file:
                csv_writing.write(file, scored.schema, counted(), delimiter, scored.numeric)


def _is_same_file(path: str, other: str) -> bool:
    return os.path.exists(other) and os.path.samefile(path, other)


def _is_csv(source: str) -> bool:
    """Earlier releases wrote Arrow under any suffix, and such a file is still read as Arrow."""
    if not csv_reading.delimiter_of(source) or not os.path.isfile(
        path := os.path.expanduser(source)
    ):
        return False
    with open(path, "rb") as file:
        return not file.read(8).startswith((b"ARROW1\0", b"PAR1\x15"))


def _subject(arguments: argparse.Namespace) -> Subject:
    return subject_of(models.load(arguments.model, arguments.input_shape))


@contextlib.contextmanager
def _reading(name: str, arguments: argparse.Namespace) -> Iterator[None]:
    """Names the file in an error, and words its advice for the command line."""
    with errors.naming(name):
        try:
            yield
        except inputs.NeedsChoice as error:
            names = io.StringIO()
            csv.writer(names, lineterminator="").writerow(error.likely)
            words = [arguments.model, arguments.source, arguments.target]
            command = shlex.join(["pyboof", "predict", *words, "--columns", names.getvalue()])
            raise ValueError(f"{error.problem} {error.advice(command, '--column NAME')}") from None
        except NameTaken as error:
            raise ValueError(re.sub(r"output(,[^']*|\.)$", r"--output\1", str(error))) from None
        except inputs.NeedsShape as error:
            raise ValueError(models.in_flags(str(error))) from None


def _score_data_set(arguments: argparse.Namespace) -> _Scored:
    data = DataSet(arguments.source)
    _check_target(arguments.target, data)
    if data.parts[1:] or csv_reading.delimiter_of(arguments.target):
        _warn_of_lost_index(data)
    subject = _subject(arguments)
    schema, rows = data.outline()
    with _reading(data.name, arguments):
        choice = arguments.column or arguments.columns or _only_fitting(schema, subject)
        scorer = Scorer(subject, schema, choice, arguments.output, arguments.batch_size)
    required = {path[0] for each in scorer.inputs for path in each.paths}

    def batches() -> Iterator[Any]:
        with _reading(data.name, arguments):
            yield from scorer.scored(record_batches(data, schema, required, scorer.step_rows))

    return _Scored(scorer.schema, batches(), rows)


def _score_csv(arguments: argparse.Namespace, keeps_text: bool) -> _Scored:
    subject, choice = _subject(arguments), arguments.column or arguments.columns
    wanted = [*(arguments.columns or [arguments.column]), *(port.name for port in subject.inputs)]
    with _reading(arguments.source, arguments):
        file = csv_reading.CsvFile(os.path.expanduser(arguments.source), wanted)
        kinds = _csv_types(subject, file, choice)
        schema = pa.schema(
            [field.with_type(kinds.get(field.name, field.type)) for field in file.schema]
        )
        scorer = Scorer(subject, schema, choice, arguments.output, arguments.batch_size)
    result = pa.schema([*file.schema, *scorer.fields]) if keeps_text else scorer.schema

    def batches() -> Iterator[Any]:
        with _reading(arguments.source, arguments):
            for text, numbers in _telling_of_gaps(file):
                arrays = [
                    csv_reading.parsed(cells, kinds[name], name, numbers)
                    if name in kinds
                    else cells
                    for name, cells in zip(schema.names, text.columns, strict=True)
                ]
                for scored in scorer.scored([pa.RecordBatch.from_arrays(arrays, schema=schema)]):
                    kept = (text[: len(scored)] if keeps_text else scored).columns[: len(schema)]
                    yield pa.RecordBatch.from_arrays(
                        [*kept, *scored.columns[len(schema) :]], schema=result
                    )
                    text = text[len(scored) :]

    return _Scored(result, batches(), None, frozenset(n for n in kinds if kinds[n] != pa.string()))


def _telling_of_gaps(file: csv_reading.CsvFile) -> Iterator[tuple[Any, Any]]:
    """An empty row may be a real one with no values, and without it the later ones move up."""
    rows, last = 0, file.header_row
    for text, numbers in file.batches():
        rows, last = rows + len(numbers), numbers.max(initial=last)
        yield text, numbers
    if left_out := last - file.header_row - rows:
        print(
            f"pyboof: empty rows are left out, and INPUT has {left_out} before its last row. So "
            "match OUTPUT to it by an id, and not by position.",
            file=sys.stderr,
        )


def _csv_types(
    subject: Subject, file: csv_reading.CsvFile, choice: inputs.Choice
) -> dict[str, Any]:
    """The types that the model's columns are to be read as."""
    kinds: dict[str, Any] = {}
    names = file.schema.names
    for port, chosen in zip(
        subject.inputs, inputs.matched(subject.inputs, names, choice), strict=True
    ):
        kind = (
            pa.string()
            if port.dtype is TEXT
            else pa.float64()
            if port.dtype.kind == "f"
            else pa.from_numpy_dtype(port.dtype)
        )
        if choice is None and port.name not in names:
            # Only the advice in the error depends on this look at the first rows.
            first, _ = next(file.batches(), (pa.RecordBatch.from_pylist([], file.schema), None))
            return {
                name: pa.float64()
                for name, cells in zip(names, first.columns, strict=True)
                if csv_reading.is_numbers(cells)
            }
        kinds |= dict.fromkeys([chosen] if isinstance(chosen, str) else chosen or (), kind)
    return kinds


def _check_target(target: str, data: DataSet) -> None:
    if not os.path.exists(path := local_path(target)):
        return
    for part in data.parts:
        if part.folder and part.is_local and os.path.samefile(path, part.path):
            raise ValueError(
                f"OUTPUT, {target}, is one of the files of INPUT. Name one outside {part.folder}."
            )


def _warn_of_lost_index(data: DataSet) -> None:
    """pandas keeps an index of evenly spaced ids as a note, which holds for its own file alone."""
    for part, table in data.tables():
        if _NAMED_RANGE.search((table.schema.metadata or {}).get(b"pandas", b"")):
            print(
                f"pyboof: the pandas index of {part.name} is no column, so OUTPUT will lack "
                "that file's ids. To keep them, write INPUT with index=True.",
                file=sys.stderr,
            )
            return


def _only_fitting(schema: Any, subject: Subject) -> str | None:
    """A network takes the only column whose rows fit it, whatever its name."""
    if not subject.is_network:
        return None
    (port,) = subject.inputs
    index = columns.index_names(schema.metadata)
    fields = [field for field in schema if field.name not in index]
    fitting = [field.name for field in fields if inputs.could_take(port, field)]
    # Decimals, say, count only if nothing else has numbers.
    others = [field.name for field in fields if columns.is_tensor(field)]
    if len(found := fitting or (others if others[1:] == [] else [])) == 1:
        return str(found[0])
    if fitting and port.name not in fitting:
        raise ValueError(
            f"it has several tensor columns. Pass as --column one of {columns.listed(fitting)}."
        )
    return None

"""`pyboof predict`: runs a model over a column of a data set."""

import argparse
import os
import re
import sys
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from pyboof._arrow import columns
from pyboof._commands import models
from pyboof._files import errors, save
from pyboof._files.batching import checked_size, record_batches
from pyboof._files.dataset import DataSet
from pyboof._files.saving import local_path
from pyboof.nn import Network
from pyboof.nn._scoring import scorer as scoring

_INTERRUPTED = 130
_NAMED_RANGE = re.compile(rb'"kind": "range", "name": "')


def add_to(commands: Any) -> None:
    parser = commands.add_parser("predict", help="run a model over a column of a file or folder")
    parser.add_argument("model", metavar="MODEL", help="an ONNX or Torch7 file")
    parser.add_argument("source", metavar="INPUT", help="a file, folder or URI")
    parser.add_argument("target", metavar="OUTPUT", help="gets every input column, and the result")
    parser.add_argument("--column", metavar="NAME", help="needed if several fit the model")
    parser.add_argument("--output", metavar="NAME", default="output", help="the result's column")
    parser.add_argument(
        "--batch-size", metavar="N", type=int, help="rows for each run of the model"
    )
    models.add_input_shape(parser)
    parser.set_defaults(action=_run)


def _run(arguments: argparse.Namespace) -> int:
    try:
        _predict(arguments)
    except KeyboardInterrupt:
        print("pyboof: interrupted.", file=sys.stderr)
        return _INTERRUPTED
    return 0


def _predict(arguments: argparse.Namespace) -> None:
    from tqdm import tqdm  # Slow to import, so not before it is needed.

    size = None if arguments.batch_size is None else checked_size(arguments.batch_size)
    data = DataSet(arguments.source)
    _check_target(arguments.target, arguments.model, data)
    _warn_of_lost_index(data)
    network = models.load(arguments.model, arguments.input_shape)
    size = size or scoring.rows_per_call(network)
    schema, rows = data.outline()
    with errors.naming(data.name):
        column = arguments.column or _only_fitting(schema, network)
        scorer = scoring.Scorer(network, schema, column, arguments.output, size)
        required = columns.locate(schema, column)[0][0]

    def scored() -> Iterator[Any]:
        with errors.naming(data.name):
            for batch in scorer.scored(record_batches(data, schema, required, size)):
                yield batch
                progress.update(len(batch))

    with tqdm(total=rows, unit=" rows", disable=None) as progress:
        save(arguments.target, pa.RecordBatchReader.from_batches(scorer.schema, scored()))


def _check_target(target: str, model: str, data: DataSet) -> None:
    if not os.path.exists(path := local_path(target)):
        return
    if os.path.exists(model) and os.path.samefile(path, model):
        raise ValueError(f"OUTPUT, {target}, is the model. Name another file.")
    for part in data.parts:
        if part.folder and part.is_local and os.path.samefile(path, part.path):
            raise ValueError(
                f"OUTPUT, {target}, is one of the files of INPUT. Name one outside {part.folder}."
            )


def _warn_of_lost_index(data: DataSet) -> None:
    """pandas keeps an index of evenly spaced ids as a note, which holds for its own file alone."""
    for part, table in data.tables() if data.parts[1:] else ():
        if _NAMED_RANGE.search((table.schema.metadata or {}).get(b"pandas", b"")):
            print(
                f"pyboof: the pandas index of {part.name} is no column, so OUTPUT will lack it. "
                "To keep it, write the files with index=True.",
                file=sys.stderr,
            )
            return


def _only_fitting(schema: Any, network: Network) -> str:
    fitting = [field for field in schema if scoring.could_take(network, field)]
    fields = fitting or list(schema)
    return str(fields[columns.choose(fields, None, "Pass as --column")].name)

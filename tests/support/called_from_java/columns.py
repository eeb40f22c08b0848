"""Tells Java what a table looks like from Python."""

import time
from pathlib import Path

import pyarrow as pa


def describe(table, expression):
    batch, *rest = table if hasattr(table, "read_next_batch") else [table]
    batch.validate(full=True)
    names = {"x": batch["x"], "field": batch.field("x"), "later": [each["x"] for each in rest]}
    return repr(eval(expression, names))


def stalled(path, seconds):
    """A stream whose first load makes a file, and then takes a long time."""

    def batches():
        Path(path).touch()
        time.sleep(seconds)
        yield pa.record_batch({"x": [1]})

    return pa.RecordBatchReader.from_batches(pa.schema({"x": pa.int64()}), batches())

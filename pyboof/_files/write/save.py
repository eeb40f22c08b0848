"""Writes tensors and tables in the format that a file's suffix means."""

import os
import re
import warnings
from collections.abc import Iterator
from typing import Any, BinaryIO

import pyarrow as pa

from pyboof._arrow import columns
from pyboof._core.dtypes import Array
from pyboof._files.formats import ipc, npy, npz, parquet
from pyboof._files.paths import local_path
from pyboof._files.write import conversion
from pyboof._files.write.conversion import Batch
from pyboof._files.write.replace import replacing

_CODECS = {"gz": "gzip", "zst": "zstd", "br": "brotli"}
_PARQUET = re.compile(r"\.(?:parquet|parq|pqt?)(?:\.(gzip|gz|snappy|zstd?|brotli|br|lz4))?$")
_FOREIGN = re.compile(
    r"\.(csv|tsv|txt|jsonl?|xlsx?|orc|avro|h5|hdf5?|nc|mat|zarr|pt|pth|safetensors|onnx|t7"
    r"|pkl|pickle|png|jpe?g|tiff?|wav|zip|tar|gz|gzip|bz2|xz|zst|lz4)$"
)


def save(path: str | os.PathLike[str], data: Any, *, lists: bool = False) -> None:
    """Writes a tensor as the column "x", or a mapping, table or stream with all its columns.

    An Arrow stream, or an iterator of any of these, is written batch by batch in constant memory.
    `lists=True` writes tensors as plain nested lists, which Hugging Face and Spark can read.

    The format is an Arrow IPC file or, by suffix, Parquet, an Arrow stream (`.arrows`), `.npy` or
    `.npz`. The file is replaced in one step, so a kill or a full disk leaves the old one whole,
    and tensors that map the old one stay valid.
    """
    target = local_path(path)
    name = os.path.basename(target).lower()
    if not name:
        raise IsADirectoryError(f"cannot save to {target!r}, which names a folder. Name a file.")
    as_parquet = _PARQUET.search(name)
    if not as_parquet and (foreign := _FOREIGN.search(name)):
        warnings.warn(
            f"{target} will be an Arrow file, which is not what {foreign[0]} means. "
            "Use .arrow, .parquet, .npy or .npz.",
            stacklevel=2,
        )
    data = conversion.frame_as_table(data)
    batches, is_single = conversion.batches_in(data)
    with replacing(target) as file:
        if name.endswith(".npy"):
            _write_npy(file, batches, is_single)
        elif name.endswith(".npz") and is_single:
            npz.write(file, conversion.as_arrays(next(batches)))
        elif name.endswith(".npz"):
            npz.write_batches(file, map(conversion.as_arrays, batches), os.path.dirname(file.name))
        elif as_parquet:
            codec = _CODECS.get(as_parquet[1], as_parquet[1] or "snappy")
            batches = map(conversion.with_plain_bools, batches)
            # A row group joins the categories of its batches.
            roomy = not (is_single or isinstance(data, pa.Table))
            parquet.write(file, *conversion.as_record_batches(batches, lists, True, roomy), codec)
        else:
            is_stream = name.endswith(".arrows")
            # An Arrow file has one dictionary for a column, which a later batch cannot change.
            dictionaries = is_stream or is_single or isinstance(data, pa.Table)
            ipc.write(file, *conversion.as_record_batches(batches, lists, dictionaries), is_stream)


def _write_npy(file: BinaryIO, batches: Iterator[Batch], is_single: bool) -> None:
    def only(batch: Batch) -> Array:
        if len(names := conversion.names_of(batch)) != 1:
            raise ValueError(
                f"a .npy file holds one array, not {columns.listed(names)}. Save as .arrow."
            )
        return conversion.as_arrays(batch)[names[0]]

    if is_single:
        npy.write(file, only(next(batches)))
        return
    appender = npy.Appender(file)
    for batch in batches:
        appender.append(only(batch))
    appender.write_header()

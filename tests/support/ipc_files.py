"""Arrow IPC files for Java's reader, in each form that writers give them."""

import decimal
import struct

import numpy as np
import pyarrow as pa
import pytest

from support import columns, java

V4, V5 = pa.ipc.MetadataVersion.V4, pa.ipc.MetadataVersion.V5
FORMATS = {
    "file": {},
    "stream": {"stream": True},
    "lz4": {"compression": "lz4"},
    "zstd stream": {"stream": True, "compression": "zstd"},
    "V4": {"metadata_version": V4},
    "unmarked stream": {"stream": True, "use_legacy_format": True, "metadata_version": V4},
}
LAYOUTS = {
    **{
        name: columns.LAYOUTS[name]
        for name in ("fixed shape", "fixed-size lists", "lists", "large lists", "Hugging Face")
    },
    "permuted": lambda array: columns.fixed_shape(array, (1, 0)),
    "lists of tensors": lambda array: pa.ListArray.from_arrays(
        np.arange(len(array) + 1) * array.shape[1],
        columns.fixed_shape(array.reshape(-1, array.shape[2])),
    ),
}


def encode(data, *, stream=False, chunk=None, **options):
    table = pa.table(data) if isinstance(data, dict) else columns.table(data)
    sink, start = pa.BufferOutputStream(), pa.ipc.new_stream if stream else pa.ipc.new_file
    with start(sink, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        writer.write_table(table, chunk)
    return sink.getvalue().to_pybytes()


def write(path, content):
    """Makes a new file, since Python may still be mapping the old one."""
    path.unlink(missing_ok=True)
    path.write_bytes(content)


def longs(*values):
    return struct.pack(f"<{len(values)}q", *values)


def replaced(content, old, new):
    assert (old in content, len(old)) == (True, len(new))
    return content.replace(old, new)


def files():
    return java("pyboof.arrow.TensorFiles")


def mode(name):
    return getattr(java("java.nio.channels.FileChannel").MapMode, name)


def refused(message):
    return pytest.raises(java("java.io.IOException"), match=f"data.arrow.*{message}")


def columns_of_every_layout():
    codes, members = pa.array([0, 1], pa.int8()), [pa.array([1, 2]), pa.array(["a", "b"])]
    long_text = pa.array(["a string too long to be inline", None], pa.string_view())
    return {
        "sparse": pa.UnionArray.from_sparse(codes, members),
        "dense": pa.UnionArray.from_dense(codes, pa.array([0, 0], pa.int32()), members),
        "runs": pa.RunEndEncodedArray.from_arrays([2], ["a"]),
        "nothing": pa.nulls(2),
        "views": pa.StructArray.from_arrays([long_text, long_text.cast(pa.binary_view())], "ab"),
        "coded views": pa.DictionaryArray.from_arrays(codes, long_text),
        "coded lists": pa.DictionaryArray.from_arrays(codes, pa.array([["a"], []])),
        "list view": pa.array([["a"], []], pa.list_view(pa.large_string())),
        "large list view": pa.array([[b"a"], []], pa.large_list_view(pa.binary())),
        "map": pa.array([[("a", 1)], []], pa.map_(pa.string(), pa.int8())),
        "decimal": pa.array([decimal.Decimal(1), None], pa.decimal256(40)),
        "time": pa.array([1, 2], pa.timestamp("s", "UTC")),
        "interval": pa.array([(1, 2, 3), None], pa.month_day_nano_interval()),
        "uuid": pa.array([bytes(16), None], pa.uuid()),
    }

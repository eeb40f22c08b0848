"""Opens a file of any supported format, recognised by its content."""

from collections.abc import Callable
from typing import Any

from pyboof._files.formats import arrays, feather, ipc, ipc_headers, npy, npz
from pyboof._files.formats.parquet import Parquet
from pyboof._files.formats.table import Table
from pyboof._files.mapping import Mapping

_FORMATS = "Arrow IPC (Feather), Parquet, an Arrow tensor message, .npy or .npz"
_AS_STREAM = (
    "Pass the Arrow stream of a reader for it, such as a DuckDB relation, or "
    "pyarrow.dataset.dataset(path, format=...).scanner().to_reader()."
)
_OTHERS = {
    b"PARE": f"encrypted Parquet. {_AS_STREAM}",
    b"ORC": f"ORC. {_AS_STREAM}",
    b"\x89HDF": "HDF5. Open it with h5py.",
    b"\x1f\x8b": "compressed with gzip. Unpack it first.",
    b"\x28\xb5\x2f\xfd": "compressed with zstd. Unpack it first.",
    b"version https://git-lfs": "a Git LFS pointer. Fetch the file with git lfs pull.",
}


def open_table(file: Any, mapped: Callable[[], Mapping | None]) -> Table:
    """`mapped` maps the file if it can be, and is called only for formats that gain by that."""
    if (size := file.size()) == 0:
        raise ValueError(f"it is empty. Expected {_FORMATS}.")
    head = file.read_at(min(size, 32), 0)
    if head.startswith(b"ARROW1"):
        return ipc.Ipc(file, mapped(), is_stream=False)
    if head.startswith(b"PAR1"):
        return Parquet(file)
    if head.startswith(npy.MAGIC):
        return arrays.open_npy(file, mapped())
    if head.startswith(b"PK"):
        return npz.open_npz(file)
    if head.startswith(feather.MAGIC):
        return feather.FeatherV1(file, mapped())
    kind = _first_message(file, head, size)
    if kind == ipc_headers.SCHEMA:
        return ipc.Ipc(file, mapped(), is_stream=True)
    if kind == ipc_headers.TENSOR:
        return arrays.open_tensor_message(file, mapped())
    for magic, what in _OTHERS.items():
        if head.startswith(magic):
            raise ValueError(f"it is {what}")
    raise ValueError(f"it is not {_FORMATS}. {_AS_STREAM}")


def _first_message(file: Any, head: bytes, size: int) -> int | None:
    try:
        return ipc_headers.message_at(file, 0, size).kind
    except ValueError:
        if head.startswith(ipc_headers.MARKER):
            raise
        return None  # Old streams have no marker, so anything else may just be foreign.

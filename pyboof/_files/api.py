"""Tensors in files."""

import itertools
import os
import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from pyboof import _stores
from pyboof._core import memory
from pyboof._core.dtypes import Array, as_dtype
from pyboof._core.store import Names
from pyboof._create import tensor
from pyboof._files import reading, writing
from pyboof._shape import as_int
from pyboof._stores.arrow import ArrowStore
from pyboof._tensor import Tensor, wrap

PathLike = str | os.PathLike[str]

_SIDECARS = (".json", ".md", ".txt", ".yaml", ".yml", ".crc", ".lock")


def load(
    path: PathLike,
    column: str | None = None,
    *,
    backend: str = "arrow",
    mode: str = "r",
    fill_null: float | None = None,
) -> Tensor:
    """Reads a tensor from Arrow IPC, Feather, Parquet, an Arrow tensor message or `.npy`.

    The file is mapped where its layout allows. With `mode="r"` an "arrow" tensor is read-only.
    With `mode="r+"` writes reach the file, and a file that cannot be mapped raises.
    `backend="jvm"` gives a writable copy. `column` is needed only if several hold tensors.
    """
    path = os.fsdecode(path)
    kind = _stores.named(backend)
    if mode not in ("r", "r+"):
        raise ValueError(f'mode must be "r" or "r+", but got {mode!r}.')
    if mode == "r+" and not kind.maps_files:
        raise ValueError(
            f'mode="r+" maps the file, which backend {backend!r} cannot. Use backend="arrow".'
        )
    with reading.naming(path):
        file = reading.File(path, writable=mode == "r+")
        contents = reading.Contents(file, column, fill_null)
        blocks = contents.blocks()
        head = list(itertools.islice(blocks, 2))
        first = head[0]
        is_whole = len(head) == 1 and first.dtype.isnative
        if mode == "r+":
            if not is_whole or (first.size and not file.mapping.holds(first)):
                raise ValueError(
                    'mode="r+" needs a file that can be mapped: uncompressed Arrow in one batch, '
                    "or .npy, in native byte order and with no nulls or packed bools. "
                    "Load it with the default mode, and save it as .arrow first."
                )
            return wrap(ArrowStore(file.mapping.writable(first)), contents.names)
        if kind.maps_files and (is_whole or first.ndim == 0):
            return _read_only(first.astype(as_dtype(first.dtype), copy=False), contents.names)
        rows = None if first.ndim == 0 else contents.declared_rows(first)
        if rows is None and kind.maps_files:
            head += blocks
            rows = sum(map(len, head))
        elif rows is None and first.ndim:
            rows = len(first) if len(head) == 1 else contents.count_rows()
    shape = first.shape if rows is None else (rows, *first.shape[1:])
    store = _stores.allocate(shape, as_dtype(first.dtype), backend)
    with reading.naming(path):
        target, done = store.array, 0
        for block in itertools.chain(head, blocks):
            if done + len(block) > len(target):
                raise ValueError(f"it has more than the {len(target)} rows that it declares.")
            contents.copy(block, target[done : done + len(block)])
            done += len(block)
    return _read_only(target, contents.names) if kind.maps_files else wrap(store, contents.names)


def _read_only(array: Array, names: Names) -> Tensor:
    return wrap(ArrowStore(memory.read_only(array)), names)


def iter_batches(
    path: PathLike,
    column: str | None = None,
    *,
    batch_size: int,
    backend: str = "arrow",
    fill_null: float | None = None,
) -> Iterator[Tensor]:
    """Streams a file, or a folder of files, as tensors of `batch_size` rows; the last has the rest.

    Memory use does not grow with the file. Each batch stays valid for as long as it is kept.
    """
    _stores.named(backend)
    if (size := as_int(batch_size, "batch_size")) < 1:
        raise ValueError(f"batch_size must be 1 or more, but got {size}.")
    return _batches(_rows_of(_files_in(os.fsdecode(path)), column, fill_null, size), size, backend)


def _files_in(path: str) -> list[str]:
    if not os.path.isdir(path):
        os.stat(path)
        return [path]

    def fail(error: OSError) -> None:
        raise error

    files = []
    for folder, subfolders, names in os.walk(path, onerror=fail, followlinks=True):
        subfolders[:] = [name for name in subfolders if name[0] not in "._"]
        data = (name for name in names if name[0] not in "._" and not name.endswith(_SIDECARS))
        files += [os.path.join(folder, name) for name in data]
    if not files:
        raise ValueError(f"the folder {path} has no data files.")
    return sorted(files, key=lambda file: re.sub(r"\d+", lambda run: run[0].zfill(40), file))


def _rows_of(
    files: list[str], column: str | None, fill_null: Any, size: int
) -> Iterator[tuple[Array, Names]]:
    """Every row, in pieces that end wherever a batch of `size` rows does."""
    expected, rows = None, 0
    for path in files:
        with reading.naming(path):
            contents = reading.Contents(reading.File(path), column, fill_null)
            for block in contents.blocks():
                if block.ndim == 0:
                    raise ValueError("it has rank 0, and so no rows. Use load.")
                found = f"{as_dtype(block.dtype)} of shape {block.shape[1:]}"
                if len(block) and found != (expected := expected or found):
                    raise ValueError(f"its rows are {found}, but earlier ones are {expected}.")
                while len(block):
                    piece, block = np.split(block, [size - rows % size])
                    rows += len(piece)
                    yield piece, contents.names
                    contents.note_read(piece)


def _batches(pieces: Iterator[tuple[Array, Names]], size: int, backend: str) -> Iterator[Tensor]:
    waiting: list[Array] = []
    rows, names = 0, None
    for piece, names in pieces:
        waiting.append(piece)
        rows += len(piece)
        if rows == size:
            yield _joined(waiting, rows, backend, names)
            waiting, rows = [], 0
    if waiting:
        yield _joined(waiting, rows, backend, names)


def _joined(pieces: list[Array], rows: int, backend: str, names: Names) -> Tensor:
    first, kind = pieces[0], _stores.named(backend)
    if kind.maps_files and len(pieces) == 1 and first.dtype.isnative:
        return _read_only(first, names)
    store = _stores.allocate((rows, *first.shape[1:]), as_dtype(first.dtype), backend)
    np.concatenate(pieces, out=store.array)
    return _read_only(store.array, names) if kind.maps_files else wrap(store, names)


def save(path: PathLike, data: Tensor | Mapping[str, Tensor]) -> None:
    """Writes a tensor as the column "x", or several as named columns.

    The format is Arrow IPC, or by suffix Parquet or `.npy`. The file is replaced in one step, so a
    kill or a full disk leaves the old one whole, and tensors that map the old one stay valid.
    """
    named = data if isinstance(data, Mapping) else {"x": data}
    if not named:
        raise ValueError("there is nothing to save: the mapping is empty. Give it a column.")
    columns = {}
    for name, value in named.items():
        if not isinstance(name, str):
            raise TypeError(f"a column's name must be a str, but got {name!r}.")
        checked = tensor(value)
        columns[name] = (checked.to_numpy(), checked.dim_names)
    writing.write(os.fsdecode(path), columns)

"""Reads a whole data set."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any, Literal, overload

from pyboof import _stores
from pyboof._core import memory
from pyboof._core.dtypes import as_dtype
from pyboof._core.store import Backend
from pyboof._files import errors
from pyboof._files.read.batches import Columns
from pyboof._files.read.dataset import STREAMING_BYTES, DataSet, Wanted
from pyboof._files.read.joining import Block, Target, TensorColumn, as_arrow, is_usable, join_arrow
from pyboof._files.read.streaming import Piece
from pyboof._stores.arrow import ArrowStore
from pyboof._tensor import Tensor, copied, wrap

_AHEAD_BYTES = 256 << 20
# A row count that implies more values than this for each byte is checked before it is believed.
_PLAUSIBLE_VALUES_PER_BYTE = 64


@overload
def load(
    path: Any,
    column: str | None = None,
    *,
    backend: Backend = "arrow",
    mode: Literal["r", "r+"] = "r",
    fill_null: float | None = None,
) -> Tensor: ...
@overload
def load(
    path: Any,
    column: Columns,
    *,
    backend: Backend = "arrow",
    mode: Literal["r", "r+"] = "r",
    fill_null: float | None = None,
) -> dict[str, Any]: ...
def load(
    path: Any,
    column: str | Columns | None = None,
    *,
    backend: Backend = "arrow",
    mode: Literal["r", "r+"] = "r",
    fill_null: float | None = None,
) -> Any:
    """Reads a tensor from Arrow IPC, Feather, Parquet, an Arrow tensor message, `.npy` or `.npz`.

    `path` is a file, a folder, a URI, a list of them, a file object or an Arrow stream. `column`
    is needed only if several hold tensors. A list of columns gives a dict, in which a column
    that is no tensor is a pyarrow array.

    A file is mapped where its layout allows. With `mode="r"` an "arrow" tensor is read-only.
    With `mode="r+"` writes reach the file, and a file that cannot be mapped raises.
    `backend="jvm"` gives a writable copy.
    """
    kind = _stores.named(backend)
    if mode not in ("r", "r+"):
        raise ValueError(f'mode must be "r" or "r+", but got {mode!r}.')
    if mode == "r+" and not kind.maps_files:
        raise ValueError(
            f'mode="r+" maps the file, which backend {backend!r} cannot. Use backend="arrow".'
        )
    data = DataSet(path, writable=mode == "r+")
    wanted = data.choose(column)
    loaded: dict[str, Any] = {}
    try:
        for group in data.aligned(wanted):
            loading = _Loading(data, group, backend, fill_null)
            loaded |= loading.mapped() if mode == "r+" else loading.read()
    except errors.TooLarge:
        raise
    except MemoryError as error:
        raise MemoryError(f"cannot read {data.name}: {error} {errors.STREAM_IT}") from error
    return loaded[wanted[0].name] if column is None or isinstance(column, str) else loaded


_Read = tuple[Piece, dict[int, Block]]


class _Loading:
    """One pass over some columns."""

    def __init__(
        self, data: DataSet, wanted: Sequence[Wanted], backend: str, fill_null: Any
    ) -> None:
        self._data, self._wanted, self._backend = data, wanted, backend
        self._maps_files = _stores.named(backend).maps_files
        self._tensors = {
            i: TensorColumn(one, i, fill_null) for i, one in enumerate(wanted) if one.is_tensor
        }
        self._others: dict[int, list[Any]] = {
            i: [] for i, one in enumerate(wanted) if not one.is_tensor
        }
        self._declared = data.declared(wanted)
        self._held = 0
        self._check_fits(self._declared.unpacked_bytes)

    def _check_fits(self, size: int) -> None:
        with errors.naming(self._data.name):
            errors.check_fits(size)

    def _hold(self, size: int) -> None:
        """Counts memory whose size no header gave."""
        self._held += size
        self._check_fits(self._held)

    def _pieces(self) -> Iterator[_Read]:
        # A Java array is meant to be the only copy, so little may wait beside it.
        ahead = _AHEAD_BYTES if self._maps_files else STREAMING_BYTES
        rows, declared = 0, self._declared.rows
        for piece in self._data.pieces(self._wanted, ahead):
            rows += piece.rows
            if declared is not None and rows > declared:
                break
            for index, chunks in self._others.items():
                chunks.append(as_arrow(piece, index, self._wanted[index].field.type))
                self._hold(chunks[-1].nbytes)
            yield piece, {index: tensor.read(piece) for index, tensor in self._tensors.items()}
        if declared is not None and rows != declared:
            raise ValueError(
                f"cannot read {self._data.name}: it declares {declared} rows, wrongly."
            )

    def _result(self, tensors: dict[int, Tensor]) -> dict[str, Any]:
        return {
            name: tensors[i] if is_tensor else join_arrow(self._others[i], field.type)
            for i, (name, field, is_tensor, _) in enumerate(self._wanted)
        }

    def mapped(self) -> dict[str, Any]:
        tensors = {}
        for piece, blocks in self._pieces():
            mapping = piece.origin.table.mapping
            for index, block in blocks.items():
                if (
                    piece.rows != self._declared.rows
                    or mapping is None
                    or block is None
                    or not is_usable(block)
                    or (block.size and not mapping.holds(block))
                ):
                    raise ValueError(
                        f'cannot read {self._data.name}: mode="r+" needs one local file that can '
                        "be mapped: uncompressed Arrow in one batch, or .npy, in native byte order "
                        "and with no nulls or packed bools. Convert it first, with "
                        'save("new.npy", iter_batches(path, column, batch_size=1024)).'
                    )
                names = self._tensors[index].names
                tensors[index] = wrap(ArrowStore(mapping.writable(block)), names)
        for index in self._tensors.keys() - tensors.keys():  # There are no rows.
            dtype, row_shape = self._kind(index)
            empty = memory.allocate((0, *row_shape), dtype)
            tensors[index] = wrap(ArrowStore(empty), self._tensors[index].names)
        return self._result(tensors)

    def _kind(self, index: int) -> tuple[Any, tuple[int, ...]]:
        with errors.naming(self._data.name):
            return self._tensors[index].kind

    def read(self) -> dict[str, Any]:
        pieces, rows = self._pieces(), self._declared.rows
        head: list[_Read] = []
        for piece, blocks in pieces:
            head.append((piece, blocks))
            if piece.rows == rows:
                return self._result(self._from_one(piece, blocks, pieces))
            piece.require_rows()
            if rows is not None and all(column.is_settled for column in self._tensors.values()):
                break
            self._hold(sum(block.nbytes for block in blocks.values() if block is not None))
        if rows is None:
            rows = sum(piece.rows for piece, _ in head)
        self._check_rows(rows)
        targets = {i: Target(column, rows, self._backend) for i, column in self._tensors.items()}
        for piece, blocks in itertools.chain(head, pieces):
            piece.require_rows()
            for index, block in blocks.items():
                targets[index].append(piece, block)
        return self._result({index: target.tensor() for index, target in targets.items()})

    def _from_one(
        self, piece: Piece, blocks: dict[int, Block], rest: Iterator[_Read]
    ) -> dict[int, Tensor]:
        """The tensors of data that is all in one piece, on its own memory where they can be."""
        next(rest, None)  # Raises if there are more rows after all.
        tensors = {}
        for index, block in blocks.items():
            column = self._tensors[index]
            if block is not None and not (self._maps_files and is_usable(block)):
                self._hold(block.nbytes)
                if block.ndim == 0:
                    tensors[index] = copied(block, as_dtype(block.dtype), self._backend, None)
                    continue
            tensors[index] = column.join([piece], [block], self._backend)
        return tensors

    def _check_rows(self, rows: int) -> None:
        kinds = [self._kind(index) for index in self._tensors]
        self._hold(sum(rows * math.prod(shape) * dtype.itemsize for dtype, shape in kinds))
        values = sum(rows * math.prod(shape) for _, shape in kinds)
        plausible = self._declared.stored_bytes * _PLAUSIBLE_VALUES_PER_BYTE
        if self._declared.rows is not None and values > plausible:
            # Each format raises where its rows fall short of what it declares.
            for piece in self._data.pieces(self._wanted):
                piece.note_read()

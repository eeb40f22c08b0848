"""NumPy's `.npz` archives. zipfile and its kin are slow to import, so the functions import them."""

import contextlib
import struct
import zlib
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, BinaryIO

from pyboof._core.dtypes import Array
from pyboof._files.formats import npy
from pyboof._files.formats.arrays import Arrays, Member
from pyboof._files.formats.table import Table


@contextlib.contextmanager
def _unzipping() -> Iterator[None]:
    import lzma
    import zipfile

    try:
        yield
    except (zipfile.BadZipFile, zlib.error, lzma.LZMAError, struct.error, EOFError):
        raise ValueError("its zip archive is truncated or damaged.") from None
    except RuntimeError:
        raise ValueError("its zip archive is encrypted, or packed in an unknown way.") from None


def open_npz(file: Any) -> Table:
    import zipfile

    def blocks(entry: zipfile.ZipInfo, header: npy.Header, rows: int) -> Iterator[Array]:
        with _unzipping(), archive.open(entry) as member:
            yield from npy.read_blocks(member, header, rows)

    members = {}
    with _unzipping():
        archive = zipfile.ZipFile(file)
        for entry in archive.infolist():
            if entry.filename.endswith(".npy") and not entry.filename.startswith("__MACOSX/"):
                with archive.open(entry) as member:
                    header = npy.read_header(member.read(npy.MOST_HEADER_BYTES), entry.file_size)
                name = entry.filename.removesuffix(".npy")
                members[name] = Member(header.shape, header.dtype, partial(blocks, entry, header))
    if not members:
        raise ValueError("it is a zip archive with no .npy arrays in it, so it is not an .npz.")
    return Arrays(members, file.size())


def write(file: BinaryIO, arrays: dict[str, Array]) -> None:
    import zipfile

    with zipfile.ZipFile(file, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                npy.write(member, array)


def write_batches(file: BinaryIO, batches: Iterable[dict[str, Array]], folder: str) -> None:
    """An archive holds one column after another, so each waits in a scratch file in `folder`."""
    import shutil
    import tempfile
    import zipfile

    with contextlib.ExitStack() as stack:
        spools: dict[str, tuple[Any, npy.Appender]] = {}
        for batch in batches:
            for name, block in batch.items():
                if name not in spools:
                    spool = stack.enter_context(tempfile.TemporaryFile(dir=folder))
                    spools[name] = spool, npy.Appender(spool)
                spools[name][1].append(block)
        archive = stack.enter_context(zipfile.ZipFile(file, "w"))
        for name, (spool, appender) in spools.items():
            appender.write_header()
            spool.seek(0)
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                shutil.copyfileobj(spool, member)

"""Arrow columns and files beside pyarrow's own reading and writing. Files are in the page cache."""

import json
import os
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import pyboof as pb
from benchmarks import timing
from benchmarks.timing import GIB, MIB, report, report_ratio, side_by_side

ROW = (4, 16, 16)
ROW_BYTES = 4096


def tensor_of(size: int) -> pb.Tensor:
    return pb.tensor(np.random.default_rng(0).random((size // ROW_BYTES, *ROW), "float32"))


def write_ipc(
    path: Path, table: pa.Table, rows: int | None = None, codec: str | None = None
) -> None:
    options = pa.ipc.IpcWriteOptions(compression=codec)
    with pa.ipc.new_file(path, table.schema, options=options) as writer:
        writer.write_table(table, rows)


def read_ipc(path: Path, how: object = pa.OSFile) -> pa.Table:
    return pa.ipc.open_file(how(str(path))).read_all()


def peak_of_streaming(path: str) -> float:
    for batch in pb.iter_batches(path, batch_size=256):
        np.sum(batch)
    return timing.memory_mib("VmHWM")


def main(folder: Path) -> None:
    columns = [pb.zeros((size // ROW_BYTES, *ROW)).to_arrow() for size in (GIB, MIB)]
    times = side_by_side(*(partial(pb.tensor, column) for column in columns), calls=200)
    report_ratio("importing a tensor column, 1 GiB / 1 MiB", *times, "<= 1.1")
    del columns

    tensor = tensor_of(128 * MIB)
    table = pa.table({"x": tensor.to_arrow()})
    for suffix, write in {"arrow": write_ipc, "parquet": lambda p, t: pq.write_table(t, p)}.items():
        ours = partial(pb.save, folder / f"ours.{suffix}", tensor)
        times = side_by_side(ours, partial(write, folder / f"theirs.{suffix}", table), rounds=7)
        report_ratio(f"save 128 MiB as {suffix} / pyarrow", *times, "<= 1.1")
    write_ipc(folder / "batches.arrow", table, rows=1024)
    write_ipc(folder / "lz4.arrow", table, codec="lz4")
    for what, name, read in [
        ("Arrow / pyarrow's mapped read", "ours.arrow", partial(read_ipc, how=pa.memory_map)),
        ("Arrow / pyarrow's plain read", "ours.arrow", read_ipc),
        ("Arrow in 32 batches / pyarrow's plain read", "batches.arrow", read_ipc),
        ("Arrow with LZ4 / pyarrow", "lz4.arrow", read_ipc),
        ("Parquet / pyarrow", "theirs.parquet", pq.read_table),
    ]:
        times = side_by_side(
            partial(pb.load, folder / name), partial(read, folder / name), rounds=9
        )
        report_ratio(f"load 128 MiB of {what}", *times, "<= 1.1")

    for suffix in ("arrow", "parquet"):
        peaks = []
        for size in (1280 * MIB, 128 * MIB):
            pb.save(path := folder / f"stream.{suffix}", tensor_of(size))
            peaks.append(timing.in_process("benchmarks.files", path))
            os.remove(path)
        what = f"iter_batches on {suffix}, peak memory at 1280 MiB / at 128 MiB"
        report(what, peaks[0] / peaks[1], "<= 1.1", "{:.0f} MiB / {:.0f} MiB".format(*peaks))


if __name__ == "__main__":
    if sys.argv[1:]:
        print(json.dumps(peak_of_streaming(sys.argv[1])))
    else:
        with tempfile.TemporaryDirectory() as scratch:
            main(Path(scratch))

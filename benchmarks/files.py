"""Arrow columns and files beside pyarrow's own reading and writing. Files are in the page cache."""

import json
import os
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq

import pyboof as pb
from benchmarks import timing
from benchmarks.timing import GIB, MIB, report, report_ratio, side_by_side
from pyboof import _cli, nn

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


def write_folder(folder: Path, size: int) -> Path:
    """Parquet parts of 8 MiB, with text ids and plain lists, as Spark and Hugging Face write."""
    folder.mkdir()
    part = tensor_of(8 * MIB).reshape((-1, ROW_BYTES // 4))
    ids = [f"row {number}" for number in range(len(part))]
    table = pa.table({"id": ids, "x": part.to_arrow(lists=True)})
    for number in range(size // (8 * MIB)):
        pq.write_table(table, folder / f"part-{number:05}.parquet", use_dictionary=False)
    return folder


def stream(path: str) -> None:
    for batch in pb.iter_batches(path, "x", batch_size=256):
        np.sum(batch)


def scan(path: str) -> None:
    for batch in ds.dataset(path).to_batches(columns=["x"], batch_size=256):
        np.sum(batch["x"].flatten().to_numpy())


def predict(model: str, source: str, target: str) -> None:
    if _cli.main(["predict", model, source, target, "--batch-size", "1024"]):
        raise RuntimeError("pyboof predict failed")


def predict_by_hand(model: str, source: str, target: str) -> None:
    import onnxruntime  # Not at the top, where it would pad every peak of memory.

    session, data = onnxruntime.InferenceSession(model), ds.dataset(source)
    schema = data.schema.append(pa.field("output", pa.list_(pa.float32())))
    with pq.ParquetWriter(target, schema, use_dictionary=["id"]) as writer:
        for batch in data.to_batches(batch_size=1024):
            x = batch["x"].flatten().to_numpy().reshape(-1, *ROW)
            (y,) = session.run(None, {"input": x})
            results = pa.ListArray.from_arrays(np.arange(len(y) + 1) * y.shape[1], y.ravel())
            writer.write_batch(batch.append_column("output", results))


def folders(scratch: Path, size: int) -> None:
    small, large = (str(write_folder(scratch / f"{n}x", n * size)) for n in (1, 10))
    times = side_by_side(
        partial(pb.load, small, "x"), lambda: ds.dataset(small).to_table(columns=["x"]), rounds=7
    )
    report_ratio(f"load a folder of {size // MIB} MiB / pyarrow.dataset", *times, "<= 1.1")
    times = side_by_side(partial(stream, small), partial(scan, small), rounds=7)
    report_ratio("iter_batches on that folder / pyarrow.dataset", *times, "<= 1.1")

    weights = np.random.default_rng(0).normal(size=(10, ROW_BYTES // 4))
    model, target = str(scratch / "model.onnx"), str(scratch / "scored.parquet")
    nn.sequential(ROW, [nn.linear(weights), nn.relu()]).to_onnx(model)
    runs = (partial(run, model, small, target) for run in (predict, predict_by_hand))
    times = side_by_side(*runs, rounds=5)
    report_ratio("predict on that folder / a loop over pyarrow and onnxruntime", *times, "<= 1.1")

    report_peaks("iter_batches on a folder", ["stream", large], ["stream", small])
    report_peaks("predict", *(["predict", model, source, target] for source in (large, small)))


def report_peaks(what: str, large: list[object], small: list[object]) -> None:
    peaks = [timing.in_process("benchmarks.files", *job) for job in (large, small)]
    detail = "{:.0f} MiB / {:.0f} MiB".format(*peaks)
    report(f"{what}, peak memory on ten times the data", peaks[0] / peaks[1], "<= 1.1", detail)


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
        paths = {size: folder / f"stream-{size}.{suffix}" for size in (1280 * MIB, 128 * MIB)}
        for size, path in paths.items():
            pb.save(path, tensor_of(size))
        report_peaks(f"iter_batches on {suffix}", *(["stream", path] for path in paths.values()))
        for path in paths.values():
            os.remove(path)
    folders(folder, 128 * MIB)


if __name__ == "__main__":
    if sys.argv[1:]:
        {"stream": stream, "predict": predict}[sys.argv[1]](*sys.argv[2:])
        print(json.dumps(timing.memory_mib("VmHWM")))
    else:
        with tempfile.TemporaryDirectory() as scratch:
            main(Path(scratch))

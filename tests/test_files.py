import os
import pickle
import signal
import stat
import subprocess
import time
import warnings

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import feather
from support import (
    BACKENDS,
    DTYPES,
    PYBOOF,
    ROOT,
    SLOWNESS,
    assert_same,
    columns,
    counting,
    environment,
    run,
    run_script,
    script,
)
from support.systems import needs_owners, not_on_windows, not_under, only_on_linux

import pyboof as pb

VALUES = counting((7, 2, 3))
SUFFIXES = [".arrow", ".parquet", ".npy", ".npz"]


def write_ipc(path, table, new=pa.ipc.new_file, rows=None, **options):
    with new(path, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        writer.write_table(table, rows)


def write_message(path, array):
    with pa.OSFile(str(path), "wb") as file:
        pa.ipc.write_tensor(pa.Tensor.from_numpy(array), file)


def write_npy(path, array, save=np.save):
    with open(path, "wb") as file:
        save(file, array)


def write_feather_1(path, table):
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        feather.write_feather(table, path, version=1)


TABLE_WRITERS = {
    "file": write_ipc,
    "batches": lambda path, table: write_ipc(path, table, rows=3),
    "stream": lambda path, table: write_ipc(path, table, pa.ipc.new_stream, 3),
    "old stream": lambda path, table: write_ipc(
        path, table, pa.ipc.new_stream, use_legacy_format=True
    ),
    "lz4": lambda path, table: write_ipc(path, table, compression="lz4"),
    "zstd batches": lambda path, table: write_ipc(path, table, rows=2, compression="zstd"),
    "parquet": lambda path, table: pq.write_table(table, path, row_group_size=3),
}
WRITERS = {
    **{
        name: lambda path, array, write=write: write(
            path, columns.table(columns.fixed_shape(array))
        )
        for name, write in TABLE_WRITERS.items()
    },
    "message": write_message,
    "Fortran message": lambda path, array: write_message(path, np.asfortranarray(array)),
    "npy": write_npy,
    "Fortran npy": lambda path, array: write_npy(path, np.asfortranarray(array)),
    "big-endian npy": lambda path, array: write_npy(path, array.astype(">f4")),
    "npz": lambda path, array: write_npy(path, array, np.savez),
    "packed Fortran npz": lambda path, array: write_npy(
        path, np.asfortranarray(array), np.savez_compressed
    ),
    "polars": lambda path, array: pl.DataFrame({"x": array}).write_ipc(path),
    "polars parquet": lambda path, array: pl.DataFrame({"x": array}).write_parquet(path),
}
MAPPABLE = ["file", "old stream", "message", "Fortran message", "npy", "Fortran npy", "polars"]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "données.bin"


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("writer", WRITERS)
def test_each_format_is_recognised_by_content(path, writer, backend):
    WRITERS[writer](path, VALUES)
    tensor = pb.load(str(path), backend=backend)
    assert_same(tensor, VALUES)
    assert (tensor.backend, tensor.writable) == (backend, backend == "jvm")
    batches = list(pb.iter_batches(path, batch_size=5, backend=backend))
    assert [(len(batch), batch.backend) for batch in batches] == [(5, backend), (2, backend)]
    np.testing.assert_array_equal(np.concatenate(batches), VALUES, strict=True)
    with open(path, "rb") as file:
        assert_same(pb.load(file, backend=backend), VALUES)


@pytest.mark.parametrize("writer", TABLE_WRITERS)
@pytest.mark.parametrize("layout", columns.LAYOUTS)
def test_each_layout_among_other_columns(path, writer, layout):
    table = columns.table(columns.LAYOUTS[layout](VALUES)).add_column(0, "id", [list("abcdefg")])
    TABLE_WRITERS[writer](path, table.append_column("label", [range(7)]))
    assert_same(pb.load(path, "x"), VALUES)
    assert pb.load(path, "label").tolist() == list(range(7))
    for column in (None, "id", "absent"):
        with pytest.raises(ValueError, match=r"données.*\['x', 'label'\]"):
            pb.load(path, column)


def test_files_from_pandas_and_duckdb(path):
    rows = VALUES.reshape(7, 6)
    pd.DataFrame({"x": list(rows)}, index=[9, 3, 4, 1, 0, 5, 2]).to_parquet(path)
    assert_same(pb.load(path), rows)
    duckdb.sql("select [[1, 2], [3, 4]]::int[2][2] as x").write_parquet(str(path))
    assert pb.load(path).tolist() == [[[1, 2], [3, 4]]]


@pytest.mark.parametrize("writer", TABLE_WRITERS)
def test_nulls_and_ragged_rows_in_files(path, writer):
    TABLE_WRITERS[writer](path, pa.table({"x": [None] * 3 + [[1, None], [3, 4]]}))
    with pytest.raises(ValueError, match=r"données.*row 0 has a null"):
        pb.load(path)
    for backend in BACKENDS:
        assert pb.load(path, backend=backend, fill_null=0).tolist()[2:] == [[0, 0], [1, 0], [3, 4]]
    TABLE_WRITERS[writer](path, pa.table({"x": [[1]] * 4 + [[1, 2]]}))
    with pytest.raises(ValueError, match=r"row 4 .*ragged"):
        list(pb.iter_batches(path, batch_size=2))


@pytest.mark.parametrize("writer", WRITERS)
def test_mode_r_plus_writes_through_or_raises(path, writer):
    WRITERS[writer](path, VALUES)
    if writer not in MAPPABLE:
        with pytest.raises(ValueError, match=r"données.*can be mapped"):
            pb.load(path, mode="r+")
        return
    watcher = pb.load(path)
    pb.load(path, mode="r+").to_java().setDouble(-1.0, 6, 0, 2)
    assert watcher.get((6, 0, 2)) == pb.load(path, backend="jvm").get((6, 0, 2)) == -1


def test_another_process_writes_a_mapped_file(path):
    pb.save(path, {"x": pb.tensor(VALUES), "flags": pb.zeros(7, "bool")})
    flags = pb.load(path, "flags")
    run_script("pb.load(sys.argv[1], 'flags', mode='r+')[3] = True", path)
    assert flags.to_numpy().nonzero()[0].tolist() == [3]


@only_on_linux("/proc/self/fd")
def test_mapped_tensors_hold_no_file_descriptors(path):
    pb.save(path, pb.tensor(VALUES))
    before = len(os.listdir("/proc/self/fd"))
    tensors = [pb.load(path) for _ in range(100)]
    assert len(os.listdir("/proc/self/fd")) < before + 10
    assert_same(tensors[0], VALUES)


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("dtype", DTYPES)
def test_save_round_trips(tmp_path, suffix, dtype):
    whole = pb.tensor(counting((4, 2, 3), dtype))
    transposed = pb.tensor(whole.to_numpy().T)
    for tensor in (whole, whole[::-1, :, 1], whole[:, 0, 0], whole[:0], transposed):
        pb.save(tmp_path / f"t{suffix}", tensor)
        assert pb.load(tmp_path / f"t{suffix}") == tensor
    assert os.listdir(tmp_path) == [f"t{suffix}"]


def test_other_tools_read_what_save_writes(tmp_path):
    for suffix in SUFFIXES:
        pb.save(tmp_path / f"t{suffix}", pb.tensor(VALUES, backend="jvm"))
    for table in (
        pa.ipc.open_file(tmp_path / "t.arrow").read_all(),
        pq.read_table(tmp_path / "t.parquet"),
    ):
        np.testing.assert_array_equal(table["x"].chunk(0).to_numpy_ndarray(), VALUES)
    np.testing.assert_array_equal(np.load(tmp_path / "t.npy"), VALUES)
    np.testing.assert_array_equal(np.load(tmp_path / "t.npz")["x"], VALUES)
    first = duckdb.read_parquet(str(tmp_path / "t.parquet")).fetchall()[0][0]
    assert list(first) == pl.read_ipc(tmp_path / "t.arrow")["x"][0].to_list() == [1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("t.arrow", {}, "empty"),
        ("t.arrow", {"a": [1], "b": [1, 2]}, "same number of rows"),
        ("t.arrow", 1.0, "rank 0"),
        ("t.npy", {"a": [1], "b": [2]}, "one array"),
        ("t.parquet", np.zeros((2, 0)), "cannot read back"),
    ],
)
def test_a_refused_save_loses_nothing(tmp_path, name, data, message):
    (tmp_path / name).write_text("old")
    with pytest.raises(ValueError, match=message):
        pb.save(tmp_path / name, data)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [(name, "old")]


@needs_owners
def test_saving_over_a_mapped_file_keeps_the_mapping_the_link_and_the_permissions(path, tmp_path):
    pb.save(path, pb.tensor(VALUES))
    path.chmod(0o640)
    link = tmp_path / "link"
    link.symlink_to(path)
    old = pb.load(link)
    pb.save(link, old[:1])
    assert_same(old, VALUES)
    assert_same(pb.load(path), VALUES[:1])
    assert (link.is_symlink(), stat.S_IMODE(path.stat().st_mode)) == (True, 0o640)


@pytest.mark.parametrize("suffix", SUFFIXES)
@not_on_windows("has no limit on the size of a file")
def test_a_write_that_runs_out_of_room_leaves_the_old_file(tmp_path, suffix):
    path = tmp_path / f"t{suffix}"
    pb.save(path, pb.tensor(VALUES))
    source = """
        import resource
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
        with pytest.raises(OSError, match="unchanged"):
            pb.save(sys.argv[1], pb.tensor(np.random.default_rng(0).random((1000, 100))))
    """
    run_script(source, path)
    assert_same(pb.load(path), VALUES)
    assert os.listdir(tmp_path) == [path.name]


@pytest.mark.parametrize("suffix", SUFFIXES)
@not_on_windows("has no limit on the size of a file")
def test_room_that_runs_out_within_the_last_bytes_leaves_the_old_file(tmp_path, suffix):
    path = tmp_path / f"t{suffix}"
    pb.save(path, np.ones(400))
    size = path.stat().st_size
    pb.save(path, pb.tensor(VALUES))
    source = """
        import resource
        for missing in (1, 7, 100, 2000):
            resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv[2]) - missing, -1))
            with pytest.raises(OSError, match="unchanged"):
                pb.save(sys.argv[1], np.ones(400))
    """
    run_script(source, path, size)
    assert_same(pb.load(path), VALUES)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_the_whole_file_is_synced_before_it_replaces_the_old_one(tmp_path, suffix, monkeypatch):
    path, synced = tmp_path / f"t{suffix}", []
    monkeypatch.setattr(os, "fsync", lambda fd: synced.append((os.fstat(fd), path.exists())))
    pb.save(path, pb.tensor(VALUES))
    ((status, was_replaced),) = synced
    assert (status.st_ino, status.st_size) == (path.stat().st_ino, path.stat().st_size)
    assert not was_replaced


def test_a_kill_during_save_leaves_a_whole_file(path):
    pb.save(path, pb.zeros((1, 1024)))
    source = "t = pb.zeros((50_000, 1024))\nwhile True: pb.save(sys.argv[1], t)"
    with subprocess.Popen(script(source, path), env=environment()) as process:
        deadline = time.monotonic() + 60 * SLOWNESS
        while len(os.listdir(path.parent)) < 2 and time.monotonic() < deadline:
            time.sleep(0.001)
        process.kill()
    assert process.returncode == -getattr(signal, "SIGKILL", -1)
    assert pb.load(path).shape in [(1, 1024), (50_000, 1024)]
    assert len(next(pb.iter_batches(path.parent, batch_size=1))) == 1


def test_a_folder_streams_in_natural_order(tmp_path):
    (tmp_path / "part-10").mkdir()
    pb.save(tmp_path / "part-1.parquet", pb.tensor(VALUES[:2]))
    pb.save(tmp_path / "part-2.npy", pb.tensor(VALUES[2:3]))
    pb.save(tmp_path / "part-3.arrow", pb.tensor(VALUES[:0]))
    pb.save(tmp_path / "part-10" / "a.arrow", pb.tensor(VALUES[3:]))
    for sidecar in ("_SUCCESS", "state.json", ".part-1.crc"):
        (tmp_path / sidecar).touch()
    batches = list(pb.iter_batches(tmp_path, batch_size=4))
    assert [len(batch) for batch in batches] == [4, 3]
    np.testing.assert_array_equal(np.concatenate(batches), VALUES)
    pb.save(tmp_path / "part-4.arrow", pb.tensor(VALUES[:, 0]))
    with pytest.raises(ValueError, match=r"part-4.*\(3,\).*\(2, 3\)"):
        list(pb.iter_batches(tmp_path, batch_size=4))


@pytest.mark.slow
@pytest.mark.parametrize("suffix", SUFFIXES[:3])
@not_under("wine", "does not take pages out of the working set")
def test_streaming_and_loading_to_the_jvm_keep_no_second_copy(tmp_path, suffix):
    path = tmp_path / f"t{suffix}"
    pb.save(path, pb.tensor(np.broadcast_to(np.arange(1024.0), (1 << 15, 1024))))  # 256 MiB.
    source = """
        pb.backends()
        next(pb.iter_batches(sys.argv[1], batch_size=1))
        start = memory_mib("VmHWM")
        total = sum(np.sum(batch) for batch in pb.iter_batches(sys.argv[1], batch_size=256))
        assert total == (1 << 15) * 1023 * 512
        assert memory_mib("VmHWM") - start < 80, memory_mib("VmHWM") - start
        assert pb.load(sys.argv[1], backend="jvm").get(-1) == 1023
        assert memory_mib("VmHWM") - start < 256 + 100, memory_mib("VmHWM") - start
    """
    run_script(source, path)


@pytest.mark.parametrize("writer", WRITERS)
def test_every_truncation_is_an_error_that_names_the_file(path, writer):
    WRITERS[writer](path, VALUES)
    whole = path.read_bytes()
    for size in [*range(0, len(whole), 8), len(whole) - 1]:
        path.unlink()
        path.write_bytes(whole[:size])
        with pytest.raises(ValueError, match="données"):
            pb.load(path)


def test_foreign_files_and_bad_arguments(path, tmp_path):
    for content, cause in [(b"", "empty"), (b"a,b\n1,2\n", "not Arrow"), (bytes(64), "not Arrow")]:
        path.write_bytes(content)
        with pytest.raises(ValueError, match=f"données.*{cause}"):
            pb.load(path)
    with open(path, "wb") as file:
        np.save(file, np.array([None]), allow_pickle=True)
    for action, error, message in [
        (lambda: pb.load(path), ValueError, "dtype object"),
        (lambda: pb.load(tmp_path / "absent"), FileNotFoundError, "absent"),
        (lambda: pb.save(tmp_path / "absent" / "t", pb.zeros(1)), FileNotFoundError, "absent"),
        (lambda: pb.load(path, mode="w"), ValueError, "'w'"),
        (lambda: pb.load(path, mode="r+", backend="jvm"), ValueError, "'jvm' cannot"),
        (lambda: pb.iter_batches(path, batch_size=0), ValueError, "batch_size"),
    ]:
        with pytest.raises(error, match=message):
            action()


@not_on_windows("has no pipes in folders")
def test_a_pipe_is_never_opened(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    for action in (lambda: pb.load(pipe), lambda: pb.save(pipe, [1]), lambda: pb.load(tmp_path)):
        with pytest.raises(ValueError, match=r"pipe.*(regular|no) file"):
            action()


def test_deeply_nested_metadata_in_a_file(path):
    storage = columns.fixed_shape(VALUES).storage
    for name in ("arrow.fixed_shape_tensor", "ray.data.arrow_tensor"):
        write_ipc(path, columns.extension(storage, name, b"[" * 900_000))
        with pytest.raises(ValueError, match="données"):
            pb.load(path)


def test_deeply_nested_metadata_by_every_way_in(tmp_path):
    """Older pyarrow would crash, so this is in a process of its own."""
    source = """
        import pyarrow.parquet as pq
        entries = {"ARROW:extension:name": "arrow.fixed_shape_tensor"}
        entries["ARROW:extension:metadata"] = '["]",' * 150_000
        field = pa.field("x", pa.list_(pa.int64(), 1), metadata=entries)
        table = pa.table([[[1]]], pa.schema([field]))
        pq.write_table(table, "parquet")
        for name in ("file", "stream"):
            with getattr(pa.ipc, f"new_{name}")(name, table.schema) as out:
                out.write_table(table)
        for source in ("parquet", "file", "stream"):
            with pytest.raises(ValueError, match="cannot read"):
                pb.load(source)
        for source in (table, table.to_batches()[0]):
            with pytest.raises(ValueError):
                pb.tensor(source)
    """
    run_script(source, cwd=tmp_path)


def test_a_small_file_that_declares_a_huge_shape_allocates_nothing(path):
    allocated = pa.default_memory_pool().total_bytes_allocated()
    with open(path, "wb") as file:
        header = {"descr": "<f4", "fortran_order": False, "shape": (2**30,)}
        np.lib.format.write_array_header_1_0(file, header)
    with pytest.raises(ValueError, match="4294967296 bytes, but 0 follow"):
        pb.load(path, backend="jvm")
    write_ipc(path, columns.ray(VALUES, [2**15, 2**15]))
    with pytest.raises(ValueError, match="declares 1073741824"):
        pb.load(path, backend="jvm")
    assert pa.default_memory_pool().total_bytes_allocated() - allocated < 1 << 20


@pytest.mark.parametrize("dtype", DTYPES)
def test_golden_files_still_open(dtype):
    """Written by the first release, with counting(). Never write them again."""
    golden = ROOT / "tests" / "golden"
    for name in ("all-types.arrow", "all-types.parquet", "from-java.arrow"):
        assert_same(pb.load(golden / name, dtype), counting((2, 2, 3), dtype))
        assert_same(pb.load(golden / name, f"{dtype} vector"), counting(2, dtype))
    assert pb.load(golden / "all-types.arrow", "named").dim_names == (None, "H", "W")
    assert_same(pb.load(golden / "float32.npy"), counting((2, 2, 3)))
    assert_same(pickle.loads((golden / "float32.pickle").read_bytes()), counting((2, 2, 3)))
    assert pickle.loads((golden / "shape.pickle").read_bytes()).strides == (6, 3, 1)


def test_what_release_0_2_wrote():
    golden = ROOT / "tests" / "golden"
    for name in ("stream.arrows", "arrays.npz", "lists.parquet"):
        assert_same(pb.load(golden / name, "x"), counting((2, 2, 3)))
    for name in ("stream.arrows", "lists.parquet"):
        assert pb.load(golden / name, ["id"])["id"].to_pylist() == ["a", "b"]
    assert pb.load(golden / "arrays.npz", "n").tolist() == [7, 8]
    network = pickle.loads((golden / "network.pickle").read_bytes())
    assert network([[1, 2]]).tolist() == [[5.5, 0]]


def test_show(path):
    table = pa.table(
        {"x": columns.fixed_shape(VALUES, dim_names=["H", "W"]), "id": list("abcdefg")}
    )
    write_ipc(path, table, rows=2)
    assert run([*PYBOOF, "show", path]).stdout.splitlines() == [
        "x: shape (7, 2, 3), float32, names (None, 'H', 'W')",
        "  [1.0, 2.0, 3.0, 4.0, 5.0, 6.0, ...]",
    ]
    path.write_text("text")
    error = run([*PYBOOF, "show", path], code=1).stderr
    assert ("données" in error, "Traceback" in error) == (True, False)

"""Reading several columns, and several files."""

import io
import json
import threading

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import fs
from support import BACKENDS, DTYPES, assert_same, columns, counting, run_script
from support.systems import needs_fork, needs_ulimit, not_under
from test_files import TABLE_WRITERS, write_feather_1, write_ipc

import pyboof as pb
from pyboof._files import paths

VALUES = counting((6, 2))
IDS = list("abcdef")
TABLE = pa.table({"id": IDS, "x": columns.nested(VALUES, pa.ListArray)})


def write(path, data, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(data), path, **options)
    return path


def rows(source, column=None, **options):
    """What load gives, after checking that iter_batches agrees."""
    loaded = pb.load(source, column, **options).tolist()
    batches = pb.iter_batches(source, column, batch_size=2, **options)
    assert [row for batch in batches for row in batch.tolist()] == loaded
    return loaded


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("writer", TABLE_WRITERS)
def test_a_list_of_columns_gives_dicts(tmp_path, writer, backend):
    nested = pa.StructArray.from_arrays([pa.array(range(6)), pa.array(IDS)], ["n", "unit"])
    TABLE_WRITERS[writer](tmp_path / "t", TABLE.append_column("s", nested))
    names = ["x", "s.n", "id"]
    loaded = pb.load(tmp_path / "t", names, backend=backend)
    assert (list(loaded), loaded["id"], loaded["x"].backend) == (names, pa.array(IDS), backend)
    assert_same(loaded["x"], VALUES)
    first, last = pb.iter_batches(tmp_path / "t", names, batch_size=4, backend=backend)
    assert (first["id"], last["id"]) == (pa.array(IDS[:4]), pa.array(IDS[4:]))
    assert (last["s.n"].tolist(), last["x"].tolist()) == ([4, 5], VALUES[4:].tolist())


def test_dots_in_names_and_null_structs(tmp_path):
    data = {"a": [{"b": 1, "c": {"d": 2}}, None], "a.b": [7, 8]}
    for path in (write(tmp_path / "p", data), tmp_path / "a"):
        write_ipc(tmp_path / "a", pa.table(data))
        assert (rows(path, "a.b"), rows(path, "a.c.d", fill_null=0)) == ([7, 8], [2, 0])


def test_every_kind_of_source(tmp_path, monkeypatch):
    for home in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(home, str(tmp_path))
    whole, expected = write(tmp_path / "a b.parquet", TABLE), VALUES.tolist()
    late, early = write(tmp_path / "d/1", TABLE[2:]), write(tmp_path / "d/2", TABLE[:2])
    content = io.BytesIO(whole.read_bytes())
    sources = ["~/a b.parquet", whole.as_uri(), bytes(whole), content, TABLE, pl.from_arrow(TABLE)]
    for source in [*sources, [early, late], [early, late.parent]]:
        assert rows(source) == expected
    assert rows(late.parent.as_uri()) == expected[2:] + expected[:2]
    assert pb.load(duckdb.from_arrow(TABLE), ["id"])["id"].to_pylist() == IDS
    assert not content.closed


def test_a_file_system_that_is_not_local(tmp_path, monkeypatch):
    write(tmp_path / "data" / "k=1" / "a", TABLE[:2])
    (tmp_path / "data" / "k=2").mkdir()
    pb.save(tmp_path / "data" / "k=2" / "b.arrow", TABLE[2:4])
    pb.save(tmp_path / "data" / "k=2" / "c.npy", VALUES[4:])
    store = fs.SubTreeFileSystem(str(tmp_path), fs.LocalFileSystem())
    monkeypatch.setattr(paths, "resolve", lambda uri: (store, uri.removeprefix("store://")))
    assert rows("store://data") == VALUES.tolist()
    assert rows("store://data", "k") == [1, 1, 2, 2, 2, 2]
    with pytest.raises(ValueError, match="one local file"):
        pb.load("store://data/k=2/c.npy", mode="r+")


def test_sources_that_are_refused(tmp_path):
    path = write(tmp_path / "t", TABLE)
    with open(path) as text:
        for source, error, message in [
            (path.read_bytes(), ValueError, r"^.{,200}io\.BytesIO\.$"),
            (text, TypeError, '"rb"'),
            (io.RawIOBase(), ValueError, "cannot seek"),
            ([], ValueError, "empty"),
            (3, TypeError, "this int"),
        ]:
            with pytest.raises(error, match=message):
                pb.load(source)


def test_hive_partitions_are_columns(tmp_path):
    keys = {"_year": [9, 9, 10, 10, 11, 11], "kind": ["a b"] * 5 + [None]}
    pq.write_to_dataset(pa.table({"x": TABLE["x"], **keys}), tmp_path, list(keys))
    assert rows(tmp_path, "_year") == keys["_year"]
    assert sorted(rows(tmp_path)) == VALUES.tolist()
    loaded = pb.load(tmp_path, ["x", "kind"])
    pairs = sorted(zip(loaded["x"].tolist(), loaded["kind"].to_pylist(), strict=True))
    assert [kind for _, kind in pairs] == keys["kind"]


def test_one_column_is_chosen_for_the_folder(tmp_path):
    write(tmp_path / "0", {"other": pa.nulls(0)})
    write(tmp_path / "1", {"price": [None]})
    write(tmp_path / "2", {"price": [1, 2]})
    write(tmp_path / "3", {"age": [70], "price": [3]})
    (tmp_path / "part_$folder$").touch()
    assert rows(tmp_path, fill_null=0) == [0, 1, 2, 3]
    write(tmp_path / "4", {"age": [80]})
    with pytest.raises(ValueError, match=r"/4: it has no column 'price'"):
        pb.load(tmp_path, fill_null=0)


def test_links_bring_in_no_file_twice_and_nothing_from_above(tmp_path):
    folder = tmp_path / "d"
    write(tmp_path / "other", {"x": [0]})
    write(folder / "k=1" / "a", {"x": [1]})
    write(folder / "k=2" / "a", {"x": [2]})
    for name, target in {"here": ".", "again": ".", "up": "..", "current": "k=2"}.items():
        (folder / name).symlink_to(target)
    assert rows(folder) == rows(folder, "k") == [1, 2]


def test_hugging_faces_folders_are_read_by_their_lists(tmp_path):
    for split, first in (("train", 0), ("test", 2)):
        for name, value in (("b", first), ("a", first + 1), ("cache-01.arrow", 9)):
            write(tmp_path / split / name, {"x": [value]})
        state = {"_data_files": [{"filename": "b"}, {"filename": "a"}]}
        (tmp_path / split / "state.json").write_text(json.dumps(state), "utf-8-sig")
    (tmp_path / "dataset_dict.json").write_text('{"splits": ["train", "test"]}')
    assert rows(tmp_path) == [0, 1, 2, 3]
    state = tmp_path / "test" / "state.json"
    for text in ('{"_data_files": [', '{"_data_files": [{"filename": "../train/a"}]}'):
        state.write_text(text)
        with pytest.raises(ValueError, match=r"state\.json.*Repair"):
            pb.load(tmp_path)
    state.write_text('{"_data_files": [{"filename": "c"}]}')
    with pytest.raises(ValueError, match="'c' is missing"):
        pb.load(tmp_path)
    state.rename(state.with_name("dataset_info.json"))  # As in its download cache.
    assert rows(state.parent) == [3, 2]


def test_a_parquet_summary_leaves_out_stale_parts(tmp_path):
    found = []
    table = pq.read_table(write(tmp_path / "part.0", {"x": [1]}, metadata_collector=found))
    write(tmp_path / "part.1", {"x": [2]})
    pq.write_metadata(table.schema, tmp_path / "_metadata")
    assert rows(tmp_path) == [1, 2]
    found[0].set_file_path("part.0")
    pq.write_metadata(table.schema, tmp_path / "_metadata", found)
    assert rows(tmp_path) == [1]


@pytest.mark.parametrize(
    ("log", "name"),
    [
        ("_delta_log/0.json", "Delta"),
        ("metadata/v1.metadata.json", "Iceberg"),
        (".hoodie/hoodie.properties", "Hudi"),
        ("_spark_metadata/0", "Spark streaming"),
    ],
)
def test_a_table_with_a_log_is_refused(tmp_path, log, name):
    part = write(tmp_path / "t" / "data" / "k=1" / "a", {"x": [1]})
    (tmp_path / "t" / log).parent.mkdir()
    (tmp_path / "t" / log).touch()
    for folder in (tmp_path, tmp_path / "t", part.parent):
        with pytest.raises(ValueError, match=f"{name} table.*Arrow stream"):
            pb.iter_batches(folder, batch_size=1)
    assert rows([part]) == [1]


def test_many_parts_come_in_order_and_threads_end(tmp_path):
    values = np.random.default_rng(0).random((12_000, 200))
    table = pa.table({"x": columns.nested(values, pa.ListArray)})
    write(tmp_path / "0", table[:11_900], row_group_size=1000, use_dictionary=False)
    for part in range(100):
        write(tmp_path / str(part + 1), table.slice(11_900 + part, 1))
    assert_same(pb.load(tmp_path), values)
    batches = pb.iter_batches(tmp_path, batch_size=5000)
    assert_same(next(batches), values[:5000])
    del batches
    for thread in threading.enumerate():
        if thread.name.startswith("pyboof-reader"):
            thread.join(60)
            assert not thread.is_alive()


@needs_fork
def test_batches_begun_before_a_fork_raise_in_the_child(tmp_path):
    for part in range(20):
        write(tmp_path / str(part), {"x": [1, 2]})
    source = """
        batches = pb.iter_batches(sys.argv[1], batch_size=2)
        next(batches)  # Its second row came from a thread.
        if not os.fork():
            with pytest.raises(RuntimeError, match="fork"):
                list(batches)
            os._exit(0)
        assert (os.wait()[1], len(list(batches))) == (0, 19)
    """
    run_script(source, tmp_path)


def hugging_face_with_open_length(array):
    name = "datasets.features.features.Array2DExtensionType"
    return columns.extension(columns.nested(array, pa.ListArray), name, [[None, 3], "float32"])


@pytest.mark.parametrize(
    "make",
    [
        columns.variable_shape,
        columns.ray_variable,
        columns.daft_variable,
        hugging_face_with_open_length,
    ],
)
def test_shapes_may_vary_between_batches(tmp_path, make):
    arrays = [counting((2, length, 3)) for length in (1, 4, 2)]
    write_ipc(tmp_path / "0", pa.concat_tables(map(make, arrays[:2])).combine_chunks())
    write_ipc(tmp_path / "1", make(arrays[2]))
    for batch, expected in zip(pb.iter_batches(tmp_path, batch_size=2), arrays, strict=True):
        assert_same(batch, expected)
    with pytest.raises(ValueError, match=r"row 2 .*batch_size=1"):
        list(pb.iter_batches(tmp_path, batch_size=3))


def test_null_rows_wait_for_a_shape_from_a_later_file(tmp_path):
    write(tmp_path / "0", {"x": pa.nulls(3, pa.list_(pa.int64()))})
    assert rows(tmp_path, fill_null=7) == [[], [], []]
    write(tmp_path / "1", {"x": [[1, 2]]})
    assert rows(tmp_path, fill_null=7) == [[7, 7]] * 3 + [[1, 2]]


def test_feather_1(tmp_path):
    kinds = [pa.timestamp("ms", "UTC"), pa.date32(), pa.time32("s")]
    others = {str(kind): pa.array([1, None, 3], kind) for kind in kinds}
    text = pa.array(["a", None, "bc"])
    others |= {"text": text, "large": text.cast("large_binary"), "kind": text.dictionary_encode()}
    numbers = {dtype: counting(3, dtype) for dtype in DTYPES if dtype != "float16"}
    write_feather_1(path := tmp_path / "f", pa.table({**others, **numbers, "gaps": [1, None, 3]}))
    assert pb.load(io.BytesIO(path.read_bytes()), list(others)) == others
    for dtype, expected in numbers.items():
        assert_same(pb.load(path, dtype), expected)
    assert rows(path, "gaps", fill_null=0) == [1, 0, 3]


def test_a_parquet_footer_with_no_row_count(tmp_path):
    content = write(tmp_path / "p", {"x": range(6)}).read_bytes()
    total = b"\x16\x0c\x19\x1c"  # In Thrift: 6 rows, and then a list of one row group.
    assert content.count(total) == 1
    uncounted = io.BytesIO(content.replace(total, b"\x16\x00\x19\x1c"))
    assert rows(uncounted) == list(range(6))
    with pytest.raises(ValueError, match="declares 7 rows"):
        pb.load(io.BytesIO(content.replace(total, b"\x16\x0e\x19\x1c")))


def test_npz_and_record_arrays(tmp_path):
    path = tmp_path / "t.npz"
    np.savez(path, x=VALUES, id=IDS, test=VALUES[:1], rate=0.5, z=[1j], o=np.array([None]))
    loaded = pb.load(path, ["x", "id", "test", "rate"])
    expected = [VALUES.tolist(), IDS, VALUES[:1].tolist(), 0.5]
    assert [column.tolist() for column in loaded.values()] == expected
    assert next(pb.iter_batches(path, ["x", "id"], batch_size=2))["id"].tolist() == IDS[:2]
    for column, message in [
        (["x", "test"], "differ in length"),
        ("z", "complex"),
        (["o"], "object"),
    ]:
        with pytest.raises(ValueError, match=message):
            list(pb.iter_batches(path, column, batch_size=1))
    records = np.array([(1, [2, 3]), (4, [5, 6])], [("a", "u1"), ("b", ">f4", 2)])
    np.save(tmp_path / "r.npy", records)
    assert rows(tmp_path / "r.npy", "b") == [[2, 3], [5, 6]]


def test_errors_are_short_and_true(tmp_path):
    wide = {f"pixel{number}": [1] for number in range(784)}
    path = write(tmp_path / "t", {**wide, "image": [{"bytes": b"secret"}]})
    (tmp_path / "csv").write_text("secret,text\n")
    for source, column, message in [
        (path, None, "774 more"),
        (path, "pixle700", r"no column 'pixle700'.*\['pixel700'"),
        (path, "image", "is struct<bytes: binary>.*Decode"),
        (tmp_path / "csv", None, "not Arrow"),
    ]:
        with pytest.raises(ValueError, match=message) as raised:
            pb.load(source, column)
        text = str(raised.value).replace(str(tmp_path), "")
        assert (len(text) < 400, "secret" in text, "damaged" in text) == (True, False, False)
    pd.DataFrame({"a": ["x"]}, index=[5]).to_parquet(path)
    with pytest.raises(ValueError, match="no tensor column"):
        pb.load(path)


@needs_ulimit
def test_what_cannot_fit_is_refused_before_it_is_unpacked(tmp_path):
    """Each source declares 8 GiB or more, in a process that may have 4."""
    zeros = pa.table({"x": pb.zeros((32, 1 << 16), "float64").to_arrow()})
    write_ipc(tmp_path / "a", zeros, pa.ipc.new_stream, compression="zstd")
    write(tmp_path / "p", zeros)
    np.savez_compressed(tmp_path / "z.npz", np.zeros((32, 1 << 16)))
    for name in ("a", "p", "z.npz"):
        (tmp_path / "sets" / name).mkdir(parents=True)
        for copy in range(512):
            (tmp_path / "sets" / name / str(copy)).hardlink_to(tmp_path / name)
    source = """
        import glob, resource
        resource.setrlimit(resource.RLIMIT_DATA, (4 << 30, 4 << 30))
        for folder in glob.glob(sys.argv[1] + "/*"):
            with pytest.raises(MemoryError, match="8,589,934,592 bytes.*iter_batches"):
                pb.load(folder)
            assert pa.default_memory_pool().max_memory() < 16 << 20, folder
    """
    run_script(source, tmp_path / "sets")


@not_under("wine", "makes no links")
def test_a_broken_link_is_not_passed_over(tmp_path):
    write(tmp_path / "a.parquet", TABLE)
    (tmp_path / "b.parquet").symlink_to("not fetched")
    with pytest.raises(ValueError, match=r"b\.parquet: it is a broken link"):
        pb.load(tmp_path)


@pytest.mark.parametrize("has_begun", [False, True])
def test_a_thread_reads_on_after_the_main_thread_has_returned(has_begun, tmp_path):
    path = tmp_path / "x.parquet"
    pq.write_table(pa.table({"x": np.arange(1000)}), path, row_group_size=10)
    source = """
        import itertools, sys, threading
        import pyboof as pb

        def serve():
            threading.main_thread().join()
            values = [value for batch in itertools.chain(first, batches) for value in batch]
            print(values == pb.load(sys.argv[1]).tolist() == list(range(1000)))

        batches = pb.iter_batches(sys.argv[1], batch_size=25)
        first = [next(batches)] if sys.argv[2] == "True" else []
        threading.Thread(target=serve).start()
    """
    assert run_script(source, path, str(has_begun), prelude="").stdout == "True\n"

"""One set of files through Python's reader and Java's."""

import contextlib
import os
import re
import struct
import sys
from pathlib import Path

import java_build
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import feather
from support import (
    DTYPES,
    ROOT,
    assert_same,
    collect,
    columns,
    counting,
    fixture_classpath,
    java,
    run,
)
from support.ipc_files import (
    FORMATS,
    LAYOUTS,
    V4,
    V5,
    columns_of_every_layout,
    encode,
    files,
    mode,
    refused,
    replaced,
    write,
)

import pyboof as pb


@pytest.fixture
def path(tmp_path):
    return tmp_path / "data.arrow"


def assert_both_read(path, expected, column=None, rows=3):
    assert_same(pb.load(path, column), expected)
    assert_same(pb.tensor(files().read(path, column)), expected)
    with files().batches(path, column, rows) as batches:
        parts = [pb.tensor(batch) for batch in batches]
    for start, part in zip(range(0, len(expected), rows), parts, strict=True):
        assert_same(part, expected[start : start + rows])


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("form", FORMATS)
def test_both_languages_read_the_same(path, form, layout):
    for dtype, chunk in [("float32", None), ("bool", 5), ("int64", 2)]:
        expected = counting((11, 3, 5), dtype)
        write(path, encode(LAYOUTS[layout](expected), chunk=chunk, **FORMATS[form]))
        assert_both_read(path, expected)


@pytest.mark.parametrize("dtype", DTYPES)
def test_feathers_defaults(path, dtype):
    feather.write_feather(pa.table({"x": counting((500,), dtype)}), path)
    assert_both_read(path, counting((500,), dtype), rows=333)


@pytest.mark.parametrize("compression", [None, "lz4", "zstd"])
def test_buffers_of_many_blocks(path, compression):
    noise = np.random.default_rng(0).integers(0, 2**62, 20_000)
    repeating = np.tile(noise[:5000], 8)  # Matches that reach back into the block before.
    expected = np.concatenate([noise, repeating, noise % 5, noise * 0]).reshape(-1, 4)
    write(path, encode(columns.nested(expected, pa.ListArray), compression=compression))
    assert_both_read(path, expected, rows=9001)


@pytest.mark.parametrize("shape", [(0, 0), (4, 0), (4, 0, 0), (4, 2, 0)])
@pytest.mark.parametrize("compression", [None, "lz4"])
def test_lists_without_elements(path, shape, compression):
    expected = np.zeros(shape, "int16")
    write(path, encode(columns.nested(expected, pa.ListArray), compression=compression))
    assert_both_read(path, expected)


@pytest.mark.parametrize("dtype", ["int16", "bool"])
def test_lists_that_start_late_among_unused_nulls(path, dtype):
    values = counting((13,), dtype)
    items = pa.array(values, mask=np.arange(13) == 1)
    whole = encode(pa.ListArray.from_arrays([0, 4, 13], items))
    write(path, replaced(whole, struct.pack("<3i", 0, 4, 13), struct.pack("<3i", 9, 11, 13)))
    assert_both_read(path, values[9:].reshape(2, 2))
    if dtype != "bool":
        assert_same(pb.tensor(files().map(path, "x", mode("READ_ONLY"))), values[9:].reshape(2, 2))


@pytest.mark.parametrize("version", [V4, V5])
@pytest.mark.parametrize("stream", [False, True])
def test_a_mapping_writes_to_its_own_column_whatever_comes_before(path, stream, version):
    others = columns_of_every_layout()
    for before in [*({name: other} for name, other in others.items()), others]:
        table = pa.table({**before, "left": [1, 2], "x": [[3], [4]], "right": [5, 6]})
        write(path, encode(table, stream=stream, metadata_version=version))
        assert list(files().columns(path)) == ["left", "x", "right"]
        files().map(path, "x", mode("READ_WRITE")).setLong(9, 1, 0)
        after = (pa.ipc.open_stream if stream else pa.ipc.open_file)(path.read_bytes()).read_all()
        assert after.to_pydict() == {**table.to_pydict(), "x": [[3], [9]]}


@pytest.mark.parametrize("name", [None, "id"])
def test_a_pandas_index_is_read_only_by_name(path, name):
    expected = counting((3, 2))
    frame = pd.DataFrame({"x": list(expected), "text": list("abc")}, pd.Index([7, 2, 5], name=name))
    feather.write_feather(frame, path)
    assert list(files().columns(path)) == ["x"]
    assert_same(pb.tensor(files().read(path, None)), expected)
    assert_both_read(path, np.array([7, 2, 5]), name or "__index_level_0__")


def test_choosing_a_column(path):
    image, ragged = counting((2, 3, 2)), [[1], [2, 3]]
    write(path, encode({"tokens": ragged, "image": columns.fixed_shape(image)}))
    assert_same(pb.tensor(files().read(path, None)), image)
    write(path, encode({"tokens": ragged, "label": [1, 2], "text": ["a", "b"]}))
    assert pb.tensor(files().read(path, None)).tolist() == [1, 2]
    write(path, encode({"tokens": ragged, "label": [[1], [2]], "text": ["a", "b"]}))
    for name in (None, "absent"):
        with refused(r"Name one of \[tokens, label\]"):
            files().batches(path, name, 1)
    with refused("text: Utf8"):
        files().read(path, "text")
    write(path, encode({"text": ["a"]}))
    assert list(files().columns(path)) == []


def test_bad_metadata_spoils_only_its_own_column(path):
    java("pyboof.arrow.FixedShapeTensorType").register()
    storage = columns.flat_rows(counting((2, 6)), pa.FixedSizeListArray)
    table = columns.extension(storage, "arrow.fixed_shape_tensor", {"shape": [7]})
    table = table.append_column("y", pa.array([1, 2])).replace_schema_metadata({"pandas": b"\xff{"})
    write(path, encode(table))
    assert pb.tensor(files().read(path, "y")).tolist() == [1, 2]
    with refused("does not fit"):
        files().read(path, "x")


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([[1, 2], [3, 4], [5], [6, 7, 8]], "row 2 has a list of length 1"),
        ([[[1], [2]], [[3], [4]], [[5], [6]], [[7], []]], "row 3 has a list of length 0"),
        ([[1, 2], [3, 4], None, [5, 6]], "row 2 has a null"),
        ([[1, 2], [3, 4], [5, 6], [7, None]], "row 3 has a null"),
    ],
)
@pytest.mark.parametrize("options", [{}, {"chunk": 2, "compression": "lz4"}])
def test_both_languages_name_the_same_bad_row(path, rows, message, options):
    write(path, encode(pa.array(rows), **options))
    with pytest.raises(ValueError, match=message):
        pb.load(path)
    with refused(message):
        files().read(path, None)


@pytest.mark.parametrize(("suffix", "name"), [(".parquet", "Parquet"), (".npy", r"\.npy")])
def test_other_formats_are_refused_with_a_way_round_that_works(path, monkeypatch, suffix, name):
    monkeypatch.chdir(path.parent)
    pb.save(path.with_suffix(suffix), pb.tensor(counting((2, 3))))
    path.with_suffix(suffix).rename(path)
    with refused(name):
        files().columns(path)
    with refused(name) as caught:
        files().read(path, None)
    advice = re.search(r"pyboof\.save\(.*\)", str(caught.value.getMessage()))[0]
    exec(advice, {"pyboof": pb, "path": path})
    assert_both_read(path.with_name("new.arrow"), counting((2, 3)))


@pytest.mark.parametrize(
    ("layout", "name"),
    [("list views", "ListView"), ("Ray", "ray.data"), ("variable shape", "variable_shape")],
)
def test_layouts_that_only_python_reads_are_named(path, layout, name):
    write(path, encode(columns.LAYOUTS[layout](counting((2, 3)))))
    with refused(f"{name}.*pyboof.save"):
        files().read(path, None)


@pytest.mark.parametrize(
    ("options", "reason"), [({"compression": "lz4"}, "compressed"), ({"chunk": 1}, "several")]
)
def test_what_cannot_be_mapped(path, options, reason):
    write(path, encode({"x": [1, 2]}, **options))
    with refused(f"{reason}.*Use read"):
        files().map(path, None, mode("READ_WRITE"))


def descriptors(path):
    count = 0
    for entry in os.scandir("/proc/self/fd"):
        with contextlib.suppress(FileNotFoundError):
            count += os.readlink(entry) == str(path)
    return count


def test_batches_close_their_file_however_a_loop_ends(path):
    write(path, encode({"x": [[1], [2], [3, 4]], "y": [1, 2, 3]}, chunk=1, compression="zstd"))
    batches = files().batches(path, "y", 2)
    assert descriptors(path) == 0
    for _ in range(2):
        finished = batches.iterator()
        assert ([pb.tensor(b).tolist() for b in finished], descriptors(path)) == ([[1, 2], [3]], 0)
    with batches:
        stopped = batches.iterator()
        kept = stopped.next()
        assert descriptors(path) == 1
    assert (descriptors(path), pb.tensor(kept).tolist()) == (0, [1, 2])
    with pytest.raises(java("java.lang.IllegalStateException"), match="closed"):
        stopped.hasNext()

    failing = files().batches(path, "x", 2).iterator()
    failing.next()
    for _ in range(2):
        with pytest.raises(java("java.io.UncheckedIOException"), match="row 2"):
            failing.hasNext()
    with refused("absent"):
        files().batches(path, "absent", 1)
    assert descriptors(path) == 0

    files().batches(path, "y", 1).iterator().next()
    assert any(collect() or descriptors(path) == 0 for _ in range(50))


def run_java(folder, *arguments, without="^$"):
    """Runs plain java, with none of Arrow's jars whose names match `without`."""
    fixtures, *jars = map(Path, fixture_classpath().split(os.pathsep))
    kept = [jar for jar in jars if not re.search(without, jar.name)]
    classpath = java_build.path_of([fixtures, *java_build.packaged_jars(), *kept])
    command = [java_build.jdk_tool("java"), "-XX:TieredStopAtLevel=1", "-cp", classpath]
    return run([*command, *arguments], cwd=folder).stdout.splitlines()


def test_batches_fit_in_less_memory_than_one_record_batch(tmp_path):
    rows = np.zeros((4000, 1024), "int64")
    rows[:, 0] = np.arange(len(rows))
    for compression in (None, "lz4", "zstd"):
        content = encode(columns.nested(rows, pa.ListArray), compression=compression)
        write(tmp_path / str(compression), content)
    printed = run_java(tmp_path, "-Xmx24m", "ReadFiles", "each", "None", "lz4", "zstd")
    assert printed[::2] == [str(rows[::100, 0].sum())] * 3
    assert [bool(re.search("IOException.*batches", line)) for line in printed[1::2]] == [True] * 3


def test_dropped_batches_do_not_pile_up(tmp_path):
    """The heap's limit is also that of direct memory, so here nothing forces a collection."""
    pb.save(tmp_path / "rows", pb.zeros((8, 1 << 20), "uint8"))
    (held,) = run_java(tmp_path, "-Xmx2g", "-Xmn256m", "ReadFiles", "epochs", "rows", "54")
    assert int(held) < 300 << 20


@pytest.mark.parametrize(
    ("without", "expected"),
    [(".", ["arrow-vector"] * 3), ("compress|zstd", ["5", "2", *["arrow-compression"] * 2])],
)
def test_a_missing_jar_is_named(tmp_path, without, expected):
    for compression in (None, "lz4", "zstd"):
        write(tmp_path / str(compression), encode({"x": [[5, 6]]}, compression=compression))
    printed = run_java(tmp_path, "ReadFiles", "each", "None", "lz4", "zstd", without=without)
    assert [re.sub(r".*org.apache.arrow:([a-z-]+).*", r"\1", line) for line in printed] == expected


@pytest.mark.slow
def test_the_manual(tmp_path):
    page = (ROOT / "docs" / "java-files.md").read_text()
    (python,), (program,) = (
        re.findall(rf"^```{name}\n(.*?)^```", page, re.M | re.S) for name in ("python", "java")
    )
    run([sys.executable, "-c", python], cwd=tmp_path)
    (tmp_path / "Reading.java").write_text(program)
    assert run_java(tmp_path, "Reading.java") == re.findall(r"println.*// (.*)", program)


def test_a_loop_does_not_skip_the_rows_that_a_full_heap_cost_it(path):
    chunks = pa.chunked_array(np.split(np.arange(400_000), [100_000, 100_500]))
    write(path, encode(pa.table({"x": chunks})))
    classpath = java_build.path_of([*java_build.packaged_jars(), fixture_classpath()])
    options = ["-Xmx32m", "-XX:+UseSerialGC", "-cp", classpath]
    done = run([java_build.jdk_tool("java"), *options, "ShortBatches", path])
    assert "an earlier error has cost this loop" in done.stdout

"""Saving tables and streams. test_files.py has single tensors, and the replacing of files."""

import gc
import inspect
import itertools
import os
import sys
import warnings
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import assert_same, columns, counting, run_script
from test_arrow import only

import pyboof as pb

VALUES = counting((4, 2, 3))
TABLE = pa.table({"id": list("abcd"), "v": [[1], None, [2, 3], []], "n": range(4)})
READERS = {
    ".arrow": lambda path: pa.ipc.open_file(path).read_all(),
    ".arrows": lambda path: pa.ipc.open_stream(path).read_all(),
    ".parq": pq.read_table,
    ".PARQUET.gzip": pq.read_table,
}
SUFFIXES = [*READERS, ".npy", ".npz"]


@pytest.mark.parametrize("suffix", READERS)
def test_every_column_keeps_its_name_and_values(tmp_path, suffix):
    for data in (
        TABLE,
        TABLE.to_reader(1),
        TABLE.to_batches(3),
        only("__arrow_c_stream__", TABLE),
        only("__arrow_c_array__", TABLE.to_batches()[0]),
        pl.from_arrow(TABLE),
        duckdb.from_arrow(TABLE),
        {"id": list("abcd"), "v": TABLE["v"], "n": np.arange(4)},
        iter([TABLE[:1], TABLE[1:].select(["n", "id", "v"])]),
    ):
        pb.save(tmp_path / f"t{suffix}", data)
        assert READERS[suffix](tmp_path / f"t{suffix}").to_pydict() == TABLE.to_pydict()
    pb.save(tmp_path / f"t{suffix}", pa.RecordBatchReader.from_batches(TABLE.schema, []))
    assert READERS[suffix](tmp_path / f"t{suffix}").shape == (0, 3)


def test_single_columns_and_values_that_a_tensor_would_change(tmp_path):
    path, prices = tmp_path / "t.parquet", pa.array([Decimal("0.10")])
    pb.save(path, {"price": prices, "name": pd.Series(["a"])})
    assert pq.read_table(path).to_pylist() == [{"price": Decimal("0.10"), "name": "a"}]
    streams = iter([pa.chunked_array([[1, 2]]).__arrow_c_stream__()])
    pb.save(path, type("Once", (), {"__arrow_c_stream__": lambda _: next(streams)})())
    assert pb.load(path, "x").tolist() == [1, 2]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_an_iterator_may_reuse_its_memory(tmp_path, suffix):
    def batches():
        reused = np.empty((2, 2, 3), "float32")
        for start in (0, 2):
            reused[...] = VALUES[start : start + 2]
            yield reused

    pb.save(path := tmp_path / f"t{suffix}", batches())
    assert_same(pb.load(path), VALUES)
    pb.save(path, pb.iter_batches(path, batch_size=3))
    assert_same(pb.load(path), VALUES)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_stream_that_fails_leaves_the_old_file(tmp_path, suffix):
    def interrupted():
        yield VALUES
        raise KeyboardInterrupt

    (path := tmp_path / f"t{suffix}").write_text("old")
    for batches, error, message in [
        (interrupted(), KeyboardInterrupt, None),
        (iter([VALUES, VALUES.reshape(4, 3, 2)]), ValueError, "batch"),
        (iter([VALUES, VALUES.astype("float64")]), ValueError, "batch"),
        (iter([{"a": [1]}, {"b": [1]}]), ValueError, r"\['b'\]"),
        (iter([]), ValueError, "no batches"),
    ]:
        with pytest.raises(error, match=message):
            pb.save(path, batches)
        assert (os.listdir(tmp_path), path.read_text()) == ([path.name], "old")


@pytest.mark.parametrize("suffix", READERS)
def test_batches_with_dictionaries_of_their_own(tmp_path, suffix):
    batches = [pa.record_batch({"k": pa.array([key]).dictionary_encode()}) for key in "ab"]
    for data in (batches, pa.Table.from_batches(batches)):
        pb.save(tmp_path / f"t{suffix}", data)
        assert pb.load(tmp_path / f"t{suffix}", ["k"])["k"].to_pylist() == ["a", "b"]


def test_plain_lists(tmp_path):
    path, shaped = tmp_path / "t.parquet", columns.fixed_shape(VALUES, [1, 0])
    for data, expected in [
        (VALUES, VALUES.tolist()),
        (columns.ray(VALUES), VALUES.tolist()),
        (pa.table({"x": shaped.take(pa.array([None, 1]))}), [None, VALUES[1].tolist()]),
    ]:
        pb.save(path, data, lists=True)
        table = pq.read_table(path)
        assert (table["x"].type, table["x"].to_pylist()) == (
            pa.list_(pa.list_(pa.float32())),
            expected,
        )
        assert b"ARROW:extension:name" not in (table.schema[0].metadata or {})


def test_suffixes_and_places(tmp_path, monkeypatch):
    for home in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(home, str(tmp_path))
    pb.save("~/t.parquet.gzip", VALUES)
    assert (
        pq.read_metadata(tmp_path / "t.parquet.gzip").row_group(0).column(0).compression == "GZIP"
    )
    pb.save((tmp_path / "t.npz").as_uri(), iter([{"a": [1], "b": [[2]]}, {"a": [3], "b": [[4]]}]))
    assert {k: v.tolist() for k, v in np.load(tmp_path / "t.npz").items()} == {
        "a": [1, 3],
        "b": [[2], [4]],
    }
    with pytest.warns(UserWarning, match=r"Arrow file.*\.csv"):
        pb.save(tmp_path / "t.csv", VALUES)
    assert_same(pb.load(tmp_path / "t.csv"), VALUES)
    with pytest.raises(ValueError, match=r"'id' needs \.arrow"):
        pb.save(tmp_path / "t.npz", TABLE)
    with pytest.raises(ValueError, match=r"to mock://host/t: only a local file"):
        pb.save("mock://user:password@host/t", VALUES)


def test_a_stream_is_saved_in_constant_memory(tmp_path):
    source = """
        import itertools, pyarrow.parquet
        batch = np.ones((64, 1024))
        for suffix in (".arrow", ".parquet", ".npy", ".npz"):
            pb.save(sys.argv[1] + suffix, itertools.repeat(batch, 32))
            start = memory_mib("VmHWM")
            pb.save(sys.argv[1] + suffix, itertools.repeat(batch, 256))  # 128 MiB.
            assert memory_mib("VmHWM") - start < 40, suffix
    """
    run_script(source, tmp_path / "t")


@pytest.mark.parametrize("suffix", ["arrow", "arrows", "parquet"])
def test_polars_categories_nulls_and_ragged_lists(tmp_path, suffix):
    path, read = tmp_path / f"data.{suffix}", {"arrow": pl.read_ipc, "parquet": pl.read_parquet}
    read = read.get(suffix, pl.read_ipc_stream)
    frame = pl.DataFrame({"c": ["a", "b"], "e": ["b", None]})
    pb.save(path, frame.cast({"c": pl.Categorical, "e": pl.Enum(["a", "b"])}))
    assert read(path).rows() == frame.rows()
    pb.save(path, {"n": pl.Series([1, None]), "v": [[1], [2, 3]]})
    assert read(path).rows() == [(1, [1]), (None, [2, 3])]
    with pytest.raises(ValueError, match=r"column 'n' of .*row 1 has a null"):
        pb.load(path, ["n", "v"])


def test_what_is_probably_not_meant(tmp_path):
    with pytest.warns(UserWarning, match=r"iter\(frames\)"):
        pb.save(tmp_path / "data.arrow", [pd.DataFrame({"a": [1], "b": [2]})] * 2)
    with pytest.raises(IsADirectoryError):
        pb.save(f"{tmp_path}/new/", VALUES)


@pytest.mark.parametrize("suffix", [".arrow", ".parq"])
def test_a_frame_keeps_its_ids_its_categories_and_its_periods(tmp_path, suffix):
    path, read = tmp_path / f"t{suffix}", READERS[suffix]
    levels = pd.Categorical(["lo", "hi", "lo"], ["lo", "mid", "hi"], ordered=True)
    frame = pd.DataFrame({"level": levels}, pd.RangeIndex(101, 104, name="id"))
    pb.save(path, frame)
    assert read(path).to_pandas()["level"].max() == "hi"
    pb.save(path, iter([frame[:2], frame[2:]]))
    assert pb.load(path, "id").tolist() == [101, 102, 103]
    halves = [pl.DataFrame({"c": [key]}, {"c": pl.Categorical}) for key in "ab"]
    pb.save(path, pl.concat(halves, rechunk=False))
    assert pa.types.is_dictionary(read(path)["c"].type)
    assert read(path)["c"].to_pylist() == ["a", "b"]
    pb.save(path, {"month": (months := pd.Series(pd.period_range("2020-01", periods=2, freq="M")))})
    assert read(path).to_pandas()["month"].tolist() == months.tolist()
    for as_tensor in (lambda: pb.load(path), lambda: pb.tensor(months)):
        with pytest.warns(UserWarning, match="periods, and its tensor has only their counts"):
            assert as_tensor().tolist() == [600, 601]


@pytest.mark.parametrize("dtype", ["Int64", "int64[pyarrow]"])
@pytest.mark.parametrize("part", [pd.Series, pd.Index, pd.array, pd.unique])
def test_pandas_keeps_its_nulls_outside_a_series(tmp_path, dtype, part):
    ids = part(pd.Series([2**60 + 1, None], dtype=dtype))
    pb.save(path := tmp_path / "ids.parquet", {"id": ids})
    assert pq.read_table(path)["id"].to_pylist() == [2**60 + 1, None]
    assert pb.tensor(ids, fill_null=0).tolist() == [2**60 + 1, 0]
    for data in (ids, [ids, ids]):
        with pytest.raises(ValueError, match="null"):
            pb.tensor(data)


def test_integers_beyond_int64_are_not_rounded(tmp_path):
    pb.save(path := tmp_path / "ids.arrow", {"id": [2**63 + 1, 1]})
    assert pb.load(path).tolist() == [2**63 + 1, 1]
    with pytest.raises(OverflowError, match="no integer dtype"):
        pb.tensor([2**63 + 1, -1])
    for ids in ([2**60 + 1, np.nan], np.array([2**60 + 1, np.nan], object)):
        with pytest.raises(ValueError, match="would be rounded"):
            pb.save(path, {"id": ids})
    assert pb.tensor([2**63, 0.5]).dtype == "float64"


def test_text_in_a_polars_struct_reaches_parquet(tmp_path):
    frame = pl.DataFrame({"i": range(3000)}).select(c=pl.struct("i", s=pl.col("i").cast(str)))
    pb.save(path := tmp_path / "nested.parquet", frame)
    assert pq.read_table(path).equals(pa.table(frame))


def test_filtered_frames_are_told_about_their_index(tmp_path):
    frame = pd.DataFrame({"x": range(5)})
    with pytest.raises(ValueError, match="reset_index"):
        pb.save(tmp_path / "x.parquet", iter([frame, frame[frame.x != 2]]))


def test_a_duckdb_relation_is_streamed(tmp_path):
    run_script(
        """
        import duckdb

        def peak(rows):
            pb.save(sys.argv[1], duckdb.sql(f"select range as a, range as b from range({rows})"))
            return memory_mib("VmHWM")

        assert -peak(3_000_000) + peak(20_000_000) < 120
        """,
        tmp_path / "rows.arrow",
    )


def test_flags_in_a_mapping_are_booleans_to_parquets_readers(tmp_path):
    pb.save(path := tmp_path / "flags.parquet", {"keep": [True, False, True], "x": [10, 20, 30]})
    frame = pd.read_parquet(path)
    assert frame.x[frame.keep].tolist() == [10, 30]
    assert_same(pb.load(path, "keep"), np.array([True, False, True]))


@pytest.mark.parametrize(
    "times",
    [
        [date(2020, 1, 1), datetime(2020, 1, 1, 5)],
        [datetime(2020, 1, 1), datetime(2020, 1, 1, tzinfo=UTC)],
        [pd.Timestamp("2020-01-01 00:00:00.123456789")],
        [pd.Timedelta(1500, "ns")],
        pd.Series([date(2020, 1, 1), datetime(2020, 1, 1, 5)]),
        pd.Series([date(2020, 1, 1), datetime(2020, 1, 1, 5)]).array,
        [date(2020, 1, 1), pd.NaT],
    ],
)
def test_a_list_of_times_is_not_cut_down(tmp_path, times):
    with pytest.raises(ValueError, match=r"(?s)would be saved as.*column 'seen'"):
        pb.save(tmp_path / "times.arrow", {"seen": times})


@pytest.mark.parametrize("container", [list, pd.Series, lambda items: np.array(items, object)])
def test_text_among_bytes_is_not_encoded(tmp_path, container):
    with pytest.raises(ValueError, match=r"(?s)'é' would be saved as bytes.*column 'name'"):
        pb.save(tmp_path / "names.arrow", {"name": container([b"\xff", None, "é"])})


@pytest.mark.parametrize("container", [lambda c: {"c": c}, lambda c: pd.DataFrame({"c": c})])
@pytest.mark.parametrize("nest", [lambda item: item, lambda item: [item], lambda item: {"k": item}])
@pytest.mark.parametrize(
    "items", [[date(2020, 1, 1), datetime(2020, 1, 1, 5)], [date(2020, 1, 1), 5.0], ["a", b"b"]]
)
def test_no_object_is_bent_to_its_neighbours_type(tmp_path, container, nest, items):
    for column in ([nest(item) for item in items], pd.Series(map(nest, items), dtype=object)):
        with pytest.raises((ValueError, TypeError), match=r"column '?c"):
            pb.save(tmp_path / "bent.arrow", container(column))
        pb.save(path := tmp_path / "kept.arrow", container(column[:1]))
        assert READERS[".arrow"](path)["c"].to_pylist() == [nest(items[0])]


@pytest.mark.parametrize(
    "nest",
    [
        lambda x: x,
        lambda x: [x],
        lambda x: {"k": x},
        lambda x: {0: x}.values(),
    ],
)
@pytest.mark.parametrize("items", [[0.25, True], [2, np.True_]])
def test_a_boolean_in_a_frame_does_not_become_a_number(tmp_path, nest, items):
    with pytest.raises(ValueError, match=r"(?s)boolean would be saved as a number.*column 'c'"):
        pb.save(tmp_path / "bent.arrow", pd.DataFrame({"c": list(map(nest, items))}))


@pytest.mark.parametrize(
    "cells",
    [
        [[2], np.array([True])],
        [{"k": 1}, {np.bytes_(b"k"): 2}],
        [{b"k": 1.5}, {b"k": True}],
        [{b"k": date(2020, 1, 1)}, {b"k": datetime(2020, 1, 1, 5)}],
    ],
)
def test_arrays_of_booleans_and_keys_of_bytes_hide_no_change(tmp_path, cells):
    with pytest.raises(ValueError, match="would be saved as"):
        pb.save(tmp_path / "bent.arrow", pd.DataFrame({"c": cells}))


def test_masks_sets_and_frames_in_a_mapping_hide_no_change(tmp_path):
    path, rows = tmp_path / "bent.arrow", list(np.ma.masked_equal([[1, -999], [3, 4]], -999))
    for data in ({"c": rows}, {"c": [{"k": rows[0]}]}, pd.DataFrame({"c": rows})):
        with pytest.raises((TypeError, ValueError), match="lose its mask"):
            pb.save(path, data)
    with pytest.raises(ValueError, match="would be saved as"):
        pb.save(path, {"c": pd.DataFrame({"x": [date(2020, 1, 1), datetime(2020, 1, 1, 5)]})})
    with pytest.warns(UserWarning, match="a set has no order"):
        pb.save(path, {"c": {"x", "y"}, "n": [1, 2]})


def test_what_can_be_read_only_once_is_saved_whole_in_a_mapping(tmp_path):
    def saved(values):
        pb.save(tmp_path / "c.parquet", {"c": values}, lists=True)
        return pq.read_table(tmp_path / "c.parquet")["c"].to_pylist()

    class Once:
        chunks = iter([["a"], ["b"]])

        def __arrow_c_stream__(self, requested_schema=None):
            return pa.chunked_array(list(self.chunks), pa.string()).__arrow_c_stream__()

    def reusing(row):
        for row[0] in range(2):
            yield row

    assert saved(Once()) == ["a", "b"]
    assert saved(pa.table({"v": [1, None]}).to_reader()) == [{"v": 1}, {"v": None}]
    assert saved(reusing(np.zeros(1))) == [[0], [1]]
    with pytest.raises(ValueError, match="several columns"):
        saved(TABLE.to_reader())
    records = pa.chunked_array([[{"a": 1}, None]])
    for column in (records, pl.Series(["a", "b"], dtype=pl.Categorical)):
        unsized = SimpleNamespace(__arrow_c_stream__=column.__arrow_c_stream__)
        assert saved(unsized) == pa.chunked_array(column).to_pylist()


def test_halves_beside_integers_are_not_cut_down(tmp_path):
    for cells in ([np.float16(1.5), 3, None], [np.array([0.5, 0.25], "f2"), [0]]):
        with pytest.raises(ValueError, match="float16 would become an integer"):
            pb.save(tmp_path / "cut.arrow", {"c": cells})
    categories = pd.Categorical(pd.Series([np.float16(1.5), 3], dtype=object))
    with pytest.raises(ValueError, match="float16 would become an integer"):
        pb.save(tmp_path / "cut.arrow", pd.DataFrame({"c": categories}))
    flat, nested = pd.Series([np.float16(1.5), 3], dtype=object), pd.Series([[np.float16(1.5), 3]])
    for series in (flat, nested, pd.Series(categories)):
        for read, data in [(pb.tensor, series), (pb.load, series.to_frame("x"))]:
            with pytest.raises(ValueError, match="float16 would become an integer"):
                read(data)


def test_a_batch_of_another_type_is_not_read_as_its_streams(tmp_path):
    def reader():
        batches = (pa.record_batch({"x": values}) for values in ([1.5, 2.5], [3, 4]))
        return pa.RecordBatchReader.from_batches(pa.schema([("x", pa.float64())]), batches)

    def saved(data):
        pb.save(tmp_path / "bent.arrow", {"c": data})

    for read in (pb.tensor, pb.load, saved, lambda data: list(pb.iter_batches(data, batch_size=1))):
        with pytest.raises(ValueError, match=r"a batch has the columns \['x: int64'\]"):
            read(reader())


def test_batches_that_differ_harmlessly_from_their_stream_are_read():
    def reader(**later):
        first = pa.record_batch({"x": [[1.0]], "note": ["a"]})
        second = pa.record_batch({"x": [[2.0]], "note": ["b"], **later})
        return pa.RecordBatchReader.from_batches(first.schema, iter([first, second]))

    never_null = pa.array([[2.0]], pa.list_(pa.field("item", pa.float64(), nullable=False)))
    for later in ({"note": [None]}, {"x": never_null}):
        for read in (pb.tensor, pb.load):
            assert read(reader(**later)).tolist() == [[1], [2]]
    assert pb.load(reader(note=[5]), "x").tolist() == [[1], [2]]
    assert pb.tensor(reader(x=[[None]]), fill_null=9).tolist() == [[1], [9]]


@pytest.mark.parametrize(
    ("declared", "given"),
    [
        (pa.struct({"a": "float64"}), pa.array([{"a not null": 1.5}])),
        (pa.struct({"a": "float64", "b": "float64"}), pa.array([{"a": 1.5}])),
        (pa.list_(pa.float32()), pa.array([[1.1]])),
        (
            pa.struct({"a": "int8", "b": pa.list_(pa.null())}),
            pa.array([{"a": None, "b": [None] * 3}]),
        ),
        (pa.list_(pa.float64(), 2), pa.array([[1.5]], pa.list_(pa.float64(), 1))),
    ],
)
def test_a_batch_that_differs_inside_a_column_is_refused(declared, given):
    batches = [pa.record_batch({"x": given})]
    with pytest.raises(ValueError, match="Give each batch the stream's schema"):
        pb.tensor(pa.RecordBatchReader.from_batches(pa.schema({"x": declared}), batches))


def test_levels_whose_names_are_numbers_keep_their_own_values(tmp_path):
    frame = pd.DataFrame([[10, 1.5, 7.5], [20, 2.5, np.nan]]).set_index([1, 2])
    pb.save(tmp_path / "k.parquet", frame)
    saved = pq.read_table(tmp_path / "k.parquet").to_pydict()
    assert str(list(saved.values())) == "[[10, 20], [1.5, 2.5], [7.5, nan]]"
    pb.save(tmp_path / "k.parquet", pd.DataFrame([[1, 2.5]]).set_index(1, drop=False))
    assert pq.read_table(tmp_path / "k.parquet").column_names == ["0", "1", "__index_level_0__"]


@pytest.mark.parametrize(
    ("around", "most"),
    [
        (pa.list_, 49),
        (lambda kind: pa.map_(pa.string(), kind), 49),
        (lambda kind: pa.struct({"a": kind}), 98),
    ],
)
def test_parquet_that_could_not_be_read_back_is_not_written(tmp_path, around, most):
    path, kind = tmp_path / "deep.parquet", pa.int8()
    for _ in range(most):
        kind = around(kind)
    pb.save(path, pa.table({"x": [[1.0]], "deep": pa.nulls(1, kind)}))
    with pytest.raises(ValueError, match="'deep' nests so deeply"):
        pb.save(path, pa.table({"x": [[2.0]], "deep": pa.nulls(1, around(kind))}))
    assert pb.load(path, "x").tolist() == [[1]]


def test_a_nan_in_an_index_stays_one(tmp_path):
    pb.save(tmp_path / "k.parquet", pd.DataFrame({"a": [1, 2]}, pd.Index([1.5, np.nan], name="k")))
    assert str(pq.read_table(tmp_path / "k.parquet")["k"].to_pylist()) == "[1.5, nan]"


@pytest.mark.parametrize("cells", [["US", "DE"], [b"ab", b"cd"], [["US"], ["DE"]]])
def test_arrows_scalars_of_text_are_not_taken_for_their_codes(tmp_path, cells):
    for holder in (list, iter):
        pb.save(tmp_path / "c.parquet", {"c": holder(pa.array(cells))})
        assert pq.read_table(tmp_path / "c.parquet")["c"].to_pylist() == cells
    with pytest.raises(TypeError, match="a tensor holds"):
        pb.tensor(list(pa.array(cells)))


@pytest.mark.parametrize("holder", [iter, columns.Dataset, lambda x: dict(enumerate(x)).values()])
def test_any_iterable_is_checked_as_a_list_is(tmp_path, holder):
    path = tmp_path / "bent.arrow"
    for items in ([date(2020, 1, 1), datetime(2020, 1, 1, 5)], [1.5, True, None], [b"a", "b"]):
        with pytest.raises(ValueError, match="would be saved as"):
            pb.save(path, {"c": holder(items)})
    pb.save(path, {"c": holder(["a", None])})
    assert pa.ipc.open_file(path).read_all().to_pydict() == {"c": ["a", None]}


def test_pandas_arrays_of_objects_keep_their_gaps(tmp_path):
    days = pd.Series([date(2020, 1, 1), pd.NaT])
    for column in (days.array, pd.Index(days, object)):
        pb.save(tmp_path / "days.parquet", {"c": column})
        assert pq.read_table(tmp_path / "days.parquet")["c"].to_pylist() == [days[0], None]


def test_a_value_that_contains_itself_is_refused(tmp_path):
    source = f"""
        import pandas as pd, pytest
        path = {str(tmp_path / "loop.arrow")!r}
        twice, record, deep = [], {{}}, []
        twice += [twice, twice]
        record["self"] = record
        for _ in range(200_000):
            deep = [deep]
        for value in (twice, record, deep):
            series = pd.Series(np.fromiter([value, None], object))
            indexed = pd.DataFrame({{"a": [1, 2]}}, pd.Index(series.to_numpy(), object))
            columns = [[value], iter([value]), series, series.array, indexed.index]
            for data in (*({{"a": x}} for x in columns), series, series.to_frame("a"), indexed):
                with pytest.raises((TypeError, ValueError), match="contains itself"):
                    pb.save(path, data)
    """
    run_script(source)


@pytest.mark.parametrize("values", [[4.0, 2.0], [{"a": 1}, {"a": 2}]])
@pytest.mark.parametrize("index", [pd.Index([7, 9], name="id"), ["Oslo", "Rome"]])
def test_a_series_warns_that_its_index_is_not_saved(tmp_path, index, values):
    series = pd.Series(values, index)
    with pytest.warns(UserWarning, match="to_frame"):
        pb.save(tmp_path / "sums.arrow", series)
    with warnings.catch_warnings(action="error"):
        pb.save(tmp_path / "sums.arrow", series.reset_index(drop=True)[1:])


def test_a_frame_is_read_whatever_its_other_columns_hold():
    frame = pd.DataFrame({"x": [1, 2], "other": ["a", b"b"]})
    assert pb.load(frame.rename(columns={"x": "other.1"}), "other.1").tolist() == [1, 2]
    assert pb.tensor(frame).tolist() == pb.load(frame, "x").tolist() == [1, 2]
    with pytest.raises(ValueError, match="as bytes"):
        pb.load(frame, ["x", "other"])
    with pytest.raises(ValueError, match="as bytes"):
        pb.load(pd.DataFrame({"r": [{"s": "a"}, {"s": b"b"}]}), ["r.s"])


def test_an_index_and_categories_are_not_bent_either(tmp_path):
    days = pd.Index([date(2020, 1, 1), datetime(2020, 1, 1, 5)], name="day")
    coded = pd.Series(days).astype("category")
    for data in (pd.DataFrame({"x": [1, 2]}, days), coded.to_frame(), {"day": coded}):
        with pytest.raises(ValueError, match=r"(?s)would be saved as.*column 'day'"):
            pb.save(tmp_path / "days.arrow", data)


class Day(date):
    pass


@pytest.mark.parametrize(
    "items",
    [
        [1.5, pd.NA],
        [[1.5, pd.NA], pd.NA],
        [Day(2020, 1, 1), date(2020, 1, 2)],
        [datetime.max.replace(tzinfo=timezone(timedelta(hours=-5)))],
        [{b"k": [b"a"]}],
    ],
)
def test_unusual_objects_are_saved_as_pandas_saves_them(tmp_path, items):
    frame = pd.DataFrame({"c": pd.Series(items, dtype=object)})
    pb.save(path := tmp_path / "objects.arrow", frame)
    assert READERS[".arrow"](path)["c"] == pa.table(frame)["c"]


def test_a_nan_among_text_is_told_to_be_none(tmp_path):
    with pytest.raises(TypeError, match="None for a missing value"):
        pb.save(tmp_path / "names.arrow", {"name": ["a", np.nan]})


def test_a_nan_in_a_series_of_records_stays_where_it_is_a_float(tmp_path):
    rows = pd.Series([{"a": [1.0], "s": "x"}, {"a": [np.nan, None], "s": np.nan}, np.nan])
    for data in ({"c": rows}, rows.to_frame("c")):
        pb.save(path := tmp_path / "records.arrow", data)
        found = READERS[".arrow"](path)["c"].to_pylist()
        assert str(found) == "[{'a': [1.0], 's': 'x'}, {'a': [nan, None], 's': None}, None]"


def test_a_series_may_have_a_label_called_columns(tmp_path):
    pb.save(path := tmp_path / "sizes.arrow", {"c": pd.Series([1, 2], ["columns", "rows"])})
    assert pb.load(path).tolist() == [1, 2]


def test_a_stream_of_binned_values_is_saved(tmp_path):
    frame = pd.DataFrame({"band": pd.cut([1, 5], [0, 2, 6])})
    pb.save(path := tmp_path / "bands.arrow", iter([frame, frame]))
    ends = [{"left": 0, "right": 2}, {"left": 2, "right": 6}]
    assert READERS[".arrow"](path)["band"].to_pylist() == ends * 2


@pytest.mark.parametrize("suffix", [".arrow", ".arrows", ".parquet"])
@pytest.mark.parametrize("pieces", [1, 2])
def test_categories_of_pandas_own_types_can_be_read_back(tmp_path, suffix, pieces):
    months = pd.period_range("2020", periods=2, freq="M").astype("category")
    frame = pd.DataFrame({"x": [1, 2], "band": pd.cut([1, 5], [0, 2, 6]), "month": months})
    table = pa.concat_tables([pa.table(frame)] * pieces)
    pb.save(path := tmp_path / f"bands{suffix}", table if pieces > 1 else frame)
    assert pb.load(path, "x").tolist() == [1, 2] * pieces
    found = READERS.get(suffix, pq.read_table)(path).to_pandas()
    assert found.astype(str).to_dict("list") == pd.concat([frame] * pieces).astype(str).to_dict(
        "list"
    )


def test_missing_intervals_are_not_made_real(tmp_path):
    with pytest.raises(ValueError, match="'band' has missing intervals"):
        pb.save(tmp_path / "ages.parquet", pd.DataFrame({"band": pd.cut([1, 99], [0, 18])}))
    pb.save(tmp_path / "ages.parquet", pd.DataFrame({"band": pd.cut([1, 99], [0.0, 18.0])}))
    assert pd.read_parquet(tmp_path / "ages.parquet")["band"].isna().tolist() == [False, True]


def test_each_frame_may_bring_categories_of_its_own(tmp_path):
    names = [f"city {number}" for number in range(500)]
    parts = [names[:100], names[100:200], names[200:]]
    frames = [pd.DataFrame({"c": pd.Categorical(part)}) for part in parts]
    pb.save(path := tmp_path / "cities.parquet", iter(frames[:2]))
    assert pq.read_table(path)["c"].to_pylist() == names[:200]
    pb.save(path, iter(frames))
    assert pq.read_table(path)["c"].to_pylist() == names
    for number, frame in enumerate(frames):
        frame.to_parquet(tmp_path / f"{number}.parquet")
    assert pb.load(sorted(tmp_path.glob("?.parquet")), ["c"])["c"].to_pylist() == names


def test_frames_of_decimals_are_told_how_to_agree(tmp_path):
    frames = (pd.DataFrame({"price": [Decimal(text)]}) for text in ("9.99", "19.99"))
    with pytest.raises(ValueError, match="ArrowDtype"):
        pb.save(tmp_path / "prices.parquet", frames)


def test_a_dict_is_not_saved_as_its_keys(tmp_path):
    with pytest.raises(ValueError, match=r"(?s)only its keys.*column 'price'"):
        pb.save(tmp_path / "prices.arrow", pd.DataFrame({"price": [9.5]}).to_dict())


def test_polars_is_told_of_integers_that_arrow_lacks(tmp_path):
    with pytest.raises(TypeError, match="'n' is Int128"):
        pb.save(tmp_path / "wide.arrow", pl.DataFrame({"n": [1]}, {"n": pl.Int128}))
    with pytest.raises(TypeError, match="'n' is Int128"):
        pb.tensor(pl.Series("n", [1], pl.Int128))


def test_the_addresses_of_polars_objects_are_not_taken_for_values(tmp_path):
    frame = pl.DataFrame({"id": [object()], "x": [1.0]})
    for data in (frame, iter([frame]), {"id": frame["id"]}, {"id": frame.select("id")}):
        with pytest.raises(TypeError, match="'id' holds Python objects"):
            pb.save(tmp_path / "ids.arrow", data)
    arrays = frame["id"].reshape((1, 1))
    extended = frame["id"].ext.to(pl.Extension("x", pl.Object))
    for nested in (arrays, arrays.to_frame().to_struct("id"), extended):
        with pytest.raises(TypeError, match="'id' holds Python objects"):
            pb.save(tmp_path / "ids.arrow", nested.to_frame())
    with pytest.raises(ValueError, match="'id' holds Python objects"):
        pb.load(frame, ["id"])
    assert pb.load(frame, ["x"])["x"].tolist() == [1.0]


def test_frames_are_told_how_to_become_arrays(tmp_path):
    frame = pd.DataFrame({"a": np.arange(6.0), "b": 0.0})
    with pytest.raises(ValueError, match=r"reset_index\(drop=True\)"):
        pb.save(tmp_path / "some.npz", frame.iloc[[0, 1, 5]])
    with pytest.raises(ValueError, match=r"needs \.arrow or \.parquet"):
        pb.save(tmp_path / "named.npz", frame.set_axis(list("abcdef")))
    with pytest.raises(ValueError, match=r"one matrix, pass its to_numpy"):
        pb.tensor(frame)


def test_an_interrupt_while_a_failed_save_cleans_up_leaves_no_file(tmp_path):
    def failing(calls_left):
        def interrupt(frame, event, _):
            is_function = not frame.f_code.co_flags & inspect.CO_GENERATOR
            if event == "call" and is_function and next(calls_left, None) is None:
                raise KeyboardInterrupt

        yield VALUES
        sys.setprofile(interrupt)
        raise KeyError

    for calls in itertools.count():
        try:
            pb.save(tmp_path / "x.arrow", failing(iter(range(calls))))
        except (KeyboardInterrupt, KeyError) as error:
            sys.setprofile(None)
            was_interrupted = isinstance(error, KeyboardInterrupt)
        gc.collect()
        assert not os.listdir(tmp_path)
        if not was_interrupted:
            break
    assert calls > 0


def test_rows_and_lazy_queries_are_told_how_to_become_tables(tmp_path):
    with pytest.raises(ValueError, match=r"is one row.*from_pylist"):
        pb.save(tmp_path / "rows.arrow", [{"id": "a", "v": [1, 2]}, {"id": "b", "v": [3, 4]}])
    with pytest.raises(ValueError, match="is one row"):
        pb.save(tmp_path / "rows.arrow", iter([{"id": 1}]))
    with pytest.raises(TypeError, match=r"call collect\(\)"):
        pb.save(tmp_path / "lazy.arrow", pl.LazyFrame({"a": [1]}))
    assert not os.listdir(tmp_path)


def test_times_and_text_from_numpy_keep_their_values(tmp_path):
    quarters = np.array(["2020-01-01T00:15"], "M8[900s]")
    given = {"t": quarters, "d": [date(2020, 1, 1)], "s": np.ma.array(["a"], mask=[True])}
    pb.save(path := tmp_path / "times.arrow", given)
    expected = [{"t": datetime(2020, 1, 1, 0, 15), "d": date(2020, 1, 1), "s": None}]
    assert READERS[".arrow"](path).to_pylist() == expected
    np.savez(path := tmp_path / "times.npz", t=quarters)
    assert pb.load(path, ["t"])["t"].to_pylist() == [expected[0]["t"]]


def test_series_in_different_orders_warn(tmp_path):
    series = pd.Series([10, 20])
    with pytest.warns(UserWarning, match="paired by position"):
        pb.save(tmp_path / "x.arrow", {"a": series, "b": series[::-1]})


@pytest.mark.parametrize(
    "make", [pa.array, pl.Series, pl.DataFrame, lambda v: pd.DataFrame(v, dtype="Int64")]
)
def test_a_list_of_columns_hides_no_null(make):
    with pytest.raises(ValueError, match="nulls"):
        pb.tensor([make([1, None])])


def test_categories_in_lists_of_one_length(tmp_path):
    frame = pl.DataFrame({"c": [["a", "b"]]}, {"c": pl.Array(pl.Categorical, 2)})
    for suffix in (".parq", ".arrow"):
        pb.save(path := tmp_path / f"c{suffix}", iter([frame]))
        assert READERS[suffix](path)["c"].to_pylist() == [["a", "b"]]


def test_times_across_a_change_of_the_clocks(tmp_path):
    zone = ZoneInfo("America/New_York")
    times = [
        datetime(2024, *day, hour, tzinfo=zone) for day in [(3, 10), (11, 3)] for hour in (1, 2)
    ]
    pb.save(path := tmp_path / "times.arrow", {"t": times})
    read = READERS[".arrow"](path)["t"].to_pylist()
    assert [each.timestamp() for each in read] == [each.timestamp() for each in times]


def test_while_another_thread_imports_pandas():
    run_script(
        """
        importer = threading.Thread(target=__import__, args=["pandas"])
        importer.start()
        while importer.is_alive():
            assert pb.tensor(b"a").tolist() == [97]
        """
    )


@pytest.mark.parametrize("series", [pd.Series, pl.Series, pa.array, list])
def test_a_record_in_a_mapping_keeps_all_its_fields(tmp_path, series):
    rows = [{"label": "cat", "score": 0.9}, {"label": "dog", "score": 0.2}]
    pb.save(path := tmp_path / "records.parquet", {"best": series(rows)})
    assert pq.read_table(path)["best"].to_pylist() == rows


def test_a_mapping_keeps_categories_of_numbers_and_refuses_a_whole_table(tmp_path):
    pb.save(path := tmp_path / "m.arrow", {"size": pd.Categorical([5, 7], [7, 5, 3])})
    assert READERS[".arrow"](path).to_pandas()["size"].cat.categories.tolist() == [7, 5, 3]
    with pytest.raises(ValueError, match="several columns"):
        pb.save(path, {"best": pd.DataFrame({"label": ["cat"], "score": [0.9]})})


def test_a_named_index_is_an_array_of_an_archive(tmp_path):
    pb.save(
        tmp_path / "means.npz", pd.DataFrame({"x": [1.0, 2.0], "y": [7, 4]}).groupby("y").mean()
    )
    with np.load(tmp_path / "means.npz") as saved:
        assert {name: saved[name].tolist() for name in saved} == {"x": [2, 1], "y": [4, 7]}
    with pytest.raises(ValueError, match="only an index"):
        pb.save(tmp_path / "ids.npy", pd.DataFrame(index=pd.Index([7, 4, 9], name="y")))

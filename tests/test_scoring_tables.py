"""Ordinary tables through `nn.map_column` and `pyboof predict`, CSV included."""

import csv
import re
import shlex
import sys
from decimal import Decimal
from pathlib import Path

import numpy as np
import onnx
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import PYBOOF, run
from support.onnx_cases import CASES, CLASSIFIER, NAMED, NEGATE, model, port
from support.systems import not_under

import pyboof as pb
from pyboof import _cli, nn

needs_zones = not_under("wine", "gives pyarrow no time zones")
FEATURES = {"a": [1.0, 9.0], "b": [2, 0], "c": [3.5, 7.0], "d": [True, True]}
CLEAN = "zip,a,b,note\n00420,1.5,2,é\n7,-3,4e1,\n"
SCORED = [
    ["zip", "a", "b", "note", "output_0", "output_1"],
    ["00420", "1.5", "2", "é", "-1.5", "-2"],
    ["7", "-3", "4e1", "", "3", "-40"],
]


@pytest.fixture(autouse=True)
def _models(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    onnx.save(NAMED, "named.onnx")
    onnx.save(CLASSIFIER, "classifier.onnx")
    onnx.save(model(NEGATE, inputs=[port("x", ("n", 2))]), "negate.onnx")


def predict(*arguments):
    return _cli.main(["predict", *arguments])


def cells(path, **options):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.reader(file, **options))


def test_inputs_take_the_columns_of_their_names():
    table = pa.table(
        {
            "count": [2**53 + 1, 1, None, 3],
            "city": ["Oslo", "Rom", "Bern", None],
            "price": [1.5, None, 2.0, 2.0],
        }
    )
    coded = table.set_column(1, "city", table["city"].dictionary_encode())
    for frame in (table, coded, pl.from_arrow(table)):
        scored = pa.table(nn.map_column(frame, nn.Model("named.onnx")))
        assert scored.schema.types[3:] == [pa.float32(), pa.string(), pa.int64()]
        assert str(scored["twice"].to_pylist()) == "[3.0, nan, None, None]"
        assert scored["place"].to_pylist() == ["Oslo", "Rom", None, None]
        assert scored["less"].to_pylist() == [-(2**53) - 1, -1, None, None]


def test_scalar_columns_are_joined_in_the_order_given():
    scored = nn.map_column(pa.table(FEATURES), nn.Model("classifier.onnx"), ["d", "c", "b", "a"])
    assert scored["label"].to_pylist() == [43211503, 43211505]
    assert scored["chances"].to_pylist() == [[-1, -3.5, -2, -1], [-1, -7, 0, -9]]
    network = nn.load("classifier.onnx", output="label")
    scored = nn.map_column(pa.table(FEATURES), network, ["d", "c", "b", "a"])
    assert scored["output"].to_pylist() == [[43211503], [43211505]]


@pytest.mark.parametrize(
    ("changes", "column", "message"),
    [
        ({}, None, r"use: column=\['a', 'b', 'c', 'd'\]"),
        ({"id": [1, 2]}, None, "Keep 4 of these"),
        ({}, ["a", "b"], "2 columns were named"),
        ({"b": [0, 43211503]}, list("abcd"), "column 'b', float32 cannot hold 43211503"),
        ({"b": ["1", "2"]}, list("abcd"), "'b' is string"),
        ({"b": [[1], [2]]}, list("abcd"), "only single values"),
        ({"label": [0, 1]}, list("abcd"), "already has a column 'label'.*prefix"),
    ],
)
def test_nothing_is_guessed(changes, column, message):
    with pytest.raises(ValueError, match=message):
        nn.map_column(pa.table(FEATURES | changes), nn.Model("classifier.onnx"), column)


def test_a_nan_from_pandas_stays_a_nan():
    frame = pd.DataFrame({"a": [np.nan], "b": [1.0], "x": [[np.nan, 1.0]]})
    for column in ("x", ["a", "b"]):
        scored = nn.map_column(frame, nn.load("negate.onnx"), column).read_all()
        assert str(scored["output"].to_pylist()) == "[[nan, -1.0]]"
        assert scored["a"].null_count == 0


def test_a_model_is_checked_for_rows_as_a_network_is():
    table = pa.table({"x": np.arange(20.0).reshape(5, 4).tolist()})
    onnx.save(CASES["batch on axis 1"].content, "model.onnx")
    with pytest.raises(ValueError, match="axis 0"):
        nn.map_column(table, nn.Model("model.onnx"))
    onnx.save(CASES["rows add up"].content, "model.onnx")
    with pytest.warns(match="depends on the other rows"):
        nn.map_column(table, nn.Model("model.onnx"))


def test_the_command_that_an_error_names_works(capsys):
    pq.write_table(pa.table(FEATURES).rename_columns(["a b", "c,d", "$e", "f"]), "in.parquet")
    assert predict("classifier.onnx", "in.parquet", "out.parquet") == 1
    command = shlex.split(capsys.readouterr().err.partition("use: ")[2])
    assert _cli.main([*command[1:], "--output", "my_"]) == 0
    assert pq.read_table("out.parquet")["my_label"].to_pylist() == [43211503, 43211504]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n"),
        ",,,\n" + CLEAN + ",,,\n,,,",
        CLEAN.rstrip(),
        CLEAN.replace("\n", "\n  \n , , ,\n"),
        CLEAN.replace("1.5", '"1.5"').replace("zip", '"zip"'),
    ],
)
def test_csv_as_spreadsheets_save_it(text):
    Path("in.csv").write_bytes(text.encode())
    assert predict("negate.onnx", "in.csv", "out.csv", "--columns", "a,b") == 0
    assert cells("out.csv") == SCORED


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace(",", ";").replace(".", ",").encode(), "row 2, column 'a': '1,5'"),
        (CLEAN.replace(".", ",").encode(), "row 2 has 5 cells"),
        (CLEAN.encode("cp1252"), "not UTF-8"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (("Sales\n\n" + CLEAN).encode(), "header is on row 3"),
        ((CLEAN + "\n1,2,x,\n").encode(), "row 5, column 'b': 'x' is not a number"),
        (CLEAN.replace("note", "a").encode(), "'a'"),
        (b"", "no header"),
        (CLEAN.replace("é", '"é').encode(), "row 2 has a quote that is never closed"),
        (CLEAN.replace("note", '"note').encode(), "row 1 has a quote that is never closed"),
        (b'a,b,note\n1,2,"oops\n3,4,fine\n5,6,"ok"\n', "row 2 has a quote that is never closed"),
        (b'a,b,c,d\n1,2,"x" y,"open\n3,4,z,z\n', "row 2 has a quote that is never closed"),
        (b'a,b,note\n1,2,x\n3,4,"Hi" he said\n', "row 3 has a quote that is never closed, or"),
        (b'a\tb\tc\n1\t2\t"Good\n3\t4\tis 6"\n', "row 2 has a quoted cell with line breaks"),
        pytest.param(b'a,b,c\n1,2,""\n3,4,' + b"x" * (3 << 20), "row 3 has over 1 MiB", id="long"),
        ((CLEAN + " \n1,2,x,\n").encode(), "row 5, column 'b'"),
        (CLEAN.replace(",", ", ").encode(), "It has ' a', which differs in case or spaces"),
        (CLEAN.upper().encode(), "It has 'A', which differs"),
        (CLEAN.replace("a,b", "u,v").encode(), "It has ['zip', 'u', 'v', 'note']"),
    ],
)
def test_csv_that_is_ambiguous_names_the_cause(content, message, capsys):
    Path("in.csv").write_bytes(content)
    assert predict("negate.onnx", "in.csv", "out.csv", "--columns", "a,b") == 1
    assert message in capsys.readouterr().err
    assert not Path("out.csv").exists()


def test_stray_quotes_do_not_join_the_rows_of_a_lone_column(capsys):
    Path("in.tsv").write_text('a\n"Good\nmiddle\nis 6"\n')
    assert predict("negate.onnx", "in.tsv", "out.csv", "--columns", "a") == 1
    assert "row 2 has a quoted cell with line breaks" in capsys.readouterr().err


def test_csv_gives_each_input_its_type_and_guards_formulas():
    rows = ["price,city,count,=n", '1,"=A1,B",9007199254740993,-5', ",@x,2.0,+1+1", "2,,3,-"]
    Path("in.csv").write_text("\n".join(rows))
    assert predict("named.onnx", "in.csv", "out.tsv") == 0
    assert cells("out.tsv", delimiter="\t") == [
        ["price", "city", "count", "'=n", "twice", "place", "less"],
        ["1", "'=A1,B", "9007199254740993", "-5", "2", "'=A1,B", "-9007199254740993"],
        ["", "'@x", "2.0", "'+1+1", "nan", "'@x", "-2"],
        ["2", "", "3", "'-", "", "", ""],
    ]
    Path("hex.csv").write_text("price,city,count\n1,a,0xFFFFFFFFFFFFFFFF")
    assert predict("named.onnx", "hex.csv", "out.csv") == 1
    assert predict("named.onnx", "in.csv", "out.parquet") == 0
    assert pq.read_table("out.parquet")["=n"].to_pylist() == ["-5", "+1+1", "-"]


@pytest.mark.parametrize("name", ["Doe", '"Doe, J"', '""'])
def test_a_missing_cell_and_empty_text_stay_apart(name):
    Path("in.csv").write_text(f"a,b,count,name\n1,2,5,{name}\n3,4,,\n")
    expected = {"count": [5, None], "name": [name.strip('"'), None]}
    assert predict("negate.onnx", "in.csv", "out.csv", "--columns", "a,b") == 0
    assert pl.read_csv("out.csv", columns=list(expected)).to_dict(as_series=False) == expected
    assert predict("negate.onnx", "in.csv", "out.parquet", "--columns", "a,b") == 0
    assert pl.read_parquet("out.parquet")["name"].to_list() == expected["name"]


def test_lists_are_spread_over_columns_or_refused(capsys):
    pq.write_table(pa.table({"x": [None, [1.0, 2.0]], "s": [{"t": 1}, None]}), "in.parquet")
    assert predict("negate.onnx", "in.parquet", "out.csv", "--batch-size", "1") == 0
    assert cells("out.csv") == [
        ["x_0", "x_1", "s.t", "output_0", "output_1"],
        ["", "", "1", "", ""],
        ["1", "2", "", "-1", "-2"],
    ]
    pq.write_table(pa.table({"x": [[1.0, 2.0]] * 2, "tags": [["a"], []]}), "in.parquet")
    assert predict("negate.onnx", "in.parquet", "out.csv") == 1
    assert "'tags' differ in length" in capsys.readouterr().err


@pytest.mark.parametrize(
    "counts",
    [
        pd.PeriodIndex(["2024-03"], freq="M"),
        pd.PeriodIndex(["2024-03"], freq="M").astype("category"),
        pd.to_timedelta(["90s"]),
        [[pd.Timedelta("90s")]],
    ],
)
def test_times_are_not_written_to_csv_as_bare_counts(counts):
    # This zone has "union" in its name. Under Wine, pyarrow has no list of zones.
    seen = pd.DatetimeIndex(
        ["2024-03-01"], tz=None if sys.platform == "win32" else "Indian/Reunion"
    )
    frame = pd.DataFrame({"x": [[1.0, 2.0]], "seen": seen, "wait": counts})
    frame.to_feather("in.arrow")
    said = run([*PYBOOF, "predict", "negate.onnx", "in.arrow", "out.csv"], code=1).stderr
    assert re.search("column 'wait.*CSV cannot hold", said)


@pytest.mark.parametrize(
    "times",
    [
        pa.array([2**31 - 1], pa.date32()),
        pytest.param(pa.array([2**63 - 1], pa.timestamp("us", "UTC")), marks=needs_zones),
        pytest.param(
            pa.array([-1_249_000_000], pa.timestamp("s", "Africa/Monrovia")), marks=needs_zones
        ),
    ],
)
def test_a_time_that_csv_would_change_is_refused(times, capsys):
    pq.write_table(pa.table({"x": [[1.0, 2.0]], "until": times}), "in.parquet")
    assert predict("negate.onnx", "in.parquet", "out.csv") == 1
    assert re.search("'until'.*CSV cannot hold", capsys.readouterr().err)


def test_a_column_that_csv_cannot_hold_is_named_by_its_own_type(capsys):
    pb.save("in.arrow", pa.table({"x": [[1.0, 2.0]], "id": pa.array([b"a" * 16], pa.uuid())}))
    assert predict("negate.onnx", "in.arrow", "out.csv") == 1
    assert "'id' is extension<arrow.uuid>" in capsys.readouterr().err


def test_a_permuted_tensor_is_spread_in_its_logical_order():
    images = np.arange(6.0).reshape(1, 2, 3).transpose(0, 2, 1)
    column = pa.FixedShapeTensorArray.from_numpy_ndarray(images)
    pb.save("in.arrow", pa.table({"image": column, "x": [[1.0, 2.0]]}))
    assert predict("negate.onnx", "in.arrow", "out.csv", "--column", "x") == 0
    assert cells("out.csv")[1][:6] == ["0", "3", "1", "4", "2", "5"]


def test_an_unknown_time_zone_is_named_as_the_cause(capsys):
    times = pa.array([0], pa.timestamp("us", "Moon/Base"))
    pq.write_table(pa.table({"x": [[1.0, 2.0]], "until": times}), "in.parquet")
    assert predict("negate.onnx", "in.parquet", "out.csv") == 1
    assert re.search("locate.*'Moon/Base'", capsys.readouterr().err)


def test_the_first_time_that_pandas_has_reaches_csv():
    pd.DataFrame({"x": [[1.0, 2.0]], "since": [pd.Timestamp.min]}).to_parquet("in.parquet")
    assert predict("negate.onnx", "in.parquet", "out.csv") == 0
    assert cells("out.csv")[1][2] == str(pd.Timestamp.min)


def test_the_files_of_a_folder_may_each_have_their_own_categories():
    Path("parts").mkdir()
    names = [f"city {number}" for number in range(200)]
    for part in range(2):
        cities = pd.Categorical(names[100 * part :][:100])
        pd.DataFrame({"x": [[1.0, 2.0]] * 100, "c": cities}).to_parquet(f"parts/{part}.parquet")
    assert predict("negate.onnx", "parts", "out.parquet") == 0
    assert pq.read_table("out.parquet")["c"].to_pylist() == names


def write_times(steps, nest):
    """A file for each step, with one period of that length, or else with None."""
    Path("parts").mkdir()
    for name, step in enumerate(steps):
        when = pd.Series(pd.PeriodIndex(["2020-01-01"], freq=step) if step else [None])
        table = pa.table({"x": [[1.0, 2.0]], "when": nest(pa.array(when))})
        pq.write_table(table, f"parts/{name}.parquet")


NESTINGS = {
    "flat": lambda values: values,
    "list": lambda values: pa.ListArray.from_arrays([0, 1], values),
    "struct": lambda values: pa.StructArray.from_arrays([values], ["start"]),
}


@pytest.mark.parametrize("nesting", NESTINGS)
@pytest.mark.filterwarnings("ignore:.*periods")
def test_days_are_not_taken_for_months(nesting):
    write_times("MD", NESTINGS[nesting])
    said = run([*PYBOOF, "predict", "negate.onnx", "parts", "out.parquet"], code=1).stderr
    assert "column 'when'" in said
    with pytest.raises(ValueError, match=r"period\[D\].*period\[M\]"):
        pb.load("parts", ["when"])


@pytest.mark.parametrize("nesting", NESTINGS)
def test_periods_stay_periods_after_a_file_with_none(nesting):
    write_times([None, "M"], NESTINGS[nesting])
    run([*PYBOOF, "predict", "negate.onnx", "parts", "out.parquet"])
    assert pq.read_table("out.parquet")["when"][1:] == pq.read_table("parts/1.parquet")["when"]


def test_intervals_of_integers_and_floats_are_joined():
    Path("parts").mkdir()
    for name, ends in enumerate([[0.5, 1.0], [1, 2]]):
        bands = pd.IntervalIndex.from_breaks(ends)
        pd.DataFrame({"x": [[1.0, 2.0]], "band": bands}).to_parquet(f"parts/{name}.parquet")
    run([*PYBOOF, "predict", "negate.onnx", "parts", "out.parquet"])
    assert pd.read_parquet("out.parquet")["band"].array.left.tolist() == [0.5, 1.0]


def test_polars_reads_its_nested_enums_back():
    tags = pl.Series([["a"]], dtype=pl.List(pl.Enum(["a", "b"])))
    pl.DataFrame({"x": [[1.0, 2.0]], "tags": tags}).write_parquet("in.parquet")
    assert predict("negate.onnx", "in.parquet", "out.parquet") == 0
    assert pl.read_parquet("out.parquet")["tags"].to_list() == [["a"]]


def test_a_period_is_no_feature():
    frame = pd.DataFrame({"a": [1.0], "b": pd.PeriodIndex(["2024-03"], freq="M")})
    with pytest.raises(ValueError, match="'b' is pandas' periods"):
        nn.map_column(frame, nn.Model("negate.onnx"), ["a", "b"])


def test_a_model_drops_no_column_of_a_frame():
    with pytest.raises(ValueError, match=r"\['a', 'b'\], are not all numbers"):
        nn.Model("negate.onnx")(pd.DataFrame({"a": [1.0, 2.0], "b": ["x", "y"]}))


def test_a_column_may_be_categorical_in_only_some_files():
    Path("parts").mkdir()
    frame = pd.DataFrame({"x": [[1.0, 2.0]], "c": ["é"]})
    frame.astype({"c": "category"}).to_parquet("parts/1.parquet")
    frame.to_parquet("parts/2.parquet")
    assert predict("negate.onnx", "parts", "out.parquet") == 0
    assert pq.read_table("out.parquet")["c"].to_pylist() == ["é", "é"]


def test_show_describes_any_model(capsys):
    assert _cli.main(["show", "named.onnx"]) == 0
    assert {"takes 'city' text (?, 1)", "gives 'less' int64 (?)"} < {
        line.strip() for line in capsys.readouterr().out.splitlines()
    }


def test_the_advice_leaves_out_pandas_row_numbers_and_the_columns_of_other_inputs(capsys):
    sum_of_two = onnx.helper.make_node("Add", ["a", "b_c"], ["y"])
    onnx.save(model(sum_of_two, inputs=[port("a", ("n", 1)), port("b_c", ("n", 1))]), "add.onnx")
    pd.DataFrame({"a": [1.5], "b c": [2.5]}).to_csv("in.csv")
    assert predict("add.onnx", "in.csv", "out.csv") == 1
    assert _cli.main(shlex.split(capsys.readouterr().err.partition("use: ")[2])[1:]) == 0
    assert cells("out.csv")[1] == ["0", "1.5", "2.5", "4"]


@pytest.mark.parametrize(("rows", "is_told"), [("1,1\n,\n3,3", True), ("1,1\n3,3\n,\n", False)])
def test_an_empty_row_that_moves_later_ones_is_told_of(capsys, rows, is_told):
    Path("in.csv").write_text(f"\na,b\n{rows}")
    assert predict("negate.onnx", "in.csv", "out.csv", "--columns", "a,b") == 0
    assert ("INPUT has 1 before" in capsys.readouterr().err) == is_told


def test_csv_with_bools_and_an_index_that_csv_would_lose(capsys):
    frame = pd.DataFrame({"a": [True, False], "b": [1.5, 2]}, pd.RangeIndex(7, 9, name="id"))
    frame.to_csv("in.csv")
    assert predict("negate.onnx", "in.csv", "out.csv", "--columns", "a,b") == 0
    assert cells("out.csv")[1] == ["7", "True", "1.5", "-1", "-1.5"]
    frame.to_parquet("in.parquet")
    assert predict("negate.onnx", "in.parquet", "out.csv", "--columns", "a,b") == 0
    assert "OUTPUT will lack that file" in capsys.readouterr().err


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_model_takes_a_frame_of_numbers_as_its_matrix(frame):
    negate = nn.Model("negate.onnx")
    assert negate(frame({"a": [1.5], "b": [2]}))["y"].tolist() == [[-1.5, -2]]
    with pytest.raises(ValueError, match="cannot hold 43211503"):
        negate(frame({"a": [1.5], "b": [43211503]}))


def test_a_model_refuses_a_null_in_a_polars_frame():
    with pytest.raises(ValueError, match="Fill it first"):
        nn.Model("negate.onnx")(pl.DataFrame({"a": [1.5, None], "b": [2, 3]}))


def test_lists_of_polars_text_may_have_null_rows():
    ends = [[port(name, ("n", 2), onnx.TensorProto.STRING)] for name in "xy"]
    copy = onnx.helper.make_node("Identity", ["x"], ["y"])
    onnx.save(model(copy, inputs=ends[0], outputs=ends[1]), "text.onnx")
    scored = nn.map_column(pl.DataFrame({"x": [["a", "b"], None]}), nn.Model("text.onnx"))
    assert pa.table(scored)["y"].to_pylist() == [["a", "b"], None]


def test_a_bad_csv_never_aborts_the_exit(repeats):
    Path("in.csv").write_text("a,b\n1,2\n3\n")
    for _ in range(repeats(100)):
        run([*PYBOOF, "predict", "negate.onnx", "in.csv", "out.csv", "--columns", "a,b"], code=1)


def test_polars_categories_and_prices_of_two_types_reach_csv():
    Path("in").mkdir()
    for name, price in [("1", Decimal("0.35")), ("2", 0.5)]:
        frame = pl.DataFrame({"x": [[1.0, 2.0]], "c": ["k"], "l": [[{"s": "t"}]], "p": [price]})
        frame.cast({"c": pl.Categorical}).write_ipc(f"in/{name}.arrow")
    assert predict("negate.onnx", "in", "out.csv") == 0
    assert [row[2:5] for row in cells("out.csv")[1:]] == [["k", "t", "0.35"], ["k", "t", "0.5"]]


@pytest.mark.parametrize(
    "labels",
    [[0, 1], pd.Index([0, 1], object), pd.MultiIndex.from_tuples([("a", "x"), ("a", "y")])],
)
def test_pandas_reads_scores_beside_labels_that_are_not_text(labels):
    table = pa.table(pd.DataFrame([[1.5, 2.5]], index=pd.Index(["k"], name="id"), columns=labels))
    scored = nn.map_column(table, nn.Model("negate.onnx"), table.column_names[:2]).to_pandas()
    assert scored.loc["k", "output"].tolist() == [-1.5, -2.5]


def test_labels_that_are_text_keep_their_name():
    table = pa.table(pd.DataFrame({"a": [1.5], "b": [2.5]}).rename_axis(columns="feature"))
    scored = nn.map_column(table, nn.Model("negate.onnx"), ["a", "b"])
    assert scored.to_pandas().columns.name == "feature"


def test_a_mapped_stream_that_has_failed_does_not_seem_to_have_ended():
    batches = [pa.record_batch({"x": [row]}) for row in ([1.0, 2.0], [1.0], [3.0, 4.0])]
    source = pa.RecordBatchReader.from_batches(batches[0].schema, batches)
    reader = nn.map_column(source, nn.sequential(2, [nn.linear([[1, 1]])]), "x")
    assert reader.read_next_batch()["output"].to_pylist() == [[3]]
    with pytest.raises(ValueError, match="length 1"):
        reader.read_next_batch()
    with pytest.raises(RuntimeError, match="an earlier error"):
        reader.read_next_batch()

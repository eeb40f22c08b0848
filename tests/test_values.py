"""Interfaces and plain data, and what a Java application needs in order to ship Python code."""

import os
import zipfile
from datetime import date, datetime

import java_build
import jpype
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from PIL import Image
from support import java as java_class
from support import run
from test_plain_java import OWN, classpath, java

result = None


def give():
    return result


def returned(value, *kind):
    global result
    result = value
    function = java_class("pyboof.Python").function(f"{__name__}:give")
    return function.callAs(*kind) if kind else function.call()


@pytest.mark.parametrize("release", [17, 25])
@pytest.mark.parametrize("way", ["-Dworkers=false", "-Dworkers=true"])
def test_values_of_every_kind(release, way):
    assert run([*java(release), way, *classpath(), "Values"], **OWN).stdout == "passed\n"


CITIES = {"city": ["paris", "rome"], "total": [1.5, 2.5]}


@pytest.mark.parametrize("make", [pa.table, pa.record_batch, pd.DataFrame, pl.DataFrame])
def test_a_table_is_a_tensor_only_if_that_loses_no_column(make):
    assert str(returned(make(CITIES))).startswith("a Python ")
    assert returned(make({"total": CITIES["total"]})).getDouble(1) == 2.5
    with pytest.raises(java_class("java.lang.ClassCastException"), match="a Python "):
        returned(make(CITIES), java_class("deepboof.tensors.Tensor_F64"))


def test_a_frame_keeps_an_index_that_holds_data():
    assert str(returned(pd.DataFrame(CITIES).groupby("city").sum())) == "a Python DataFrame"


def test_a_stream_is_not_read_to_find_out_what_it_is():
    reader = pa.table({"id": [1, 2], "score": [1.5, 2.5]}).to_reader()
    assert str(returned(reader)) == "a Python RecordBatchReader"
    assert reader.read_all().num_rows == 2


def test_values_never_decide_the_type_of_a_result():
    for values in ([1, 2], ["a", None]):
        assert str(returned(np.array(values, object))) == "a Python ndarray"
    assert returned(pa.array([[1], [2]])).isShape(2, 1)
    for unfit in (pa.array([1, None]), pa.array([[1], [2, 3]])):
        with pytest.raises(java_class("pyboof.PythonException"), match="or an ArrowReader"):
            returned(unfit)


FILES = {
    "python/shop/__init__.py": "",
    "python/spaced/alone.py": "def ring(): return 7",
    "python/shop/data.txt": "stocked",
    "python/shop/till.py": (
        "import importlib.resources\n"
        "def ring():\n"
        "    raise KeyError(importlib.resources.files('shop').joinpath('data.txt').read_text())\n"
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("place", ["folder", "jar", "jar that lists no folders"])
def test_modules_come_from_the_class_path(tmp_path, place):
    entry, scratch = tmp_path / "my app.jar", tmp_path / "scratch"
    scratch.mkdir()
    with zipfile.ZipFile(entry, "w") as jar:
        for name, text in {**({"python/": ""} if place == "jar" else {}), **FILES}.items():
            jar.writestr(name, text)
        if place == "folder":
            jar.extractall(entry := tmp_path / "my classes")
    path = java_build.path_of([classpath()[1], entry])
    command = [*java(), "-cp", path, "Hosting", "print", "shop.till:ring"]
    said = run(command, code=1, TMPDIR=str(scratch), **OWN).stderr
    assert f'shop{os.sep}till.py", line 3, in ring\n    raise KeyError(importlib' in said
    assert "KeyError: 'stocked'" in said
    assert run([*command[:-1], "spaced.alone:ring"], TMPDIR=str(scratch), **OWN).stdout == "7\n"
    assert list(scratch.iterdir()) == []


LOGS = """
import logging, warnings
def log():
    logging.warning("first {0} %s", "é")
    logging.getLogger("shop").setLevel("INFO")
    logging.getLogger("shop").info("second")
    warnings.warn("third")
    logging.basicConfig(format="own %(message)s")
    logging.getLogger("shop").error("fourth")
"""


def test_logs_reach_java_until_python_has_a_handler(tmp_path):
    (tmp_path / "noisy.py").write_text(LOGS, encoding="utf-8")
    options = ["-Djava.util.logging.SimpleFormatter.format=java %3$s %4$s %5$s%n"]
    command = [*java(), *options, *classpath(), "Hosting", "print", "noisy:log"]
    assert run(command, cwd=tmp_path, LC_ALL="C.UTF-8", **OWN).stderr.splitlines() == [
        "java root WARNING first {0} é",
        "java shop INFO second",
        f"java py.warnings WARNING {tmp_path}{os.sep}noisy.py:7: UserWarning: third",
        '  warnings.warn("third")',
        "own fourth",
    ]


def test_an_image_and_a_memoryview_are_arrays():
    image = Image.new("RGB", (2, 1), (10, 20, 30))
    assert np.array(returned(image, jpype.JInt[:, :, :])).tolist() == [[[10, 20, 30]] * 2]
    assert returned(image, java_class("java.util.List")).size() == 1
    with pytest.raises(java_class("java.lang.ClassCastException"), match=r"shape \(1, 2, 3\)"):
        returned(image, jpype.JDouble[:, :])
    assert bytes(returned(memoryview(b"\x89PNG"), jpype.JByte[:])) == b"\x89PNG"


IMAGES = np.arange(12.0).reshape(2, 2, 3)


@pytest.mark.parametrize("images", [IMAGES, IMAGES.transpose(0, 2, 1)])
def test_the_cells_of_a_tensor_column_keep_their_shape_and_order(images):
    column, cells = pa.FixedShapeTensorArray.from_numpy_ndarray(images), images.tolist()
    assert np.array(returned(column, jpype.JDouble[:, :, :])).tolist() == cells
    table = pa.table(
        {
            "bare": column.take([1, None]),
            "listed": pa.ListArray.from_arrays([0, 2, 2], column),
            "mapped": pa.MapArray.from_arrays([0, 1, 1], ["k"], column[:1]),
        }
    )
    assert str(returned(table, java_class("java.util.List"))) == (
        f"[{{bare={cells[1]}, listed={cells}, mapped={{k={cells[0]}}}}}, "
        "{bare=null, listed=[], mapped={}}]"
    )


def test_tensors_of_any_kind_are_shaped_and_other_columns_left_alone():
    def text(value):
        return str(returned(value, java_class("java.util.List")))

    def tensors(cell, **options):
        flat = pa.array([cell], pa.list_(pa.array(cell).type, len(cell)))
        kind = pa.fixed_shape_tensor(flat.type.value_type, [2, 2], **options)
        return pa.ExtensionArray.from_storage(kind, flat)

    words = tensors(list("abcd"), permutation=[1, 0])
    assert text(words) == text(pa.DictionaryArray.from_arrays([0], words)) == "[[[a, c], [b, d]]]"
    assert text(tensors([[1], [2], [3], [4]])) == "[[[[1], [2]], [[3], [4]]]]"
    assert text(pa.MapArray.from_arrays([0, 2], ["k", "k"], [1, 2])) == "[[[k, 1], [k, 2]]]"
    coded = pa.DictionaryArray.from_arrays([0], words)
    assert text(pa.opaque(coded.type, "kind", "maker").wrap_array(coded)) == text(words)
    record = pa.StructArray.from_arrays([words], ["x"])
    for hidden in [
        pa.UnionArray.from_sparse(pa.array([0], pa.int8()), [words]),
        pa.opaque(record.type, "kind", "maker").wrap_array(record),
        pa.MapArray.from_arrays([0, 1], words, [1]),
    ]:
        with pytest.raises(Exception, match="would lose their shape"):
            text(hidden)


def test_a_lone_column_keeps_its_null_records_and_a_shape_that_pyarrow_does_not_know():
    records = pa.array([{"x": 1}, None, {"x": None}])
    arrow_backed = pd.Series(records, dtype=pd.ArrowDtype(records.type))
    foreign = type("Foreign", (), {"__arrow_c_array__": records.__arrow_c_array__})()
    for empty in (pa.array([{}, {}]), pd.DataFrame(index=range(2))):
        assert str(returned(empty, java_class("java.util.List"))) == "[{}, {}]"
    for column in (records, pa.chunked_array([records]), pl.Series(records), arrow_backed, foreign):
        assert str(returned(column, java_class("java.util.List"))) == "[{x=1}, null, {x=null}]"
    entries = {"name": "ray.data.arrow_tensor_v2", "metadata": "[2, 1]"}
    entries = {f"ARROW:extension:{key}": value for key, value in entries.items()}
    schema = pa.schema([pa.field("a", pa.large_list(pa.int32()), metadata=entries)])
    series = pl.DataFrame(pa.table([[[1, 2]]], schema=schema))["a"]
    assert str(returned(series, java_class("java.util.List"))) == "[[[1], [2]]]"


def test_categories_are_not_cut_down_on_the_way_to_java():
    times = pd.Index([date(2020, 1, 1), datetime(2020, 1, 2, 5)], object)
    with pytest.raises(Exception, match="would be saved as"):
        returned(pd.Series(pd.Categorical.from_codes([0, 1], times)), java_class("java.util.List"))


def test_a_column_that_gives_its_stream_once_arrives_whole():
    class Once:
        chunks = iter([[1, 2], [3]])

        def __arrow_c_stream__(self, requested_schema=None):
            return pa.chunked_array(list(self.chunks), pa.int64()).__arrow_c_stream__()

    assert str(returned(Once(), java_class("java.util.List"))) == "[1, 2, 3]"

"""Sharing with Java's arrays and buffers, and with BoofCV and EJML."""

import sys
import warnings
from collections import deque

import java_build
import jpype
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from support import BACKENDS, ROOT, assert_same, collect, counting, java, run, shares, stock_class

import pyboof as pb

BUFFERS = {"Byte": "uint8", "Char": "uint16", "Short": "int16", "Int": "int32", "Long": "int64"}
BUFFERS |= {"Float": "float32", "Double": "float64"}


def boofcv(release="12"):
    return java_build.path_of(java_build.resolve(f"boofcv{release}"))


@pytest.mark.slow
@pytest.mark.parametrize(("release", "options"), [("11", ""), ("12", ""), ("12", "Serial")])
def test_boofcv_and_ejml(release, options):
    command = [sys.executable, "-m", "pytest", "-q", ROOT / "tests" / "library_checks.py"]
    choice = ["-k", "lying or every_jvm"] if options else []
    collector = options and f"-XX:+Use{options}GC"
    run(command + choice, cwd=ROOT, CLASSPATH=boofcv(release), JAVA_TOOL_OPTIONS=collector)


def test_the_example():
    lines = run([sys.executable, ROOT / "examples" / "filter_batch.py", boofcv()]).stdout
    before, after = (float(line.split()[-1]) for line in lines.splitlines())
    assert after < before / 4


def typed(data, name, order=None):
    data = data.order(order or java("java.nio.ByteOrder").nativeOrder())
    return data if name == "Byte" else getattr(data, f"as{name}Buffer")()


def test_buffers_are_shared_from_their_position():
    made, byte_buffer = [], java("java.nio.ByteBuffer")
    for name, dtype in BUFFERS.items():
        width = np.dtype(dtype).itemsize
        for buffer in (
            typed(byte_buffer.allocateDirect(6 * width), name),
            typed(byte_buffer.allocate(7 * width).position(width).slice(), name),
            java(f"java.nio.{name}Buffer").allocate(8).position(2).slice(),
        ):
            tensor = pb.tensor(buffer.position(1).limit(4), copy=False)
            fixed = pb.tensor(buffer.asReadOnlyBuffer(), copy=False)
            assert (tensor.shape, tensor.dtype, fixed.writable) == ((3,), dtype, False)
            tensor[0] = 65
            made.append((buffer, tensor, fixed))
    collect()
    for buffer, tensor, fixed in made:
        assert (buffer.position(), buffer.get(1) in (65, "A")) == (1, True)
        buffer.put(3, buffer.get(1))
        assert tensor.tolist() == fixed.tolist() == [65, 0, 65]
        assert tensor.to_java().getDouble(2) == 65


@pytest.mark.parametrize("allocate", ["allocate", "allocateDirect"])
def test_a_buffer_in_another_byte_order_is_copied_with_a_warning(allocate):
    buffer = getattr(java("java.nio.ByteBuffer"), allocate)(8).asFloatBuffer().put(1, 2.5)
    with pytest.warns(RuntimeWarning, match="nativeOrder"):
        assert_same(pb.tensor(buffer), np.array([0, 2.5], "float32"))
    with pytest.raises(ValueError, match="nativeOrder"):
        pb.tensor(buffer, copy=False)


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_tensor_as_a_buffer(backend):
    tensor = pb.zeros((2, 3), backend=backend)
    floats, data = tensor[1].to_java("FloatBuffer"), tensor.to_java(java("java.nio.ByteBuffer"))
    floats.put(2, 4.0)
    tensor[0, 0] = 5
    collect()
    assert (tensor[1, 2], data.getFloat(0), floats.capacity()) == (4, 5, 3)
    for bad, kind, fix in [(tensor, "IntBuffer", "int32"), (tensor.T, "FloatBuffer", "copy")]:
        with pytest.raises(TypeError, match=fix):
            bad.to_java(kind)


def test_a_tensor_as_its_array():
    tensor = pb.zeros((2, 3), backend="jvm")
    for kind in ("float[]", jpype.JFloat[:], jpype.JFloat[:].class_):
        assert shares(pb.tensor(tensor.to_java(kind)), tensor)
    assert shares(pb.tensor(pb.tensor(np.from_dlpack(tensor)).to_java("float[]")), tensor)
    assert shares(pb.tensor(tensor.T.to_java("ArrowTensor")), tensor)
    assert tensor.to_java("Tensor_F32").isShape(2, 3)
    for bad, kind, fix in [
        (tensor[0], "float[]", "whole array"),
        (tensor[1], "float[]", "whole array"),
        (tensor.T, "float[]", "row-major"),
        (tensor, "double[]", "float64"),
        (tensor, "Tensor_F64", "float64"),
        (pb.zeros(2), "float[]", 'backend="jvm"'),
        (tensor, "java.lang.String", "cannot be shared"),
        (tensor, "GrayF32", "class path"),
        (tensor, 3, "Java class or its name"),
    ]:
        with pytest.raises(TypeError, match=fix):
            bad.to_java(kind)


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_tensor_for_an_array_parameter_is_copied_with_a_warning(backend):
    tensor = pb.tensor(counting(4), backend=backend)
    for given in (tensor, tensor[::2]):
        with pytest.warns(RuntimeWarning, match=r"to_java\(kind\)"):
            buffer = java("java.nio.FloatBuffer").wrap(given)
        assert list(buffer.array()) == given.tolist()
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert java("Fixtures").arrayOrTensor(tensor, tensor) == "tensor"
        assert memoryview(tensor).tolist() == np.asarray(tensor).tolist()


def test_numpy_sees_java_tensors():
    stock, arrow = stock_class("float32")(2), pb.tensor([1, 2], "float32").to_java()
    for theirs in (stock, arrow):
        np.asarray(theirs)[1] = 7
        np.array(theirs)[0] = 9
        collect()
        assert (theirs.getDouble(1), theirs.getDouble(0) < 9) == (7, True)
    both = java("java.util.List").of(stock, arrow)
    assert np.stack(both).tolist() == pb.tensor(both).tolist() == [[0, 7], [1, 7]]


def test_javas_booleans_are_a_mask(tmp_path):
    flags = java("java.util.List").of(True, False, True)
    for mask in (flags, list(flags), [True, flags[1], jpype.JBoolean(True)]):
        assert pb.tensor(mask) == pb.tensor([True, False, True])
        assert pb.tensor([5, 6, 7])[mask].tolist() == [5, 7]
    assert pb.tensor([5, 6, 7])[java("java.util.List").of(1, 0, 1)].tolist() == [6, 5, 6]
    assert pb.tensor([flags[0], 2**63 + 1]).tolist() == [1, 2**63 + 1]
    assert pb.tensor([2**63 + 1, flags[0]]).tolist() == [2**63 + 1, 1]
    with pytest.raises(TypeError, match="dtype object"):
        pb.tensor([jpype.JObject(None, "java.lang.Boolean"), flags[0]])
    assert pb.tensor(pd.Series(list(flags), dtype=object)).dtype == bool
    for gap in (np.nan, pd.NA):
        series = pd.Series([flags[0], gap], dtype=object)
        assert pb.tensor(series, fill_null=0) == pb.tensor([True, False])
    gaps = [flags[1], None, jpype.JObject(None, "java.lang.Boolean")]
    for column in (gaps, pd.Series(gaps, dtype=object)):
        pb.save(tmp_path / "gaps.arrow", {"flag": column})
        assert pb.load(tmp_path / "gaps.arrow", fill_null=1) == pb.tensor([False, True, True])
    with pytest.warns(RuntimeWarning, match="selects every element"):
        assert pb.tensor([5, 6])[flags[0]].tolist() == [[5, 6]]
    with pytest.raises(ValueError, match="a boolean would be saved as a number"):
        pb.save(tmp_path / "flags.arrow", {"flags": [1.5, flags[0], None]})


def test_javas_boxes_are_read_as_pythons_values_at_any_depth(tmp_path):
    yes, no = java("java.util.List").of(True, False)
    three, null = java("java.lang.Integer")(3), jpype.JObject(None, "java.lang.Integer")
    for given, expected in [
        ([[yes, no], None], [[True, False], None]),
        ([{"flag": yes, "n": null}], [{"flag": True, "n": None}]),
        ([np.array([yes, None], object), (no,)], [[True, None], [False]]),
        ([three, null], [3, None]),
        (["a", jpype.JObject(None, "java.lang.Character")], ["a", None]),
        ([yes, None, no], [True, None, False]),
    ]:
        series = pd.Series(given, dtype=object)
        frame, index = series.to_frame("a"), pd.Index(series.to_numpy(), object, name="a")
        columns = [given, series, iter(given), deque(given), index, series.array]
        for data in (*({"a": each} for each in columns), frame, pd.DataFrame(index=index)):
            pb.save(tmp_path / "a.arrow", data)
            saved = pa.ipc.open_file(tmp_path / "a.arrow").read_all()["a"]
            assert repr(saved.to_pylist()) == repr(expected)
        assert frame["a"][0] is given[0]
    for labels in ([three, null], [(3,), (null,)]):
        index = pd.Index(labels, object, tupleize_cols=False)
        categories = pd.Series(pd.Categorical.from_codes([0, 1], index))
        with pytest.raises(ValueError, match="a category holds Java's null"):
            pb.tensor(categories, fill_null=-1)
        assert pb.tensor(categories.astype(object), fill_null=-1).to_numpy().sum() == 2
    levels = [pd.Index([three, null], object), pd.Index([yes, no], object), ["x", None]]
    pb.save(tmp_path / "a.arrow", pd.DataFrame(index=pd.MultiIndex.from_arrays(levels)))
    saved = pa.ipc.open_file(tmp_path / "a.arrow").read_all().to_pydict()
    assert repr(list(saved.values())) == "[[3, None], [True, False], ['x', None]]"
    pb.save(tmp_path / "a.arrow", {"a": java("java.util.ArrayList")([yes, None])})
    assert pb.load(tmp_path / "a.arrow", fill_null=0) == pb.tensor([True, False])
    with pytest.raises(TypeError, match="String"):
        pb.save(tmp_path / "a.arrow", {"a": jpype.JString("abc")})
    mask = pd.Series([no, yes], dtype=object)
    assert pb.tensor([10, 20])[pb.tensor(mask.to_frame("m"))].tolist() == [20]
    assert pb.tensor(pd.Series([[yes, no]])) == pb.tensor([[True, False]])
    assert pb.tensor(pd.Series([three, null], dtype=object), fill_null=7).tolist() == [3, 7]

"""`nn.Model` and `OnnxModel`."""

import shutil
import zipfile
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from enum import Enum
from weakref import proxy

import numpy as np
import onnx
import polars as pl
import pyarrow as pa
import pytest
from onnx import TensorProto
from onnx.helper import make_node, np_dtype_to_tensor_dtype
from support import DTYPES, collect, counting, java, shares
from support.both_models import InJava, in_both
from support.onnx_cases import CLASSIFIER, MACHINE_LEARNING, MATMUL, NEGATE, WEIGHTS, model, port
from support.systems import not_under

import pyboof as pb
from pyboof import nn
from pyboof.nn._onnx import packages

WORDS = ["Oslo", "", "日本語", "a😀b", "=1"]


@pytest.fixture
def saved(tmp_path):
    def save(content, name="model.onnx", **options):
        onnx.save(content, tmp_path / name, **options)
        return tmp_path / name

    return save


def same(dtype, shape=None):
    element = np_dtype_to_tensor_dtype(np.dtype(dtype))
    ends = {"inputs": [port("x", shape, element)], "outputs": [port("y", shape, element)]}
    return model(make_node("Identity", ["x"], ["y"]), **ends)


def assert_equal(actual, expected):
    np.testing.assert_array_equal(actual, expected, strict=True)


@in_both
@pytest.mark.parametrize("dtype", DTYPES)
def test_every_type_in_any_shape(language, dtype, saved):
    run = language(saved(same(dtype)))
    for shape in [(), (0, 3), (2, 3, 4), (300, 300)]:
        x = counting(shape, dtype)
        if x.dtype.kind in "iu":
            x.flat[:1] = np.iinfo(dtype).max
        assert_equal(run(x=x)["y"], x)
    assert_equal(run(x=x.T[::2])["y"], x.T[::2])


@in_both
@pytest.mark.parametrize(
    ("value", "given", "taken", "is_cast"),
    [
        (0.1, "float64", "float32", True),
        (np.nan, "float64", "float16", True),
        (np.inf, "float64", "float32", True),
        (3.0, "float32", "int64", True),
        (7, "int32", "int64", True),
        (2**24, "int64", "float32", True),
        (2**63, "uint64", "float64", True),
        (1, "int64", "bool", True),
        (True, "bool", "float32", True),
        (1e300, "float64", "float32", False),
        (0.5, "float32", "int64", False),
        (np.nan, "float32", "int32", False),
        (np.inf, "float32", "int64", False),
        (2.0**63, "float64", "int64", False),
        (2.0**64, "float64", "uint64", False),
        (43211503, "int64", "float32", False),
        (2**63 - 1, "int64", "float64", False),
        (2**31, "int64", "int32", False),
        (-1, "int64", "uint64", False),
        (2**63, "uint64", "int64", False),
        (2, "int8", "bool", False),
    ],
)
def test_a_cast_never_changes_a_numbers_meaning(language, value, given, taken, is_cast, saved):
    run, x = language(saved(same(taken))), np.array([0, value], given)
    if is_cast:
        assert_equal(run(x=x)["y"], x.astype(taken))
    else:
        with pytest.raises(language.errors, match=f"in input 'x', {taken} cannot hold"):
            run(x=x)


@in_both
@pytest.mark.parametrize("true", [2, 255])
def test_any_byte_but_zero_is_true_as_in_pillows_masks(language, true, saved):
    run, stored = language(saved(same("bool"))), np.array([0, true, 1], "uint8")
    assert run(x=stored.view(bool))["y"].view("uint8").tolist() == [0, 1, 1]
    assert run(x=stored.view(bool)[1, ...])["y"].view("uint8") == 1
    assert stored[1] == true


@pytest.mark.parametrize("dtype", [str, object])
def test_text_that_a_mask_hides_is_not_scored(dtype, saved):
    run, words = nn.Model(saved(same(object))), np.ma.array(["a", "b"], dtype, mask=[False, True])
    for given in (words, [words, words], deque([words])):
        with pytest.raises(TypeError, match="in input 'x', None is not text"):
            run(given)
    assert run(words[:1])["y"].to_pylist() == ["a"]


def test_text_keeps_its_value_in_any_container(saved):
    run, member = nn.Model(saved(same(object))), Enum("Kind", {"NAME": "a\0"}, type=str).NAME
    for given in (pl.Series(["a\0", "b"]), [member, np.str_("b")], [proxy(member), "b"]):
        assert run(given)["y"].to_pylist() == ["a\0", "b"]
    with pytest.raises(TypeError, match="None is not text"):
        run([pa.chunked_array([pa.array(["a", None, "b"]).dictionary_encode()])])


def test_javas_strings_are_not_split_into_characters(saved):
    run, string = nn.Model(saved(same(object))), java("java.lang.String")
    words = [string("ab"), string("cd")]
    for given in (words, string[:](words), java("java.util.ArrayList")(words)):
        assert run(given)["y"].to_pylist() == ["ab", "cd"]
    assert run(words[0])["y"].to_pylist() == ["ab"]
    words.append(words)
    with pytest.raises(ValueError, match="contains itself"):
        run(words)


@in_both
def test_wrong_input_lists_what_the_model_takes(language, saved):
    run = language(saved(model(MATMUL, inputs=[port("x"), port("w", (4, 3))])))
    x = counting((2, 4))
    assert run.names() == (["x", "w"], ["y"])
    assert_equal(run(w=WEIGHTS, x=x)["y"], x @ WEIGHTS)
    for inputs, problem in [
        ({"x": x}, "w.* are missing"),
        ({"x": x, "w": WEIGHTS, "z": x}, "no input.*z"),
        ({"x": x.T, "w": WEIGHTS}, "'x' has shape .4, 2"),
        ({"x": x[0], "w": WEIGHTS}, "'x' has shape .4"),
        ({"x": np.array(WORDS), "w": WEIGHTS}, "in input 'x'"),
    ]:
        with pytest.raises(language.errors, match=rf"{problem}.*takes 'x' float32 .\?, 4., 'w'"):
            run(**inputs)


@in_both
def test_text_crosses_whole_and_matches_the_models_own(language, saved):
    coder = make_node(
        *("LabelEncoder", ["x"], ["code"]),
        domain=MACHINE_LEARNING,
        keys_strings=WORDS,
        values_int64s=range(len(WORDS)),
    )
    content = same(object, ("n", 1))
    content.graph.node.append(coder)
    content.graph.output.append(port("code", None, TensorProto.INT64))
    run = language(saved(content))
    for x in (np.array([*WORDS, "?"]), np.array([*WORDS, "?"], object)[:, None]):
        results = run(x=x)
        assert results["y"] == [*WORDS, "?"]
        assert results["code"].tolist() == [[0], [1], [2], [3], [4], [-1]]
    with pytest.raises(language.errors, match="is not text"):
        run(x=np.array(["a", None]))


def test_java_refuses_an_emoji_that_onnxruntime_would_misread(saved):
    content = model(
        make_node("RegexFullMatch", ["x"], ["y"], pattern="a.b"),
        inputs=[port("x", ["n"], TensorProto.STRING)],
        outputs=[port("y", ["n"], TensorProto.BOOL)],
        opset=20,
    )
    path = saved(content)
    assert nn.Model(path)(["a😀b", "ab"])["y"].tolist() == [True, False]
    assert InJava(path)(x=np.array(["aéb", "ab"]))["y"].tolist() == [True, False]
    with pytest.raises(InJava.errors, match=r"item 1 has .*emoji"):
        InJava(path)(x=np.array(["", "a😀b"]))


def test_python_takes_text_from_other_libraries(saved):
    run = nn.Model(saved(same(object, ["n"])))
    assert run.inputs == {"x": (np.dtype(str), (None,))}
    chunked = pa.chunked_array([WORDS[:2], WORDS[2:]])
    for words in (
        WORDS,
        chunked,
        chunked.dictionary_encode(),
        pl.Series(WORDS),
        chunked.to_pandas(),
    ):
        assert run(words)["y"] == pa.array(WORDS)


@in_both
def test_a_classifier_keeps_its_labels_through_storing(language, saved):
    run, x = language(saved(CLASSIFIER)), counting((2, 4))
    run.travel()
    results = run(x=x)
    assert_equal(results["label"], np.array([43211503] * 2))
    assert_equal(results["chances"], -x)


@in_both
def test_side_files_in_any_folder_travel_inside_the_model(language, saved, tmp_path):
    (tmp_path / "é 😀").mkdir()
    outside = {"save_as_external_data": True, "size_threshold": 0}
    run = language(saved(model(MATMUL, w=WEIGHTS), "é 😀/m.onnx", **outside))
    shutil.rmtree(tmp_path / "é 😀")
    run.travel()
    assert_equal(run(x=counting((2, 4)))["y"], counting((2, 4)) @ WEIGHTS)


def test_java_loads_bytes_and_a_path_inside_a_jar(saved, tmp_path):
    content, x = model(MATMUL, w=WEIGHTS), counting((2, 4))
    models = [java("pyboof.onnx.OnnxModel").load(content.SerializeToString())]
    saved(content, save_as_external_data=True, size_threshold=0, location="w.data")
    with zipfile.ZipFile(tmp_path / "app.jar", "w", zipfile.ZIP_DEFLATED) as jar:
        for name in ("model.onnx", "w.data"):
            jar.write(tmp_path / name, f"models/{name}")
    with java("java.nio.file.FileSystems").newFileSystem(tmp_path / "app.jar") as files:
        models.append(java("pyboof.onnx.OnnxModel").load(files.getPath("models/model.onnx")))
    for each in models:
        assert each.run({"x": pb.tensor(x).to_java()})["y"] == pb.tensor(x @ WEIGHTS).to_java()


@in_both
def test_onnxruntimes_own_format(language, saved, tmp_path):
    onnxruntime, x = packages.onnxruntime(), counting((2, 4))
    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath = str(tmp_path / "model.ort")
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    onnxruntime.InferenceSession(saved(model(MATMUL, w=WEIGHTS)), options)
    run = language(tmp_path / "model.ort")
    run.travel()
    assert_equal(run(x=x)["y"], x @ WEIGHTS)
    assert_equal(nn.load(tmp_path / "model.ort")(x).to_numpy(), x @ WEIGHTS)


@in_both
def test_an_end_that_is_no_tensor_is_refused(language, saved):
    sequence = onnx.helper.make_tensor_sequence_value_info("y", TensorProto.FLOAT, None)
    content = model(make_node("SequenceConstruct", ["x"], ["y"]), outputs=[sequence])
    with pytest.raises(language.errors, match=r"output 'y' .*a tensor cannot hold"):
        language(saved(content))


@in_both
@pytest.mark.parametrize("rows", [2, 50_000])
def test_results_outlive_the_model_later_runs_and_their_input(language, rows, saved):
    run = language(saved(model(NEGATE, outputs=[port("x"), port("y")])))
    x = counting((rows, 4))
    results = run(x=x)
    assert not shares(results["x"], x)
    x[:] = 0
    for _ in range(3):
        run(x=x)
    if language is InJava:
        run.model.close()
    del run
    collect()
    assert_equal(results["x"], counting((rows, 4)))
    assert_equal(results["y"], -counting((rows, 4)))


@pytest.mark.parametrize("backend", ["arrow", "jvm"])
def test_python_copies_neither_input_nor_a_large_result(backend, saved, monkeypatch):
    run, seen = nn.Model(saved(model(NEGATE))), []
    inner = run._run_session

    def watched(names, feed, options):
        seen.extend([feed["x"], *inner(names, feed, options)])
        return seen[1:]

    monkeypatch.setattr(run, "_run_session", watched)
    x = pb.tensor(counting((50_000, 4)), backend=backend)
    result = run(x)["y"]
    assert (shares(seen[0], x), shares(seen[1], result)) == (True, True)


@in_both
def test_threads_get_their_own_results(language, saved):
    run = language(saved(model(NEGATE)))

    def is_right(number):
        x = np.full((number * 100, 4), number, "float64")
        return np.array_equal(run(x=x)["y"], -x)

    with ThreadPoolExecutor(6) as pool:
        assert all(pool.map(is_right, range(100)))


@not_under("wine", "makes no links")
def test_a_side_file_may_be_a_link_as_in_hugging_faces_cache(saved, tmp_path):
    outside = {"save_as_external_data": True, "size_threshold": 0, "location": "w.data"}
    (blobs := tmp_path / "blobs").mkdir()
    saved(model(MATMUL, w=WEIGHTS), "blobs/m.onnx", **outside)
    (blobs / "w.data").rename(blobs / "1234")
    (tmp_path / "m.onnx").symlink_to(blobs / "m.onnx")
    (tmp_path / "w.data").symlink_to(blobs / "1234")
    x = np.ones((1, len(WEIGHTS)), "float32")
    np.testing.assert_allclose(*nn.Model(tmp_path / "m.onnx")(x).values(), x @ WEIGHTS)
    (blobs / "1234").rename(tmp_path / "secret")
    (blobs / "w.data").symlink_to(tmp_path / "secret")
    with pytest.raises(ValueError, match="not in the model's folder"):
        nn.Model(blobs / "m.onnx")

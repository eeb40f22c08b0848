"""OnnxFunction under plain `java`, on models as exporters write them."""

import json
import re
from typing import NamedTuple

import java_build
import numpy as np
import onnx
import pytest
from onnx import TensorProto
from onnx.helper import make_node
from plain_java import JVMS, run_java
from support import ROOT, run

WEIGHTS = np.arange(12, dtype="float32").reshape(4, 3) - 5
MATMUL = make_node("MatMul", ["x", "w"], ["y"])
NEGATE = make_node("Neg", ["x"], ["y"])
WAYS = {
    "pinned on 25": ("25-G1", ["onnx", "jna"]),
    "pinned on 17": ("17-Shenandoah", ["onnx", "jna"]),
    "cannot pin": ("17-G1", ["onnx", "jna"]),
    "no JNA": ("25-G1", ["onnx"]),
}


def port(name, shape=("n", 4), element=TensorProto.FLOAT):
    return onnx.helper.make_tensor_value_info(name, element, shape)


def model(*nodes, inputs=None, outputs=None, ir_version=8, **constants):
    weights = [onnx.numpy_helper.from_array(np.asarray(v), name) for name, v in constants.items()]
    inputs, outputs = inputs or [port("x")], outputs or [port("y", None)]
    graph = onnx.helper.make_graph(nodes, "test", inputs, outputs, weights)
    opsets = [onnx.helper.make_opsetid("", 17), onnx.helper.make_opsetid("own", 1)]
    return onnx.helper.make_model(graph, opset_imports=opsets, ir_version=ir_version)


def cast(source, target, element):
    return make_node("Cast", [source], [target], to=element)


def product(x):
    return x @ WEIGHTS


class Case(NamedTuple):
    content: object
    expected: object
    """A function of the input, or the start of the exception's name and part of its message."""
    shape: tuple = (5, 4)


WORKING = {
    "plain": Case(model(MATMUL, w=WEIGHTS), product),
    "no rows": Case(model(MATMUL, w=WEIGHTS), product, (0, 4)),
    "any names": Case(
        model(
            make_node("Neg", ["input.1"], ["/a/é:0"]),
            inputs=[port("input.1")],
            outputs=[port("/a/é:0")],
        ),
        np.negative,
    ),
    "side file": Case(model(MATMUL, w=WEIGHTS), product),
    "newest format": Case(model(MATMUL, ir_version=14, w=WEIGHTS), product),
    "newest format, side file": Case(model(MATMUL, ir_version=14, w=WEIGHTS), product),
    "weights as inputs": Case(
        model(MATMUL, inputs=[port("w", (4, 3)), port("x")], w=WEIGHTS), product
    ),
    "symbolic": Case(model(NEGATE, inputs=[port("x", ("n", "h", None))]), np.negative, (2, 3, 5)),
    "no rank": Case(model(NEGATE, inputs=[port("x", None)]), np.negative, (2, 3, 5)),
    "batch of 1": Case(model(MATMUL, inputs=[port("x", (1, 4))], w=WEIGHTS), product),
    "batch of 3": Case(model(MATMUL, inputs=[port("x", (3, 4))], w=WEIGHTS), product),
    "batch of 8": Case(model(MATMUL, inputs=[port("x", (8, 4))], w=WEIGHTS), product),
    "batch of 1 in a node": Case(
        model(make_node("Reshape", ["x", "s"], ["y"]), s=[1, 2, 2]), lambda x: x.reshape(-1, 2, 2)
    ),
    "stale output": Case(model(MATMUL, outputs=[port("y", (1, 3))], w=WEIGHTS), product),
    "squeezed": Case(model(make_node("Squeeze", ["x"], ["y"])), lambda x: x, (1, 4)),
    "reversed": Case(
        model(make_node("Gather", ["x", "i"], ["y"], axis=1), i=[3, 2, 1, 0]), lambda x: x[:, ::-1]
    ),
    "labels": Case(
        model(
            make_node("ArgMax", ["x"], ["y"], axis=1, keepdims=0),
            outputs=[port("y", ["n"], TensorProto.INT64)],
        ),
        lambda x: x.argmax(1, keepdims=True),
    ),
    "no operator": Case(model(outputs=[port("x")]), lambda x: x),
    "float64 to float16": Case(
        model(
            cast("x", "y", TensorProto.FLOAT16),
            inputs=[port("x", element=TensorProto.DOUBLE)],
            outputs=[port("y", element=TensorProto.FLOAT16)],
        ),
        lambda x: x,
    ),
    "uint16": Case(
        model(
            make_node("Add", ["x", "c"], ["a"]),
            cast("a", "y", TensorProto.UINT16),
            outputs=[port("y", element=TensorProto.UINT16)],
            c=np.float32(40000),
        ),
        lambda x: x + 40000,
    ),
}
REFUSED = {
    "missing": Case(None, ("NoSuchFile", "missing.onnx")),
    "empty": Case(b"", ("IO", "not an ONNX model")),
    "cut short": Case(model(MATMUL, w=WEIGHTS).SerializeToString()[:60], ("IO", "damaged")),
    "lost side file": Case(model(MATMUL, w=WEIGHTS), ("IO", "lost side file.data")),
    "future format": Case(model(NEGATE, ir_version=99), ("IO", "IR version: 99")),
    "unknown operator": Case(model(make_node("Odd", ["x"], ["y"], domain="own")), ("IO", "Odd")),
    "two inputs": Case(
        model(MATMUL, inputs=[port("x"), port("w", (4, 3))]), ("IllegalArgument", "[x, w]")
    ),
    "two outputs": Case(
        model(NEGATE, make_node("Abs", ["x"], ["z"]), outputs=[port("y"), port("z")]),
        ("IllegalArgument", "[y, z]"),
    ),
    "integer input": Case(
        model(cast("x", "y", TensorProto.FLOAT), inputs=[port("x", element=TensorProto.INT64)]),
        ("IllegalArgument", "INT64"),
    ),
    "text output": Case(
        model(cast("x", "y", TensorProto.STRING), outputs=[port("y", None, TensorProto.STRING)]),
        ("IllegalArgument", "STRING"),
    ),
    "wrong row": Case(model(NEGATE), ("IllegalArgument", "'x' [?, 4]"), (2, 5)),
    "batch on axis 1": Case(
        model(make_node("Transpose", ["x"], ["y"])), ("IllegalArgument", "axis 0")
    ),
    "one row for all": Case(
        model(make_node("ReduceMax", ["x"], ["y"], axes=[0])), ("IllegalArgument", "axis 0")
    ),
}
CASES = {**WORKING, **REFUSED}


@pytest.fixture(scope="module")
def listing(tmp_path_factory):
    folder, lines = tmp_path_factory.mktemp("models"), []
    for name, (content, _, shape) in CASES.items():
        path = folder / f"{name}.onnx"
        if isinstance(content, bytes):
            path.write_bytes(content)
        elif content is not None:
            outside = {"location": f"{name}.data", "size_threshold": 0}
            onnx.save(content, path, save_as_external_data="side file" in name, **outside)
        lines.append(f"{path}\t{','.join(map(str, shape))}\n")
    (folder / "lost side file.data").unlink()
    (folder / "cases.txt").write_text("".join(lines))
    return folder / "cases.txt"


@pytest.mark.parametrize("way", WAYS)
def test_models_give_their_values_or_a_clear_error(listing, way):
    done = run_java(*WAYS[way], "OnnxRun", listing)
    printed = dict(zip(CASES, done.stdout.splitlines(), strict=True))
    for name, (_, function, shape) in WORKING.items():
        expected = function((np.arange(np.prod(shape)) % 7 - 3).reshape(shape))
        assert printed[name].startswith("["), name
        assert json.loads(printed[name]) == [[*expected.shape[1:]], [*expected.flat]], name
    for name, (_, (kind, naming), _) in REFUSED.items():
        assert f".{kind}Exception" in printed[name], name
        assert naming in printed[name], name
    assert done.stderr == ""


@pytest.mark.parametrize("way", ["pinned on 25", "cannot pin"])
def test_threads_sequences_and_misuse(way, tmp_path):
    onnx.save(model(NEGATE, inputs=[port("x", ("n", "width"))]), tmp_path / "negate.onnx")
    run_java(*WAYS[way], "OnnxChecks", tmp_path / "negate.onnx", way.startswith("pinned"))


def test_without_onnxruntime_the_error_names_it(listing):
    printed = run_java("17-G1", [], "OnnxRun", listing).stdout
    assert printed.count("com.microsoft.onnxruntime:onnxruntime") == len(CASES)


def test_the_manuals_program(tmp_path, monkeypatch):
    page = (ROOT / "docs/java-onnx.md").read_text()
    (source,) = re.findall(r"```java\n(.*?)```", page, re.DOTALL)
    (tmp_path / "Score.java").write_text(source)
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], {})
    jars = java_build.packaged_jars() + java_build.resolve("onnx") + java_build.resolve("jna")
    command = [*JVMS["17-Shenandoah"], "-cp", java_build.path_of(jars), "Score.java"]
    printed = run(command, cwd=tmp_path).stdout.splitlines()
    assert printed == re.findall(r"println.*// (.*)", source)

"""Models as exporters write them, for `nn.load` and for `OnnxFunction`."""

import copy
from typing import NamedTuple

import numpy as np
import onnx
from onnx import TensorProto
from onnx.helper import make_node

WEIGHTS = np.arange(12, dtype="float32").reshape(4, 3) - 5
MATMUL = make_node("MatMul", ["x", "w"], ["y"])
NEGATE = make_node("Neg", ["x"], ["y"])
MACHINE_LEARNING = "ai.onnx.ml"


def port(name, shape=("n", 4), element=TensorProto.FLOAT):
    return onnx.helper.make_tensor_value_info(name, element, shape)


def model(*nodes, inputs=None, outputs=None, ir_version=8, opset=17, **constants):
    weights = [onnx.numpy_helper.from_array(np.asarray(v), name) for name, v in constants.items()]
    inputs, outputs = inputs or [port("x")], outputs or [port("y", None)]
    graph = onnx.helper.make_graph(nodes, "test", inputs, outputs, weights)
    versions = {"": opset, "own": 1, MACHINE_LEARNING: 3}
    opsets = [onnx.helper.make_opsetid(*item) for item in versions.items()]
    return onnx.helper.make_model(graph, opset_imports=opsets, ir_version=ir_version)


def cast(source, target, element):
    return make_node("Cast", [source], [target], to=element)


def product(x):
    return x @ WEIGHTS


def standardized(x, power=2):
    centered = x - x.mean(-1, keepdims=True)
    return centered / np.sqrt((centered**power).mean(-1, keepdims=True) + 1e-5)


class Case(NamedTuple):
    content: object
    expected: object
    """A function of the input, or the start of Java's exception's name and a pattern of both
    languages' messages."""
    shape: tuple = (5, 4)
    output: str = ""
    dtype: str | None = "float32"
    """For `nn.load`, which converts any float64 inside the model too if it is given."""


TWO_OUTPUTS = model(NEGATE, make_node("Abs", ["x"], ["z"]), outputs=[port("y"), port("z")])
_CHANCES = onnx.helper.make_sequence_type_proto(
    onnx.helper.make_map_type_proto(
        TensorProto.INT64, onnx.helper.make_tensor_type_proto(TensorProto.FLOAT, None)
    )
)
CLASSIFIER = model(
    NEGATE,
    make_node("ArgMax", ["y"], ["best"], axis=1, keepdims=0),
    make_node("Add", ["best", "first"], ["label"]),
    make_node("ZipMap", ["y"], ["chances"], domain=MACHINE_LEARNING, classlabels_int64s=range(4)),
    outputs=[
        port("label", ["n"], TensorProto.INT64),
        onnx.helper.make_value_info("chances", _CHANCES),
    ],
    first=43211503,
)
NAMED = model(
    make_node("Add", ["price", "price"], ["twice"]),
    make_node("Identity", ["city"], ["place"]),
    make_node("Neg", ["count"], ["less"]),
    inputs=[
        port("price", ("n", 1)),
        port("city", ("n", 1), TensorProto.STRING),
        port("count", ["n"], TensorProto.INT64),
    ],
    outputs=[
        port("twice", ("n", 1)),
        port("place", ("n", 1), TensorProto.STRING),
        port("less", ["n"], TensorProto.INT64),
    ],
)
# Each fails, or gives other values, once one of onnxruntime's optimizers has rewritten it.
MISOPTIMIZED = {
    "zeros compete in a pool": Case(
        model(
            make_node("Pad", ["x", "pads"], ["padded"]),
            make_node("MaxPool", ["padded"], ["y"], kernel_shape=[2], strides=[2]),
            inputs=[port("x", ("n", 1, 4))],
            pads=[0, 0, 1, 0, 0, 1],
        ),
        lambda x: np.pad(x, [(0, 0), (0, 0), (1, 1)]).reshape(-1, 1, 3, 2).max(3),
        (5, 1, 4),
    ),
    "channels made after a product": Case(
        model(
            make_node("Reshape", ["x", "flat"], ["rows"]),
            make_node("MatMul", ["rows", "w"], ["product"]),
            make_node("Reshape", ["product", "shape"], ["z"]),
            make_node(
                "BatchNormalization", ["z", "scale", "zero", "zero", "one"], ["y"], epsilon=0.0
            ),
            inputs=[port("x", ("n", 3, 4))],
            w=WEIGHTS,
            flat=[-1, 4],
            shape=[-1, 3, 3],
            scale=np.float32([1, 2, 4]),
            zero=np.zeros(3, "float32"),
            one=np.ones(3, "float32"),
        ),
        lambda x: product(x) * [[1], [2], [4]],
        (5, 3, 4),
    ),
    "a transpose that moves nothing": Case(
        model(
            make_node("Transpose", ["x"], ["same"], perm=[0, 1]),
            make_node("Gemm", ["same", "w"], ["y"]),
            inputs=[port("x", (4, 4))],
            w=WEIGHTS,
        ),
        product,
        (4, 4),
    ),
    "a small spread far from zero": Case(
        model(
            make_node("Sign", ["x"], ["sign"]),
            make_node("Add", ["sign", "far"], ["moved"]),
            make_node("Add", ["moved", "sign"], ["sum"]),
            make_node("LayerNormalization", ["sum", "one", "zero"], ["normal"]),
            make_node("Round", ["normal"], ["y"]),
            inputs=[port("x", ("n", 1, 4))],
            far=np.float32(65536),
            zero=np.zeros(4, "float32"),
            one=np.ones(4, "float32"),
        ),
        lambda x: standardized(np.sign(x)).round(),
        (5, 1, 4),
    ),
    "normalized by a fourth power": Case(
        model(
            make_node("ReduceMean", ["x"], ["mean"], axes=[-1]),
            make_node("Sub", ["x", "mean"], ["centered"]),
            make_node("Pow", ["centered", "four"], ["power"]),
            make_node("ReduceMean", ["power"], ["moment"], axes=[-1]),
            make_node("Add", ["moment", "tiny"], ["above"]),
            make_node("Sqrt", ["above"], ["spread"]),
            make_node("Div", ["centered", "spread"], ["normal"]),
            make_node("Mul", ["normal", "ten"], ["scaled"]),
            make_node("Add", ["scaled", "ten"], ["moved"]),
            make_node("Round", ["moved"], ["y"]),
            four=np.float32(4),
            tiny=np.float32(1e-5),
            ten=np.full(4, 10, "float32"),
        ),
        lambda x: (standardized(x, 4) * 10 + 10).round(),
    ),
    "normalized by a mean that loses its axis": Case(
        model(
            make_node("Pow", ["x", "two"], ["power"]),
            make_node("ReduceMean", ["power"], ["moment"], axes=[-1], keepdims=0),
            make_node("Add", ["moment", "tiny"], ["above"]),
            make_node("Sqrt", ["above"], ["spread"]),
            make_node("Div", ["x", "spread"], ["normal"]),
            make_node("Mul", ["normal", "ten"], ["scaled"]),
            make_node("Round", ["scaled"], ["y"]),
            inputs=[port("x", (1, 4, 4))],
            two=np.float32(2),
            tiny=np.float32(1e-5),
            ten=np.full(4, 10, "float32"),
        ),
        lambda x: (x / np.sqrt((x**2).mean(-1) + 1e-5) * 10).round(),
        (1, 4, 4),
    ),
    "a factor that is 1 as a float32": Case(
        model(
            cast("x", "wide", TensorProto.DOUBLE),
            make_node("Mul", ["wide", "factor"], ["more"]),
            make_node("Sub", ["more", "wide"], ["gain"]),
            make_node("Sign", ["gain"], ["sign"]),
            cast("sign", "y", TensorProto.FLOAT),
            factor=1 + 1e-8,
        ),
        np.sign,
        dtype=None,
    ),
    "a transpose times a vector": Case(
        model(
            make_node("Transpose", ["x"], ["turned"], perm=[0, 2, 1]),
            make_node("MatMul", ["turned", "w"], ["y"]),
            inputs=[port("x", ("n", 3, 4))],
            w=np.float32([1, 10, 100]),
        ),
        lambda x: x.transpose(0, 2, 1) @ [1, 10, 100],
        (5, 3, 4),
    ),
    "a clip after a relu, in float64": Case(
        model(
            cast("x", "wide", TensorProto.DOUBLE),
            make_node("Relu", ["wide"], ["positive"]),
            make_node("Clip", ["positive", "low", "high"], ["clipped"]),
            cast("clipped", "y", TensorProto.FLOAT),
            low=1.0,
            high=2.0,
        ),
        lambda x: x.clip(1, 2),
        dtype=None,
    ),
    "a value times its sigmoid, in float64": Case(
        model(
            cast("x", "wide", TensorProto.DOUBLE),
            make_node("Sigmoid", ["wide"], ["share"]),
            make_node("Mul", ["wide", "share"], ["gated"]),
            make_node("Round", ["gated"], ["whole"]),
            cast("whole", "y", TensorProto.FLOAT),
        ),
        lambda x: (x / (1 + np.exp(-x))).round(),
        dtype=None,
    ),
    "a reciprocal of integers": Case(
        model(
            cast("x", "whole", TensorProto.INT64),
            make_node("Add", ["whole", "five"], ["above"]),
            make_node("Div", ["one", "above"], ["nothing"]),
            make_node("Mul", ["nothing", "hundred"], ["y"]),
            outputs=[port("y", element=TensorProto.INT64)],
            one=1,
            five=5,
            hundred=100,
        ),
        np.zeros_like,
    ),
    "a range that wraps": Case(
        model(
            make_node("Shape", ["x"], ["sizes"]),
            make_node("Gather", ["sizes", "one"], ["width"]),
            make_node("Range", ["start", "width", "one"], ["i"]),
            make_node("Gather", ["x", "i"], ["y"], axis=1),
            inputs=[port("x", ("n", "width"))],
            start=-1,
            one=1,
        ),
        lambda x: x[:, [-1, 0, 1, 2, 3]],
    ),
}
WORKING = {
    **MISOPTIMIZED,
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
    "chosen output": Case(TWO_OUTPUTS, np.abs, output="z"),
    "ZipMap": Case(CLASSIFIER, np.negative, output="chances"),
    "float16 weights as inputs": Case(
        model(
            cast("x", "a", TensorProto.FLOAT16),
            make_node("MatMul", ["a", "w"], ["b"]),
            cast("b", "y", TensorProto.FLOAT),
            inputs=[port("x"), port("w", (4, 3), TensorProto.FLOAT16)],
            w=WEIGHTS.astype("float16"),
        ),
        product,
    ),
    "traced batch of 1, flattened": Case(
        model(make_node("Reshape", ["x", "s"], ["y"]), s=[1, -1]), lambda x: x
    ),
    # Made-up values pass the end of the table.
    "categories": Case(
        model(
            cast("x", "i", TensorProto.INT64),
            make_node("Gather", ["t", "i"], ["y"]),
            outputs=[port("y")],
            t=np.float32([5, 6, 7, 8]),
        ),
        lambda x: np.float32([5, 6, 7, 8])[x.astype(int)],
    ),
    "undefined on zeros, in a batch of 8": Case(
        model(
            make_node("Add", ["x", "half"], ["a"]),
            make_node("Mul", ["a", "two"], ["odd"]),
            make_node("ReduceL1", ["x"], ["sum"], axes=[1]),
            cast("sum", "n", TensorProto.INT32),
            make_node("Div", ["n", "n"], ["one"]),
            cast("one", "f", TensorProto.FLOAT),
            make_node("Mul", ["f", "odd"], ["y"]),
            inputs=[port("x", (8, 4))],
            half=np.float32(0.5),
            two=np.float32(2),
        ),
        lambda x: 2 * x + 1,
    ),
}
WARNED = {
    "rows add up": Case(
        model(make_node("CumSum", ["x", "axis"], ["y"]), axis=0), lambda x: x.cumsum(0)
    ),
    "rows share a largest value": Case(
        model(make_node("ReduceMax", ["x"], ["m"]), make_node("Sub", ["x", "m"], ["y"])),
        lambda x: x - x.max(),
    ),
}
REFUSED = {
    "missing": Case(None, ("NoSuchFile", "missing.onnx")),
    "empty": Case(b"", ("IO", "is damaged, or")),
    "cut short": Case(model(MATMUL, w=WEIGHTS).SerializeToString()[:60], ("IO", "damaged")),
    "lost side file": Case(model(MATMUL, w=WEIGHTS), ("IO", "lost side file.data")),
    "future format": Case(model(NEGATE, ir_version=99), ("IO", "IR version: 99")),
    "unknown operator": Case(model(make_node("Odd", ["x"], ["y"], domain="own")), ("IO", "Odd")),
    "two inputs": Case(
        model(MATMUL, inputs=[port("x"), port("w", (4, 3))]),
        ("IllegalArgument", "2 inputs, .*x.*w"),
    ),
    "two outputs": Case(TWO_OUTPUTS, ("IllegalArgument", "2 outputs, .*y.*z.*Choose one")),
    "unknown output": Case(TWO_OUTPUTS, ("IllegalArgument", "no output 'q'.*y.*z"), output="q"),
    "label that float32 rounds": Case(
        CLASSIFIER, ("IllegalArgument", "float32 cannot hold 43211503"), output="label"
    ),
    "batch on axis 1 of a square": Case(
        model(make_node("Transpose", ["x"], ["y"]), inputs=[port("x", ("n", 3))]),
        ("IllegalArgument", "axis 0"),
        (3, 3),
    ),
    "integer input": Case(
        model(cast("x", "y", TensorProto.FLOAT), inputs=[port("x", element=TensorProto.INT64)]),
        ("IllegalArgument", "int64"),
    ),
    "text output": Case(
        model(cast("x", "y", TensorProto.STRING), outputs=[port("y", None, TensorProto.STRING)]),
        ("IllegalArgument", "text"),
    ),
    "wrong row": Case(model(NEGATE), ("IllegalArgument", r"'x' float32 .\?, 4"), (2, 5)),
    "batch on axis 1": Case(
        model(make_node("Transpose", ["x"], ["y"])), ("IllegalArgument", "axis 0")
    ),
    "one row for all": Case(
        model(make_node("ReduceMax", ["x"], ["y"], axes=[0])), ("IllegalArgument", "axis 0")
    ),
}
CASES = {**WORKING, **WARNED, **REFUSED}


def rows_of(case):
    """The input, which OnnxRun.java makes too."""
    return (np.arange(np.prod(case.shape), dtype="float32") % 7 - 3).reshape(case.shape)


def write_all(folder):
    paths = {name: folder / f"{name}.onnx" for name in CASES}
    for name, path in paths.items():
        if isinstance(content := copy.deepcopy(CASES[name].content), bytes):
            path.write_bytes(content)
        elif content is not None:
            outside = {"location": f"{name}.data", "size_threshold": 0}
            onnx.save(content, path, save_as_external_data="side file" in name, **outside)
    (folder / "lost side file.data").unlink()
    return paths

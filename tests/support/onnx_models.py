"""Small ONNX files, written node by node."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

node = helper.make_node


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape)


def assert_close(actual, expected, tolerance=1e-4):
    assert np.shape(actual) == np.shape(expected)
    np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance)


def value(name, shape, dtype="float32"):
    return helper.make_tensor_value_info(
        name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape
    )


def write(path, nodes, inputs, outputs, weights=None, *, ir_version=8, opset=17, **saving):
    constants = [numpy_helper.from_array(array, name) for name, array in (weights or {}).items()]
    graph = helper.make_graph(nodes, "test", inputs, outputs, constants)
    opsets = [helper.make_opsetid("", opset)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=ir_version), path, **saving)
    return path


def residual(path, batch="N", dtype="float32", width=4, more_inputs=(), **options):
    """relu(x @ w) + x, under names such as exporters make up."""
    nodes = [
        node("MatMul", ["input.1", "w"], ["a"]),
        node("Relu", ["a"], ["b"]),
        node("Add", ["b", "input.1"], ["191"]),
    ]
    inputs = [*more_inputs, value("input.1", [batch, width], dtype)]
    outputs = [value("191", [batch, width], dtype)]
    return write(path, nodes, inputs, outputs, {"w": normal(width, width).astype(dtype)}, **options)


def residual_of(x):
    return np.maximum(x @ normal(x.shape[1], x.shape[1]), 0) + x

"""ONNX's own cases for backends: each one with tensor ends that onnxruntime alone gets right."""

import copy
import warnings

import jpype
import numpy as np
import onnx
import pytest
from onnx.backend.test.loader import load_model_tests
from support import DTYPES, java
from support.both_models import InJava, in_both

import pyboof as pb
from pyboof.nn._onnx import packages

pytestmark = pytest.mark.stress
ELEMENTS = {onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype)) for dtype in [*DTYPES, object]}


def as_array(value):
    is_proto = isinstance(value, onnx.TensorProto)
    return onnx.numpy_helper.to_array(value) if is_proto else np.asarray(value)


def agree(case, results, expected):
    for result, wanted in zip(results, map(as_array, expected), strict=True):
        if wanted.dtype.kind in "OU":
            assert list(np.ravel(result)) == list(wanted.flat)
        else:
            assert (result.dtype, result.shape) == (wanted.dtype, wanted.shape)
            np.testing.assert_allclose(result, wanted, case.rtol, case.atol)


@pytest.fixture(scope="module")
def passing():
    onnxruntime, found = packages.onnxruntime(), []
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    with warnings.catch_warnings(action="ignore"):
        cases = load_model_tests(kind="node")
    for case in cases:
        graph = case.model.graph
        if {end.type.tensor_type.elem_type for end in (*graph.input, *graph.output)} <= ELEMENTS:
            ((given, expected),) = case.data_sets
            inputs = {end.name: as_array(x) for end, x in zip(graph.input, given, strict=True)}
            try:
                session = onnxruntime.InferenceSession(case.model.SerializeToString(), options)
                agree(case, session.run(None, inputs), expected)
            except Exception:
                continue
            found.append((case, inputs, expected))
    assert len(found) > 1400
    return found


def passes_in_java_alone(case, inputs, expected):
    """onnxruntime's Java releases are a few versions behind its Python ones."""
    runtime, older = java("ai.onnxruntime.OrtEnvironment").getEnvironment(), copy.copy(case.model)
    older.ir_version = min(older.ir_version, 13)
    try:
        session = runtime.createSession(jpype.JByte[:](older.SerializeToString()))
    except java("ai.onnxruntime.OrtException"):
        return False
    with session:
        given = {
            name: java("ai.onnxruntime.OnnxTensor").createTensor(
                *(runtime, pb.tensor(x.copy()).to_java().byteBuffer(), jpype.JLong[:](x.shape)),
                session.getInputInfo()[name].getInfo().type,
            )
            for name, x in inputs.items()
        }
        with session.run(given) as results:
            return all(
                np.allclose(
                    np.frombuffer(bytes(result.getValue().getByteBuffer().array()), wanted.dtype),
                    *(wanted.ravel(), case.rtol, case.atol),
                )
                for result, wanted in zip(results, map(as_array, expected), strict=True)
            )


@in_both
def test_every_case(language, passing, tmp_path):
    failures, passed = {}, 0
    for case, inputs, expected in passing:
        onnx.save(case.model, tmp_path / "model.onnx")
        try:
            agree(case, language(tmp_path / "model.onnx")(**inputs).values(), expected)
            passed += 1
        except Exception as error:
            if language is not InJava or passes_in_java_alone(case, inputs, expected):
                failures[case.name] = str(error)[:200]
    print(f"{passed} of {len(passing)} cases pass")
    assert failures == {}
    assert passed > 1300

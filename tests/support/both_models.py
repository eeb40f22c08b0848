"""`nn.Model` and `OnnxModel` behind one face, so that a test runs on each."""

import pickle

import jpype
import numpy as np
import pytest

import pyboof as pb
from pyboof import nn
from support import java


def _is_text(value):
    return isinstance(value, np.ndarray) and value.dtype.kind in "OU"


class InPython:
    errors = (ValueError, TypeError)

    def __init__(self, path):
        self.model = nn.Model(path)

    def names(self):
        return list(self.model.inputs), list(self.model.outputs)

    def __call__(self, **inputs):
        """Gives ndarrays, and flat lists for text."""
        return {
            name: value.to_numpy()
            if isinstance(value, pb.Tensor)
            else np.array(value.to_pylist(), object).ravel().tolist()
            for name, value in self.model(inputs).items()
        }

    def travel(self):
        self.model = pickle.loads(pickle.dumps(self.model))


class InJava:
    errors = (jpype.JException,)

    def __init__(self, path):
        self.model = java("pyboof.onnx.OnnxModel").load(java("java.io.File")(str(path)).toPath())

    def names(self):
        return list(map(str, self.model.inputs())), list(map(str, self.model.outputs()))

    def __call__(self, **inputs):
        given = java("java.util.HashMap")()
        for name, value in inputs.items():
            if _is_text(value):
                kind = jpype.JArray(jpype.JString, value.ndim) if value.ndim else jpype.JString
                given[name] = kind(value.tolist())
            else:
                given[name] = pb.tensor(value).to_java()
        return {
            str(name): list(map(str, value))
            if isinstance(value, jpype.JArray)
            else pb.tensor(value).to_numpy()
            for name, value in self.model.run(given).items()
        }

    def travel(self):
        with self.model as original:
            self.model = java("Fixtures").serializedAndRead(original)


in_both = pytest.mark.parametrize("language", [InPython, InJava])

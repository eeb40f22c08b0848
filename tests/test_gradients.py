import numpy as np
import pytest
from support import BACKENDS, STOCK, assert_same, java

import pyboof as pb


def backward_layer(name):
    def standard(name):
        return java(f"deepboof.impl.backward.standard.D{name}_F64")

    if name != "SpatialConvolve2D":
        return standard(name)(*{"FunctionLinear": [3], "ActivationTanH": []}.get(name, [True]))
    config = java("deepboof.forward.ConfigConvolve2D")()
    config.F = config.HH = config.WW = 2
    padding = standard("ConstantPadding2D")(java("deepboof.forward.ConfigPadding")())
    return standard(name)(config, padding)


class Problem:
    """A layer, and the loss sum(output * weights), whose gradient at the output is `weights`."""

    def __init__(self, name):
        random = np.random.default_rng(0)

        def normal(shape):
            return pb.tensor(random.normal(size=tuple(shape)), backend="jvm")

        self.layer = backward_layer(name)
        self.layer.initialize(2, 3, 3)
        self.layer.learning()
        self.x = normal((4, 2, 3, 3))
        self.parameters = [normal(shape) for shape in self.layer.getParameterShapes()]
        self.weights = normal((4, *self.layer.getOutputShape()))

    def loss(self):
        output = pb.zeros(self.weights.shape, "float64", backend="jvm")
        self.layer.setParameters(java("java.util.ArrayList")(self.parameters))
        self.layer.forward(self.x, output)
        return np.multiply(output, self.weights).sum()

    def backwards(self, gradients):
        self.loss()
        gradients = java("java.util.ArrayList")(gradients)
        self.layer.backwards(self.x, self.weights, self.x.grad, gradients)


MISHANDLE_OFFSETS = ["FunctionBatchNorm", "SpatialBatchNorm", "SpatialConvolve2D"]


@pytest.mark.parametrize("name", ["FunctionLinear", "ActivationTanH", *MISHANDLE_OFFSETS])
def test_gradients_match_finite_differences(name):
    problem, step = Problem(name), 1e-6
    problem.backwards([parameter.grad for parameter in problem.parameters])
    for tensor in (problem.x, *problem.parameters):
        for index in range(tensor.size):
            value, losses = tensor.get(index), []
            for changed in (value + step, value - step, value):
                tensor.set(index, changed)
                losses.append(problem.loss())
            slope = (losses[0] - losses[1]) / (2 * step)
            assert tensor.grad.get(index) == pytest.approx(slope, abs=1e-6)


@pytest.mark.parametrize("name", ["FunctionLinear", *MISHANDLE_OFFSETS])
def test_which_layers_mishandle_a_gradient_at_an_offset(name):
    """The manual names these three. If DeepBoof mends them, it should stop doing so."""
    problem = Problem(name)
    problem.backwards([parameter.grad for parameter in problem.parameters])
    shifted = [pb.zeros((2, *p.shape), "float64", backend="jvm")[1] for p in problem.parameters]
    problem.backwards(shifted)
    is_right = shifted == [parameter.grad for parameter in problem.parameters]
    assert is_right == (name not in MISHANDLE_OFFSETS)


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("dtype", STOCK)
def test_grad_is_made_once_in_an_array_of_its_own(backend, dtype):
    view = pb.tensor(np.ones((3, 2)), dtype, backend=backend)[1:]
    assert view.grad is view.grad
    assert view.grad.backend == backend
    assert_same(view.grad, np.zeros((2, 2), dtype))
    if backend == "jvm":
        assert (view.grad.to_java().startIndex, len(view.grad.to_java().d)) == (0, 4)

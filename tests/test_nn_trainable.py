"""DeepBoof's trainable layers, exported and accelerated as they evaluate."""

import pickle
import warnings

import numpy as np
import pytest
from support import java
from support.onnx_models import assert_close, normal

import pyboof as pb
from pyboof import nn

SHAPE = (2, 5, 4)


def trainable(name, *arguments):
    return java(f"deepboof.impl.backward.standard.D{name}_F64")(*arguments)


def windowed(name, padding="Constant", border=1):
    config = java("deepboof.forward.ConfigConvolve2D")()
    config.F, config.HH, config.WW, config.periodY = 3, 3, 2, 2
    sides = java("deepboof.forward.ConfigPadding")()
    sides.x0 = sides.y1 = border
    sides.type = java("deepboof.PaddingType").valueOf("CLIPPED" if padding == "Clipped" else "ZERO")
    return trainable(name, config, trainable(f"{padding}Padding2D", sides))


LAYERS = {
    "relu": lambda: trainable("ActivationReLU"),
    "sigmoid": lambda: trainable("ActivationSigmoid"),
    "tanh": lambda: trainable("ActivationTanH"),
    "linear": lambda: trainable("FunctionLinear", 3),
    "dropout": lambda: trainable("FunctionDropOut", 1, 0.3),
    "batch norm": lambda: trainable("FunctionBatchNorm", True),
    "plain batch norm": lambda: trainable("FunctionBatchNorm", False),
    "spatial batch norm": lambda: trainable("SpatialBatchNorm", True),
    "plain spatial batch norm": lambda: trainable("SpatialBatchNorm", False),
    "convolution": lambda: windowed("SpatialConvolve2D"),
    "max pooling": lambda: windowed("SpatialMaxPooling"),
    "clipped max pooling": lambda: windowed("SpatialMaxPooling", "Clipped", 0),
}


def untrained(name):
    layer = LAYERS[name]()
    layer.initialize(SHAPE)
    parameters = [pb.tensor(normal(*shape), backend="jvm") for shape in layer.getParameterShapes()]
    layer.setParameters(java("java.util.ArrayList")(parameters))
    return layer, nn.Network(layer, SHAPE)


@pytest.mark.parametrize("name", LAYERS)
def test_a_trained_layer_is_translated_as_it_evaluates(name, tmp_path):
    layer, network = untrained(name)
    layer.learning()
    network(normal(8, *SHAPE) * 3 + 1)
    with pytest.warns(RuntimeWarning, match="learning mode") as caught:
        network.to_onnx(tmp_path / "model.onnx")
    with pytest.warns(RuntimeWarning, match="learning mode") as caught_again:
        fast = network.accelerated()
    assert {warning.filename for warning in (*caught, *caught_again)} == {__file__}
    assert layer.isLearning()
    layer.evaluating()
    with warnings.catch_warnings(action="error"):
        copy = pickle.loads(pickle.dumps(network))
    x = normal(3, *SHAPE) - 1
    for run in (fast, copy, nn.load(tmp_path / "model.onnx")):
        assert_close(run(x), network(x), 1e-12)
    assert ("onnxruntime" in repr(fast)) == (name != "convolution")
    assert_close(nn.load(tmp_path / "model.onnx", dtype="float32")(x), network(x))


def test_a_batch_norm_that_has_seen_no_data():
    with pytest.raises(ValueError, match="no statistics"):
        untrained("batch norm")[1].accelerated()


def test_a_translated_batch_norm_takes_one_row():
    """DeepBoof's own refuses fewer than two, even when it evaluates."""
    layer, network = untrained("batch norm")
    layer.learning()
    network(x := normal(4, *SHAPE))
    layer.evaluating()
    assert_close(network.accelerated()(x[:1]), np.asarray(network(x))[:1])

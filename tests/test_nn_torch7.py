"""nn.load on Torch7 files, against NumPy."""

import itertools
import math
import pickle

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from support.onnx_models import assert_close, normal
from support.torch7_files import Function, Storage, View, module, save, sequential, sizes

from pyboof import nn


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.t7"


def softmax(x, axis):
    return np.exp(x) / np.exp(x).sum(axis, keepdims=True)


def convolve(x, stride=(1, 1), padding=(0, 0)):
    padded = np.pad(x, [(0, 0), (0, 0), *((side, side) for side in padding)])
    windows = sliding_window_view(padded, (2, 3), axis=(2, 3))[:, :, :: stride[0], :: stride[1]]
    return np.einsum("nchwij,fcij->nfhw", windows, KERNEL)


SHAPE, KERNEL, C = (2, 5, 6), normal(3, 2, 2, 3), np.array([0.5, 2.0])
C3, WINDOW = C[:, None, None], {"kH": 2, "kW": 3}
LAYERS = {
    "flat weights, and no stride or padding": (
        module("SpatialConvolutionMM", weight=KERNEL.reshape(3, -1), bias=np.ones(3), **WINDOW),
        lambda x: convolve(x) + 1,
    ),
    "one padding, and no bias": (
        module("SpatialConvolution", weight=KERNEL, padding=1, padW=0, **WINDOW),
        lambda x: convolve(x, padding=(1, 1)),
    ),
    "cudnn convolution": (
        module("cudnn.SpatialConvolution", weight=KERNEL, dH=2, padW=1, groups=1, **WINDOW),
        lambda x: convolve(x, (2, 1), (0, 1)),
    ),
    "batch norm": (
        module(
            "SpatialBatchNormalization", running_mean=C, running_var=C, weight=C, bias=-C, eps=1
        ),
        lambda x: (x - C3) / np.sqrt(C3 + 1) * C3 - C3,
    ),
    "old batch norm": (
        module("SpatialBatchNormalization", running_mean=C, running_std=C, eps=1),
        lambda x: (x - C3) * C3,
    ),
    "flat batch norm": (
        sequential(
            module("View", size=sizes(60)),
            module("BatchNormalization", running_mean=np.ones(60), running_var=np.ones(60)),
        ),
        lambda x: (x.reshape(-1, 60) - 1) / np.sqrt(1 + 1e-5),
    ),
    "relu": (module("cudnn.ReLU"), lambda x: np.maximum(x, 0)),
    "tanh": (module("Tanh"), np.tanh),
    "sigmoid": (module("Sigmoid"), lambda x: 1 / (1 + np.exp(-x))),
    "threshold": (module("Threshold", threshold=0.3, val=-2), lambda x: np.where(x > 0.3, x, -2)),
    "threshold at zero": (module("Threshold", threshold=0, val=0), lambda x: np.maximum(x, 0)),
    "softmax": (module("SoftMax"), lambda x: softmax(x, 1)),
    "log softmax": (module("LogSoftMax"), lambda x: np.log(softmax(x, 1))),
    "cudnn softmax": (module("cudnn.SoftMax"), lambda x: softmax(x, (1, 2, 3))),
    "cudnn spatial softmax": (module("cudnn.SpatialSoftMax"), lambda x: softmax(x, 1)),
    "reshape": (module("Reshape", size=sizes(4, 15)), lambda x: x.reshape(-1, 4, 15)),
    "view of the batch": (module("View", size=sizes(-1, 60)), lambda x: x.reshape(-1, 60)),
    "view of a row": (
        module("View", size=sizes(-1, 60), numInputDims=3),
        lambda x: x.reshape(-1, 1, 60),
    ),
    "copy": (module("Copy", output=np.zeros(0)), lambda x: x),
    "dropout": (module("Dropout", p=0.25, v2=True, train=True), lambda x: x),
    "first dropout": (module("Dropout", p=0.25), lambda x: x * 0.75),
    "spatial dropout": (module("SpatialDropout", p=0.25), lambda x: x * 0.75),
    "empty sequential": (sequential(sequential(), module("Identity")), lambda x: x),
}


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-5), ("float64", 1e-12)])
@pytest.mark.parametrize("name", LAYERS)
def test_each_layer_stock_accelerated_and_pickled(path, name, dtype, tolerance):
    layer, reference = LAYERS[name]
    network, x = nn.load(save(path, layer), SHAPE, dtype=dtype), normal(3, *SHAPE)
    for run in (network, network.accelerated(threads=1), pickle.loads(pickle.dumps(network))):
        assert_close(run(x), reference(x), tolerance)


def test_an_element_at_the_threshold_is_replaced(path):
    network = nn.load(save(path, module("Threshold", threshold=0.1, val=5)), 1)
    assert [run([[0.1]]).get(0) for run in (network, network.accelerated())] == [5, 5]


def pooled(x, kind, stride, padding, rounding):
    """Window by window, for a window of 3 by 3."""
    spans = []
    for length in x.shape[2:]:
        count = rounding((length + 2 * padding - 3) / stride) + 1
        starts = [n * stride - padding for n in range(count) if n * stride - padding < length]
        spans.append([(start, min(start + 3, length + padding)) for start in starts])
    result = np.empty((*x.shape[:2], *map(len, spans)))
    for (i, (top, bottom)), (j, (left, right)) in itertools.product(*map(enumerate, spans)):
        window = x[:, :, max(top, 0) : bottom, max(left, 0) : right]
        area = (bottom - top) * (right - left) if kind == "counted" else window[0, 0].size
        result[:, :, i, j] = window.max((2, 3)) if kind == "max" else window.sum((2, 3)) / area
    return result


@pytest.mark.parametrize("kind", ["max", "counted", "uncounted"])
def test_pooling(path, kind):
    x, name = normal(2, *SHAPE) - 1, "Max" if kind == "max" else "Average"
    for stride, padding, ceil in itertools.product((2, 3), (0, 1), (False, True)):
        fields = {"kH": 3, "kW": 3, "dH": stride, "dW": stride, "padH": padding, "padW": padding}
        fields |= {"ceil_mode": ceil, "count_include_pad": kind == "counted", "divide": True}
        network = nn.load(save(path, module(f"Spatial{name}Pooling", **fields)), SHAPE)
        expected = pooled(x, kind, stride, padding, math.ceil if ceil else math.floor)
        for run in (network, network.accelerated(threads=1)):
            assert_close(run(x), expected)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("SpatialMaxPooling", [1]),
        ("SpatialAveragePooling", [4, 4]),
        ("cudnn.SpatialAveragePooling", [1, 1]),
    ],
)
def test_pooling_with_only_a_size(path, name, expected):
    network = nn.load(save(path, module(name, kH=2, kW=2, padding=1)), (1, 2, 3))
    assert network(np.ones((1, 1, 2, 3))).tolist() == [[[expected]]]


def classifier(dtype="float32"):
    """With all that a trained model drags along, and its weights in one storage."""
    flat, shared = Storage(normal(40).astype(dtype)), {"note": "x" * 2000, "empty": ""}
    relu, function = module("ReLU", options=shared), Function(b"\x1bLJ\n\0 code")
    first = module(
        "Linear",
        output=View(None, (), ()),
        gradInput=View(Storage(np.ones(2, dtype)), (), ()),
        gradWeight=np.array([np.nan, np.inf, -np.inf], dtype),
        indices=[np.arange(3, dtype=kind) for kind in ("int64", "int32", "uint8", "int8")],
        hooks=[function, function],
        options=shared,
        weight=View(flat, (4, 6), (6, 1), 1),
        bias=View(flat, (4,), (1,), 25),
    )
    transposed = module("Linear", weight=View(flat, (2, 4), (1, 2), 30))
    model = sequential(module("View", size=sizes(6)), sequential(first, relu), transposed, relu)
    first.fields["parent"] = model
    return model


def classify(x):
    flat = normal(40)
    hidden = np.maximum(x @ flat[1:25].reshape(4, 6).T + flat[25:29], 0)
    return np.maximum(hidden @ flat[30:38].reshape(4, 2), 0)


@pytest.mark.parametrize("text", [False, True], ids=["binary", "ASCII"])
@pytest.mark.parametrize(
    ("dtype", "options"),
    [("float32", {}), ("float64", {}), ("float32", {"cuda": True, "versions": False})],
)
def test_a_model_as_training_leaves_it(path, dtype, options, text):
    save(path, classifier(dtype), text=text, **options)
    x = normal(9, 6)
    assert classify(x).any()
    assert nn.load(path)(x).dtype == dtype
    assert_close(nn.load(path)(x), classify(x), 1e-5 if dtype == "float32" else 1e-12)
    fast = nn.load(path, (2, 3), dtype="float32", threads=1)
    assert ("Java" in repr(fast), "onnxruntime" in repr(nn.load(path))) == (False, False)
    assert_close(fast(x.reshape(9, 2, 3)), classify(x))


def holding_itself():
    model = sequential(module("ReLU"))
    model.fields["modules"].append(model)
    return model


def doubling(times):
    return sequential(*[doubling(times - 1)] * 2) if times else module("ReLU")


ONE = Storage(np.ones(1))


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (sequential(module("PReLU"), module("Concat")), "holds nn.Concat, nn.PReLU"),
        (module("other.ReLU"), "other.ReLU"),
        ({"model": module("ReLU"), "epoch": 3}, r"table of \['epoch', 'model'\]"),
        (np.ones(3), "no module"),
        (holding_itself(), "holds itself"),
        (doubling(60), "over 10,000 modules"),
        (module("Linear"), "layer 1, nn.Linear.*lacks the field 'weight'"),
        (module("Linear", weight="heavy"), "'weight' has the wrong type"),
        (module("Linear", weight=np.ones((2, 7))), r"rows of shape \(2, 5, 6\).*\(2, 60\)"),
        (module("Linear", weight=View(ONE, (2, 60), (60, 1))), "outside its storage"),
        (module("Linear", weight=View(ONE, (1, 1), (1, 1), -1)), "outside its storage"),
        (module("Linear", weight=View(ONE, (10**6, 10**6), (0, 0))), "only 1 stored"),
        (module("Linear", weight=View(ONE, (2**32 + 1, 1), (1, 1))), "damaged"),
        (module("View", size=sizes(7)), r"\[7\] cannot hold"),
        (module("View", size=sizes(-1, -1)), "cannot hold"),
        (module("View", size=sizes(2**40)), "nn.View"),
        (module("cudnn.SpatialConvolution", weight=KERNEL, groups=2, **WINDOW), "2 groups"),
        (module("SpatialMaxPooling", kH=2, kW=2, dH=0, ceil_mode=True), "1 or more"),
        (module("SpatialMaxPooling", kH=math.nan, kW=2), "not an integer"),
        (module("View", size=sizes(-1), numInputDims=2), "nn.View.*several rows of each"),
        (module("Copy", output=np.zeros(0, "uint8")), "nn.Copy.*rounds to a torch.ByteTensor"),
        (module("gModule", nodes={Function(b""): 1}), "holds nn.gModule"),
        (module("Dropout", stochastic_inference=True), "random"),
    ],
)
def test_what_cannot_load_is_named(path, model, message):
    with pytest.raises(ValueError, match=rf"cannot load .*model\.t7: .*{message}"):
        nn.load(save(path, model), SHAPE)


def test_a_convolution_needs_input_shape(path):
    with pytest.raises(ValueError, match="Pass input_shape"):
        nn.load(save(path, LAYERS["cudnn convolution"][0]))


def test_endless_nesting(path):
    path.write_text("".join(f"3\n{number}\n1\n1\n1\n" for number in range(200_000)))
    with pytest.raises(ValueError, match="nested too deeply"):
        nn.load(path)


@pytest.mark.parametrize("text", [False, True], ids=["binary", "ASCII"])
def test_damage_gives_a_value_error_or_a_network(path, text):
    model = sequential(*(LAYERS[name][0] for name in ("old batch norm", "cudnn convolution")))
    whole, random = save(path, model, text=text).read_bytes(), np.random.default_rng(0)
    for end in range(4, len(whole), 7):
        path.write_bytes(whole[:end])
        with pytest.raises(ValueError, match="ends too soon"):
            nn.load(path, SHAPE)
    refused = 0
    for _ in range(300):
        damaged = bytearray(whole)
        damaged[random.integers(4, len(whole))] = random.choice(list(b"\0\1\x7f\xff-09\n"))
        path.write_bytes(damaged)
        try:
            nn.load(path, SHAPE)
        except ValueError:
            refused += 1
    assert refused > 50

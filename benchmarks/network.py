"""Networks on one thread, beside onnxruntime alone: a small VGG, a tiny MLP and ResNet-18."""

import functools
import statistics
import tempfile
from pathlib import Path

import jpype
import numpy as np
import onnxruntime

import pyboof as pb
from benchmarks.onnx_java import resnet18
from benchmarks.timing import once, report, report_ratio, side_by_side
from pyboof import nn
from pyboof.nn._deepboof.functions import protected_field
from tools import java_build

RANDOM = np.random.default_rng(0)


def weights(*shape: int) -> tuple[np.ndarray, np.ndarray]:
    spread = np.sqrt(2 / np.prod(shape[1:]))
    return RANDOM.normal(0, spread, shape), RANDOM.normal(0, 0.1, shape[0])


def vgg() -> nn.Network:
    layers = []
    for inputs, filters in [(3, 32), (32, 64)]:
        for channels in (inputs, filters):
            layers += [nn.conv2d(*weights(filters, channels, 3, 3), padding=1), nn.relu()]
        layers.append(nn.max_pool2d(2))
    layers += [nn.linear(*weights(128, 4096)), nn.relu(), nn.linear(*weights(10, 128))]
    return nn.sequential((3, 32, 32), layers)


def session_of(model: Path) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model, options)


def measure_vgg(model: Path) -> None:
    caller, stock = jpype.JClass("bench.Caller"), vgg()
    fast = stock.accelerated(threads=1)
    sequence = protected_field(stock.to_java(), "pyboof.internal.network.SharedNetwork", "sequence")
    stock.to_onnx(model)
    alone = session_of(model)
    values = RANDOM.normal(size=(64, 3, 32, 32)).astype("float32")
    x, y = pb.tensor(values, backend="jvm"), pb.zeros((64, 10), backend="jvm")
    groups = [
        (11, {"stock": lambda: once(stock, x, y), "Java": lambda: caller.process(sequence, x, y)}),
        (
            61,
            {
                "fast": lambda: once(fast, x, y),
                "fast from Java": lambda: caller.forward(fast.to_java(), x, y),
                "alone": lambda: once(alone.run, None, {"input": values}),
            },
        ),
    ]
    m = {}
    for rounds, calls in groups:
        runs = [{name: call() for name, call in calls.items()} for _ in range(rounds + 2)][2:]
        m |= {name: statistics.median(run[name] for run in runs) for name in calls}
    report_ratio("stock / accelerated, called from Python", m["stock"], m["fast"], ">= 30")
    report_ratio("stock / accelerated, called from Java", m["Java"], m["fast from Java"], ">= 30")
    report_ratio("accelerated / onnxruntime alone", m["fast"], m["alone"], "<= 1.1")
    report_ratio(
        "stock from Python / the bare sequence from Java", m["stock"], m["Java"], "<= 1.02"
    )
    difference = np.abs(np.subtract(fast(x), stock(x))).max()
    report("largest difference from stock, in millionths", difference * 1e6, "<= 100")


def measure_mlp(model: Path) -> None:
    """The network is so small that this measures the cost of a call."""
    layers = [nn.linear(*weights(64, 64)), nn.relu(), nn.linear(*weights(10, 64))]
    stock = nn.sequential(64, layers)
    stock.to_onnx(model)
    alone, loaded, fast = session_of(model), nn.load(model, threads=1), stock.accelerated(threads=1)
    values = RANDOM.normal(size=(1, 64)).astype("float32")
    x, y = pb.tensor(values, backend="jvm"), pb.zeros((1, 10), backend="jvm")
    calls = {
        "loaded": lambda: loaded(values),
        "accelerated": lambda: fast(values),
        'accelerated, on "jvm" tensors': lambda: fast(x, y),
    }
    base, *times = side_by_side(
        lambda: alone.run(None, {"input": values}), *calls.values(), calls=2000
    )
    for name, seconds in zip(calls, times, strict=True):
        report_ratio(f"MLP at batch 1: {name} / onnxruntime alone", seconds, base, "<= 2")


def measure_resnet(model: Path) -> None:
    resnet18().save(model, (3, 224, 224))
    alone, loaded = session_of(model), nn.load(model, threads=1)
    for rows, rounds in ((1, 61), (32, 9)):
        values = RANDOM.normal(size=(rows, 3, 224, 224)).astype("float32")
        ours = functools.partial(loaded, pb.tensor(values, backend="jvm"))
        theirs = functools.partial(alone.run, None, {"input": values})
        times = side_by_side(ours, theirs, rounds=rounds)
        report_ratio(f"ResNet-18 at batch {rows}: loaded / onnxruntime alone", *times, "<= 1.05")


def main() -> None:
    pb.start_jvm(classpath=java_build.build_jmh())
    with tempfile.TemporaryDirectory() as scratch:
        for measure in (measure_vgg, measure_mlp, measure_resnet):
            measure(Path(scratch, "model.onnx"))


if __name__ == "__main__":
    main()

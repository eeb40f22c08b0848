"""Trains a digit classifier in Python, and runs it in DeepBoof's own layers on shared memory."""

import statistics
import time
from collections.abc import Callable
from typing import Any

import jpype
import jpype.nio
import numpy as np
import pyarrow as pa
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier

import pyboof as pb

LAYERS = "deepboof.impl.forward.standard"


def shared(values: np.ndarray) -> pb.Tensor:
    return pb.tensor(values, "float32", backend="jvm")


def forward(layer: Any, x: pb.Tensor, *parameters: pb.Tensor) -> pb.Tensor:
    layer.initialize(x.shape[1:])
    layer.setParameters(jpype.JClass("java.util.ArrayList")(parameters))
    y = pb.zeros((len(x), *layer.getOutputShape()), backend="jvm")
    layer.forward(x, y)  # DeepBoof reads x's buffer and writes y's.
    return y


def classify(model: MLPClassifier, images: np.ndarray) -> pa.ExtensionArray:
    x = shared(images)
    for number, (weights, bias) in enumerate(zip(model.coefs_, model.intercepts_, strict=True)):
        if number:
            x = forward(jpype.JClass(f"{LAYERS}.ActivationReLU_F32")(), x)
        linear = jpype.JClass(f"{LAYERS}.FunctionLinear_F32")(len(bias))
        x = forward(linear, x, shared(weights.T), shared(bias))
    return x.to_arrow()


def median_microseconds(action: Callable[[], object], rounds: int) -> float:
    times = []
    for _ in range(rounds):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1e6


def compare_with_copying() -> None:
    stock = jpype.JClass("deepboof.tensors.Tensor_F32")(16 << 20)
    order = jpype.JClass("java.nio.ByteOrder").nativeOrder()
    target = jpype.nio.convertToDirectBuffer(np.ones(16 << 20, "f4")).order(order).asFloatBuffer()
    copying = median_microseconds(lambda: target.put(0, stock.d), 9)
    sharing = median_microseconds(lambda: pb.tensor(stock).to_numpy(), 999)
    print("\nA 64 MiB DeepBoof tensor into NumPy")
    print(f"  JPype's fastest copy:  {copying:9,.0f} µs")
    print(f"  pyboof's hand-off:     {sharing:9,.0f} µs, {copying / sharing:,.0f} times faster")


def main() -> None:
    images, labels = load_digits(return_X_y=True)
    train, test, train_labels, test_labels = train_test_split(images / 16, labels, random_state=0)
    model = MLPClassifier((64,), max_iter=1000, random_state=0)
    model.fit(train, train_labels)

    scores = classify(model, test)
    predicted = scores.to_numpy_ndarray().argmax(axis=1)
    print(f"DeepBoof classified {len(scores)} held-out digits, into the Arrow column")
    print(f"  {scores.type}")
    print(f"  accuracy:                    {np.mean(predicted == test_labels):.1%}")
    print(f"  agreement with scikit-learn: {np.mean(predicted == model.predict(test)):.1%}")
    compare_with_copying()


if __name__ == "__main__":
    main()

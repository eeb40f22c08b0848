"""Fits a curve: DeepBoof's backward layers write the gradients, and NumPy updates the weights."""

import jpype
import numpy as np

import pyboof as pb

RATE, STEPS = 0.1, 2000


def shared(values: np.ndarray) -> pb.Tensor:
    return pb.tensor(values, "float64", backend="jvm")


def main() -> None:
    random = np.random.default_rng(0)
    x = shared(np.linspace(-3, 3, 64)[:, None])
    target = np.sin(x)

    standard = jpype.JPackage("deepboof").impl.backward.standard
    java_list = jpype.JClass("java.util.ArrayList")
    linear, tanh = standard.DFunctionLinear_F64, standard.DActivationTanH_F64
    steps = []
    for layer in (linear(16), tanh(), linear(1)):
        layer.initialize(x.shape[1:])
        layer.learning()
        shapes = map(tuple, layer.getParameterShapes())
        weights = [shared(random.normal(0, 0.5, shape)) for shape in shapes]
        layer.setParameters(java_list(weights))
        y = shared(np.zeros((len(x), *layer.getOutputShape())))
        steps.append((layer, x, y, weights))
        x = y
    output = x

    for step in range(STEPS + 1):
        for layer, x, y, _ in steps:
            layer.forward(x, y)
        error = np.subtract(output, target)
        if step % 500 == 0:
            print(f"step {step:4}: loss {np.mean(error**2):.5f}")
        output.grad.copy_from(error / len(error))
        for layer, x, y, weights in reversed(steps):
            layer.backwards(x, y.grad, x.grad, java_list([w.grad for w in weights]))
            for w in weights:
                np.subtract(w, np.multiply(RATE, w.grad), out=w)  # The layer's own array.


if __name__ == "__main__":
    main()

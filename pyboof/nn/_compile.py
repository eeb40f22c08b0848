"""Compiles a network's layers to ONNX: all of them to export, and stretches to accelerate."""

import itertools
from typing import Any, NamedTuple

import jpype
import numpy as np

from pyboof._jvm import java_class
from pyboof._shape import Shape
from pyboof.nn import _deepboof
from pyboof.nn._java_runner import JavaRunner
from pyboof.nn._python_layer import host_layer
from pyboof.nn._translate import Operator, translate


def _onnx() -> Any:
    from pyboof.nn import _onnx  # It needs the optional "onnx" extra.

    return _onnx


class Step(NamedTuple):
    layer: Any
    takes: Shape
    gives: Shape
    operators: list[Operator] | None = None
    """Set if onnxruntime runs the layer."""

    @property
    def name(self) -> str:
        return str(self.layer if self.is_python else self.layer.getClass().getSimpleName())

    @property
    def is_python(self) -> bool:
        return isinstance(self.layer, java_class("pyboof.internal.network.HostLayer"))

    @property
    def engine(self) -> str:
        return "onnxruntime" if self.operators else "Python" if self.is_python else "Java"


class Layers(NamedTuple):
    """What a network is made of."""

    steps: list[Step]
    is_chain: bool
    stock: JavaRunner
    """Runs the layers as they are."""
    monitor: Any

    def _translated(self) -> list[Step]:
        with jpype.synchronized(self.monitor), _deepboof.python_errors("cannot translate"):
            self.stock.to_java().requireParameters()
            return [
                step._replace(operators=step.operators or translate(step.layer, self.stock.dtype))
                for step in self.steps
            ]

    def _model(self, steps: list[Step]) -> bytes:
        operators = [operator for step in steps for operator in step.operators or ()]
        return bytes(_onnx().model(operators, steps[0].takes, steps[-1].gives, self.stock.dtype))

    def _if_runnable(self, step: Step) -> Step:
        # onnxruntime has every float32 kernel, but which float64 ones depends on its release.
        if step.operators and self.stock.dtype != np.float32:
            try:
                _onnx().Engine(self._model([step]), threads=1)
            except _onnx().NoKernel:
                return step._replace(operators=None)
        return step

    def accelerate(self, threads: int | None) -> tuple["Layers", JavaRunner]:
        steps, dtype = [self._if_runnable(step) for step in self._translated()], self.stock.dtype
        layers = []
        for is_translated, group in itertools.groupby(steps, lambda s: bool(s.operators)):
            stretch = list(group)
            if is_translated:
                engine = _onnx().Engine(self._model(stretch), threads)
                layers.append(host_layer("onnxruntime", engine, stretch[-1].gives, dtype))
            else:
                layers += [step.layer for step in stretch]
        sequence = _deepboof.chain(layers, dtype)
        monitor = sequence if all(step.operators for step in steps) else self.monitor
        return self._replace(steps=steps), JavaRunner(sequence, self.stock.takes, dtype, monitor)

    def export(self) -> bytes:
        if not self.is_chain:
            raise ValueError("only a chain of layers can be exported, but this network branches.")
        steps = self._translated()
        if others := [step.name for step in steps if not step.operators]:
            raise ValueError(f"ONNX cannot express {others}. Export a network of stock layers.")
        return self._model(steps)

    def describe(self) -> list[str]:
        width = max(len(step.name) for step in self.steps)
        return [f"{s.name:{width}}  {s.engine:11}  {s.gives}" for s in self.steps]


def layers_of(sequence: Any, stock: JavaRunner, monitor: Any) -> Layers:
    """`stock` has set the sequence up, so its layers know their shapes."""
    layers = _deepboof.layers_of(sequence)
    shapes = [stock.takes, *(Shape(layer.getOutputShape()) for layer in layers)]
    steps = list(map(Step, layers, shapes, shapes[1:]))
    return Layers(steps, _deepboof.is_chain(sequence), stock, monitor)

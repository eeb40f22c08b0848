"""Compiles a network's layers to ONNX: all of them to export, and stretches to accelerate."""

import itertools
import warnings
from typing import Any, NamedTuple

import jpype
import numpy as np

from pyboof._core.dtypes import DType
from pyboof._jvm import java_class
from pyboof._shape import Shape
from pyboof.nn._accelerating.operators import translate
from pyboof.nn._accelerating.runners import EngineLayer, MixedRunner, OnnxRunner
from pyboof.nn._deepboof import functions
from pyboof.nn._deepboof.runner import JavaRunner
from pyboof.nn._onnx import float64
from pyboof.nn._onnx.chains import Operator, serialise
from pyboof.nn._onnx.engine import Engine, Spec
from pyboof.nn._onnx.files import is_ort
from pyboof.nn._onnx.rows import Plan
from pyboof.nn._onnx.sessions import NoKernel, Options, open_session

_MOST_INNER_ELEMENTS = 1 << 26
"""A batch is run in parts where a tensor between two translated layers would be larger."""


class Step(NamedTuple):
    layer: Any
    takes: Shape
    gives: Shape
    operators: list[Operator] | None = None
    """Set if onnxruntime runs the layer."""

    @property
    def name(self) -> str:
        is_ours = str(self.layer.getClass().getName()).startswith("pyboof.internal.")
        return str(self.layer if is_ours else self.layer.getClass().getSimpleName())

    @property
    def engine(self) -> str:
        is_python = isinstance(self.layer, java_class("pyboof.internal.network.HostLayer"))
        return "onnxruntime" if self.operators else "Python" if is_python else "Java"

    @property
    def is_learning(self) -> bool:
        return isinstance(self.layer, java_class("deepboof.DFunction")) and self.layer.isLearning()


class Layers(NamedTuple):
    """What a network of DeepBoof layers is made of."""

    steps: list[Step]
    is_chain: bool
    stock: Any
    """The layers as they are, in a SharedNetwork."""
    monitor: Any
    dtype: DType
    options: Options = Options()

    def accelerate(self, options: Options) -> "tuple[Layers, JavaRunner | OnnxRunner] | None":
        """These layers with their present parameters, and a runner. None if there is no gain."""
        steps = self._translated([step._replace(operators=None) for step in self.steps])
        steps = [self._if_runnable(step, options) for step in steps]
        if not any(step.operators for step in steps):
            return None
        compiled = self._replace(steps=steps, options=options)
        if all(step.operators for step in steps):
            engine = Engine(self._spec(steps), options)
            return compiled, OnnxRunner(engine, functions.result_backend())
        parts = []
        for is_translated, group in itertools.groupby(steps, lambda step: bool(step.operators)):
            if is_translated:
                parts.append(EngineLayer(Engine(self._spec(list(group)), options)))
            else:
                parts += [step.layer for step in group]
        return compiled, MixedRunner(parts, steps[0].takes, self.dtype, self.monitor)

    def export(self) -> bytes:
        if not self.is_chain:
            raise ValueError("only a chain of layers can be exported, but this network branches.")
        steps = self._translated(self.steps)
        if others := [step.name for step in steps if not step.operators]:
            raise ValueError(f"ONNX cannot express {others}. Export a network of stock layers.")
        if self.dtype == np.float64:
            steps = [
                step._replace(operators=float64.runnable(step.operators or [], step.takes))
                for step in steps
            ]
        return self._spec(steps).serialised

    def describe(self) -> list[str]:
        width = max(len(step.name) for step in self.steps)
        return [f"{s.name:{width}}  {s.engine:11}  {s.gives}" for s in self.steps]

    def _translated(self, steps: list[Step]) -> list[Step]:
        """The steps, with operators for those that lack them and can have them."""
        if not self.is_chain:
            return steps
        with jpype.synchronized(self.monitor), functions.python_errors("cannot translate"):
            self.stock.requireParameters()
            return [
                step if step.operators else step._replace(operators=self._translate(step))
                for step in steps
            ]

    def _translate(self, step: Step) -> list[Operator] | None:
        operators = translate(step.layer, self.dtype)
        if operators and step.is_learning:
            warnings.warn(
                f"{step.name} is in learning mode, but is translated as it evaluates. "
                "Call its evaluating() first.",
                RuntimeWarning,
                stacklevel=6,
            )
        return operators

    def _spec(self, steps: list[Step]) -> Spec:
        operators = [operator for step in steps for operator in step.operators or ()]
        takes, gives = steps[0].takes, steps[-1].gives
        plan = Plan([gives])
        if len(steps) > 1:
            most_rows = max(1, _MOST_INNER_ELEMENTS // max(step.takes.size for step in steps[1:]))
            plan = Plan([gives], range(1, most_rows + 1))
        return Spec(serialise(operators, takes, gives, self.dtype), takes, self.dtype, plan)

    def _if_runnable(self, step: Step, options: Options) -> Step:
        # onnxruntime has every float32 kernel, but which float64 ones depends on its release.
        if step.operators and self.dtype != np.float32:
            try:
                open_session(self._spec([step]).serialised, options._replace(threads=1))
            except NoKernel:
                return step._replace(operators=None)
        return step


class Imported(NamedTuple):
    """What a network from an ONNX file is made of."""

    spec: Spec
    options: Options

    def accelerate(self, options: Options) -> "tuple[Imported, OnnxRunner]":
        return self.running(Engine(self.spec, options))

    @classmethod
    def running(cls, engine: Engine) -> "tuple[Imported, OnnxRunner]":
        # Results lie in native memory, so that Python alone never starts a JVM.
        return cls(engine.spec, engine.options), OnnxRunner(engine, "arrow")

    def export(self) -> bytes:
        if is_ort(self.spec.serialised):
            raise ValueError("an .ort model cannot be written as ONNX. Load the ONNX file instead.")
        return self.spec.serialised

    def describe(self) -> list[str]:
        return ["ONNX model  onnxruntime"]


def layers_of(sequence: Any, stock: JavaRunner, monitor: Any) -> Layers:
    """`stock` has set the sequence up, so its layers know their shapes."""
    layers = functions.layers_of(sequence)
    shapes = [stock.takes, *(Shape(layer.getOutputShape()) for layer in layers)]
    steps = list(map(Step, layers, shapes, shapes[1:]))
    return Layers(steps, functions.is_chain(sequence), stock.to_java(), monitor, stock.dtype)

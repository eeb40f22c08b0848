"""A DeepBoof network that Python calls like a function."""

import itertools
import os
import threading
from typing import Any, NamedTuple

import jpype
import numpy as np

from pyboof import _jvm
from pyboof._create import tensor, zeros
from pyboof._exports import read_only_error
from pyboof._files.writing import replacing
from pyboof._jvm import java_class
from pyboof._shape import Shape, ShapeLike, as_int
from pyboof._sources import find_source
from pyboof._tensor import Tensor, wrap
from pyboof.nn import _deepboof
from pyboof.nn._python_layer import host_layer
from pyboof.nn._staging import CopyingStage, PinnedStage
from pyboof.nn._translate import Operator, translate


def _onnx() -> Any:
    from pyboof.nn import _onnx  # It needs the optional "onnx" extra.

    return _onnx


class _Step(NamedTuple):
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


def _is_stock_shaped(t: Tensor) -> bool:
    return t._store.fits_stock_layers and t.to_numpy().flags.c_contiguous


class Network:
    """A DeepBoof `Function` or `FunctionSequence`, called as `net(x)` for any batch size.

    `input_shape` is that of one row. The layers keep their parameters, and stay the caller's own
    objects. Any thread may call the network; the calls take turns.
    """

    def __init__(self, function_or_sequence: Any, input_shape: ShapeLike) -> None:
        given = function_or_sequence
        is_sequence = isinstance(given, java_class("deepboof.graph.FunctionSequence"))
        if not is_sequence:
            if not _deepboof.is_function(given):
                raise TypeError(
                    f"a Network wraps a deepboof.Function or FunctionSequence, but got {given!r}. "
                    "Use sequential() for builders, and createForward() on a Torch7 model."
                )
            given = _deepboof.as_function(given)
        elif given.getSequence().isEmpty():
            raise ValueError("the FunctionSequence is empty. Give it at least one layer.")
        self._dtype = _deepboof.dtype_of(given)
        self._takes = _deepboof.row_shape(input_shape, "input_shape")
        sequence = given if is_sequence else _deepboof.chain([given], self._dtype)
        self._set_up(sequence, given)
        self._is_chain = _deepboof.is_chain(sequence)
        layers = _deepboof.layers_of(sequence)
        shapes = [self._takes, *(Shape(layer.getOutputShape()) for layer in layers)]
        self._steps = list(map(_Step, layers, shapes, shapes[1:]))

    def _set_up(self, sequence: Any, monitor: Any) -> None:
        for layer in _deepboof.layers_of(sequence):
            if (dtype := _deepboof.dtype_of(layer)) != self._dtype:
                raise TypeError(
                    f"the network is {self._dtype}, but its {type(layer).__name__} is {dtype}. "
                    "Make every layer with one dtype."
                )
        # Networks on the same layers share one Java monitor, which Java's own calls take too.
        self._monitor = monitor
        with jpype.synchronized(monitor):
            _deepboof.initialize(sequence, self._takes)
            shared = java_class("pyboof.internal.network.SharedNetwork")
            self._java = shared(sequence, self._takes, monitor)
        self._gives = Shape(self._java.getOutputShape())
        self._can_pin = _deepboof.can_pin()
        stage = PinnedStage if self._can_pin else CopyingStage
        self._input_stage, self._output_stage = stage(self._dtype), stage(self._dtype)
        self._staging = threading.RLock()

    def __call__(self, x: Any, out: Tensor | None = None) -> Tensor:
        """Runs a batch, and returns `out` or a new tensor.

        A contiguous "jvm" input or `out` of the network's dtype is used in place. Any other goes
        through a buffer that is reused.
        """
        _jvm.runtime()
        source = x if isinstance(x, Tensor) else wrap(find_source(x, self._dtype).store)
        if source.ndim != len(self._takes) + 1 or source.shape[1:] != self._takes:
            raise ValueError(
                f"the network takes rows of shape {self._takes}, so a batch of shape "
                f"(N, {', '.join(map(str, self._takes))}), but got {source.shape}."
            )
        _jvm.check_java_shape(source.shape, one_array=True)
        target = self._output(Shape((len(source), *self._gives)), out)
        if not len(source):
            return target
        in_place = _is_stock_shaped(source) and source.dtype == self._dtype
        # A layer that mixes elements would read what it has just written.
        in_place = in_place and not np.may_share_memory(source.to_numpy(), target.to_numpy())
        direct = _is_stock_shaped(target)
        with self._staging, _deepboof.python_errors("the network failed"):
            self._java.forward(
                source.to_java() if in_place else self._input_stage.filled(source),
                target.to_java() if direct else self._output_stage.blank(target.shape),
            )
            if not direct:
                self._output_stage.drain(target)
        return target

    def _output(self, shape: Shape, out: Any) -> Tensor:
        if out is None:
            return zeros(shape, self._dtype, backend="jvm" if self._can_pin else "arrow")
        target = tensor(out, copy=False)
        if (target.shape, target.dtype) != (shape, self._dtype):
            raise ValueError(
                f"out must be {self._dtype} of shape {shape}, "
                f"but is {target.dtype} of shape {target.shape}."
            )
        if not target.writable:
            raise read_only_error()
        return target

    def to_java(self) -> Any:
        """This network as an initialised `deepboof.Function`, which any Java thread may call."""
        _jvm.runtime()
        return self._java

    def _translated(self) -> list[_Step]:
        with jpype.synchronized(self._monitor), _deepboof.python_errors("cannot translate"):
            self.to_java().requireParameters()
            return [
                step._replace(operators=step.operators or translate(step.layer, self._dtype))
                for step in self._steps
            ]

    def _model(self, steps: list[_Step]) -> bytes:
        operators = [operator for step in steps for operator in step.operators or ()]
        return bytes(_onnx().model(operators, steps[0].takes, steps[-1].gives, self._dtype))

    def _if_runnable(self, step: _Step) -> _Step:
        # onnxruntime has every float32 kernel, but which float64 ones depends on its release.
        if step.operators and self._dtype != np.float32:
            try:
                _onnx().Engine(self._model([step]), threads=1)
            except _onnx().NoKernel:
                return step._replace(operators=None)
        return step

    def accelerated(self, *, threads: int | None = None) -> "Network":
        """A network in which onnxruntime runs every layer that it can, on the shared buffers.

        The other layers run as they are; `repr` shows which. The translated layers' parameters are
        copied now, so call this again after changing them. `threads` is by default one per core.
        """
        if threads is not None and as_int(threads, "threads") < 1:
            raise ValueError(f"threads must be 1 or more, but got {threads}.")
        if not self._is_chain:
            return self
        fast = object.__new__(Network)
        fast._dtype, fast._takes, fast._is_chain = self._dtype, self._takes, True
        fast._steps = [self._if_runnable(step) for step in self._translated()]
        layers = []
        for is_translated, group in itertools.groupby(fast._steps, lambda s: bool(s.operators)):
            steps = list(group)
            if is_translated:
                engine = _onnx().Engine(self._model(steps), threads)
                layers.append(host_layer("onnxruntime", engine, steps[-1].gives, self._dtype))
            else:
                layers += [step.layer for step in steps]
        sequence = _deepboof.chain(layers, self._dtype)
        shares_layers = not all(step.operators for step in fast._steps)
        fast._set_up(sequence, self._monitor if shares_layers else sequence)
        return fast

    def to_onnx(self, path: str | os.PathLike[str]) -> None:
        """Writes the whole network as an ONNX model from "input" to "output"."""
        if not self._is_chain:
            raise ValueError("only a chain of layers can be exported, but this network branches.")
        steps = self._translated()
        if others := [step.name for step in steps if not step.operators]:
            raise ValueError(f"ONNX cannot express {others}. Export a network of stock layers.")
        serialised = self._model(steps)
        with replacing(os.fsdecode(path)) as file:
            file.write(serialised)

    def __reduce__(self) -> Any:
        raise TypeError("a Network lives in one JVM. Send the function that builds it instead.")

    def __repr__(self) -> str:
        lines = [f"Network({self._dtype}, {self._takes} -> {self._gives})"]
        width = max(len(step.name) for step in self._steps)
        lines += [f"  {s.name:{width}}  {s.engine:11}  {s.gives}" for s in self._steps]
        return "\n".join(lines)

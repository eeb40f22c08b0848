"""A network that Python calls like a function."""

import os
from typing import Any

import numpy as np

from pyboof._core.dtypes import DType
from pyboof._core.store import Store
from pyboof._create import tensor
from pyboof._exports import read_only_error
from pyboof._files.write.replace import replacing
from pyboof._jvm import java_class
from pyboof._shape import Shape, ShapeLike
from pyboof._sources import find_source
from pyboof._stores.arrow import ArrowStore
from pyboof._tensor import Tensor
from pyboof.nn._accelerating.programs import Imported, Layers, layers_of
from pyboof.nn._accelerating.runners import OnnxRunner
from pyboof.nn._deepboof import functions
from pyboof.nn._deepboof.runner import JavaRunner
from pyboof.nn._onnx import files, importing
from pyboof.nn._onnx.engine import Engine
from pyboof.nn._onnx.sessions import Device, checked_options


class Network:
    """A DeepBoof `Function` or `FunctionSequence`, or a loaded model, called as `net(x)`.

    `input_shape` is that of one row, and any batch size works. The layers keep their parameters,
    and stay the caller's own objects. Any thread may call the network.
    """

    def __init__(self, function_or_sequence: Any, input_shape: ShapeLike) -> None:
        given = function_or_sequence
        is_sequence = isinstance(given, java_class("deepboof.graph.FunctionSequence"))
        if not is_sequence:
            if not functions.is_function(given):
                raise TypeError(
                    f"a Network wraps a deepboof.Function or FunctionSequence, but got {given!r}. "
                    "Use sequential() for builders, and createForward() on a Torch7 model."
                )
            given = functions.as_function(given)
        elif given.getSequence().isEmpty():
            raise ValueError("the FunctionSequence is empty. Give it at least one layer.")
        dtype, takes = functions.dtype_of(given), functions.row_shape(input_shape, "input_shape")
        sequence = given if is_sequence else functions.chain([given], dtype)
        runner = JavaRunner(sequence, takes, dtype, monitor=given)
        self._set_up(layers_of(sequence, runner, monitor=given), runner)

    def _set_up(self, program: Layers | Imported, runner: JavaRunner | OnnxRunner) -> None:
        self._program, self._runner = program, runner
        self._takes, self._dtype = runner.takes, runner.dtype
        self._engine = runner.engine if isinstance(runner, OnnxRunner) else None

    @property
    def input_shape(self) -> Shape:
        """The shape of one row of input."""
        return self._takes

    @property
    def output_shape(self) -> Shape:
        """The shape of one row of output."""
        return self._runner.gives

    @property
    def dtype(self) -> DType:
        """The element type of both."""
        return self._dtype

    def __call__(self, x: Any, out: Tensor | None = None) -> Tensor:
        """Runs a batch, and returns `out` or a new tensor.

        A contiguous input or `out` of the network's dtype is used in place: by Java layers if it is
        a "jvm" tensor, and by onnxruntime wherever it lies. Any other is copied once.
        """
        source: Store
        if type(x) is np.ndarray and x.dtype is self._dtype and x.flags.c_contiguous:
            source = ArrowStore(x)  # The general way would take as long as a small model does.
        else:
            source = x._store if isinstance(x, Tensor) else find_source(x, self._dtype).store
        shape = source.shape
        if shape[1:] != self._takes:
            raise ValueError(
                f"the network takes rows of shape {self._takes}, so a batch of shape "
                f"(N, {', '.join(map(str, self._takes))}), but got {shape}."
            )
        if out is None:
            return self._runner.run(source, None)
        if self._engine is not None:
            self._engine.learn_from(source.array)
        return self._runner.run(source, self._target(out, shape[0]))

    def _target(self, out: Any, rows: int) -> Tensor:
        target = out if isinstance(out, Tensor) else tensor(out, copy=False)
        store, shape = target._store, (rows, *self.output_shape)
        if store.shape != shape or store.dtype != self._dtype:
            raise ValueError(
                f"out must be {self._dtype} of shape {shape}, "
                f"but is {target.dtype} of shape {target.shape}."
            )
        if not target.writable:
            raise read_only_error()
        return target

    def to_java(self) -> Any:
        """This network as an initialised `deepboof.Function`, which any Java thread may call."""
        return self._runner.to_java()

    def accelerated(self, *, threads: int | None = None, device: Device = "cpu") -> "Network":
        """A network in which onnxruntime runs every layer that it can, on the shared buffers.

        The other layers run as they are; `repr` shows which. The translated layers' parameters are
        copied now, so call this again after changing them. `threads` is by default one per core.
        `device` is "cpu" or "cuda".
        """
        options = checked_options(device, threads)
        if compiled := self._program.accelerate(options):
            return _assembled(*compiled)
        if options.device != "cpu":
            raise ValueError(f'onnxruntime can run no layer of this network on "{device}".')
        return self

    def to_onnx(self, path: str | os.PathLike[str]) -> None:
        """Writes the whole network as one ONNX file, which `load` reads."""
        serialised = self._program.export()
        with replacing(os.fsdecode(path)) as file:
            file.write(serialised)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickles the exported model, so the copy is what `load` would give."""
        if self._engine is not None and files.is_ort((spec := self._engine.spec).serialised):
            choices = tuple(spec.takes), spec.dtype.name, spec.output
            return unpickle, (spec.serialised, *self._program.options, *choices)
        try:
            serialised = self._program.export()
        except ValueError as error:
            raise TypeError(
                f"a Network is pickled as ONNX, which failed: {error} "
                "Otherwise, send the function that builds it."
            ) from None
        return unpickle, (serialised, *self._program.options)

    def __repr__(self) -> str:
        gives = self.output_shape if self._engine is None else self._engine.known_gives or "?"
        title = f"Network({self._dtype}, {self._takes} -> {gives})"
        return "\n  ".join([title, *self._program.describe()])


def _assembled(program: Layers | Imported, runner: JavaRunner | OnnxRunner) -> Network:
    network = object.__new__(Network)
    network._set_up(program, runner)
    return network


def from_engine(engine: Engine) -> Network:
    return _assembled(*Imported.running(engine))


def unpickle(
    serialised: bytes,
    device: Device,
    threads: int | None,
    takes: tuple[int, ...] | None = None,
    dtype: str | None = None,
    output: str | None = None,
) -> Network:
    """Stored pickles name this function, so it keeps its place and its parameters.

    An ONNX model has the last three written into it. An .ort model cannot be edited.
    """
    row, element = (
        None if takes is None else Shape(takes),
        None if dtype is None else np.dtype(dtype),
    )
    options = checked_options(device, threads)
    return from_engine(importing.engine_of(files.parsed(serialised), row, element, options, output))

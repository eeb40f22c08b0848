"""A network that Python calls like a function."""

import os
from typing import Any

from pyboof._create import tensor
from pyboof._exports import read_only_error
from pyboof._files.writing import replacing
from pyboof._jvm import java_class
from pyboof._shape import ShapeLike, as_int
from pyboof._sources import find_source
from pyboof._tensor import Tensor, wrap
from pyboof.nn import _deepboof
from pyboof.nn._compile import Layers, layers_of
from pyboof.nn._java_runner import JavaRunner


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
        dtype, takes = _deepboof.dtype_of(given), _deepboof.row_shape(input_shape, "input_shape")
        sequence = given if is_sequence else _deepboof.chain([given], dtype)
        runner = JavaRunner(sequence, takes, dtype, monitor=given)
        self._set_up(layers_of(sequence, runner, monitor=given), runner)

    def _set_up(self, program: Layers, runner: JavaRunner) -> None:
        self._program, self._runner = program, runner
        self._takes, self._gives, self._dtype = runner.takes, runner.gives, runner.dtype

    def __call__(self, x: Any, out: Tensor | None = None) -> Tensor:
        """Runs a batch, and returns `out` or a new tensor.

        A contiguous "jvm" input or `out` of the network's dtype is used in place. Any other goes
        through a buffer that is reused.
        """
        source = x if isinstance(x, Tensor) else wrap(find_source(x, self._dtype).store)
        shape = source._store.shape
        if shape[1:] != self._takes:
            raise ValueError(
                f"the network takes rows of shape {self._takes}, so a batch of shape "
                f"(N, {', '.join(map(str, self._takes))}), but got {shape}."
            )
        return self._runner.run(source, None if out is None else self._target(out, shape[0]))

    def _target(self, out: Any, rows: int) -> Tensor:
        target = out if isinstance(out, Tensor) else tensor(out, copy=False)
        store, shape = target._store, (rows, *self._gives)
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

    def accelerated(self, *, threads: int | None = None) -> "Network":
        """A network in which onnxruntime runs every layer that it can, on the shared buffers.

        The other layers run as they are; `repr` shows which. The translated layers' parameters are
        copied now, so call this again after changing them. `threads` is by default one per core.
        """
        if threads is not None and as_int(threads, "threads") < 1:
            raise ValueError(f"threads must be 1 or more, but got {threads}.")
        if not self._program.is_chain:
            return self
        fast = object.__new__(Network)
        fast._set_up(*self._program.accelerate(threads))
        return fast

    def to_onnx(self, path: str | os.PathLike[str]) -> None:
        """Writes the whole network as an ONNX model from "input" to "output"."""
        serialised = self._program.export()
        with replacing(os.fsdecode(path)) as file:
            file.write(serialised)

    def __reduce__(self) -> Any:
        raise TypeError("a Network lives in one JVM. Send the function that builds it instead.")

    def __repr__(self) -> str:
        title = f"Network({self._dtype}, {self._takes} -> {self._gives})"
        return "\n  ".join([title, *self._program.describe()])

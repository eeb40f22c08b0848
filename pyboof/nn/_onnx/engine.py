"""Runs an ONNX model on ndarrays, in any batch size."""

import ctypes
import os
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from pyboof._core import memory
from pyboof._core.dtypes import Array, DType
from pyboof._shape import Shape
from pyboof.nn._onnx.sessions import Options, failure, open_session

_COPIED_BYTES = 64 << 10
"""Up to this size, copying a result takes less time than binding its buffer."""

_leak = ctypes.PYFUNCTYPE(None, ctypes.py_object)(("Py_IncRef", ctypes.pythonapi))


class Model(NamedTuple):
    """A self-contained ONNX model, whose one input and one output are both of `dtype`."""

    serialised: bytes
    takes: Shape
    gives: Shape
    dtype: DType
    batches: range = range(1, sys.maxsize)
    """The numbers of rows that one run may have."""
    can_bind: bool = True
    """Whether onnxruntime accepts an array of shape (rows, *gives) as the output."""


class Engine:
    """A model in a session, which holds threads and memory until the engine is dropped."""

    _process: int | None = None

    def __init__(self, model: Model, options: Options, session: Any = None) -> None:
        self.model, self.options = model, options
        self._session = session or open_session(model.serialised, options)
        self._process = os.getpid()
        self._input = self._session.get_inputs()[0].name
        self._outputs = [self._session.get_outputs()[0].name]
        rows = _COPIED_BYTES // (model.gives.size * model.dtype.itemsize)
        self.small_batches = range(model.batches.start, min(model.batches.stop, rows + 1))
        """The numbers of rows for which `result` is the quickest way."""

    def __del__(
        self, process: Callable[[], int] = os.getpid, leak: Callable[[Any], None] = _leak
    ) -> None:
        # A forked child has none of the session's threads, and crashes if it tries to end them.
        # The functions are parameters because the module's names may be gone at exit.
        if self._process not in (None, process()):
            leak(self._session)

    def result(self, source: Array) -> Array:
        """One run. The result lies in the session's arena and keeps all of it alive, so copy it."""
        try:
            result: Array = self._session.run(self._outputs, {self._input: source})[0]
        except Exception as error:
            raise failure(error) from None
        if result.shape == (shape := (len(source), *self.model.gives)):
            return result
        if result.squeeze().shape != tuple(length for length in shape if length != 1):
            raise ValueError(
                f"the model gave shape {result.shape} for this batch, and not {shape}. "
                "A network's output needs one row, of a fixed shape, for each row of input."
            )
        return result.reshape(shape)

    def fill(self, source: Array, target: Array) -> None:
        """Writes the result of any number of rows, on the arrays' own memory where it can."""
        source = np.require(source, self.model.dtype, ["C_CONTIGUOUS", "ALIGNED"])
        if np.may_share_memory(source, target):
            source = source.copy()  # onnxruntime assumes that its output is apart from its input.
        batches = self.model.batches
        for start in range(0, len(source), batches[-1]):
            rows = slice(start, start + batches[-1])
            part = source[rows]
            if len(part) in batches:
                self._run_into(part, target[rows])
            else:
                # Repeated rows fill the batch up, since a model may be undefined on zeros.
                padded = np.resize(part, (batches[0], *part.shape[1:]))
                target[rows] = self.result(padded)[: len(part)]

    def _run_into(self, source: Array, target: Array) -> None:
        can_bind = self.model.can_bind and target.flags.c_contiguous and target.flags.aligned
        if len(source) in self.small_batches or not can_bind:
            target[...] = self.result(source)
            return
        binding = self._session.io_binding()
        for bind, name, array in (
            (binding.bind_input, self._input, source),
            (binding.bind_output, self._outputs[0], target),
        ):
            bind(name, "cpu", 0, array.dtype.type, array.shape, memory.address_of(array))
        try:
            self._session.run_with_iobinding(binding)
        except Exception as error:
            raise failure(error) from None

"""Runs a sequence of DeepBoof layers on Python's tensors."""

import threading
from typing import Any

import jpype
import numpy as np

from pyboof import _jvm
from pyboof._core.dtypes import DType
from pyboof._core.store import Store
from pyboof._create import zeros
from pyboof._jvm import java_class
from pyboof._shape import Shape
from pyboof._tensor import Tensor, wrap
from pyboof.nn._deepboof import functions
from pyboof.nn._deepboof.staging import CopyingStage, PinnedStage


def _is_stock_shaped(t: Tensor) -> bool:
    return t._store.fits_stock_layers and t.to_numpy().flags.c_contiguous


class JavaRunner:
    """Runners on the same layers share one Java `monitor`, which Java's own calls take too."""

    def __init__(self, sequence: Any, takes: Shape, dtype: DType, monitor: Any) -> None:
        for layer in functions.layers_of(sequence):
            if (other := functions.dtype_of(layer)) != dtype:
                raise TypeError(
                    f"the network is {dtype}, but its {type(layer).__name__} is {other}. "
                    "Make every layer with one dtype."
                )
        with jpype.synchronized(monitor):
            functions.initialize(sequence, takes)
            shared = java_class("pyboof.internal.network.SharedNetwork")
            self._java = shared(sequence, takes, monitor)
        self.takes, self.gives, self.dtype = takes, Shape(self._java.getOutputShape()), dtype
        self._most_rows = int(self._java.mostRows())
        self._backend = functions.result_backend()
        stage = PinnedStage if functions.can_pin() else CopyingStage
        self._input_stage, self._output_stage = stage(dtype), stage(dtype)
        self._staging = threading.RLock()

    def run(self, store: Store, target: Tensor | None) -> Tensor:
        _jvm.runtime()
        source = wrap(store)
        _jvm.check_java_shape(source.shape, one_array=True)
        if len(source) > self._most_rows:
            raise OverflowError(
                f"a batch of {len(source)} rows makes a tensor in the network too large for a Java "
                f"array. Use batches of at most {self._most_rows} rows."
            )
        if target is None:
            target = zeros((len(source), *self.gives), self.dtype, backend=self._backend)
        if not len(source):
            return target
        in_place = _is_stock_shaped(source) and source.dtype == self.dtype
        # A layer that mixes elements would read what it has just written.
        in_place = in_place and not np.may_share_memory(source.to_numpy(), target.to_numpy())
        direct = _is_stock_shaped(target)
        with self._staging, functions.python_errors("the network failed"):
            self._java.forward(
                source.to_java() if in_place else self._input_stage.filled(source),
                target.to_java() if direct else self._output_stage.blank(target.shape),
            )
            if not direct:
                self._output_stage.drain(target)
        return target

    def to_java(self) -> Any:
        _jvm.runtime()
        return self._java

"""Runs an engine for Python, without passing through Java, and as a layer for Java."""

import functools
import weakref
from collections.abc import Callable
from typing import Any

from pyboof import _jvm, _stores
from pyboof._core.dtypes import DType
from pyboof._core.store import Store
from pyboof._jvm import java_class
from pyboof._shape import Shape
from pyboof._tensor import Tensor, wrap
from pyboof.nn._deepboof import functions
from pyboof.nn._deepboof.python_layer import host_layer
from pyboof.nn._deepboof.runner import JavaRunner
from pyboof.nn._onnx.engine import Engine


class _Callback:
    """What Java calls. Java's collector may not run for hours, so this holds the engine weakly."""

    def __init__(self, engine: Engine) -> None:
        self._engine = weakref.ref(engine)
        self.reopen: Callable[[], Engine] | None = None

    def __call__(self, x: Tensor, out: Tensor) -> None:
        engine = self._engine()
        if engine is None:
            assert self.reopen is not None
            engine = self.reopen()
        engine.fill(x.to_numpy(), out.to_numpy())


class EngineLayer:
    """An engine as a DeepBoof layer, which does not keep the engine alive from Java."""

    def __init__(self, engine: Engine) -> None:
        self._engine, self._callback = engine, _Callback(engine)
        self.java = host_layer("onnxruntime", self._callback, engine.gives, engine.dtype)

    def let_java_keep(self) -> None:
        """Lets the layer outlive the engine: if Java calls it then, it opens another."""
        if self._callback.reopen is None:
            opening = functools.partial(Engine, self._engine.spec, self._engine.options)
            self._callback.reopen = functools.cache(opening)


class MixedRunner(JavaRunner):
    """Runs engines, and the layers between them, as one sequence."""

    def __init__(self, parts: list[Any], takes: Shape, dtype: DType, monitor: Any) -> None:
        self._engines = [part for part in parts if isinstance(part, EngineLayer)]
        layers = [part.java if isinstance(part, EngineLayer) else part for part in parts]
        super().__init__(functions.chain(layers, dtype), takes, dtype, monitor)

    def to_java(self) -> Any:
        for engine in self._engines:
            engine.let_java_keep()
        return super().to_java()


class OnnxRunner:
    """Runs a network that is one engine. New results are tensors of `backend`."""

    def __init__(self, engine: Engine, backend: str) -> None:
        self.takes, self.dtype = engine.takes, engine.dtype
        self.engine, self._kind = engine, _stores.named(backend)

    @property
    def gives(self) -> Shape:
        return self.engine.gives

    def run(self, source: Store, target: Tensor | None) -> Tensor:
        engine, values = self.engine, source.array
        if len(values) not in engine.small_batches:
            if target is None:
                engine.learn_from(values)
                shape = (len(values), *self.gives)
                target = wrap(self._kind.allocate(shape, self.dtype, zeroed=False))
            engine.fill(values, target._store.array)
            return target
        # A small model runs in microseconds, so this path makes as few calls as it can.
        result = engine.result(values.astype(self.dtype, copy=False))
        if target is None:
            if store := self._kind.adopt(result.copy()):
                return wrap(store)
            target = wrap(self._kind.allocate(result.shape, self.dtype, zeroed=False))
        target._store.array[...] = result
        return target

    @functools.cached_property
    def _java(self) -> Any:
        layer = EngineLayer(self.engine)
        layer.let_java_keep()
        sequence = functions.chain([layer.java], self.dtype)
        sequence.initialize(self.takes)
        shared = java_class("pyboof.internal.network.SharedNetwork")
        return shared(sequence, self.takes, sequence)

    def to_java(self) -> Any:
        _jvm.runtime()
        return self._java

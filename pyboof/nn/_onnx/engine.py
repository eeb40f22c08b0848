"""Runs a model of one input and one output for a Network, in the network's dtype."""

import contextlib
from typing import NamedTuple

import numpy as np

from pyboof._core import memory
from pyboof._core.dtypes import Array, DType
from pyboof._shape import Shape
from pyboof.nn._onnx import ports, rows
from pyboof.nn._onnx.model import COPIED_BYTES, Model, opened
from pyboof.nn._onnx.rows import Plan, Rows
from pyboof.nn._onnx.sessions import Options, RunFailed, failure


class Spec(NamedTuple):
    """All that it takes to open an engine."""

    serialised: bytes
    takes: Shape
    dtype: DType
    plan: Plan | None = None
    output: str | None = None


class Engine:
    """A model in a session, which holds threads and memory until the engine is dropped."""

    def __init__(self, spec: Spec, options: Options, model: Model | None = None) -> None:
        self._spec, self.options, self.takes, self.dtype = spec, options, spec.takes, spec.dtype
        self.model = model or opened(spec.serialised, options, spec.output)
        self.rows = Rows(self.model, spec.plan)
        (self.input,), (self.output,) = self.model._inputs, self.model._outputs
        self.small_batches = range(0)
        """The numbers of rows for which `result` is the quickest way."""
        self._bound_batches = range(0)
        if spec.plan is None:
            # Made-up values may be invalid, as categories are. Then the first batch is the trial.
            with contextlib.suppress(RunFailed):
                self.rows.study({self.input.graph_name: rows.made_up(self.takes, self.input.dtype)})
        self._follow_plan()

    @property
    def spec(self) -> Spec:
        return self._spec._replace(plan=self.rows.plan)

    def _follow_plan(self) -> None:
        plan = self.rows.plan
        row = self.output.row if plan is None else plan.gives[0]
        self.known_gives = None if row is None else Shape(row or 1)
        if plan is None or not plan.is_checked or not plan.keeps_axes:
            return
        self._row = plan.gives[0]
        if self.input.dtype == self.output.dtype == self.dtype:
            most = COPIED_BYTES // max(self.gives.size * self.dtype.itemsize, 1)
            self.small_batches = range(plan.batches.start, min(plan.batches.stop, most + 1))
            # onnxruntime refuses memory of another shape than it expects. If the output is the
            # input, it hands that back, and leaves the given memory unwritten.
            fits = all(self.output.fits((n, *self._row)) for n in plan.batches[:2])
            if fits and self.output.graph_name != self.input.graph_name:
                self._bound_batches = plan.batches

    @property
    def gives(self) -> Shape:
        if self.known_gives is None:
            raise ValueError(
                "the network's output shape is not known yet, since the model fails on made-up "
                "values. Call it on a real batch first."
            )
        return self.known_gives

    def learn_from(self, source: Array) -> None:
        """Completes the plan from real rows, if made-up ones have not."""
        if len(source) and (self.rows.plan is None or not self.rows.plan.is_checked):
            self.rows.planned(self.feed(source))
            self._follow_plan()

    def feed(self, source: Array) -> rows.Feed:
        return {
            self.input.graph_name: np.require(source, self.input.dtype, ["C_CONTIGUOUS", "ALIGNED"])
        }

    def result(self, source: Array) -> Array:
        """One run on a small batch. The result keeps the session's arena alive, so copy it."""
        (result,) = self.model._run({self.input.graph_name: source})
        if result.shape == (len(source), *self.gives):
            return result
        if result.shape[:1] != (len(source),):
            raise rows.not_rows(self.output.name, result.shape, len(source))
        return rows.shaped(result, self.gives)

    def fill(self, source: Array, target: Array) -> None:
        """Writes the result of any number of rows, on the arrays' own memory where it can."""
        if not len(source):
            return
        self.learn_from(source)
        (source,) = self.feed(source).values()
        if np.may_share_memory(source, target):
            source = source.copy()  # onnxruntime assumes that its output is apart from its input.
        assert self.rows.plan is not None
        step = self.rows.plan.batches[-1]
        for start in range(0, len(source), step):
            part, place = source[start : start + step], target[start : start + step]
            if len(part) in self.small_batches:
                place[...] = self.result(part)
            elif len(part) in self._bound_batches and place.flags.carray:
                self._run_into(part, place)
            else:
                (result,) = self.rows.run(self.feed(part))
                place[...] = self._in_own_type(rows.shaped(result, place.shape[1:]))

    def _in_own_type(self, result: Array) -> Array:
        try:
            return ports.cast(result, self.dtype)
        except ValueError as error:
            raise ValueError(
                f"the model gives {result.dtype}, and the network's {error} "
                'Load it with dtype="float64", or as an nn.Model.'
            ) from None

    def _run_into(self, source: Array, target: Array) -> None:
        binding = self.model._session.io_binding()
        for bind, port, array, row in (
            (binding.bind_input, self.input, source, self.takes),
            (binding.bind_output, self.output, target, self._row),
        ):
            shape = (len(array), *row)
            bind(port.graph_name, "cpu", 0, array.dtype.type, shape, memory.address_of(array))
        try:
            self.model._session.run_with_iobinding(binding)
        except Exception as error:
            raise failure(error) from None

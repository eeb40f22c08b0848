"""What scoring needs of a Network or a Model."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pyboof._core import memory
from pyboof._core.dtypes import Array
from pyboof._create import tensor
from pyboof.nn._network import Network
from pyboof.nn._onnx import importing
from pyboof.nn._onnx.model import Model
from pyboof.nn._onnx.ports import Port
from pyboof.nn._onnx.rows import Feed, Rows


class Subject(NamedTuple):
    inputs: list[Port]
    outputs: list[Port]
    run: Callable[[Feed, int], list[Array]]
    """Takes any number of rows, and the most for one run of the model."""
    is_network: bool
    """Whether it has one float input and one output of numbers. That gives one list column."""


def subject_of(model: Network | Model) -> Subject:
    if isinstance(model, Network):
        return _of_network(model)
    outputs, is_network = model._outputs, importing.obstacle(model) is None
    if is_network and outputs[0].dtype.kind not in "iu":
        dtype = np.promote_types(model._inputs[0].dtype, np.float32)
        outputs = [outputs[0]._replace(dtype=dtype)]
    return Subject(model._inputs, outputs, Rows(model).run, is_network)


def _of_network(network: Network) -> Subject:
    engine, dtype = network._engine, network.dtype
    source = Port(
        engine.input.graph_name if engine else "input", dtype, (None, *network.input_shape)
    )
    gives = engine.known_gives if engine else network.output_shape
    sink = Port("output", dtype, None if gives is None else (None, *gives))
    if engine and engine.output.dtype.kind in "iu":

        def run_to_integers(feed: Feed, most_rows: int) -> list[Array]:
            return engine.rows.run(engine.feed(*feed.values()), most_rows)

        return Subject([source], [sink._replace(dtype=engine.output.dtype)], run_to_integers, True)

    def run(feed: Feed, most_rows: int) -> list[Array]:
        (x,) = feed.values()
        if engine:
            engine.learn_from(x)
        # Not a Java array: many batches may be held, and each view of a small one pins a region.
        out = memory.allocate((len(x), *network.output_shape), dtype)
        for start in range(0, len(x), most_rows):
            network(x[start : start + most_rows], tensor(out[start : start + most_rows]))
        return [out]

    return Subject([source], [sink], run, True)


def built(build: Callable[[], object] | Network | Model) -> Network | Model:
    model = build if isinstance(build, Network | Model) else build()
    if not isinstance(model, Network | Model):
        raise TypeError(f"build must return a Network or a Model, but returned {model!r:.200}.")
    return model

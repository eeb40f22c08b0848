"""Any ONNX model, in its own types."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from pyboof._core.dtypes import Array, DType
from pyboof._stores.arrow import ArrowStore
from pyboof._tensor import wrap
from pyboof.nn._onnx import files, graphs, ports
from pyboof.nn._onnx.ports import OpenShape, Port
from pyboof.nn._onnx.sessions import (
    Device,
    ForkGuard,
    Options,
    RunFailed,
    checked_options,
    failure,
    open_session,
)

_MAPPINGS = (dict, Mapping)  # The test for a dict is much the quicker.
COPIED_BYTES = 64 << 10
"""A result lies in the session's arena, and keeps all of it alive. So a small one is copied."""


class Model:
    """An ONNX or .ort model with any number of inputs and outputs, which onnxruntime runs.

    `model(x)`, or `model({"a": x, "b": y})`, runs it once on what it is given. The result is a dict
    of tensors by output name, in which text is a pyarrow array. Contiguous input of the right type
    is used in place. Other input is cast, unless that would change an integer or cut off a
    fraction. Any thread may call the model, and it can be pickled.
    """

    def __init__(
        self, path: str | os.PathLike[str], *, device: Device = "cpu", threads: int | None = None
    ) -> None:
        name, options = files.name_of(path), checked_options(device, threads)
        try:
            file = files.read(name)
            content, folder = file.serialised(), file.folder
            del file  # It is as large as the model.
            self._open(content, options, folder=folder)
        except ValueError as error:
            raise ValueError(f"cannot load {name}: {error}") from None

    def _open(
        self, content: bytes, options: Options, output: str | None = None, folder: str | None = None
    ) -> None:
        self._content, self._options, self._folder = content, options, folder
        self._session = session = open_session(content, options, folder)
        self._guard = ForkGuard(session)
        takes, gives = session.get_inputs(), session.get_outputs()
        if output is not None:
            gives = [chosen(gives, output)]
        scalars = set() if all(end.shape for end in takes + gives) else _scalars(content)
        self._inputs = [ports.port_of(end, "input", end.name in scalars) for end in takes]
        self._outputs = [ports.port_of(end, "output", end.name in scalars) for end in gives]
        # A small model runs in microseconds, so a call looks up as little as it can.
        # The session's own `run` only checks the names again, and then calls this.
        self._run_session = getattr(session, "_sess", session).run
        self._takes = {
            port.name: (port.graph_name, None if port.dtype.kind == "b" else port.dtype, port)
            for port in self._inputs  # With the dtype of an array that needs no closer look.
        }
        self._graph_names = [port.graph_name for port in self._outputs]
        self._names = [port.name for port in self._outputs]

    @property
    def inputs(self) -> dict[str, tuple[DType, OpenShape | None]]:
        """Each input's dtype and shape. An open length or rank is None, and text is `str`."""
        return {port.name: (port.dtype, port.shape) for port in self._inputs}

    @property
    def outputs(self) -> dict[str, tuple[DType, OpenShape | None]]:
        """The same for the outputs."""
        return {port.name: (port.dtype, port.shape) for port in self._outputs}

    def __call__(self, inputs: Any) -> dict[str, Any]:
        """Runs the model on its only input, or on a mapping from each input's name to its value."""
        takes, feed = self._takes, {}
        is_named = type(inputs) is not np.ndarray and isinstance(inputs, _MAPPINGS)
        if inputs.keys() != takes.keys() if is_named else len(takes) != 1:
            raise self._wrong_names(inputs if is_named else None)
        for name in takes:
            graph_name, dtype, port = takes[name]
            value = inputs[name] if is_named else inputs
            is_ready = type(value) is np.ndarray and value.dtype is dtype and value.flags.carray
            feed[graph_name] = value if is_ready else self._taken(port, value)
        results = {}
        for name, result in zip(self._names, self._run(feed)):  # noqa: B905
            if result.dtype.hasobject:
                results[name] = ports.text_column(result)
            else:
                owned = result if result.nbytes > COPIED_BYTES else result.copy()
                results[name] = wrap(ArrowStore(owned))
        return results

    def _run(self, feed: dict[str, Array]) -> list[Array]:
        """Takes the inputs by their names in the graph."""
        try:
            results: list[Array] = self._run_session(self._graph_names, feed, None)
        except Exception as error:
            for port in self._inputs:
                if not port.fits(shape := feed[port.graph_name].shape):
                    misfit = f"input {port.name!r} has shape {shape}."
                    raise RunFailed(f"{misfit} {self._listing()}") from None
            if not isinstance(problem := failure(error), RunFailed):
                raise problem from None
            shapes = {graphs.own_name(name): value.shape for name, value in feed.items()}
            raise RunFailed(f"{problem}\nIt was given {shapes}. {self._listing()}") from None
        return results

    def _taken(self, port: Port, value: Any) -> Array:
        try:
            return port.taken(value)
        except (ValueError, TypeError, OverflowError) as error:
            kind = TypeError if isinstance(error, TypeError) else ValueError
            raise kind(f"in input {port.name!r}, {error} {self._listing()}") from None

    def _wrong_names(self, given: Mapping[Any, Any] | None) -> ValueError:
        if given is None:
            problem = "pass a dict of the inputs by name."
        elif missing := [name for name in self._takes if name not in given]:
            problem = f"the inputs {missing} are missing from {list(given)!s:.300}."
        else:
            problem = f"there is no input {next(key for key in given if key not in self._takes)!r}."
        return ValueError(f"{problem} {self._listing()}")

    def _listing(self) -> str:
        return f"The model takes {', '.join(map(str, self._inputs)) or 'nothing'}."

    def __reduce__(self) -> tuple[Any, ...]:
        if self._folder is not None:
            raise TypeError("a model of over 2 GiB cannot be pickled. Load it in each process.")
        return unpickle, (self._content, *self._options)

    def __repr__(self) -> str:
        ends = [*(f"takes {p}" for p in self._inputs), *(f"gives {p}" for p in self._outputs)]
        return "\n  ".join(["Model", *ends])


def chosen(outputs: Any, name: str) -> Any:
    """The output of this name, among onnx's or onnxruntime's descriptions."""
    names = [graphs.own_name(end.name) for end in outputs]
    if name not in names:
        raise ValueError(f"it has no output {name!r:.80}. Pass as output one of {names}.")
    return outputs[names.index(name)]


def _scalars(content: bytes) -> set[str]:
    if (proto := files.parsed(content).proto) is None:
        return set()
    ends = (*proto.graph.input, *proto.graph.output)
    return {end.name for end in ends if end.type.tensor_type.HasField("shape")}


def opened(content: bytes, options: Options, output: str | None = None) -> Model:
    """A model that has been tidied already, and has its weights inside it."""
    model = object.__new__(Model)
    model._open(content, options, output)
    return model


def unpickle(content: bytes, device: Device, threads: int | None) -> Model:
    """Stored pickles name this function, so it keeps its place and its parameters."""
    return opened(content, checked_options(device, threads))

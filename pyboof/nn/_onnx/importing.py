"""Makes a network's engine of a model as its exporter wrote it."""

from typing import Any

import numpy as np

from pyboof._core.dtypes import DType
from pyboof._shape import Shape
from pyboof.nn._deepboof import functions
from pyboof.nn._onnx import graphs, packages
from pyboof.nn._onnx.engine import Engine, Spec
from pyboof.nn._onnx.files import ModelFile
from pyboof.nn._onnx.model import Model, chosen, opened
from pyboof.nn._onnx.ports import TEXT
from pyboof.nn._onnx.sessions import NoKernel, Options


def obstacle(model: Model) -> str | None:
    """Why a model's ends are not those of a network, or None if they are."""
    inputs, outputs = model._inputs, model._outputs
    if len(inputs) != 1:
        return f"it has {len(inputs)} inputs, {list(model.inputs)}, and a network has one."
    source = inputs[0]
    if source.dtype.kind != "f":
        kind = "text" if source.dtype is TEXT else source.dtype
        return f"its input {source.name!r} is {kind}, and a network takes floats."
    if source.shape is not None and len(source.shape) < 2:
        return f"its input is {source}, and a network needs a batch axis and at least one more."
    if len(outputs) != 1:
        names = list(model.outputs)
        return f"it has {len(outputs)} outputs, {names}. Choose one, as with output={names[-1]!r}."
    if outputs[0].dtype is TEXT:
        return f"its output {outputs[0].name!r} is text, and a network gives numbers."
    return None


def engine_of(
    file: ModelFile, takes: Shape | None, dtype: DType | None, options: Options, output: str | None
) -> Engine:
    if file.folder is not None:
        raise ValueError("a network holds at most 2 GiB with its weights. Load it as an nn.Model.")
    if file.proto is not None:
        _fit(file.proto, takes, dtype, output)
    content = file.serialised()
    try:
        model = opened(content, options, output)
    except NoKernel as error:
        advice = (
            "" if dtype == np.float32 else ' If it lacks one for float64, pass dtype="float32".'
        )
        raise ValueError(f"{error}.{advice}") from None
    if problem := obstacle(model):
        raise ValueError(f"{problem} nn.Model runs any model.")
    (source,) = model._inputs
    if takes is None:
        if source.row is None:
            raise ValueError(f"its input is {source}. Pass input_shape, the shape of one row.")
        takes = functions.row_shape(source.row, "the input's shape")
    if source.shape and not source.fits((source.shape[0] or 0, *takes)):
        raise ValueError(
            f"its input is {source}, but input_shape is {takes}. Give it without the batch axis."
        )
    if dtype is None:
        dtype = np.dtype("float64" if source.dtype == np.float64 else "float32")
    engine = Engine(Spec(content, takes, dtype, None, output), options, model)
    if engine.known_gives is not None:
        functions.row_shape(engine.known_gives, "the output's shape")
    return engine


def _fit(proto: Any, takes: Shape | None, dtype: DType | None, output: str | None) -> None:
    """Writes the caller's choices into the model, so that a saved network keeps them."""
    graph, types = proto.graph, packages.onnx().TensorProto
    if output is not None:
        kept = chosen(graph.output, output).name
        for index in reversed(range(len(graph.output))):
            if graph.output[index].name != kept:
                del graph.output[index]
    if dtype == np.float32:
        graphs.narrow(proto)
    floats = (types.FLOAT16, types.FLOAT, types.DOUBLE)
    if len(graph.input) != 1 or graph.input[0].type.tensor_type.elem_type not in floats:
        return
    source = graph.input[0].type.tensor_type
    is_double = source.elem_type == types.DOUBLE if dtype is None else dtype == np.float64
    wanted = types.DOUBLE if is_double else types.FLOAT
    for end, is_input in ((graph.input[0], True), (graph.output[0], False)):
        if (own := end.type.tensor_type.elem_type) in floats and own != wanted:
            graphs.cast_end(proto, end, wanted, is_input)
    if takes is not None:
        if not source.HasField("shape"):
            for _ in range(len(takes) + 1):
                source.shape.dim.add()
        if len(source.shape.dim) == len(takes) + 1:
            for axis, length in zip(source.shape.dim[1:], takes, strict=True):
                axis.dim_value = axis.dim_value if axis.dim_value > 0 else length

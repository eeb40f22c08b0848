"""Makes an engine of an ONNX model as its exporter wrote it."""

import os
from collections.abc import Iterator
from typing import Any

import numpy as np

from pyboof._core import memory
from pyboof._core.dtypes import DType
from pyboof._shape import Shape
from pyboof.nn._deepboof import functions
from pyboof.nn._onnx import packages
from pyboof.nn._onnx.engine import Engine, Model
from pyboof.nn._onnx.sessions import NoKernel, Options, failure, open_session

_FLOATS = ("FLOAT", "DOUBLE", "FLOAT16", "BFLOAT16")
_MOST_BYTES = 2**31 - 1  # Protobuf's limit on one message.


def read(path: str) -> Any:
    """The file's ModelProto, with the weights of any side files inside it."""
    onnx = packages.onnx()
    from google.protobuf.message import DecodeError  # type: ignore[import-untyped]

    _check_size(os.path.getsize(path))
    try:
        proto = onnx.load(path, format="protobuf", load_external_data=False)
    except DecodeError:
        proto = None
    if proto is None or not proto.graph.output or not proto.opset_import:
        raise ValueError(
            "it is damaged, or is neither ONNX nor Torch7. "
            "A PyTorch checkpoint has to be exported first, with torch.onnx.export."
        )
    outside = [entry for weight in proto.graph.initializer for entry in weight.external_data]
    _check_size(os.path.getsize(path) + sum(int(e.value) for e in outside if e.key == "length"))
    try:
        onnx.load_external_data_for_model(proto, os.path.dirname(path))
    except (onnx.checker.ValidationError, OSError, ValueError) as error:
        names = ", ".join(sorted({entry.value for entry in outside if entry.key == "location"}))
        raise ValueError(
            f"its side file of weights is missing or damaged. Keep {names:.200} beside the model. "
            f"onnx said: {error}"
        ) from None
    return proto


def _check_size(size: int) -> None:
    if size > _MOST_BYTES:
        raise ValueError(f"it takes {size:,} bytes, and a network holds at most 2 GiB.")


def engine_of(proto: Any, takes: Shape | None, dtype: DType | None, options: Options) -> Engine:
    """Changes `proto` until it fits `Model`, and runs it to find out what it gives."""
    source, sink = _ends(proto)
    takes, fixed_rows = _fix_input_shape(source, takes)
    is_double = _element(source) == "DOUBLE"
    if dtype is None:
        dtype = np.dtype("float64" if is_double else "float32")
    if is_double and dtype == np.float32:
        _narrow(proto)
    _cast_ends(proto.graph, source, sink, dtype)
    # Notes of inner shapes go stale when a tool frees the batch axis, and onnxruntime needs none.
    proto.graph.ClearField("value_info")
    serialised = proto.SerializeToString()
    try:
        session = open_session(serialised, options)
    except NoKernel as error:
        advice = ' Pass dtype="float32".' if is_double and dtype == np.float64 else ""
        raise ValueError(f"{error}.{advice}") from None
    model = _measured(session, Model(serialised, takes, Shape(), dtype), fixed_rows)
    return Engine(model, options, session)


def _element(value: Any) -> str:
    """The element type's name in ONNX, or else what the value is in place of a tensor."""
    if not value.type.HasField("tensor_type"):
        return str(value.type.WhichOneof("value"))
    return str(packages.onnx().TensorProto.DataType.Name(value.type.tensor_type.elem_type))


def _ends(proto: Any) -> tuple[Any, Any]:
    """The one input and the one output."""
    graph = proto.graph
    weights = {weight.name for weight in graph.initializer}
    weights |= {weight.values.name for weight in graph.sparse_initializer}
    # Weights that are listed as inputs could be overridden, so onnxruntime would not fold them.
    for index in reversed(range(len(graph.input))):
        if graph.input[index].name in weights:
            del graph.input[index]
            proto.ir_version = max(proto.ir_version, 4)  # Earlier ones require the listing.
    for what, values in (("input", graph.input), ("output", graph.output)):
        if len(values) != 1:
            raise ValueError(
                f"it has {len(values)} {what}s, {[value.name for value in values]}, and a network "
                "has one. Export it so, or cut it down with onnx.utils.extract_model."
            )
    source, sink = graph.input[0], graph.output[0]
    if _element(source) not in _FLOATS:
        raise ValueError(
            f"its input {source.name!r} is {_element(source).lower()}, and a network takes floats."
        )
    if not sink.type.HasField("tensor_type") or _element(sink) == "STRING":
        raise ValueError(
            f"its output {sink.name!r} is {_element(sink).lower()}, and a network gives numbers."
        )
    return source, sink


def _fits(shape: tuple[int, ...], declared: list[Any]) -> bool:
    """In a declared shape, anything but an integer stands for a free length."""
    return len(shape) == len(declared) and all(
        length == own or not isinstance(own, int)
        for length, own in zip(shape, declared, strict=True)
    )


def _fix_input_shape(source: Any, takes: Shape | None) -> tuple[Shape, int | None]:
    """Writes a row's shape into the input, and gives it with the batch size, if that is fixed."""
    kind = source.type.tensor_type
    if not kind.HasField("shape"):
        if takes is None:
            raise ValueError(f"its input {source.name!r} has no shape. Pass input_shape.")
        for _ in range(len(takes) + 1):
            kind.shape.dim.add()
    declared: list[Any] = [
        d.dim_value if d.dim_value > 0 else d.dim_param or "?" for d in kind.shape.dim
    ]
    about = f"its input {source.name!r} has shape ({', '.join(map(str, declared))})"
    if len(declared) < 2:
        raise ValueError(f"{about}, and a network needs a batch axis and at least one more.")
    batch, *row = declared
    if takes is None:
        if any(isinstance(length, str) for length in row):
            raise ValueError(f"{about}. Pass input_shape, the shape of one row.")
        takes = functions.row_shape(row, "the input's shape")
    if not _fits(takes, row):
        raise ValueError(f"{about}, but input_shape is {takes}. Give it without the batch axis.")
    for axis, length in zip(kind.shape.dim[1:], takes, strict=True):
        axis.dim_value = length
    return takes, batch if isinstance(batch, int) else None


def _messages(message: Any) -> Iterator[Any]:
    """This protobuf message and all that it holds: subgraphs, functions, attributes and types."""
    yield message
    for field, value in message.ListFields():
        if field.message_type is not None:
            for item in [value] if hasattr(value, "ListFields") else value:
                yield from _messages(item)


def _narrow(proto: Any) -> None:
    """Makes every float64 in the model a float32."""
    onnx = packages.onnx()
    double, single = onnx.TensorProto.DOUBLE, onnx.TensorProto.FLOAT
    for item in _messages(proto):
        if isinstance(item, onnx.TensorProto) and item.data_type == double:
            values = onnx.numpy_helper.to_array(item)
            # Pooling pads with the lowest finite number, which has to stay finite.
            most = np.finfo(np.float32).max
            values = np.where(np.isfinite(values), values.clip(-most, most), values)
            item.CopyFrom(onnx.numpy_helper.from_array(values.astype(np.float32), item.name))
        elif isinstance(item, onnx.TypeProto.Tensor) and item.elem_type == double:
            item.elem_type = single
        elif isinstance(item, onnx.AttributeProto) and item.name in ("to", "dtype"):
            item.i = single if item.i == double else item.i


def _cast_ends(graph: Any, source: Any, sink: Any, dtype: DType) -> None:
    """Gives the input and the output this dtype, whatever the model computes in."""
    helper = packages.onnx().helper
    wanted = helper.np_dtype_to_tensor_dtype(dtype)
    for end in (source, sink):
        own, inner = end.type.tensor_type.elem_type, end.name
        if own == wanted:
            continue
        end.type.tensor_type.elem_type = wanted
        if end is source:
            end.name = f"{inner}/from_{dtype}"
            graph.node.insert(0, helper.make_node("Cast", [end.name], [inner], to=own))
        else:
            end.name = f"{inner}/to_{dtype}"
            graph.node.append(helper.make_node("Cast", [inner], [end.name], to=wanted))


def _measured(session: Any, model: Model, fixed_rows: int | None) -> Model:
    """Completes `model` from trial runs, since what a file says of its output is often wrong."""

    def trial(rows: int) -> tuple[int, ...]:
        values = memory.allocate((rows, *model.takes), model.dtype)
        values.fill(1)
        try:
            return tuple(session.run(None, {session.get_inputs()[0].name: values})[0].shape)
        except Exception as error:
            raise failure(error) from None

    rows = fixed_rows or 1
    shapes = {rows: trial(rows)}
    if fixed_rows is None:
        try:
            pair = trial(2)
        except ValueError:
            pair = None
        if pair is None or (pair[:1] == (1,) and Shape(pair).size == 2 * Shape(shapes[1]).size):
            fixed_rows = 1  # The axis is declared free, but a node has the traced batch built in.
        else:
            shapes[2], rows = pair, 2
    shape = shapes[rows]
    if shape[:1] != (rows,) and rows == 1:
        shape = (1, *shape)  # The batch axis was squeezed away.
    gives = Shape(shape[1:] or 1)
    if shape[:1] != (rows,) or any(Shape(s).size != n * gives.size for n, s in shapes.items()):
        raise ValueError(
            f"it gives shape {shape} for a batch of {rows}, and a network gives one row for each "
            "row of input, with the batch as axis 0."
        )
    declared = session.get_outputs()[0].shape
    return model._replace(
        gives=functions.row_shape(gives, "the output's shape"),
        batches=range(fixed_rows, fixed_rows + 1) if fixed_rows else model.batches,
        can_bind=all(s == (n, *gives) and _fits(s, declared) for n, s in shapes.items()),
    )

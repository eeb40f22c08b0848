"""Edits to an ONNX model's graph. Graph.java makes those of `tidy` too."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from pyboof.nn._onnx import packages

_CAST = "/pyboof_cast"
_NARROW_FLOATS = ("BFLOAT16", "FLOAT8")
_TYPE_ATTRIBUTES = ("to", "dtype", "output_datatype", "output_dtype", "stash_type", "precision")
_OPSET = 13


def messages(message: Any) -> Iterator[Any]:
    """This protobuf message and all that it holds: subgraphs, functions, attributes and types."""
    yield message
    for field in message.DESCRIPTOR.fields:
        if field.message_type is not None:
            value = getattr(message, field.name)
            is_single = hasattr(value, "DESCRIPTOR")
            for item in [value] * message.HasField(field.name) if is_single else value:
                yield from messages(item)


def own_name(name: str) -> str:
    """What the exporter called an input or output."""
    return name.partition(_CAST)[0]


def tidy(proto: Any) -> None:
    """Makes a model as its exporter wrote it into one whose ends are tensors of pyboof's types."""
    graph, types = proto.graph, packages.onnx().TensorProto
    # Notes of inner shapes go stale when a tool frees the batch axis, and onnxruntime needs none.
    graph.ClearField("value_info")
    weights = {weight.name for weight in graph.initializer}
    weights |= {weight.values.name for weight in graph.sparse_initializer}
    # Weights that are listed as inputs could be overridden, so onnxruntime would not fold them.
    for index in reversed(range(len(graph.input))):
        if graph.input[index].name in weights:
            del graph.input[index]
            proto.ir_version = max(proto.ir_version, 4)  # Earlier ones require the listing.
    for end in graph.output:
        if end.type.HasField("sequence_type"):
            _unzip(proto, end)
    narrow = [number for name, number in types.DataType.items() if name.startswith(_NARROW_FLOATS)]
    for ends, is_input in ((graph.input, True), (graph.output, False)):
        for end in ends:
            if end.type.tensor_type.elem_type in narrow:
                cast_end(proto, end, types.FLOAT, is_input)


def _unzip(proto: Any, end: Any) -> None:
    """If a ZipMap makes this output, has it give the floats that it would have put into dicts."""
    onnx = packages.onnx()
    makers = {name: node for node in proto.graph.node for name in node.output}
    maker = makers.pop(end.name, None)
    while maker is not None and maker.op_type == "Identity" and maker.input:
        maker = makers.pop(maker.input[0], None)
    if maker is not None and maker.op_type == "ZipMap":
        classes = sum(len(labels.ints) + len(labels.strings) for labels in maker.attribute)
        maker.CopyFrom(onnx.helper.make_node("Identity", maker.input, maker.output))
        end.type.CopyFrom(
            onnx.helper.make_tensor_type_proto(onnx.TensorProto.FLOAT, [None, classes])
        )
        _require_standard_operators(proto)


def _require_standard_operators(proto: Any) -> None:
    if not any(opset.domain in ("", "ai.onnx") for opset in proto.opset_import):
        proto.opset_import.add(domain="", version=_OPSET)


def cast_end(proto: Any, end: Any, element: int, is_input: bool) -> None:
    """Gives an input or output this element type, whatever the model computes in."""
    make_node, kind, inner = packages.onnx().helper.make_node, end.type.tensor_type, end.name
    end.name = f"{inner}{_CAST}_{'in' if is_input else 'out'}"
    if is_input:
        proto.graph.node.insert(0, make_node("Cast", [end.name], [inner], to=kind.elem_type))
    else:
        proto.graph.node.append(make_node("Cast", [inner], [end.name], to=element))
    kind.elem_type = element
    _require_standard_operators(proto)


def narrow(proto: Any) -> None:
    """Makes every float64 in the model a float32."""
    onnx = packages.onnx()
    double, single = onnx.TensorProto.DOUBLE, onnx.TensorProto.FLOAT
    for item in messages(proto):
        if isinstance(item, onnx.TensorProto) and item.data_type == double:
            values = onnx.numpy_helper.to_array(item)
            # Pooling pads with the lowest finite number, which has to stay finite.
            most = np.finfo(np.float32).max
            values = np.where(np.isfinite(values), values.clip(-most, most), values)
            item.CopyFrom(onnx.numpy_helper.from_array(values.astype(np.float32), item.name))
        elif isinstance(item, onnx.TypeProto.Tensor) and item.elem_type == double:
            item.elem_type = single
        elif isinstance(item, onnx.AttributeProto) and item.name in _TYPE_ATTRIBUTES:
            item.i = single if item.i == double else item.i

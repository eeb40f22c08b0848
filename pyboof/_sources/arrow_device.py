"""Takes data through Arrow's C device interface, as long as that device is the CPU."""

import ctypes
from ctypes import c_char_p, c_int, c_int32, c_int64, c_void_p
from typing import Any

import pyarrow as pa

from pyboof._arrow import cdata
from pyboof._sources.capsules import address_in

PROTOCOLS = ("__arrow_c_device_array__", "__arrow_c_device_stream__")
_CPU = 1


class _DeviceArray(ctypes.Structure):
    _fields_ = (
        ("counts", c_int64 * 5),
        *((name, c_void_p) for name in ("buffers", "children", "dictionary")),
        ("release", c_void_p),
        ("private_data", c_void_p),
        ("device_id", c_int64),
        ("device_type", c_int32),
        ("sync_event", c_void_p),
        ("reserved", c_int64 * 3),
    )


class _DeviceStream(ctypes.Structure):
    _fields_ = (
        ("device_type", c_int32),
        ("get_schema", ctypes.CFUNCTYPE(c_int, c_void_p, c_void_p)),
        ("get_next", ctypes.CFUNCTYPE(c_int, c_void_p, c_void_p)),
        ("get_last_error", ctypes.CFUNCTYPE(c_char_p, c_void_p)),
        ("release", c_void_p),
        ("private_data", c_void_p),
    )


def off_cpu_error(data: Any) -> ValueError:
    return ValueError(
        f"this {type(data).__name__} holds Arrow data on a GPU or other device. "
        "Copy it to the CPU first, as with to_arrow() in cuDF or copy_to() in pyarrow."
    )


def read(data: Any) -> tuple[Any, list[Any]]:
    """The field and the chunks of a device array or stream."""
    if not hasattr(data, "__arrow_c_device_array__"):
        return _read_stream(data)
    schema, capsule = data.__arrow_c_device_array__()
    field = cdata.field_in(schema)
    array = _DeviceArray.from_address(address_in(capsule, b"arrow_device_array"))
    if array.device_type != _CPU:
        raise off_cpu_error(data)
    return field, [_imported(field, capsule)]


def _imported(field: Any, capsule: Any) -> Any:
    capsules = field.__arrow_c_schema__(), capsule
    return pa.array(cdata.Offer("__arrow_c_device_array__", capsules))


def _read_stream(data: Any) -> tuple[Any, list[Any]]:
    """pyarrow has no reader of device streams. Dropping the capsule releases the stream."""
    capsule = data.__arrow_c_device_stream__()
    address = address_in(capsule, b"arrow_device_array_stream")
    stream = _DeviceStream.from_address(address)
    if not stream.release:
        raise ValueError(f"this {type(data).__name__}'s stream was read already. Make a new one.")
    if stream.device_type != _CPU:
        raise off_cpu_error(data)

    def receive(function: Any, result: Any, name: bytes) -> Any:
        if code := function(address, ctypes.addressof(result)):
            message = stream.get_last_error(address) or b"the Arrow stream failed"
            raise OSError(code, message.decode(errors="replace"))
        return cdata.capsule_on(result, name)

    schema, array = cdata.Schema(), _DeviceArray()
    field, chunks = cdata.field_in(receive(stream.get_schema, schema, cdata.SCHEMA)), list[Any]()
    while True:
        received = receive(stream.get_next, array, cdata.DEVICE_ARRAY)
        if not array.release:
            return field, chunks
        chunks.append(_imported(field, received))

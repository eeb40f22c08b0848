"""Reads what pyarrow drops from Arrow's C data interface: extension metadata."""

import ctypes
from ctypes import c_char_p, c_int32, c_int64, c_void_p
from typing import Any

import pyarrow as pa

from pyboof._arrow import nesting


class Schema(ctypes.Structure):
    _fields_ = (
        *((name, c_void_p) for name in ("format", "name", "metadata")),
        *((name, c_int64) for name in ("flags", "n_children")),
        *((name, c_void_p) for name in ("children", "dictionary", "release", "private_data")),
    )


class _Stream(ctypes.Structure):
    _fields_ = (
        ("get_schema", ctypes.CFUNCTYPE(ctypes.c_int, c_void_p, c_void_p)),
        *((name, c_void_p) for name in ("get_next", "get_last_error", "release", "private_data")),
    )


_pointer = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
_new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, c_void_p, c_char_p, c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi)
)
# A capsule only points at its name, so these have to live on.
SCHEMA, DEVICE_ARRAY = b"arrow_schema", b"arrow_device_array"


def capsule_on(structure: ctypes.Structure, name: bytes) -> Any:
    """A capsule that owns nothing. Import it while the structure lives, which moves its content."""
    return _new_capsule(ctypes.addressof(structure), name, None)


class Offer:
    """Presents capsules that were already taken from their producer, for pyarrow to import."""

    def __init__(self, protocol: str, capsules: Any) -> None:
        if nesting.CAN_CRASH and protocol == "__arrow_c_stream__":
            stream_field(capsules)
        elif nesting.CAN_CRASH:
            _check_nesting(capsules[0] if isinstance(capsules, tuple) else capsules)
        setattr(self, protocol, lambda requested_schema=None, **_: capsules)


def field_in(capsule: Any) -> Any:
    """Uses a schema capsule up."""
    return pa.field(Offer("__arrow_c_schema__", capsule))


def schema_metadata(capsule: Any) -> dict[bytes, bytes]:
    """The metadata of a schema capsule, which stays usable."""
    return _metadata_at(Schema.from_address(_pointer(capsule, SCHEMA)).metadata)


def _check_nesting(capsule: Any) -> None:
    waiting = [_pointer(capsule, SCHEMA)]
    while waiting:
        if (schema := Schema.from_address(waiting.pop())).release:
            nesting.check(b"\0".join(_metadata_at(schema.metadata).values()))
            waiting += (c_void_p * schema.n_children).from_address(schema.children or 0)
            waiting += filter(None, [schema.dictionary])


def _metadata_at(at: int | None) -> dict[bytes, bytes]:
    if not at:
        return {}
    count, at = c_int32.from_address(at).value, at + 4
    items = []
    for _ in range(2 * count):
        size = c_int32.from_address(at).value
        items.append(ctypes.string_at(at + 4, size))
        at += 4 + size
    return dict(zip(items[::2], items[1::2], strict=True))


def stream_field(capsule: Any) -> Any:
    """A stream capsule's schema as a field, or None if it has none. The stream is not advanced."""
    address = _pointer(capsule, b"arrow_array_stream")
    stream, schema = _Stream.from_address(address), Schema()
    if not stream.release or stream.get_schema(address, ctypes.addressof(schema)):
        return None  # pyarrow reports the failure when it imports the stream.
    return field_in(capsule_on(schema, SCHEMA))


def import_array(data: Any) -> tuple[Any, Any]:
    """A field and an array. Only a field has the metadata of an extension that pyarrow lacks."""
    capsules = data.__arrow_c_array__()
    entries = schema_metadata(capsules[0])
    array = pa.array(Offer("__arrow_c_array__", capsules))
    return pa.field("", array.type, metadata=entries), array


def import_stream(data: Any) -> tuple[Any, Any]:
    """As `import_array`, but all of a stream, as a chunked array."""
    capsule = data.__arrow_c_stream__()
    declared = stream_field(capsule)
    entries = {} if declared is None else dict(declared.metadata or {})
    column = pa.chunked_array(Offer("__arrow_c_stream__", capsule))
    return pa.field("", column.type, metadata=entries), column

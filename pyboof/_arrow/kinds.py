"""Compares and rebuilds Arrow's types, however deeply they nest."""

from typing import Any

import pyarrow as pa
from pyarrow import types

_IN_PLACE_OF_VIEWS = {
    pa.string_view().id: pa.large_string(),
    pa.binary_view().id: pa.large_binary(),
}
TEXT = (pa.string(), pa.large_string(), pa.string_view())


def inner(kind: Any) -> list[Any]:
    return [kind.field(i).type for i in range(kind.num_fields)]


def leaves(kind: Any) -> list[Any]:
    """The types inside this one that have no others inside them, or else itself."""
    return [leaf for each in inner(kind) for leaf in leaves(each)] or [kind]


def with_inner(outer: Any, kinds: list[Any]) -> Any:
    """A nested type with other types inside it."""
    fields = [outer.field(i).with_type(kind) for i, kind in enumerate(kinds)]
    if types.is_struct(outer):
        return pa.struct(fields)
    if types.is_map(outer):
        return pa.map_(*fields[0].type, outer.keys_sorted)
    if types.is_fixed_size_list(outer):
        return pa.list_(fields[0], outer.list_size)
    if types.is_list(outer) or types.is_large_list(outer):
        return (pa.list_ if types.is_list(outer) else pa.large_list)(fields[0])
    return outer  # pyarrow cannot cast the rest, such as list views.


def without_views(kind: Any) -> Any:
    """polars gives its text and bytes as views, which much of pyarrow cannot work on."""
    if kind.id in _IN_PLACE_OF_VIEWS:
        return _IN_PLACE_OF_VIEWS[kind.id]
    if types.is_dictionary(kind):
        return pa.dictionary(kind.index_type, without_views(kind.value_type), kind.ordered)
    return with_inner(kind, list(map(without_views, inner(kind))))


def with_room_for_categories(kind: Any) -> Any:
    """pandas makes its indices only as wide as one frame's categories need."""
    if types.is_dictionary(kind) and kind.index_type.bit_width < 32:
        # polars cannot read a nested Enum whose indices have become signed.
        index = pa.int32() if types.is_signed_integer(kind.index_type) else pa.uint32()
        return pa.dictionary(index, kind.value_type, kind.ordered)
    return with_inner(kind, list(map(with_room_for_categories, inner(kind))))


def unviewed(array: Any) -> Any:
    plain = without_views(array.type)
    return array if plain == array.type else array.cast(plain)


def is_alike(found: Any, wanted: Any) -> bool:
    """Whether two types differ only in where nulls may be, or in parts that hold nothing else."""
    if found == wanted or types.is_null(found):
        return True
    if found.id != wanted.id or not 0 < found.num_fields == wanted.num_fields:
        return False
    if types.is_struct(found) and found.names != wanted.names:
        return False
    return all(map(is_alike, inner(found), inner(wanted)))


def _meaning(kind: Any) -> str:
    if types.is_timestamp(kind):
        return "instant" if kind.tz else "date and time"
    for name in ("date", "time", "duration", "boolean"):
        if getattr(types, f"is_{name}")(kind):
            return name
    return "other"


def is_lossy(found: Any, wanted: Any) -> bool:
    """Whether pyarrow's cast, though called safe, might drop or change something with no error."""
    found, wanted = (k.value_type if types.is_dictionary(k) else k for k in (found, wanted))
    if types.is_null(found):
        return False
    if found in TEXT:  # "007" is not 7.
        return types.is_primitive(wanted) and not types.is_temporal(wanted)
    if wanted in TEXT or types.is_decimal(wanted):  # NaN is not "nan".
        return bool(types.is_floating(found))
    if types.is_struct(found) and types.is_struct(wanted):
        fields = {field.name: field.type for field in wanted}
        filled = (field for field in found if not types.is_null(field.type))
        return any(f.name not in fields or is_lossy(f.type, fields[f.name]) for f in filled)
    if types.is_map(found) and types.is_map(wanted):  # Writers differ in what they call the parts.
        return any(map(is_lossy, inner(*inner(found)), inner(*inner(wanted))))
    if found.num_fields:
        return any(map(is_lossy, inner(found), inner(wanted)))
    if types.is_floating(wanted) and not types.is_integer(found):
        return not types.is_floating(found) or wanted.bit_width < found.bit_width
    before, after = _meaning(found), _meaning(wanted)
    return before != after and (before, after) != ("date", "date and time")

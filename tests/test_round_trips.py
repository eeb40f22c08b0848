"""Columns that are no tensors come back from a file with their values and their types."""

import datetime as dt
import random
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest
from support import assert_same, counting
from support.ipc_files import files

import pyboof as pb

ROWS = 40
TENSOR = counting((ROWS, 2, 3))
LETTERS = "ab \0\n,é€😀"
UNITS = ("s", "ms", "us", "ns")


def value(kind, chance):
    """A random one of an Arrow type, which may be null."""
    types, some = pa.types, range(chance.randrange(4))
    if chance.random() < 0.15 or types.is_null(kind):
        return None
    if types.is_dictionary(kind) or types.is_run_end_encoded(kind):
        return value(kind.value_type, chance)
    if types.is_map(kind):
        return [(str(key), value(kind.item_type, chance)) for key in some]
    if types.is_struct(kind):
        return {field.name: value(field.type, chance) for field in kind}
    if hasattr(kind, "value_type"):
        count = range(kind.list_size) if hasattr(kind, "list_size") else some
        return [value(kind.value_type, chance) for _ in count]
    if types.is_decimal(kind):
        return Decimal(chance.randrange(-99999, 99999)).scaleb(-kind.scale)
    if "string" in str(kind):
        return "".join(chance.choices(LETTERS, k=chance.randrange(20)))
    if "binary" in str(kind):
        size = kind.byte_width if types.is_fixed_size_binary(kind) else chance.randrange(20)
        return bytes(chance.choices(b"\0\1a\xff", k=size))
    if types.is_date(kind):
        return dt.date.fromordinal(chance.randrange(1, 3_000_000))
    if types.is_interval(kind):
        return tuple(chance.randrange(-99, 99) for _ in range(3))
    return chance.randrange(86400)


def from_arrow(kind):
    def make(chance):
        storage = getattr(kind, "storage_type", kind)
        array = pa.array([value(storage, chance) for _ in range(ROWS + 3)], storage)[3:]
        array = array if storage is kind else pa.ExtensionArray.from_storage(kind, array)
        return array, array

    return make


def from_numpy(dtype, kind):
    def make(chance):
        items = [
            value(kind if np.dtype(dtype).kind in "USTO" else pa.int64(), chance)
            for _ in range(ROWS)
        ]
        if np.dtype(dtype).kind in "UST":
            items = [item or ("" if kind == pa.string() else b"") for item in items]
        array = np.array(items, dtype)
        if array.dtype.kind not in "Mm":
            return array, pa.array(array.tolist(), kind)
        return array, pa.array(items, pa.int32() if kind == pa.date32() else pa.int64()).view(kind)

    return make


def union(mode):
    def make(chance):
        codes = pa.array(chance.choices([0, 1], k=ROWS), pa.int8())
        members = [from_arrow(kind)(chance)[0] for kind in (pa.string(), pa.date32())]
        places = [pa.array(range(ROWS), pa.int32())] * (mode == "dense")
        array = getattr(pa.UnionArray, f"from_{mode}")(codes, *places, members)
        return array, array

    return make


TEXT = pa.string()
ARROW_TYPES = [
    *(pa.null(), TEXT, pa.large_string(), pa.string_view(), pa.json_(), pa.uuid()),
    *(pa.binary(), pa.large_binary(), pa.binary_view(), pa.binary(5)),
    *(pa.date32(), pa.date64(), pa.month_day_nano_interval()),
    *(pa.time32("s"), pa.time32("ms"), pa.time64("us"), pa.time64("ns")),
    *(pa.timestamp(unit, zone) for unit in UNITS for zone in (None, "Europe/Oslo")),
    *map(pa.duration, UNITS),
    *(pa.list_(TEXT), pa.large_list(pa.binary()), pa.list_(pa.timestamp("s"))),
    *(pa.list_view(TEXT), pa.large_list_view(TEXT), pa.map_(TEXT, pa.time32("s"))),
    pa.struct({"a": TEXT, "b": pa.list_(pa.date64())}),
    *(pa.dictionary(pa.int8(), TEXT), pa.dictionary(pa.int32(), pa.binary(), True)),
    pa.run_end_encoded(pa.int32(), TEXT),
]
DECIMALS = [make(7, 2) for make in (pa.decimal32, pa.decimal64, pa.decimal128, pa.decimal256)]
NUMPY_TYPES = {
    **{"U20": TEXT, ">U20": TEXT, "S20": pa.binary(), "O": TEXT, "M8[D]": pa.date32()},
    **{f"M8[{unit}]": pa.timestamp(unit) for unit in UNITS},
    **{f"m8[{unit}]": pa.duration(unit) for unit in UNITS},
    **{">M8[us]": pa.timestamp("us"), "T": TEXT},
}
COLUMNS = {
    **{str(kind): from_arrow(kind) for kind in ARROW_TYPES + DECIMALS},
    **{f"NumPy {dtype}": from_numpy(dtype, kind) for dtype, kind in NUMPY_TYPES.items()},
    **{f"{mode} union": union(mode) for mode in ("dense", "sparse")},
}
NOT_IN_PARQUET = ("union", "interval", "run_end")


@pytest.mark.parametrize("suffix", ["arrow", "arrows", "parquet"])
def test_every_kind_of_column_beside_a_tensor(tmp_path, suffix):
    changed = {}
    for seed, (name, make) in enumerate(COLUMNS.items()):
        given, expected = make(random.Random(seed))
        path = tmp_path / f"{seed}.{suffix}"
        if suffix == "parquet" and any(map(name.__contains__, NOT_IN_PARQUET)):
            with pytest.raises(ValueError, match=r"column 'other'.*Save it as \.arrow"):
                pb.save(path, {"other": given, "x": TENSOR})
            continue
        pb.save(path, {"other": given, "x": TENSOR})
        assert_same(pb.load(path, "x"), TENSOR)
        if suffix != "parquet":
            assert_same(pb.tensor(files().read(path, "x")), TENSOR)
        if pa.types.is_decimal(expected.type):  # By its name, such a column is read as numbers.
            continue
        found = pb.load(path, ["other", "x"])["other"]
        if (found.type, found.to_pylist()) != (expected.type, expected.to_pylist()):
            changed[name] = found.type
    assert changed == {}


@pytest.mark.parametrize("dtype", sorted(NUMPY_TYPES.keys() - {"O", "T"}))
def test_every_kind_of_array_that_numpy_has_saved(tmp_path, dtype):
    given, expected = COLUMNS[f"NumPy {dtype}"](random.Random(dtype))
    np.savez(tmp_path / "a.npz", other=given, x=TENSOR)
    assert pb.load(tmp_path / "a.npz", ["other", "x"])["other"].equals(expected)


def test_times_inside_types_that_parquet_changes_in_other_ways(tmp_path):
    times, coded = pa.array([1], pa.timestamp("s")), pa.array([7]).dictionary_encode()
    both = pa.StructArray.from_arrays([times, coded], ["t", "n"])
    views = pa.ListViewArray.from_arrays([0], [1], times)
    table = pa.table({"coded": times.dictionary_encode(), "both": both, "views": views})
    pb.save(path := tmp_path / "a.parquet", table)
    found = pb.load(path, [*table.column_names, "both.n"])
    assert found.pop("both.n").tolist() == [7]
    assert pa.table(found).to_pylist() == table.to_pylist()
    assert found["coded"].type == found["both"].type[0].type == times.type

"""Arrow data in memory, in both directions."""

import itertools
import os
import pickle
from decimal import Decimal

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import (
    BACKENDS,
    DTYPES,
    KINDS,
    assert_same,
    collect,
    columns,
    counting,
    java_values,
    shares,
)

import pyboof as pb

PERMUTATIONS = [order for rank in range(1, 5) for order in itertools.permutations(range(rank))]


def only(protocol, target):
    return type("Only", (), {protocol: lambda _, *a, **k: getattr(target, protocol)(*a, **k)})()


@pytest.mark.slow
@pytest.mark.parametrize("layout", columns.LAYOUTS)
@given(st.sampled_from(DTYPES), st.lists(st.integers(1, 3), min_size=1, max_size=3), st.data())
def test_every_layout_sliced_in_memory(layout, dtype, row_shape, data):
    expected = counting((5, *row_shape), dtype)
    start = data.draw(st.integers(0, 4))
    stop = data.draw(st.integers(start + 1, 5))
    column = columns.LAYOUTS[layout](expected)
    tensor = pb.tensor(column[start:stop], copy=None if dtype == "bool" else False)
    assert_same(tensor, expected[start:stop])
    assert not tensor.writable
    assert shares(tensor, pb.tensor(column)) == (dtype != "bool")


@pytest.mark.parametrize("layout", columns.LAYOUTS)
def test_empty_chunks_no_rows_and_zero_length_axes(layout):
    values = counting((4, 2, 3))
    table = columns.table(columns.LAYOUTS[layout](values))
    batch = table.to_batches()[0]
    pieces = pa.Table.from_batches([batch[:0], batch[:1], batch[2:2], batch[1:]])
    assert_same(pb.tensor(pieces), values)
    with pytest.raises(ValueError, match="2 chunks"):
        pb.tensor(pieces, copy=False)
    assert (pb.tensor(table[:0]).shape[0], pb.tensor(table[:0]).ndim) == (0, 3)
    assert pb.tensor(columns.LAYOUTS[layout](counting((4, 2, 0)))).shape == (4, 2, 0)


@pytest.mark.parametrize("permutation", PERMUTATIONS, ids=str)
def test_every_permutation_is_a_strided_view(permutation):
    rank = len(permutation)
    expected = np.arange(3 * np.prod(range(2, rank + 2))).reshape(3, *range(2, rank + 2))
    column = columns.fixed_shape(expected, permutation, list("ABCD"[:rank]))
    tensor = pb.tensor(column[1:], copy=False)
    assert_same(tensor, expected[1:])
    assert tensor.dim_names == (None, *("ABCD"[axis] for axis in permutation))
    np.testing.assert_array_equal(java_values(tensor.to_java()), expected[1:])
    assert_same(pb.tensor(column[2], copy=False), expected[2])
    assert_same(pb.tensor(columns.variable_shape(expected, permutation), copy=False), expected)
    assert pb.tensor(tensor.to_arrow()).dim_names == tensor.dim_names


def test_the_specifications_own_example():
    """Physical shape [100, 200, 500] with permutation [2, 0, 1] is logically [500, 100, 200]."""
    kind = pa.fixed_shape_tensor(pa.int8(), [100, 200, 500], permutation=[2, 0, 1])
    assert pb.tensor(pa.chunked_array([], kind)).shape == (0, 500, 100, 200)


def test_names_follow_their_axes():
    tensor = pb.tensor(columns.fixed_shape(counting((2, 2, 3)), dim_names=["H", "W"]))
    assert tensor[0].dim_names == tensor[0].to("int32", backend="jvm").dim_names == ("H", "W")
    assert tensor[..., None, 0].dim_names == (None, "H", None)
    assert tensor[:, 0, 0].dim_names is tensor.reshape(-1).dim_names is None


@pytest.mark.parametrize("protocol", ["__arrow_c_array__", "__arrow_c_stream__"])
def test_any_capsule_producer_with_its_fields_metadata(protocol):
    expected = counting((3, 2, 2))
    batch = columns.ray(expected, [2, 2]).to_batches()[0]
    assert_same(pb.tensor(only(protocol, batch), copy=False), expected)
    assert_same(pb.tensor(pl.from_arrow(batch)["x"]), expected)

    class Column:
        def __arrow_c_array__(self, requested_schema=None):
            return batch.schema[0].__arrow_c_schema__(), batch[0].__arrow_c_array__()[1]

    assert_same(pb.tensor(Column()), expected)


def test_tensors_scalars_bool8_and_dictionaries():
    values = np.asfortranarray(counting((2, 3)))
    tensor = pb.tensor(pa.Tensor.from_numpy(values, dim_names=["r", "c"]), copy=False)
    assert_same(tensor, values)
    assert (shares(tensor, values), tensor.dim_names) == (True, ("r", "c"))
    assert_same(pb.tensor(pa.scalar(3, pa.int8())), np.array(3, "int8"))
    assert pb.tensor(pa.array([[[1], [2]], [[3], [4]]])[1]).tolist() == [[3], [4]]
    bools = pa.ExtensionArray.from_storage(pa.bool8(), pa.array([1, 0, 2, -1], pa.int8()))
    assert pb.tensor(bools[1:], copy=False).to("int8").tolist() == [0, 1, 1]
    assert pb.tensor(pa.array([5, 7, 5]).dictionary_encode()).tolist() == [5, 7, 5]


def test_list_views_out_of_order_are_gathered():
    column = pa.ListViewArray.from_arrays([4, 0, 1], [2, 2, 2], pa.array(range(6)))
    assert pb.tensor(column).tolist() == [[4, 5], [0, 1], [1, 2]]
    with pytest.raises(ValueError, match="memory order"):
        pb.tensor(column, copy=False)


@pytest.mark.parametrize(
    "kind", [pa.list_, pa.large_list, pa.list_view, lambda item: pa.list_(item, 2)]
)
def test_nulls_at_every_level(kind):
    rows = [[[1, 2], [3, 4]], [[5, None], [7, 8]], [None, [1, 2]], None, [[3, 4], [5, 6]]]
    filled = [rows[0], [[5, 9], [7, 8]], [[9, 9], [1, 2]], [[9, 9], [9, 9]], rows[4]]
    column = pa.array(rows, kind(kind(pa.int16())))
    for start in range(4):
        with pytest.raises(ValueError, match=f"row {int(start == 0)} has a null.*fill_null"):
            pb.tensor(column[start:])
        assert pb.tensor(column[start:], fill_null=9).tolist() == filled[start:]
    assert pb.tensor(column[4:], copy=False).tolist() == rows[4:]
    late_shape = pa.chunked_array([column[3:4], column[:1]])
    assert pb.tensor(late_shape, fill_null=9).tolist() == [filled[3], rows[0]]
    with pytest.raises(ValueError, match=r"0\.5"):
        pb.tensor(column, fill_null=0.5)


@pytest.mark.parametrize(
    ("chunks", "row"),
    [
        ([[[1, 2], [3], [4, 5, 6]]], 1),
        ([[[1], [2]], [[3], [4, 5]]], 3),
        ([[[[1], [2]], [[3], [4, 5]], [[6]]]], 1),
        ([[None, [1], None, [2, 3]]], 3),
    ],
)
def test_ragged_rows_name_the_first_offender(chunks, row):
    with pytest.raises(ValueError, match=f"row {row} .*ragged"):
        pb.tensor(pa.chunked_array(chunks), fill_null=0)


def test_variable_shapes_of_one_size_are_still_ragged():
    tables = [columns.variable_shape(counting((2, *shape))) for shape in [(2, 3), (3, 2)]]
    with pytest.raises(ValueError, match=r"row 2 has shape \(3, 2\)"):
        pb.tensor(pa.concat_tables(tables))


def test_metadata_is_never_unpickled(tmp_path):
    class Harmful:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    with pytest.raises(ValueError, match="pickle"):
        pb.tensor(columns.ray(counting((1, 2)), pickle.dumps(Harmful())))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("metadata", "message"),
    [
        ([2, 4], "length 6, where its metadata declares 8"),
        ([2**40, 2**40], "declares"),
        ([-2, -3], "malformed shape"),
        ([1] * 62 + [2, 3], "limit of 63"),
        (b"[" * 100_000, "malformed"),
        (b" " * (2 << 20), "limit of 1048576"),
    ],
    ids=range(6),
)
def test_metadata_that_disagrees_with_the_data(metadata, message):
    with pytest.raises(ValueError, match=message):
        pb.tensor(columns.ray(counting((2, 2, 3)), metadata))


def test_a_registered_extension_type_is_read_by_its_name():
    class Registered(pa.ExtensionType):
        def __arrow_ext_serialize__(self):
            return b"[2, 2]"

        @classmethod
        def __arrow_ext_deserialize__(cls, storage, text):
            return cls(storage, "ray.data.arrow_tensor")

    storage = pa.array([[1, 2, 3, 4]])
    column = Registered(storage.type, "ray.data.arrow_tensor").wrap_array(storage)
    assert pb.tensor(column).tolist() == [[[1, 2], [3, 4]]]


def vectors(*rows):
    return pa.table({"x": pa.array(rows, columns.SPARK_VECTOR)})


def test_spark_vectors_dense_and_sparse():
    table = vectors(
        columns.dense(1, 2, 3), columns.sparse(3, [2], [7]), None, columns.sparse(3, [], [])
    )
    assert pb.tensor(table[:1], copy=False).tolist() == [[1, 2, 3]]
    expected = [[1, 2, 3], [0, 0, 7], [9, 9, 9], [0, 0, 0]]
    for start in range(4):
        assert pb.tensor(table[start:], fill_null=9).tolist() == expected[start:]
    with pytest.raises(ValueError, match=r"several.*\['x', 'label'\]"):
        pb.tensor(table.append_column("label", [range(4)]))


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (columns.sparse(2, [2], [1]), "outside its size"),
        (columns.sparse(2, [-1], [1]), "outside its size"),
        (columns.sparse(2, [0, 1], [1]), "differ in number"),
        (columns.sparse(2, [0], [None]), "has a null"),
        (columns.sparse(None, [0], [1]), "no size"),
        (columns.sparse(3, [0], [1]), "ragged"),
        ({"type": 2, "values": [1, 2]}, "neither"),
    ],
)
def test_bad_spark_vectors(row, message):
    with pytest.raises(ValueError, match=f"row 1 .*{message}"):
        pb.tensor(vectors(columns.dense(1, 2), row))


def test_dafts_other_types():
    values = counting((2, 1, 2, 3), "uint8")
    flat = columns.flat_rows(values, pa.FixedSizeListArray)
    assert_same(pb.tensor(columns.daft_variable(values), copy=False), values)
    assert_same(pb.tensor(columns.daft(flat, {"FixedShapeImage": ["RGB", 1, 2]})), values)
    assert_same(pb.tensor(columns.daft(flat, {"Embedding": ["UInt8", 6]})), values.reshape(2, 6))


def test_decimals_and_encoded_columns():
    prices = pa.array([Decimal("1.25"), Decimal("-2.50")])
    assert_same(pb.load(pa.table({"x": prices})), np.array([1.25, -2.5]))
    assert pb.load(pa.table({"x": [Decimal(2**62 + 1)]})).tolist() == [2**62 + 1]
    with pytest.raises(ValueError, match="do not fit"):
        pb.load(pa.table({"x": [Decimal(2**70)]}))
    assert pb.tensor(pa.table({"price": prices, "x": [[1], [2]]})).tolist() == [[1], [2]]
    runs = pa.RunEndEncodedArray.from_arrays([2, 3], [5, None])
    assert pb.tensor(runs[1:], fill_null=0).tolist() == [5, 0]
    assert pb.tensor(pa.DictionaryArray.from_arrays([1, 0], [[1], [2]])).tolist() == [[2], [1]]


@pytest.mark.parametrize(
    "wanted",
    [
        pa.list_(pa.float32()),
        pa.large_list(pa.int64()),
        pa.list_(pa.field("element", pa.float64(), False), 6),
        pa.fixed_shape_tensor(pa.float64(), [2, 3]),
    ],
    ids=str,
)
def test_a_requested_type_is_served_as_pyarrow_would(wanted):
    tensor = pb.tensor(counting((2, 2, 3)))
    assert pa.array(tensor, wanted) == pa.array(tensor.to_arrow(), wanted)


def test_columns_that_are_not_tensors():
    for column in (pa.array(["a"]), pa.array([[None]]), pa.array([1], pa.timestamp("s"))):
        with pytest.raises(TypeError, match="cannot hold"):
            pb.tensor(column)
    with pytest.raises(ValueError, match=r"\['a', 'c'\]"):
        pb.tensor(pa.table({"a": [1], "b": ["x"], "c": [[1.0]]}))


@pytest.mark.parametrize(("backend", "dtype"), KINDS)
@pytest.mark.parametrize("shape", [(4,), (4, 2, 3)])
def test_exports_share_memory(backend, dtype, shape):
    tensor = pb.zeros((5, *shape[1:]), dtype, backend=backend)[1:]
    exports = [
        tensor.to_arrow(),
        pa.array(only("__arrow_c_array__", tensor)),
        pa.chunked_array(only("__arrow_c_stream__", tensor)),
        pl.Series(tensor),
    ]
    tensor.copy_from(counting(shape, dtype))
    for export in exports:
        assert_same(pb.tensor(export, copy=False), counting(shape, dtype))
    value_type = pa.bool8() if dtype == "bool" else pa.from_numpy_dtype(tensor.dtype)
    expected = pa.fixed_shape_tensor(value_type, shape[1:]) if shape[1:] else value_type
    assert pa.field(only("__arrow_c_schema__", tensor)).type == exports[0].type == expected


def test_strided_empty_and_rank_0_exports():
    tensor = pb.tensor(counting((3, 4)))
    for view in (tensor[:, ::2], tensor[::-1, 0], tensor[:0], tensor[:, :0]):
        view.to_arrow().validate(full=True)
        assert pb.tensor(view.to_arrow()) == view
    with pytest.raises(ValueError, match=r"reshape\(\(1,\)\)"):
        pb.tensor(1).to_arrow()


def test_plain_lists():
    tensor = pb.tensor(counting((2, 2, 3)))
    wanted = pa.list_(pa.list_(pa.float32()))
    for column in (tensor.to_arrow(lists=True), pa.array(tensor, wanted)):
        assert (column.type, column.to_pylist()) == (wanted, tensor.tolist())
        assert shares(pb.tensor(column), tensor)
    assert pb.tensor([[True]]).to_arrow(lists=True).type == pa.list_(pa.bool_())


@pytest.mark.parametrize("backend", BACKENDS)
def test_round_trips_through_polars_and_duckdb(backend):
    expected = counting((6, 2, 3))
    tensor = pb.tensor(expected, backend=backend)
    frame = pl.DataFrame({"x": pl.Series(tensor), "n": range(6)})
    table = pa.table({"x": tensor.to_arrow(lists=True), "flat": tensor.to_arrow(), "n": range(6)})
    del tensor
    collect()
    assert_same(pb.tensor(frame[2:5]["x"], copy=False), expected[2:5])
    assert_same(pb.tensor(frame.filter(pl.col("n") % 2 == 1)["x"]), expected[1::2])
    assert_same(pb.tensor(pl.Series(expected)[3:], copy=False), expected[3:])
    rows = duckdb.from_arrow(table).filter("n >= 2").order("n desc")
    assert_same(pb.tensor(rows.select("x")), expected[:1:-1])
    assert_same(pb.tensor(rows.select("x::float[3][2]")), expected[:1:-1])
    assert_same(pb.tensor(rows.select("flat")).reshape((-1, 2, 3)), expected[:1:-1])

"""The tensor model on both backends, with NumPy as the reference."""

from decimal import Decimal

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from support import (
    BACKENDS,
    DTYPES,
    KINDS,
    STOCK,
    assert_same,
    counting,
    java,
    java_values,
    run_script,
    shares,
)

import pyboof as pb

on_both = pytest.mark.parametrize("backend", BACKENDS)
shapes = hnp.array_shapes(max_dims=4, min_side=0, max_side=4)


@on_both
def test_get_and_set(backend):
    tensor = pb.zeros((2, 3, 5), backend=backend)
    tensor.set((1, 1, 1), 4)
    assert tensor.get(21) == tensor.get([-1, -2, 1]) == tensor.get(np.array([1, 1, 1])) == 4
    tensor.set(np.int64(-1), np.float16(2))
    assert tensor.to_numpy().nonzero()[2].tolist() == [1, 4]
    view = tensor[:, ::-1, 1]
    view.set(3, 8)
    assert (view.get(4), tensor.get((1, 2, 1))) == (4, 8)


@on_both
@pytest.mark.parametrize("where", [6, -7, 2**70, (1,), (), (0, 3), (0, 0, 0), (2**70, 0), [2, 0]])
def test_a_position_out_of_range(backend, where):
    tensor = pb.zeros((2, 3), backend=backend)
    with pytest.raises(IndexError, match=r"\(2, 3\)"):
        tensor.get(where)
    with pytest.raises(IndexError, match=r"\(2, 3\)"):
        tensor.set(where, 1)
    assert not tensor.to_numpy().any()


@pytest.mark.parametrize("where", [1.0, (0, slice(None)), (True, 0), None, "a"])
def test_a_position_that_is_no_integer(where):
    tensor = pb.zeros((2, 3))
    with pytest.raises(TypeError, match="integer"):
        tensor.set(where, 1)
    with pytest.raises(TypeError, match="integer"):
        tensor.get(where)


@pytest.mark.parametrize(
    ("dtype", "value", "error"),
    [
        ("uint8", 256, OverflowError),
        ("uint8", np.int64(-1), OverflowError),
        ("int64", 2.0**63, OverflowError),
        ("int32", 1.5, ValueError),
        ("int32", float("nan"), ValueError),
        ("bool", 2, OverflowError),
        ("float16", 65520, OverflowError),
        ("float32", -1e39, OverflowError),
        ("float64", 10**400, OverflowError),
        ("float32", 1j, TypeError),
        ("float32", "1", TypeError),
        ("int32", Decimal("1.5"), TypeError),
        ("float32", None, TypeError),
    ],
)
def test_a_value_that_the_dtype_cannot_hold(dtype, value, error):
    tensor = pb.zeros(2, dtype)
    with pytest.raises(error):
        tensor.set(0, value)
    with pytest.raises(error):
        tensor[:] = value
    assert not tensor.to_numpy().any()


@pytest.mark.parametrize(
    ("dtype", "value"),
    [
        ("uint64", 2**64 - 1),
        ("int8", -128.0),
        ("float16", 65504),
        ("float32", -np.inf),
        ("bool", 1),
    ],
)
def test_extreme_values_fit(dtype, value):
    tensor = pb.zeros(1, dtype)
    tensor.set(0, value)
    assert tensor.get(0) == value
    assert tensor.to_java().getDouble(0) == float(value)


@given(st.sampled_from(KINDS), shapes, st.data())
def test_indexing_gives_numpys_views_and_java_reads_them(kind, shape, data):
    backend, dtype = kind
    expected = counting(shape, dtype)
    whole = view = pb.tensor(expected, backend=backend, copy=True)
    for _ in range(2):
        key = data.draw(hnp.basic_indices(view.shape, allow_newaxis=True))
        view, expected = view[key], expected[key]
        if not isinstance(view, pb.Tensor):
            assert (type(view), view) == (type(expected), expected)
            return
        assert_same(view, expected)
        assert view.backend == backend
        assert shares(view, whole) or not view.size
    if backend == "arrow" or (view.ndim and view.to_numpy().flags.c_contiguous):
        np.testing.assert_array_equal(java_values(view.to_java()), expected)
        assert_same(pb.tensor(view.to_java()), expected)
    else:
        with pytest.raises((TypeError, ValueError), match=r"copy\(\)|reshape"):
            view.to_java()


@given(st.sampled_from(BACKENDS), shapes, st.data())
def test_assignment(backend, shape, data):
    expected, tensor = counting(shape), pb.tensor(counting(shape), backend=backend)
    key = data.draw(hnp.basic_indices(shape, allow_newaxis=True))
    values = -counting(expected[key].shape, "int16")
    expected[key] = values
    tensor[key] = data.draw(st.sampled_from([values, pb.tensor(values)]))
    assert_same(tensor, expected)


@given(st.sampled_from(BACKENDS), hnp.array_shapes(max_dims=4, max_side=4), st.data())
def test_reshape_is_a_view_or_raises(backend, shape, data):
    tensor = pb.tensor(counting(shape), backend=backend)[..., :: data.draw(st.integers(1, 2))]
    lengths = [*data.draw(st.permutations(tensor.shape))[1:], -1]
    try:
        expected = tensor.to_numpy().reshape(lengths, copy=False)
    except ValueError:
        with pytest.raises(ValueError, match=r"copy\(\)"):
            tensor.reshape(lengths)
        return
    assert_same(tensor.reshape(lengths), expected)
    assert shares(tensor.reshape(lengths), tensor)
    if expected.flags.c_contiguous or backend == "arrow":
        np.testing.assert_array_equal(java_values(tensor.reshape(lengths).to_java()), expected)


@pytest.mark.parametrize("shape", [(5,), (-1, -1), (-2, -3), (4, -1), (0, -1)])
def test_an_impossible_reshape(shape):
    with pytest.raises(ValueError, match="shape"):
        pb.zeros(6).reshape(shape)


@on_both
def test_length_iteration_and_membership(backend):
    tensor = pb.tensor([[1, 2], [3, 4], [5, 6]], backend=backend)
    for row in tensor:
        row[0] = 0
    assert (len(tensor), list(tensor[2]), 4 in tensor, 3 in tensor) == (3, [0, 6], True, False)
    with pytest.raises(TypeError, match="rank 0"):
        iter(pb.tensor(1))
    with pytest.raises(IndexError, match="array of integers"):
        tensor[[0.0, 1.0]]


@on_both
def test_bool_tensors(backend):
    mask = pb.tensor([[True, False, True], [False, False, True]])
    assert mask.reshape((3, 2))[1:].tolist() == [[True, False], [False, True]]
    assert mask.to("int32", backend=backend).tolist() == [[1, 0, 1], [0, 0, 1]]
    tensor = pb.tensor(counting((2, 3)), backend=backend)
    chosen = tensor[mask]
    assert (chosen.tolist(), chosen.backend, shares(chosen, tensor)) == ([1, 3, 6], backend, False)
    tensor[mask] = 0
    assert tensor[:, mask[0]].tolist() == [[0, 0], [4, 0]]


@pytest.mark.filterwarnings("ignore:(invalid value|overflow) encountered in cast")
@pytest.mark.parametrize("source", DTYPES)
@given(data=st.data())
def test_every_pair_of_types_casts_as_numpy_does(source, data):
    values = data.draw(hnp.arrays(source, (2, 2)))
    for origin in BACKENDS if source in STOCK else ["arrow"]:
        tensor = pb.tensor(values, backend=origin)
        for backend, target in KINDS:
            assert_same(tensor.to(target, backend=backend), values.astype(target))
    expected = values.astype("float64")
    np.testing.assert_array_equal(java_values(pb.tensor(values).to_java()), expected)


def test_a_cast_and_a_move_need_no_temporary():
    """In a process of its own, since stopping tracemalloc can crash beside the JVM's threads."""
    source = """
        import itertools, tracemalloc
        values, pool = np.arange(1 << 19, dtype="int32"), pa.default_memory_pool()
        pb.start_jvm()
        tracemalloc.start()
        for origin, backend in itertools.product(pb.backends(), repeat=2):
            source = pb.tensor(values, backend=origin)
            out = pb.zeros(source.shape, "float64", backend=backend)
            tracemalloc.reset_peak()
            traced, pooled = tracemalloc.get_traced_memory()[0], pool.total_bytes_allocated()
            assert source.to("float64", backend=backend, out=out) is out
            assert tracemalloc.get_traced_memory()[1] - traced < 100_000
            assert pool.total_bytes_allocated() == pooled
            assert np.array_equal(out, values)
    """
    run_script(source)


def test_to_returns_self_when_nothing_changes_and_refuses_a_mismatched_out():
    tensor = pb.tensor([1.0, 2.0])
    assert tensor.to() is tensor.to("float64", backend="arrow", out=tensor.copy()) is tensor
    for out in (pb.zeros(3), pb.zeros(2, "int8"), pb.zeros(2, backend="jvm")):
        with pytest.raises(ValueError, match=r"zeros\(\(2,\), 'float32'"):
            tensor.to("float32", backend="arrow", out=out)
        assert not out.to_numpy().any()


@on_both
def test_copy_copy_from_and_resized(backend):
    tensor = pb.tensor(counting((2, 3)), backend=backend)
    duplicate = tensor.copy()
    assert (duplicate == tensor, duplicate.backend, shares(duplicate, tensor)) == (
        True,
        backend,
        False,
    )
    assert tensor.resized((2, 4)).tolist() == [[1, 2, 3, 4], [5, 6, 0, 0]]
    assert tensor[:, ::-1].resized(4).tolist() == [3, 2, 1, 6]
    tensor[:, 1:].copy_from(tensor[:, :2])
    assert tensor.tolist() == [[1, 1, 2], [4, 4, 5]]
    with pytest.raises(ValueError, match=r"\(3,\) into shape \(2, 3\)"):
        tensor.copy_from([1, 2, 3])


def test_equality():
    tensor = pb.tensor([1.0, np.nan])
    assert (tensor == tensor.to(backend="jvm")) is True
    for other in (tensor.to("float32"), tensor.reshape((1, 2)), pb.tensor([2.0, np.nan]), None):
        assert (tensor != other) is True
    with pytest.raises(TypeError, match="unhashable"):
        hash(tensor)


@on_both
def test_errors_show_a_plain_class_name(backend):
    tensor = pb.zeros(2, backend=backend)
    with pytest.raises(AttributeError, match=r"^'Tensor' object has no attribute 'sum'"):
        tensor.sum()
    assert repr(type(tensor)) == "<class 'pyboof.Tensor'>"


def test_only_a_wrong_dtype_gets_the_hint_to_cast():
    helpers, tensor = java("deepboof.misc.TensorOps_F64"), pb.zeros(2, "float64", backend="jvm")
    helpers.fill(tensor, 1.5)
    assert helpers().elementSum(tensor) == 3
    with pytest.raises(TypeError, match=r'fill works on float64.*got int32.*to\("float64"'):
        helpers.fill(tensor.to("int32"), 1.5)
    with pytest.raises(TypeError, match=r"No matching overloads.*fill\(Tensor,str\)"):
        helpers.fill(tensor, "one")


def test_printing():
    small = pb.tensor([[1, 2], [3, 4]], "int32", backend="jvm")
    assert repr(small) == "tensor([[1, 2],\n        [3, 4]], dtype=int32, backend='jvm')"
    assert "shape=(0, 3)" in repr(pb.zeros((0, 3)))
    for shape in [(1000, 1000), (2,) * 20]:
        text = repr(pb.zeros(shape))
        assert ("..." in text, str(shape) in text, len(text) < 1000) == (True, True, True)


def test_copy_means_what_it_does_in_numpy():
    array = counting((2, 3))
    assert shares(pb.tensor(array), array)
    assert shares(pb.tensor(array, "float32", copy=False), array)
    assert not shares(pb.tensor(array, copy=True), array)
    for data, options, reason in [
        (array, {"dtype": "int8"}, "int8"),
        (array, {"backend": "jvm"}, "jvm"),
        (array.astype(">f4"), {}, "byte order"),
        ([1, 2], {}, "Python values"),
    ]:
        with pytest.raises(ValueError, match=reason):
            pb.tensor(data, copy=False, **options)


@on_both
def test_unusual_layouts_give_the_right_values(backend):
    values = counting((2, 3))
    packed = np.zeros((2, 3), "u1,f4")
    packed["f1"] = values
    for array in (values.astype(">f4"), np.asfortranarray(values), packed["f1"]):
        tensor = pb.tensor(array, backend=backend)
        assert_same(tensor, values)
        np.testing.assert_array_equal(java_values(tensor.to_java()), values)


def test_large_integers_stay_exact():
    assert pb.tensor([2**63 + 1, 1], "uint64").tolist() == [2**63 + 1, 1]


def endless_list():
    items = []
    items += [items, items]
    return items


@pytest.mark.parametrize(
    ("action", "error", "message"),
    [
        (lambda: pb.tensor([[1, 2], [3]]), ValueError, "ragged"),
        (lambda: pb.tensor(endless_list()), ValueError, "64 axes"),
        (lambda: pb.tensor([1j]), TypeError, "complex"),
        (lambda: pb.tensor(np.ones(1, complex), "float32"), TypeError, "complex"),
        (lambda: pb.tensor([None]), TypeError, "object"),
        (lambda: pb.tensor(["1"], "float32"), TypeError, "U1"),
        (lambda: pb.tensor("12"), TypeError, "str"),
        (lambda: pb.tensor(None), TypeError, "NoneType"),
        (lambda: pb.tensor([300], "uint8"), OverflowError, "300"),
        (lambda: pb.tensor([2**70]), OverflowError, str(2**70)),
        (lambda: pb.tensor(np.ma.masked_equal([1, 2], 1)), ValueError, "filled"),
        (lambda: pb.zeros((2, -1)), ValueError, "negative"),
        (lambda: pb.zeros((1,) * 65), ValueError, "64 axes"),
        (lambda: pb.zeros((10**6, 10**6)), MemoryError, "4,000,000,000,000 bytes"),
        (lambda: pb.zeros((0, 10**30)), OverflowError, "too large"),
        (lambda: pb.zeros(1, "float33"), TypeError, "float33"),
        (lambda: pb.zeros(1, backend="gpu"), ValueError, "gpu"),
        (lambda: pb.Tensor([1]), TypeError, r"pyboof\.tensor"),
    ],
)
def test_bad_input(action, error, message):
    with pytest.raises(error, match=message):
        action()


def test_nothing_writes_to_read_only_memory():
    tensor = pb.tensor(b"\x01\x02")
    for write in (
        lambda: tensor.set(0, 5),
        lambda: tensor.set((0,), 5),
        lambda: tensor[:1].__setitem__(0, 5),
        lambda: tensor.copy_from([5, 5]),
        lambda: pb.tensor([5, 5]).to("uint8", out=tensor),
        lambda: np.add(tensor, 1, out=tensor),
        lambda: np.add.at(tensor, [0], 1),
    ):
        with pytest.raises(ValueError, match="read-only"):
            write()
    assert (tensor.tolist(), tensor.writable, tensor.copy().writable) == ([1, 2], False, True)

"""Operators, index arrays and transposes on both backends, with NumPy as the reference."""

import operator
import warnings

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from support import BACKENDS, KINDS, assert_same, collect, counting, java_values, shares

import pyboof as pb

on_both = pytest.mark.parametrize("backend", BACKENDS)
kinds = st.sampled_from(KINDS)
shapes = hnp.array_shapes(max_dims=3, max_side=3)
ARITHMETIC = [
    *("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul"),
    *("and", "or", "xor", "lshift", "rshift"),
]
COMPARISONS = ["lt", "le", "gt", "ge", "eq", "ne"]


def outcome(name, *operands):
    """What an operator gives, or the kind of error that it raises."""
    with np.errstate(all="ignore"):
        try:
            # Before NumPy 2.3, an ndarray's ** takes short cuts that differ from the ufunc.
            if name.endswith("pow") and not any(isinstance(each, pb.Tensor) for each in operands):
                return np.power(*operands, out=operands[0] if name == "ipow" else None)
            return getattr(operator, f"__{name}__")(*operands)
        except (TypeError, ValueError) as error:
            return TypeError if isinstance(error, TypeError) else ValueError


def assert_same_outcome(actual, expected):
    if isinstance(expected, type):
        assert actual is expected
    else:
        assert type(actual) is type(expected)
        np.testing.assert_array_equal(actual, expected, strict=True)


def draw_operand(data, shape, *, tensors=True):
    """A second operand, and the same for NumPy."""
    backend, dtype = data.draw(kinds)
    array = counting(shape[data.draw(st.integers(0, len(shape) - 1)) :], dtype)
    pairs = [(array, array), (array.tolist(),) * 2, (3, 3), (1.5, 1.5), (np.float32(2),) * 2]
    if tensors:
        pairs.append((pb.tensor(array, backend=backend), array))
    return pairs[-1 - data.draw(st.integers(0, len(pairs) - 1))]


@given(kinds, shapes, st.data())
def test_operators_give_what_numpy_gives(kind, shape, data):
    array = counting(shape, kind[1])
    tensor = pb.tensor(array, backend=kind[0], copy=True)
    other, plain = draw_operand(data, shape)
    for name in ARITHMETIC + COMPARISONS:
        if name in ("eq", "ne") and isinstance(other, pb.Tensor):
            continue
        assert_same_outcome(outcome(name, tensor, other), outcome(name, array, plain))
        assert_same_outcome(outcome(name, other, tensor), outcome(name, plain, array))
    for name in ("neg", "pos", "abs", "invert"):
        assert_same_outcome(outcome(name, tensor), outcome(name, array))
    assert_same(tensor, array)


@given(kinds, shapes, st.data())
def test_in_place_operators_write_through_as_numpys_do(kind, shape, data):
    other, plain = draw_operand(data, shape)
    key = np.s_[..., :: data.draw(st.sampled_from([1, -1, 2]))]
    for name in ARITHMETIC:
        array = counting(shape, kind[1])
        whole = pb.tensor(array, backend=kind[0], copy=True)
        view = whole[key]
        expected, result = outcome(f"i{name}", array[key], plain), outcome(f"i{name}", view, other)
        if isinstance(expected, type):
            assert result in (TypeError, ValueError)
        else:
            assert result is view
        assert_same(whole, array)


@on_both
def test_java_sees_a_training_step(backend):
    weights = pb.tensor([4.0, 2.0], backend=backend)
    theirs, gradient = weights.to_java(), weights.grad
    weights.grad += [2, 4]
    weights -= 0.5 * weights.grad
    weights[1:] += 7
    collect()
    assert (java_values(theirs).tolist(), weights.grad is gradient) == ([3, 7], True)
    with pytest.raises(AttributeError, match=r"grad\[\.\.\.\]"):
        weights.grad = gradient.copy()


@on_both
def test_a_product_of_lower_rank_is_not_broadcast_in_place(backend):
    square = pb.tensor(counting((2, 2)), backend=backend)
    with pytest.raises(ValueError, match=r"product of shape \(2,\)"):
        square @= np.ones(2, "float32")
    square @= square
    assert square.tolist() == [[7, 10], [15, 22]]


@pytest.mark.parametrize("name", ["iadd", "imatmul"])
def test_an_in_place_operator_on_read_only_memory_gives_the_fix(name):
    tensor = pb.tensor(b"\x02").reshape(1, 1)
    with pytest.raises(ValueError, match=r"read-only.*copy\(\)"):
        getattr(operator, name)(tensor, tensor)
    assert tensor.get(0) == 2


@on_both
def test_a_comparison_is_a_mask_unless_both_sides_are_tensors(backend):
    tensor = pb.tensor([0.0, 5, 0], backend=backend)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        tensor[tensor != 0] = 9
        tensor[np.equal(tensor, pb.tensor([0, 0, 1]))] = 1
    assert tensor.tolist() == [1, 9, 0]
    assert (tensor in [None, "text"], pb.tensor(9) in tensor) == (False, True)
    for action in (lambda key: tensor[key], lambda key: tensor.__setitem__((key, 0), 1)):
        with pytest.warns(RuntimeWarning, match=r"numpy\.equal") as caught:
            action(tensor == tensor.copy())
        assert caught[0].filename == __file__


@given(kinds, shapes, st.data())
def test_index_arrays_select_a_copy_and_assign(kind, shape, data):
    backend, dtype = kind
    array = counting(shape, dtype)
    tensor = pb.tensor(array, backend=backend, copy=True)
    result_shapes = hnp.array_shapes(max_dims=2, max_side=3)
    arrays = data.draw(hnp.integer_array_indices(shape, result_shape=result_shapes))
    key = tuple(data.draw(st.sampled_from([part, part, slice(None), 0])) for part in arrays[1:])
    position = data.draw(st.integers(0, len(key)))
    key = (*(slice(None),) * position, arrays[position], *key[position:])
    convert = data.draw(st.sampled_from([np.asarray, np.ndarray.tolist, pb.tensor]))
    ours = tuple(convert(part) if isinstance(part, np.ndarray) else part for part in key)
    chosen = tensor[ours]
    assert_same(chosen, array[key])
    assert (chosen.backend, chosen.writable, shares(chosen, tensor)) == (backend, True, False)
    np.testing.assert_array_equal(java_values(chosen.to_java()), array[key])
    array[key] = tensor[ours] = counting(chosen.shape, dtype)[::-1]
    assert_same(tensor, array)


@on_both
def test_empty_and_bad_index_arrays(backend):
    tensor = pb.tensor(counting((3, 2)), backend=backend)
    assert (tensor[[]].shape, tensor[range(1, 3), 0].tolist()) == ((0, 2), [3, 5])
    for key in ([0, 3], [-4], np.zeros(0), ["a"], (0, [2]), [True, False]):
        with pytest.raises(IndexError):
            tensor[key]
        with pytest.raises(IndexError):
            tensor[key] = 0
    assert_same(tensor, counting((3, 2)))


@given(kinds, shapes, st.data())
def test_a_transpose_is_numpys_view(kind, shape, data):
    array = counting(shape, kind[1])
    tensor = pb.tensor(array, backend=kind[0], copy=True)
    order = data.draw(st.permutations(range(len(shape))))
    axes = [axis - data.draw(st.sampled_from([0, len(shape)])) for axis in order]
    for view in (tensor.T, tensor.transpose(), tensor.transpose(None)):
        assert_same(view, array.T)
    view, expected = tensor.transpose(*axes), array.transpose(axes)
    assert_same(view, expected)
    assert (view == tensor.transpose(axes), shares(view, tensor)) == (True, True)
    if kind[0] == "arrow" or expected.flags.c_contiguous:
        np.testing.assert_array_equal(java_values(view.to_java()), expected)
    else:
        with pytest.raises(TypeError, match=r"copy\(\)"):
            view.to_java()


@pytest.mark.parametrize(
    ("axes", "error"),
    [((0, 2), IndexError), ((0, -2), ValueError), ((0,), ValueError), ((0, 1.0), TypeError)],
)
def test_an_impossible_transpose(axes, error):
    with pytest.raises(error, match=r"ax[ie]s"):
        pb.zeros((2, 3)).transpose(*axes)


@on_both
def test_reshape_takes_lengths_one_by_one(backend):
    tensor = pb.tensor(counting(6), backend=backend)
    for view in (tensor.reshape(2, 3), tensor.reshape(-1, 3), tensor.reshape(shape=(2, 3))):
        assert_same(view, counting((2, 3)))
        assert shares(view, tensor)


@on_both
def test_names_follow_their_axes(backend):
    dense = pa.Tensor.from_numpy(counting((2, 3, 4)), dim_names=["n", "h", "w"])
    tensor = pb.tensor(dense, backend=backend)
    assert tensor.T.dim_names == ("w", "h", "n")
    assert tensor.transpose(1, -1, 0).dim_names == ("h", "w", "n")
    assert tensor[[1, 0]].dim_names == tensor[..., [2]].dim_names == ("n", "h", "w")
    assert tensor[0, :, [1, 2]].dim_names is tensor[tensor > 3].dim_names is None


@pytest.mark.filterwarnings("ignore:The delegation of int")
def test_int_does_not_read_a_tensors_bytes_as_digits():
    with pytest.raises(TypeError, match=r"get\(0\)"):
        int(pb.tensor([ord("7")], "uint8"))

"""Other libraries' views of a tensor, and a tensor's view of theirs."""

import array
import copy
import pickle
import sys

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_score, train_test_split
from sklearn.preprocessing import StandardScaler
from support import BACKENDS, KINDS, assert_same, counting, shares

import pyboof as pb
from pyboof._stores.stock_backed import StockBackedStore
from pyboof._tensor import wrap

on_both = pytest.mark.parametrize("backend", BACKENDS)
PROTOCOLS = [
    ["__array__"],
    ["__array_interface__"],
    ["__array_struct__"],
    ["__dlpack__", "__dlpack_device__"],
]


def offering(target, names):
    """An object with these of the target's attributes, and no others."""
    return type("Only", (), {n: property(lambda _, n=n: getattr(target, n)) for n in names})()


@on_both
@pytest.mark.parametrize("names", PROTOCOLS, ids=lambda names: names[0])
def test_each_protocol_shares_in_both_directions(backend, names):
    tensor = pb.tensor(counting((3, 4)), backend=backend)[1:, ::2]
    take = np.from_dlpack if "__dlpack__" in names else np.asarray
    take(offering(tensor, names))[0, 1] = -1
    pb.tensor(offering(tensor, names), copy=False)[1, 0] = -2
    assert tensor.tolist() == [[5, -1], [-2, 11]]


@pytest.mark.parametrize("names", PROTOCOLS, ids=lambda names: names[0])
def test_each_protocol_carries_read_only(names):
    assert not pb.tensor(offering(pb.tensor(b"ab"), names)).writable


@on_both
def test_numpys_copy_argument(backend):
    tensor = pb.zeros(3, backend=backend)
    assert shares(tensor.__array__(copy=False), tensor)
    assert not shares(tensor.__array__(copy=True), tensor)
    assert not shares(np.array(tensor), tensor)
    assert not shares(np.from_dlpack(tensor, copy=True), tensor)
    with pytest.raises(ValueError, match="copy"):
        tensor.__array__("float64", copy=False)


def test_changing_a_views_shape_leaves_the_tensor_alone():
    source = counting((2, 3))
    tensor = pb.tensor(source)
    source.resize((3, 2))
    tensor.to_numpy().flags.writeable = False
    assert (tensor.shape, tensor.writable) == ((2, 3), True)


@on_both
def test_the_buffer_protocol(backend):
    tensor = pb.zeros((2, 2), "int32", backend=backend)
    view = memoryview(tensor)
    view[1, 0] = 3
    assert tensor.get(2) == 3
    numbers = array.array("d", [1, 2])
    pb.tensor(numbers, copy=False)[1] = 5
    assert numbers[1] == 5


@on_both
def test_ufuncs_write_into_a_tensor(backend):
    x, out = pb.tensor([1.0, 5.0], backend=backend), pb.zeros(2, "float64", backend=backend)
    assert np.multiply(x, 2, out=out) is out
    assert np.add(x, out, out=out, where=pb.tensor([False, True])).tolist() == [2, 15]
    quotient, rest = np.divmod(x, 2, out=(None, out))
    assert (quotient.tolist(), rest is out, out.tolist()) == ([0, 2], True, [1, 1])
    assert (np.sum(x), (np.ones(2) + x).tolist()) == (6, [2, 6])


def test_a_gpu_tensor_is_refused():
    class OnGpu:
        def __dlpack_device__(self):
            return (2, 0)

        def __dlpack__(self, **options):
            raise AssertionError("the device must be checked first")

    with pytest.raises(ValueError, match=r"GPU.*\.cpu\(\)"):
        pb.tensor(OnGpu())


@pytest.mark.parametrize(("backend", "dtype"), KINDS)
def test_pickling_and_copying(backend, dtype):
    tensor = pb.tensor(counting((4, 3), dtype), backend=backend)
    for view in (tensor, tensor[1:, ::2], tensor[:0]):
        pickled = [pickle.loads(pickle.dumps(view, protocol)) for protocol in (2, 4, 5)]
        for other in (*pickled, copy.copy(view), copy.deepcopy(view)):
            assert (other == view, other.backend, other.writable) == (True, backend, True)
            assert not shares(other, view)


@on_both
def test_protocol_5_sends_only_the_views_bytes_out_of_band(backend):
    row, buffers = pb.tensor(counting((1000, 100)), backend=backend)[7], []
    stream = pickle.dumps(row, 5, buffer_callback=buffers.append)
    assert (len(stream) < 150, [buffer.raw().nbytes for buffer in buffers]) == (True, [400])
    assert shares(buffers[0].raw(), row)
    back = pickle.loads(stream, buffers=buffers)
    assert (back == row, shares(back, row)) == (True, backend == "arrow")


@on_both
def test_pillow(backend):
    for shape in [(4, 5), (4, 5, 3)]:
        pixels = counting(shape, "uint8")
        image = Image.fromarray(pb.tensor(pixels, backend=backend))
        assert_same(pb.tensor(image, backend=backend), pixels)
    tensor = pb.zeros((4, 5), "uint8", backend=backend)
    image = Image.fromarray(tensor.to_numpy())
    tensor[1, 2] = 200
    assert image.getpixel((2, 1)) == 200


@on_both
def test_scikit_learn(backend):
    x = pb.tensor(np.random.default_rng(0).normal(size=(20, 2)), backend=backend)
    model = LinearRegression().fit(x, pb.tensor(np.matmul(x, [2.0, -1.0]), backend=backend))
    np.testing.assert_allclose(model.coef_, [2, -1])
    assert shares(StandardScaler(copy=False).fit_transform(x), x)
    np.testing.assert_allclose(np.std(x, axis=0), 1)


@on_both
def test_scikit_learn_splits_and_cross_validates(backend):
    rows = np.random.default_rng(0).normal(size=(20, 2))
    labels = rows[:, 0] ** 3
    x, y = pb.tensor(rows, backend=backend), pb.tensor(labels, backend=backend)
    parts = train_test_split(x, y, random_state=0)
    for part, expected in zip(parts, train_test_split(rows, labels, random_state=0), strict=True):
        assert_same(part, expected)
    scores = cross_val_score(LinearRegression(), x, y)
    np.testing.assert_allclose(scores, cross_val_score(LinearRegression(), rows, labels))


@on_both
def test_bytes_are_the_raw_values(backend):
    values = counting((2, 3), "int32")
    assert bytes(pb.tensor(values, backend=backend).T) == values.T.tobytes()


def test_pandas_keeps_its_nan():
    assert_same(pb.tensor(pd.Series([1.0, np.nan])), np.array([1.0, np.nan]))
    assert pb.tensor(pd.Series([np.ones(2), np.zeros(2)])).tolist() == [[1, 1], [0, 0]]


@pytest.mark.parametrize("kind", [*BACKENDS, "stock-backed"])
def test_numpy_asks_for_a_buffer_with_no_python_code_in_which_it_could_lose_ctrl_c(kind):
    tensor, calls = pb.zeros(3, backend="jvm" if kind == "jvm" else "arrow"), []
    if kind == "stock-backed":
        tensor = wrap(StockBackedStore(tensor.to_numpy()))
    sys.setprofile(lambda frame, event, _: event == "call" and calls.append(frame.f_code.co_name))
    try:
        array = np.asarray(tensor)
        np.frombuffer(tensor, "float32")[0] = 4
    finally:
        sys.setprofile(None)
    array[1] = 5
    assert (calls, tensor.tolist()) == ([], [4, 5, 0])

"""What NumPy and pandas users hold, on its way into `tensor()`."""

import collections
import ctypes
from decimal import Decimal
from fractions import Fraction

import duckdb
import ml_dtypes
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.sparse
from support import BACKENDS, assert_same, counting, shares
from support.columns import Dataset
from test_protocols import offering
from test_safety import COLLECTORS, in_small_heap

import pyboof as pb
from pyboof._sources.capsules import address_in

on_both = pytest.mark.parametrize("backend", BACKENDS)
IMAGES = counting((3, 2, 4))


def objects(items):
    return np.fromiter(items, object)


CONTAINERS = [collections.deque, collections.UserList, Dataset, objects, pd.Series]


@on_both
@pytest.mark.parametrize("container", CONTAINERS)
def test_any_container_of_equal_rows(backend, container):
    tensors = [pb.tensor(image, backend=backend) for image in IMAGES]
    for rows in (list(IMAGES), tensors, [objects(image) for image in IMAGES]):
        assert_same(pb.tensor(container(rows), backend=backend), IMAGES)
    with pytest.raises(ValueError, match="cannot be shared"):
        pb.tensor(container(list(IMAGES)), copy=False)
    with pytest.raises(ValueError, match="ragged"):
        pb.tensor(container([IMAGES[0], IMAGES[0, :1]]))


def test_an_object_array_keeps_its_own_axes():
    assert_same(pb.tensor(objects(IMAGES.reshape(6, 4)).reshape(3, 2)), IMAGES)
    assert_same(pb.tensor(IMAGES.astype(object), "float32"), IMAGES)
    assert pb.tensor(np.empty((0, 3), object)).shape == (0, 3)
    assert pb.tensor(np.array(7, object)).tolist() == 7


@pytest.mark.parametrize("missing", [None, np.nan])
@pytest.mark.parametrize("container", [objects, pd.Series])
def test_a_missing_row_is_refused_or_filled(container, missing):
    rows = container([np.ones((1, 2)), missing])
    with pytest.raises(ValueError, match=r"item 1 is missing.*fill_null"):
        pb.tensor(rows)
    assert pb.tensor(rows, fill_null=-1).tolist() == [[[1, 1]], [[-1, -1]]]


def test_nan_in_a_series_of_arrays_is_a_value():
    rows = pd.Series([np.array([1, np.nan])])
    assert_same(pb.tensor(rows), np.array([[1, np.nan]]))


def test_containers_that_hold_no_tensor():
    endless, boxed = collections.deque([[1.0]]), np.empty((), object)
    endless += [endless, endless]
    boxed[()] = [None]
    boxed[()][0] = boxed
    for data, error, message in [
        (endless, ValueError, "64 axes"),
        (boxed, ValueError, "64 axes"),
        ({0: 1.0}, TypeError, "dict"),
        ({1.0}, TypeError, "set"),
        (scipy.sparse.csr_array(np.eye(2)), TypeError, "this csr_array"),
        (pd.Series([0, 1.5], dtype="Sparse"), TypeError, "to_dense"),
        (objects(["1"]), TypeError, "U1"),
        ([np.ma.masked_equal([1, 2], 1)], ValueError, "filled"),
    ]:
        with pytest.raises(error, match=message):
            pb.tensor(data, "float32")


def test_containers_of_small_jvm_tensors_do_not_hold_every_view():
    source = """
        import collections, pandas
        rows, views = [], []
        with pytest.raises(MemoryError, match="drop their views"):
            for number in range(10_000):
                rows.append(pb.tensor(jpype.JInt[:]([number]), copy=False))
                views.append(rows[-1].to_numpy())
                java("Fixtures").garbage(1100)
        views.clear()
        for number in range(len(rows), len(rows) + 20):
            rows.append(pb.tensor(jpype.JInt[:]([number]), copy=False))
            java("Fixtures").garbage(1100)
        boxed = np.fromiter(rows, object)
        for data in (rows, collections.deque(rows), boxed, [boxed], pandas.Series(boxed)):
            assert pb.tensor(data).reshape(-1).tolist() == list(range(len(rows)))
    """
    in_small_heap(source, COLLECTORS[0])


class Producer:
    """An ndarray offered through DLPack as if it were of another type, or on another device."""

    def __init__(self, array, *, bfloat16=False, device=1):
        self.array, self.bfloat16, self.device = array, bfloat16, device

    def __dlpack_device__(self):
        return (self.device, 0)

    def __dlpack__(self, *, dl_device=None, copy=None, max_version=None, stream=None):
        assert self.device == 1 or (dl_device, copy) == ((1, 0), True)
        capsule = self.array.__dlpack__(max_version=max_version, copy=copy)
        if self.bfloat16:
            type_code = address_in(capsule, b"dltensor_versioned") + 52
            ctypes.c_uint8.from_address(type_code).value = 4
        return capsule


@on_both
def test_bfloat16_is_cast_when_a_dtype_is_given(backend):
    narrow = np.array([[1.5, -2, 300], [0, 7, 2**20]], ml_dtypes.bfloat16).T
    for data in (narrow, list(narrow), Producer(narrow.view("uint16"), bfloat16=True)):
        for dtype in ("float32", "int64"):
            assert_same(pb.tensor(data, dtype, backend=backend), narrow.astype(dtype))
        target = pb.zeros(narrow.shape, backend=backend)
        target.copy_from(data)
        assert_same(target, narrow.astype("float32"))
        with pytest.raises(TypeError, match=r"bfloat16.*Pass a dtype"):
            pb.tensor(data)
        with pytest.raises(ValueError, match="cannot be shared"):
            pb.tensor(data, "float32", copy=False)
    target[0, 0] = narrow[1, 0]
    assert target.get(0) == -2


@on_both
def test_an_array_on_a_gpu_is_fetched_only_on_request(backend):
    remote, target = Producer(IMAGES, device=2), pb.zeros(IMAGES.shape, "int32", backend=backend)
    for refused in (
        lambda: pb.tensor(remote, backend=backend),
        lambda: pb.tensor(remote, copy=False),
        lambda: target.__setitem__(..., remote),
    ):
        with pytest.raises(ValueError, match=r"GPU.*copy=True"):
            refused()
    assert_same(pb.tensor(remote, backend=backend, copy=True), IMAGES)
    target.copy_from(remote)
    assert_same(target, IMAGES.astype("int32"))


PRICES = [[Decimal(cents) / 100 for cents in range(start, start + 50)] for start in (-99, 100)]


@pytest.mark.parametrize(
    "data",
    [
        PRICES,
        np.array(PRICES),
        pd.Series(PRICES),
        pa.array([PRICES[0], *PRICES])[1:],
        pa.chunked_array([[row] for row in PRICES], pa.list_(pa.decimal256(40, 2), 50)),
        pa.table({"name": ["a", "b"], "prices": PRICES}),
    ],
    ids=lambda data: type(data).__name__,
)
def test_decimals_become_the_nearest_value_when_a_dtype_is_given(data):
    expected = np.array([[float(price) for price in row] for row in PRICES])
    for dtype in ("float64", "float32", "int8"):
        assert_same(pb.tensor(data, dtype), expected.astype(dtype))
    with pytest.raises(TypeError, match=r"[dD]ecimal.*Pass a dtype"):
        pb.tensor(data)
    with pytest.raises(ValueError, match="cannot be shared"):
        pb.tensor(data, "float64", copy=False)


def test_decimal_integers_stay_exact_or_are_refused():
    total = duckdb.sql("select sum(x) from (values (4611686018427387904), (1)) t(x)")
    for data in (pa.table(total), [Decimal(2**62 + 1)], [Fraction(2**62 + 1)]):
        assert pb.tensor(data, "int64").tolist() == [2**62 + 1]
        with pytest.raises(OverflowError):
            pb.tensor(data, "int32")
    with pytest.raises(OverflowError, match="int64 cannot hold"):
        pb.tensor([Decimal("1e99999")], "int64")


def test_decimal_nulls_and_a_decimal_beside_a_tensor_column():
    column = pa.array([Decimal("1.5"), None])
    assert pb.tensor(column, "float32", fill_null=0).tolist() == [1.5, 0]
    with pytest.warns(UserWarning, match="not the decimals"):
        assert pb.tensor(pa.table({"price": column, "x": [1, 2]}), "float32").tolist() == [1, 2]


def test_arrows_device_array_is_shared_on_the_cpu_and_refused_elsewhere():
    column = pb.tensor(IMAGES).to_arrow()[1:]
    for data in (column, pa.record_batch({"name": ["a", "b"], "x": column})):
        tensor = pb.tensor(offering(data, ["__arrow_c_device_array__"]), copy=False)
        assert_same(tensor, IMAGES[1:])
        assert (shares(tensor, IMAGES), tensor.writable) == (True, False)

    class OnGpu:
        def __arrow_c_device_array__(self, requested_schema=None):
            schema, array = column.__arrow_c_device_array__()
            ctypes.c_int32.from_address(address_in(array, b"arrow_device_array") + 88).value = 2
            return schema, array

    with pytest.raises(ValueError, match=r"GPU.*to the CPU"):
        pb.tensor(OnGpu())


class DeviceStream:
    """An ArrowDeviceArrayStream of these chunks, which fails where one is None."""

    NAME = b"arrow_device_array_stream"

    def __init__(self, chunks, device=1):
        kind, waiting = chunks[0].type, list(chunks)
        self.message = ctypes.create_string_buffer(b"the disk is gone")

        def get_next(_, out):
            if not waiting:
                ctypes.memset(out, 0, 128)
            elif (chunk := waiting.pop(0)) is None:
                return 5
            else:
                chunk._export_to_c_device(out)
            return 0

        filling = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
        asking = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_void_p)
        self.functions = [
            filling(lambda _, out: kind._export_to_c(out) or 0),
            filling(get_next),
            asking(lambda _: ctypes.addressof(self.message)),
            asking(lambda _: None),
        ]
        pointers = (ctypes.cast(function, ctypes.c_void_p) for function in self.functions)
        self.words = (ctypes.c_void_p * 6)(device, *pointers)

    def __arrow_c_device_stream__(self, requested_schema=None):
        arguments = (ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)
        new = ctypes.PYFUNCTYPE(ctypes.py_object, *arguments)(("PyCapsule_New", ctypes.pythonapi))
        return new(ctypes.addressof(self.words), self.NAME, None)


def test_arrows_device_stream():
    column = pb.tensor(IMAGES).to_arrow()
    assert shares(pb.tensor(DeviceStream([column]), copy=False), IMAGES)
    assert_same(pb.tensor(DeviceStream([column[:1], column[1:]])), IMAGES)
    with pytest.raises(OSError, match="the disk is gone"):
        pb.tensor(DeviceStream([column, None]))
    with pytest.raises(ValueError, match="GPU"):
        pb.tensor(DeviceStream([column], device=2))


WITH_A_NULL = {
    "an array": pa.array,
    "chunks": lambda values: pa.chunked_array([pa.array(values)[:1], pa.array(values)[1:]]),
    "lists": lambda values: pa.array([[value] for value in values]),
    "objects": lambda values: np.array(values, object),
}


@pytest.mark.parametrize("source", WITH_A_NULL)
def test_fill_null_goes_by_the_dtype_that_is_asked_for(source):
    def read(values, dtype, fill):
        result = pb.tensor(WITH_A_NULL[source](values), dtype, fill_null=fill)
        assert (result.dtype, result.writable) == (dtype, True)
        return result.to_numpy().ravel()

    narrow = [np.float32(0), None, np.float32(1)]
    assert read(narrow, "float64", -999.9).tolist() == [0, -999.9, 1]
    assert read(narrow, "int64", 99999999).tolist() == [0, 99999999, 1]
    np.testing.assert_array_equal(read([0, None, 1], "float32", np.nan), [0, np.nan, 1])
    with pytest.raises(OverflowError, match=r"uint8 cannot hold 300.*That is fill_null"):
        read([1, None], "uint8", 300)
    assert read([1.0, 2.0], "uint8", -1).tolist() == [1, 2]


def test_taking_the_keys_from_beside_their_sums_warns():
    sums = pa.table({"key": [0, 1], "sum": pa.array([6, 4]).cast(pa.decimal128(38))})
    for read in (pb.tensor, pb.load):
        with pytest.warns(UserWarning, match="'key' is taken, and not the decimals in .*sum"):
            assert read(sums).tolist() == [0, 1]


def test_an_iterator_with_a_length_is_no_sequence():
    with pytest.raises(TypeError, match="nditer"):
        pb.tensor(np.nditer(np.arange(5, 9)))

"""One suite for everything that implements ITensor, in Python and in Java."""

import pytest
from support import DTYPES, STOCK, java, stock_class

import pyboof as pb

MAKERS = {
    "arrow": lambda *shape: pb.zeros(shape),
    "jvm": lambda *shape: pb.zeros(shape, backend="jvm"),
    "lent ArrowTensor": lambda *shape: pb.zeros(shape).to_java(),
    "ArrowTensor": lambda *shape: java("pyboof.ArrowTensor").allocate(
        java("pyboof.ElementType").FLOAT32, *shape
    ),
    "shared Tensor_F32": lambda *shape: pb.zeros(shape, backend="jvm").to_java(),
    **{f"Tensor_{STOCK[d]}": lambda *shape, d=d: stock_class(d)(*shape) for d in STOCK},
}


@pytest.fixture(params=MAKERS)
def make(request):
    return MAKERS[request.param]


def test_is_an_itensor(make):
    assert isinstance(make(2), pb.ITensor)
    assert not isinstance([2], pb.ITensor)


@pytest.mark.parametrize("shape", [(4,), (2, 3, 5), (2, 0, 1)])
def test_shape_and_rank(make, shape):
    tensor = make(*shape)
    assert tuple(tensor.getShape()) == shape
    assert tensor.getDimension() == len(shape)
    assert tensor.isShape(*shape)
    assert tensor.isShape(list(shape))
    assert not tensor.isShape(*shape, 1)
    assert not tensor.isShape(*shape[:-1], 9)
    assert not tensor.isShape()


def test_length_counts_from_either_end(make):
    tensor = make(2, 3, 5)
    assert [tensor.length(axis) for axis in range(-3, 3)] == [2, 3, 5, 2, 3, 5]
    for axis in (3, -4):
        with pytest.raises(IndexError):
            tensor.length(axis)


def test_each_coordinate_is_fresh_and_mutable(make):
    tensor = make(2, 3)
    first = tensor.createCoor()
    first[0] = 1
    assert (list(first), list(tensor.createCoor())) == ([1, 0], [0, 0])


@pytest.mark.parametrize("dtype", DTYPES)
def test_data_type(dtype):
    tensor = pb.zeros(1, dtype)
    assert tensor.getDataType() is tensor.dtype.type
    integer = {1: "byte", 2: "short", 4: "int", 8: "long"}[tensor.dtype.itemsize]
    primitive = {"float32": "float", "float64": "double", "bool": "boolean"}.get(dtype, integer)
    assert tensor.to_java().getDataType().getName() == primitive
    assert tensor.to_java().elementType().name() == dtype.upper()
    if dtype in STOCK:
        assert tensor.to(backend="jvm").to_java().getDataType().getName() == primitive

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import array_shapes

from pyboof import Shape


def test_properties():
    shape = Shape([2, np.int8(3), 5])
    assert (shape.rank, shape.size, shape.axes, shape.strides) == (3, 30, (0, 1, 2), (15, 5, 1))
    assert (shape.dim(-1), shape.dims([2, 0])) == (5, (5, 2))
    assert shape == (2, 3, 5) == pickle.loads(pickle.dumps(shape))
    assert hash(shape) == hash((2, 3, 5))
    assert (Shape(()).size, Shape(()).ravel(()), Shape(()).unravel(0)) == (1, 0, ())


@given(array_shapes(max_side=4))
def test_ravel_and_unravel_agree_with_numpy(lengths):
    shape = Shape(lengths)
    for index, coordinate in enumerate(np.ndindex(lengths)):
        assert shape.ravel(coordinate) == index
        assert shape.unravel(index) == shape.unravel(index - shape.size) == coordinate
        assert shape.ravel(np.subtract(coordinate, lengths)) == index


def test_sizes_far_beyond_memory():
    shape = Shape((10**20, 10**20))
    assert shape.size == 10**40
    assert shape.unravel(shape.ravel((5, -1))) == (5, 10**20 - 1)


@pytest.mark.parametrize(
    ("action", "error", "message"),
    [
        (lambda: Shape((2, -1)), ValueError, "negative"),
        (lambda: Shape((2.0,)), TypeError, "2.0"),
        (lambda: Shape((True,)), TypeError, "True"),
        (lambda: Shape(None), TypeError, "None"),
        (lambda: Shape((2,)).dim(1), IndexError, "axis 1"),
        (lambda: Shape((2,)).dims([0, -2]), IndexError, "axis -2"),
        (lambda: Shape((2, 3)).ravel((1,)), IndexError, "needs 2"),
        (lambda: Shape((2, 3)).ravel((0, 3)), IndexError, "position 3"),
        (lambda: Shape((2, 3)).unravel(6), IndexError, "index 6"),
        (lambda: Shape((0,)).unravel(0), IndexError, "index 0"),
    ],
)
def test_refusals(action, error, message):
    with pytest.raises(error, match=message):
        action()

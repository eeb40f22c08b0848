"""Small integers in Java's arrays, BufferedImage, MemorySegment, and views of another type."""

import pickle
import warnings
from concurrent.futures import ThreadPoolExecutor

import jpype
import numpy as np
import pytest
from support import BACKENDS, assert_same, collect, counting, java, shares

import pyboof as pb

SHARED_TYPES = ["INT_RGB", "INT_BGR", "3BYTE_BGR", "4BYTE_ABGR", "BYTE_GRAY", "USHORT_GRAY"]


@pytest.mark.parametrize(
    ("dtype", "array"), [("int8", "byte[]"), ("int16", "short[]"), ("uint16", "short[]")]
)
def test_small_integers_lie_in_a_java_array(dtype, array):
    x = pb.zeros((2, 3), dtype, backend="jvm")
    own, seen = x.to_java(array), x.T.to_java()
    x[1, 0], own[2] = 7, -1
    collect()
    assert (own[3], x[0, 2]) == (7, 65535 if dtype == "uint16" else -1)
    assert (type(seen).__name__, seen.getDouble(0, 1)) == ("pyboof.ArrowTensor", 7)
    for other in (x[1], x.copy(), x.grad, x.reshape(6), pickle.loads(pickle.dumps(x))):
        assert (other.backend, other.dtype) == ("jvm", dtype)
    assert pb.tensor(jpype.JShort[3]).backend == "arrow"
    with pytest.raises(TypeError, match='"float32"'):
        x.to_java("Tensor_F32")


def image_of(name):
    kind = java("java.awt.image.BufferedImage")
    image = kind(5, 4, getattr(kind, f"TYPE_{name}"))
    colours = np.random.default_rng(0).integers(-(2**31), 2**31, 20, dtype="int32")
    image.setRGB(0, 0, 5, 4, jpype.JInt[:](colours), 0, 5)
    return image


def samples(image):
    """As Java reads them, one band after another."""
    raster, (height, width) = image.getRaster(), (image.getHeight(), image.getWidth())
    bands = range(raster.getNumBands())
    return np.squeeze(
        [[[raster.getSample(x, y, b) for b in bands] for x in range(width)] for y in range(height)]
    ).tolist()


@pytest.mark.parametrize("name", SHARED_TYPES)
def test_an_image_and_its_subimages_are_shared(name):
    whole = image_of(name)
    for image in (whole, whole.getSubimage(1, 1, 4, 3).getSubimage(1, 0, 3, 2)):
        x = pb.tensor(image, copy=False)
        assert x.tolist() == samples(image)
        x[0, 1] = 9
        image.getRaster().setSample(2, 1, 0, 200)
        collect()
        assert x.tolist() == samples(image)
        assert (np.ravel(x[0, 1])[0], np.ravel(x[1, 2])[0]) == (9, 200)
    if "GRAY" not in name:
        whole.setRGB(0, 0, 0x7F010203)
        assert pb.tensor(whole)[0, 0].tolist() == [1, 2, 3, 0x7F][: x.shape[2]]


@pytest.mark.parametrize(
    ("name", "expected"), [("INT_ARGB", [255, 0, 255, 127]), ("USHORT_565_RGB", [255, 0, 255])]
)
def test_an_image_with_no_such_view_is_copied_with_a_warning(name, expected):
    image = image_of(name)
    image.setRGB(3, 2, 0x7FFF00FF)
    with pytest.warns(RuntimeWarning, match="is a copy.*TYPE_4BYTE_ABGR") as caught:
        assert pb.tensor(image.getSubimage(1, 1, 3, 2))[1, 2].tolist() == expected
    assert caught[0].filename == __file__
    with pytest.raises(ValueError, match="TYPE_4BYTE_ABGR"):
        pb.tensor(image, copy=False)
    with warnings.catch_warnings(action="error"):
        assert pb.tensor(image, copy=True).shape == (4, 5, len(expected))


@pytest.mark.parametrize("name", ["BYTE_INDEXED", "BYTE_BINARY"])
def test_a_palette_is_refused(name):
    with pytest.raises(TypeError, match="palette"):
        pb.tensor(image_of(name))


def test_a_segment_is_shared_as_bytes():
    segment, floats = (
        java("java.lang.foreign.MemorySegment"),
        java("java.lang.foreign.ValueLayout").JAVA_FLOAT,
    )
    for whole in (
        java("java.lang.foreign.Arena").ofAuto().allocate(16, 4),
        segment.ofArray(jpype.JFloat[4]),
    ):
        x, fixed = (
            pb.tensor(whole.asSlice(4), copy=False),
            pb.tensor(whole.asReadOnly(), copy=False),
        )
        assert (x.shape, x.dtype, fixed.writable) == ((12,), "uint8", False)
        x.view("float32")[0] = 1.5
        whole.set(floats, 8, jpype.JFloat(2.5))
        collect()
        assert (whole.get(floats, 4), fixed.view("float32").tolist()) == (1.5, [0, 1.5, 2.5, 0])
    assert pb.tensor(segment.NULL).shape == (0,)


@pytest.mark.parametrize("kind", ["ofConfined", "ofShared"])
@pytest.mark.parametrize("as_buffer", [False, True])
def test_an_arena_cannot_be_closed_under_a_view(kind, as_buffer):
    arena = getattr(java("java.lang.foreign.Arena"), kind)()
    memory = arena.allocate(8).asByteBuffer() if as_buffer else arena.allocate(8)
    views = [pb.tensor(memory).to_numpy()[2:]]
    with pytest.raises(java("java.lang.IllegalStateException"), match="acquired"):
        arena.close()
    with ThreadPoolExecutor(1) as pool:
        if kind == "ofConfined":
            with pytest.raises(ValueError, match="ofShared"):
                pool.submit(pb.tensor, memory).result()
        pool.submit(views.clear).result()
    arena.close()
    with pytest.raises(ValueError, match="has been closed"):
        pb.tensor(memory)


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_view_of_another_type(backend):
    x = pb.tensor(values := counting((3, 4)), backend=backend, copy=True)
    for dtype in ("uint8", "int32", "float32", "float64"):
        assert_same(x[1:].view(dtype), values[1:].view(dtype))
        assert shares(x, x.view(dtype))
    assert x.view("float32").backend == backend
    x.view("int32").to_java().setDouble(0x3FC00000, 2, 1)
    collect()
    assert x[2, 1] == 1.5
    for bad in (x.T, x[:, :3], x.reshape(4, 3)[:, :2]):
        with pytest.raises(ValueError, match=r"no view as float64.*copy\(\)"):
            bad.view("float64")
    with pytest.raises(TypeError, match="native byte order"):
        x.view(">f4")


def test_an_ndarrays_method_is_pointed_to():
    with pytest.raises(AttributeError, match=r"t\.to_numpy\(\)\.astype"):
        pb.zeros(2).astype("int32")
    with pytest.raises(AttributeError, match=r"no attribute 'absent'$"):
        _ = pb.zeros(2).absent
    assert ("astype" in dir(pb.zeros(2)), hasattr(pb.Tensor, "astype")) == (False, False)


def test_a_view_does_not_warn_where_the_same_line_once_copied():
    def apply(function):
        return function(x)

    x = pb.zeros(3)
    with pytest.warns(RuntimeWarning, match="copied into a new Java array"):
        apply(java("java.nio.FloatBuffer").wrap)
    with warnings.catch_warnings(action="error"):
        assert shares(apply(memoryview), x)
        apply(java("java.util.Objects").toString)
        apply(java("java.lang.StringBuilder")().append)  # It has an overload for char[].
        assert shares(apply(memoryview), x)


def test_an_image_that_java_reads_in_two_ways_is_refused():
    data = java("java.awt.image.DataBufferByte")(jpype.JByte[100], 60, 6)
    raster = java("java.awt.image.Raster").createInterleavedRaster(
        data, 5, 4, 15, 3, [2, 1, 0], None
    )
    colours = image_of("3BYTE_BGR").getColorModel()
    with pytest.raises(ValueError, match="has an offset"):
        pb.tensor(java("java.awt.image.BufferedImage")(colours, raster, False, None))


def test_asking_for_a_buffered_image_names_the_way():
    with pytest.raises(TypeError, match="To fill a BufferedImage"):
        pb.zeros((2, 2), "uint8", backend="jvm").to_java("BufferedImage")

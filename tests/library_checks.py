"""BoofCV and EJML. test_libraries.py runs this for each release, in a JVM of its own."""

import itertools

import jpype
import numpy as np
import pytest
from support import assert_same, collect, counting, java

import pyboof as pb

SUFFIXES = {"uint8": "U8", "int8": "S8", "uint16": "U16", "int16": "S16", "int32": "S32"}
SUFFIXES |= {"int64": "S64", "float32": "F32", "float64": "F64"}


def image_class(name):
    return java(f"boofcv.struct.image.{name}")


def pixels(image):
    """What BoofCV reads, as (height, width, bands)."""
    read = java("boofcv.core.image.GeneralizedImageOps").get
    shape = (image.height, image.width, image.getImageType().getNumBands())
    return np.array([read(image, x, y, band) for y, x, band in np.ndindex(shape)]).reshape(shape)


def test_images_and_subimages_are_shared_both_ways_with_their_signedness():
    made = []
    for (dtype, suffix), bands in itertools.product(SUFFIXES.items(), [(), (3,)]):
        kind = image_class(("Interleaved" if bands else "Gray") + suffix)
        whole = kind(5, 4, *bands)
        tensor = pb.tensor(whole.subimage(1, 2, 4, 4), copy=False)
        assert (tensor.shape, tensor.dtype) == ((2, 3, *bands), dtype)
        tensor[...] = (-counting(tensor.shape, "int64")).astype(dtype)
        made.append((whole, tensor, tensor[:, 1:].to_java(kind)))
    collect()
    for whole, tensor, back in made:
        expected = np.zeros((4, 5, *tensor.shape[2:]))
        expected[2:, 1:4] = tensor
        np.testing.assert_array_equal(pixels(whole).squeeze(), expected)
        np.testing.assert_array_equal(pixels(back).squeeze(), tensor[:, 1:])
        back.data[back.startIndex] = 7
        assert tensor[0, 1:].get(0) == 7


def test_a_tensor_is_passed_straight_and_its_rank_chooses_the_overload():
    batch, scratch = pb.zeros((3, 5, 5), backend="jvm"), pb.zeros((5, 5), backend="jvm")
    batch[1, 2, 2] = 9
    java("boofcv.alg.filter.blur.BlurImageOps").mean(batch[1], batch[1], 1, scratch, None)
    collect()
    assert batch[1, 2].tolist() == pytest.approx([0, 1, 1, 1, 0])
    assert not np.any(batch[::2])
    assert java("boofcv.alg.misc.GImageStatistics").max(batch[1]) == pytest.approx(1)
    colour = pb.zeros((2, 2, 3), "uint8", backend="jvm")
    java("boofcv.alg.misc.ImageMiscOps").fill(colour, 200)
    assert np.all(colour == 200)
    with pytest.raises(TypeError, match=r'to_java\("InterleavedU8"\).*Planar'):
        java("boofcv.alg.misc.GImageMiscOps").fill(colour, 1.0)
    with pytest.raises(TypeError, match='backend="jvm"'):
        java("boofcv.alg.misc.GImageMiscOps").fill(pb.zeros((2, 2)), 1.0)
    with pytest.raises(java("java.lang.IllegalArgumentException")):
        scratch.to_java("GrayF32").reshape(9, 9)


def test_a_picture_that_is_taken_for_a_planar_warns():
    blur = java("boofcv.alg.filter.blur.BlurImageOps").mean
    red = pb.tensor(np.tile(np.uint8([255, 0, 0]), (8, 6, 1)), backend="jvm")
    with pytest.warns(UserWarning, match="Planar of 8 bands"):
        blur(red, red.copy(), 1, None, None)
    bands = red.transpose(2, 0, 1).copy()
    blur(bands, out := pb.zeros(bands.shape, "uint8", backend="jvm"), 1, None, None)
    assert out[:, 4, 3].tolist() == [255, 0, 0]


def test_planar():
    tensor = pb.tensor(counting((3, 2, 4)), backend="jvm")
    planar = tensor.to_java("Planar")
    planar.getBand(2).set(3, 1, -1)
    collect()
    np.testing.assert_array_equal(pixels(planar), tensor.transpose(1, 2, 0))
    assert np.shares_memory(pb.tensor(planar.subimage(1, 0, 3, 2), copy=False), tensor)
    assert java("boofcv.alg.misc.GImageStatistics").min(planar) == -1
    average = java("boofcv.core.image.ConvertImage").average
    with pytest.raises(java("java.lang.RuntimeException"), match=r"out of bounds|IndexOutOf"):
        average(planar, image_class("GrayF32")(4, 2))  # It would read the first band three times.
    own = planar.clone()
    assert_same(pb.tensor(own), tensor.to_numpy())
    with pytest.raises(ValueError, match="array of its own"):
        pb.tensor(own, copy=False)
    own.bands[1] = image_class("GrayF32")(1, 1)
    with pytest.raises(ValueError, match="band 1"):
        pb.tensor(own)


@pytest.mark.parametrize(("letter", "dtype"), [("D", "float64"), ("F", "float32")])
def test_matrices(letter, dtype):
    matrix = java(f"org.ejml.data.{letter}MatrixRMaj")(4, 4)
    matrix.reshape(2, 3)
    pb.tensor(matrix, copy=False)[...] = counting((2, 3))
    right, out = (pb.tensor(counting(s, dtype), backend="jvm") for s in ((3, 2), (2, 2)))
    collect()
    java(f"org.ejml.dense.row.CommonOps_{letter}DRM").mult(matrix, right, out)
    collect()
    assert_same(out, counting((2, 3), dtype) @ counting((3, 2), dtype))
    operations = java(f"org.ejml.dense.row.CommonOps_{letter}DRM")
    with pytest.raises(java("java.lang.IllegalArgumentException"), match="same instance"):
        operations.mult(out, out, out)
    operations.transpose(right)  # This changes the shape of the matrix that it was given.
    assert operations.sumRows(right, None).numRows == 3
    for part in (right[1:], right[:2], right.T):
        with pytest.raises(TypeError, match=r"whole array.*copy\(\)"):
            part.to_java(type(matrix))


def test_what_cannot_be_an_image_is_refused_with_the_fix():
    tensor = pb.zeros((4, 4), backend="jvm")
    for bad, kind, message in [
        (tensor, "GrayU8", r'to\("uint8"\)'),
        (tensor, "InterleavedF32", r"\(height, width, bands\)"),
        (tensor[:, ::2], "GrayF32", r"copy\(\)"),
        (tensor[::-1], "GrayF32", r"copy\(\)"),
        (tensor.reshape(2, 2, 4)[..., ::-1], "InterleavedF32", "BGR"),
        (pb.tensor(np.broadcast_to(tensor, (4, 4))), "GrayF32", "read-only"),
        (pb.tensor(tensor.to_numpy().view("int32")), "GrayS32", r"float\[\]"),
        (pb.zeros((2, 2), "int16"), "GrayS16", 'backend="jvm"'),
        (pb.zeros((2, 2), "bool"), "boolean[]", "make the object in Java"),
    ]:
        with pytest.raises(TypeError, match=message):
            bad.to_java(kind)
    assert tensor.reshape(2, 2, 4)[1:1].to_java("InterleavedF32").height == 0


@pytest.mark.parametrize(
    ("name", "size", "fields"),
    [
        *(("GrayF32", (3, 2), {name: 4}) for name in ("height", "width", "stride", "startIndex")),
        ("GrayF32", (3, 2), {"startIndex": -1}),
        ("GrayF32", (3, 2), {"width": -3}),
        ("GrayF32", (3, 2), {"stride": 2}),
        ("GrayF32", (3, 2), {"height": 65537, "stride": 65536}),
        ("GrayF32", (3, 2), {"data": None}),
        ("InterleavedU8", (3, 2, 3), {"numBands": 4}),
        ("org.ejml.data.DMatrixRMaj", (2, 2), {"numRows": 3}),
        ("org.ejml.data.DMatrixRMaj", (2, 2), {"numRows": 65536, "numCols": 65536}),
    ],
)
def test_a_lying_size_is_a_value_error(name, size, fields):
    theirs = (java if "." in name else image_class)(name)(*size)
    for field, value in fields.items():
        setattr(theirs, field, value)
    with pytest.raises(ValueError, match=r"Correct|negative|null"):
        pb.tensor(theirs)


@pytest.mark.filterwarnings("ignore:Java's tensors are being copied")
def test_every_jvm_reads_the_values():
    image = image_class("GrayS8")(3, 2)
    image.data[:] = jpype.JByte[:]([1, 2, 3, 4, -5, 6])
    assert_same(pb.tensor(image.subimage(1, 0, 3, 2)), np.array([[2, 3], [-5, 6]], "int8"))
    heap = java("java.nio.IntBuffer").wrap(jpype.JInt[:]([1, 2, 3])).position(1)
    assert pb.tensor(heap).tolist() == [2, 3]


def test_sobel_writes_into_images_that_python_made():
    gray = pb.tensor(np.tile([0, 0, 50, 50], (4, 1)), "uint8", backend="jvm")
    across, down = (pb.zeros((4, 4), "int16", backend="jvm") for _ in range(2))
    java("boofcv.alg.filter.derivative.GradientSobel").process(gray, across, down, None)
    collect()
    assert (across[1].tolist(), down.to_numpy().any()) == ([0, 200, 200, 0], False)

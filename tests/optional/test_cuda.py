"""The "cuda" backend, on a real GPU, beside NumPy and PyTorch."""

import copy
import gc
import pickle

import cupy
import numpy as np
import pyarrow as pa
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from support import BACKENDS, DTYPES, KINDS, assert_same, collect, counting, relu, run_script
from test_torch_data import run_transcripts

import pyboof as pb

on_both = pytest.mark.parametrize("backend", BACKENDS)
shapes = hnp.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=4)


def on_gpu(values, dtype=None):
    return pb.tensor(values, dtype, backend="cuda")


def assert_holds(tensor, expected):
    assert tensor.backend == "cuda"
    assert_same(tensor.to(backend="arrow"), expected)


def test_the_manual():
    assert pb.backends() == ("arrow", "jvm", "cuda")
    run_transcripts("cuda.md")


@pytest.mark.parametrize("dtype", DTYPES)
def test_moves_and_casts_in_both_directions(dtype):
    values = counting((3, 4), dtype)
    for backend, other in KINDS:
        assert_same(on_gpu(values).to(other, backend=backend), values.astype(other))
        source = pb.tensor(values, other, backend=backend)
        assert_holds(source.to(dtype, backend="cuda"), values.astype(other).astype(dtype))
        assert_holds(on_gpu(values).to(other), values.astype(other))


@on_both
def test_strided_sources_and_targets(backend):
    values = counting((4, 6))
    for key in (np.s_[::-1, ::2], np.s_[1:3], np.s_[:0]):
        expected, gpu = np.zeros_like(values), pb.zeros(values.shape, backend="cuda")
        expected[key] = values[key]
        gpu[key].copy_from(pb.tensor(values, backend=backend)[key])
        assert_holds(gpu, expected)
        cpu = pb.zeros(values.shape, backend=backend)
        cpu[key].copy_from(gpu[key])
        assert_same(cpu, expected)
    assert_holds(on_gpu(values.astype(">f4")), values)
    assert_holds(on_gpu(np.asfortranarray(values)), values)
    assert_holds(on_gpu(pa.array([1.0, 2.0])), np.array([1.0, 2.0]))


def test_a_move_needs_no_temporary_on_either_side():
    source = """
        import cupy, tracemalloc
        shape = (1 << 22,)
        cpu, gpu = pb.zeros(shape, backend="jvm"), pb.zeros(shape, backend="cuda")
        cpu[-1] = 3
        pools = lambda: (pa.default_memory_pool().total_bytes_allocated(),
                         cupy.get_default_memory_pool().total_bytes())
        before = pools()
        tracemalloc.start()
        assert cpu.to(out=gpu) is gpu
        cpu[-1] = 0
        cpu.copy_from(gpu)
        assert tracemalloc.get_traced_memory()[1] < 1_000_000
        assert (pools(), cpu.get(-1)) == (before, 3)
    """
    run_script(source)


def test_a_layer_reads_what_the_gpu_wrote():
    x, y = pb.zeros((4, 3), backend="jvm"), pb.zeros((4, 3), backend="jvm")
    theirs = torch.randn(4, 3, device="cuda")
    x.copy_from(theirs)
    collect()
    relu(3).forward(x, y)
    assert torch.equal(torch.from_dlpack(y.to(backend="cuda")), torch.relu(theirs))


@given(shapes, st.data())
def test_views_and_assignment_follow_numpy(shape, data):
    expected = counting(shape)
    tensor = on_gpu(expected)
    key = data.draw(hnp.basic_indices(shape, allow_newaxis=True))
    view = tensor[key]
    assert_holds(view, expected[key])
    assert_holds(view.T, expected[key].T)
    assert_holds(view.resized(3), pb.tensor(expected[key]).resized(3).to_numpy())
    values = -counting(view.shape, "int16")
    view[...] = data.draw(st.sampled_from([np.asarray, on_gpu, cupy.asarray]))(values)
    expected[key] = values
    assert_holds(tensor, expected)


@pytest.mark.parametrize("convert", [np.asarray, np.ndarray.tolist, pb.tensor, on_gpu, cupy.array])
def test_index_arrays_and_masks(convert):
    expected = counting((3, 4))
    tensor = on_gpu(expected)
    for part in (np.array([2, -3]), np.array([True, False, True]), expected > 5):
        assert_holds(tensor[convert(part)], expected[part])
        tensor[convert(part)] += 1
        expected[part] += 1
    assert_holds(tensor[..., convert(np.array([3]))], expected[..., [3]])
    for key in (convert(np.array([3])), (..., convert(np.array([0, -5]))), 3):
        with pytest.raises(IndexError):
            tensor[key]
        with pytest.raises(IndexError):
            tensor[key] = 0
    assert_holds(tensor, expected)
    assert tensor[[]].shape == (0, 4)


def test_a_copy_between_overlapping_views():
    values = np.arange(1 << 24, dtype="int32")
    tensor = on_gpu(values)
    tensor[1000:].copy_from(tensor[:-1000])
    values[1000:] = values[:-1000]
    assert_holds(tensor, values)


def test_reshape_is_a_view_or_raises():
    tensor = pb.zeros((2, 6), backend="cuda")
    tensor[:, ::2].reshape(3, 2)[2, 1] = 5
    assert tensor.to(backend="arrow").get((1, 4)) == 5
    with pytest.raises(ValueError, match=r"copy\(\)"):
        tensor.T.reshape(-1)


def test_operators_run_on_the_gpu():
    values = counting((2, 2))
    tensor = same = on_gpu(values)
    for result, expected in [(tensor * 2, values * 2), (tensor @ tensor, values @ values)]:
        np.testing.assert_array_equal(result.get(), expected, strict=True)
    tensor.grad += 1
    tensor -= tensor.grad * 0.5
    tensor @= on_gpu(np.eye(2), "float32")
    tensor[tensor == 0.5] = 9
    assert tensor is same
    assert tensor == pb.tensor([[9, 1.5], [2.5, 3.5]], "float32", backend="jvm")
    assert (tensor != tensor.T, bool(tensor[0, 0])) == (True, True)
    with pytest.raises(OverflowError):
        pb.zeros(1, "uint8", backend="cuda")[0] = 300


def test_pytorch_and_a_tensor_keep_each_others_memory():
    theirs = torch.from_dlpack(on_gpu(counting((3, 4)))[1:, ::2])
    ours = pb.tensor(torch.full((2, 2), 7.0, device="cuda").T, backend="cuda", copy=False)
    gc.collect()
    litter = [(cupy.ones((3, 4), "f"), torch.ones(2, 2, device="cuda")) for _ in range(20)]
    assert theirs.tolist() == [[5, 7], [9, 11]]
    assert_holds(ours, np.full((2, 2), 7, "float32"))
    del litter
    pb.tensor(theirs, backend="cuda", copy=False)[0, 1] = -1
    assert theirs[0, 1].item() == -1


@pytest.mark.parametrize("make", [cupy.asarray, lambda values: torch.tensor(values, device="cuda")])
def test_another_librarys_array_is_fetched_only_on_request(make):
    values = counting((2, 3))
    theirs = make(values).T
    with pytest.raises(ValueError, match="copy=True"):
        pb.tensor(theirs)
    fetched = pb.tensor(theirs, copy=True)
    assert (fetched.backend, fetched.writable) == ("arrow", True)
    assert_same(fetched, values.T)
    separate = pb.tensor(theirs, backend="cuda", copy=True)
    theirs[0, 0] = -1
    assert_holds(separate, values.T)


def test_types_that_a_tensor_cannot_hold():
    theirs = torch.tensor([1.5, -3e30], dtype=torch.bfloat16, device="cuda")
    expected = theirs.float().cpu().numpy()
    assert_holds(on_gpu(theirs, "float32"), expected)
    assert_same(pb.tensor(theirs, "float32", copy=True), expected)
    with pytest.raises(TypeError, match="Pass a dtype"):
        on_gpu(theirs)
    with pytest.raises(TypeError, match="complex"):
        on_gpu(cupy.ones(1, complex))


def test_copies_pickles_and_printing():
    view = on_gpu(counting((4, 3)))[1:, ::2]
    for other in (pickle.loads(pickle.dumps(view, 5)), copy.deepcopy(view), view.copy()):
        assert (other == view, other.backend) == (True, "cuda")
        other[...] = 0
    assert repr(view[0]) == "tensor([4., 6.], dtype=float32, backend='cuda')"
    assert "[...], shape=(2000,)" in repr(pb.zeros(2000, backend="cuda"))


def test_whatever_needs_the_cpu_gives_the_fix(tmp_path):
    tensor, cpu, path = pb.zeros((1, 2), backend="cuda"), pb.zeros((1, 2)), tmp_path / "x.arrow"
    pb.save(path, cpu)
    for action in (
        *(tensor.to_numpy, tensor.to_arrow, tensor.to_java, tensor.tolist, tensor.tobytes),
        lambda: tensor.get(0),
        lambda: tensor.set(0, 1),
        lambda: 0 in tensor,
        lambda: np.asarray(tensor),
        lambda: pa.array(tensor),
        lambda: pb.tensor([tensor]),
        lambda: tensor + np.ones(2),
        lambda: cpu + tensor,
        lambda: cpu.__setitem__(..., tensor),
        lambda: cpu[on_gpu([0])],
        lambda: relu(2).forward(tensor, tensor),
        lambda: pb.save(path, tensor),
        lambda: pb.load(path, backend="cuda"),
        lambda: next(pb.iter_batches(path, batch_size=1, backend="cuda")),
    ):
        with pytest.raises((TypeError, ValueError), match=r'to\(backend="(arrow|jvm)"\)'):
            action()


def test_limits():
    with pytest.raises(MemoryError, match="GPU has no room"):
        pb.zeros(1 << 40, backend="cuda")
    with pytest.raises(OverflowError, match="too large"):
        pb.zeros((1 << 32, 1 << 32), backend="cuda")
    with pytest.raises(ValueError, match="64 axes"):
        pb.zeros((1,) * 65, backend="cuda")


def test_with_no_visible_gpu():
    source = """
        assert pb.backends() == ("arrow", "jvm")
        with pytest.raises(RuntimeError, match="found no GPU"):
            pb.zeros(1, backend="cuda")
    """
    run_script(source, CUDA_VISIBLE_DEVICES="")

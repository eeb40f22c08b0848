"""nn.load on ONNX files, and networks that are saved and shipped as ONNX."""

import gc
import os
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pyarrow as pa
import pytest
from support import collect, java, run_script
from support.onnx_models import assert_close, node, normal, residual, residual_of, value, write

import pyboof as pb
from pyboof import nn
from pyboof.nn._onnx import sessions


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.onnx"


def ints(*values):
    return np.array(values, np.int64)


@pytest.mark.parametrize("batch", ["N", None, -1, 1, 3])
def test_any_batch_size_whatever_the_file_fixes(path, batch):
    network = nn.load(residual(path, batch), threads=1)
    for rows in (0, 1, 2, 3, 7, 5000):
        x = normal(rows, 4)
        for given in (x, x.astype("float32"), np.asfortranarray(x, "float32")):
            result = network(given)
            assert (result.backend, result.dtype, result.writable) == ("arrow", "float32", True)
            assert_close(result, residual_of(x))


@pytest.mark.parametrize("rows", [2, 5000], ids=["copied", "bound"])
def test_every_kind_of_input_and_out(path, rows):
    network, x = nn.load(residual(path), threads=1), normal(rows, 4).astype("float32")
    stock = pb.tensor(x, backend="jvm")
    for given in (stock, stock.to_java(), pb.tensor(x).to_arrow(), x.astype(">f4"), x.tolist()):
        assert_close(network(given), residual_of(x))
    wide = np.zeros((rows, 8), "float32")
    for out in (pb.zeros((rows, 4)), pb.tensor(wide[:, ::2]), stock):
        assert network(stock, out) is out
        collect()
        assert_close(out, residual_of(x))
    assert not wide[:, 1::2].any()
    with pytest.raises(ValueError, match="read-only"):
        network(x, pb.tensor(pa.array(list(x), pa.list_(pa.float32(), 4))))


def test_out_may_overlap_later_rows_of_a_fixed_batch(path):
    x = normal(5, 4).astype("float32")
    expected = residual_of(x[:4])
    assert_close(nn.load(residual(path, 1))(x[:4], x[1:]), expected)


def test_results_are_the_callers_own(path):
    write(path, [node("Identity", ["x"], ["y"])], [value("x", ["N", 1])], [value("y", ["N", 1])])
    network, x = nn.load(path), np.ones((1, 1), "float32")
    first = network(x)
    x[...] = 2
    assert (network(x).get(0), first.get(0)) == (2, 1)


def test_weights_in_a_side_file(path, tmp_path, monkeypatch):
    residual(path, save_as_external_data=True, location="weights.bin", size_threshold=0)
    monkeypatch.chdir(tmp_path)
    network = nn.load("model.onnx")
    (tmp_path / "weights.bin").write_bytes(b"short")
    with pytest.raises(ValueError, match="side file"):
        nn.load(path)
    (tmp_path / "weights.bin").unlink()
    with pytest.raises(ValueError, match=r"side file.*weights\.bin"):
        nn.load(path)
    network.to_onnx(path)
    for copy in (network, nn.load(path), pickle.loads(pickle.dumps(network))):
        assert_close(copy(normal(3, 4)), residual_of(normal(3, 4)))


def test_weights_past_protobufs_limit_are_refused_unread(path):
    residual(path, save_as_external_data=True, size_threshold=0)
    model = onnx.load(path, load_external_data=False)
    next(e for e in model.graph.initializer[0].external_data if e.key == "length").value = "9" * 10
    path.write_bytes(model.SerializeToString())
    with pytest.raises(ValueError, match="at most 2 GiB"):
        nn.load(path)


@pytest.mark.parametrize("ir_version", [3, 8])
def test_weights_listed_among_the_inputs(path, ir_version):
    residual(path, more_inputs=[value("w", [4, 4])], ir_version=ir_version, opset=8)
    assert_close(nn.load(path)(normal(3, 4)), residual_of(normal(3, 4)))


@pytest.mark.parametrize("declared", [["N", 2, "H", "W"], [1, 2, None, None], None])
def test_symbolic_sizes_come_from_input_shape(path, declared):
    pool = node("MaxPool", ["x"], ["y"], kernel_shape=[2, 2], strides=[2, 2])
    write(path, [pool], [value("x", declared)], [value("y", None)])
    with pytest.raises(ValueError, match="Pass input_shape"):
        nn.load(path)
    x = normal(3, 2, 4, 6)
    nn.load(path, (2, 4, 6)).to_onnx(path)
    assert_close(nn.load(path)(x), x.reshape(3, 2, 2, 2, 3, 2).max((3, 5)))


@pytest.mark.parametrize("rows", [1, 3, 5000])
def test_a_batch_axis_that_is_only_declared_free(path, rows):
    x, source = normal(rows, 2, 2), [value("x", ["N", 2, 2])]
    # The batch of 1 is traced into the node, and last only into the output's declaration.
    for lengths in ((1, 4), (1, -1), (-1, 4)):
        shape = {"shape": ints(*lengths)}
        write(path, [node("Reshape", ["x", "shape"], ["y"])], source, [value("y", [1, 4])], shape)
        assert_close(nn.load(path)(x), x.reshape(rows, 4))


@pytest.mark.parametrize("batch", ["N", 1])
@pytest.mark.parametrize("width", [1, 3, 20000])
def test_an_output_that_is_squeezed(path, batch, width):
    write(path, [node("Squeeze", ["x"], ["y"])], [value("x", [batch, width])], [value("y", None)])
    for rows in (1, 4):
        assert_close(nn.load(path)(normal(rows, width)), normal(rows, width))


def test_an_output_of_labels(path):
    best = node("ArgMax", ["x"], ["y"], axis=1, keepdims=0)
    write(path, [best], [value("x", ["N", 3])], [value("y", ["N"], "int64")])
    assert nn.load(path)([[0, 1, 5], [3, 1, 0]]).tolist() == [[2], [0]]


def test_an_output_whose_shape_depends_on_the_values(path):
    nodes = [node("NonZero", ["x"], ["a"]), node("Reshape", ["a", "shape"], ["y"])]
    write(path, nodes, [value("x", [1, 3])], [value("y", None, "int64")], {"shape": ints(1, -1)})
    with pytest.raises(ValueError, match=r"gave shape \(1, 2\)"):
        nn.load(path)([[0, 0, 1]])


@pytest.mark.parametrize(
    ("saved", "asked", "dtype", "tolerance"),
    [
        ("float64", None, "float64", 1e-12),
        ("float64", "float32", "float32", 1e-5),
        ("float32", "float64", "float64", 1e-5),
        ("float16", None, "float32", 1e-2),
    ],
)
def test_dtypes(path, saved, asked, dtype, tolerance):
    network = nn.load(residual(path, dtype=saved), dtype=asked)
    for copy in (network, pickle.loads(pickle.dumps(network))):
        assert copy(normal(3, 4)).dtype == dtype
        assert_close(copy(normal(3, 4)), residual_of(normal(3, 4)), tolerance)


def test_a_float64_convolution_runs_as_float32(path):
    two = onnx.numpy_helper.from_array(np.full((1, 1, 1, 1), 2.0))
    nodes = [
        node("Constant", [], ["w"], value=two),
        node("Cast", ["x"], ["a"], to=onnx.TensorProto.DOUBLE),
        node("Conv", ["a", "w"], ["y"]),
    ]
    write(path, nodes, *([value(name, ["N", 1, 1, 1], "float64")] for name in "xy"))
    with pytest.raises(ValueError, match=r'Conv.*dtype="float32"'):
        nn.load(path)
    assert nn.load(path, dtype="float32")([[[[3]]]]).get(0) == 6


X, Y = value("x", ["N", 3]), value("y", None)
RELU = node("Relu", ["x"], ["y"])


@pytest.mark.parametrize(
    ("nodes", "inputs", "outputs", "message"),
    [
        ([RELU], [X, value("mask", [1])], [Y], r"2 inputs.*'x', 'mask'"),
        ([RELU], [X], [Y, X], r"2 outputs.*'y', 'x'"),
        ([node("Mystery", ["x"], ["y"])], [X], [Y], "Mystery"),
        ([node("Fused", ["x"], ["y"], domain="vendor")], [X], [Y], "vendor"),
        ([node("Cast", ["x"], ["y"], to=1)], [value("x", ["N", 3], "int64")], [Y], "'x' is int64"),
        ([node("Cast", ["x"], ["y"], to=8)], [X], [value("y", None, object)], "'y' is text"),
        ([RELU], [value("x", [3])], [Y], "batch axis"),
        ([node("Transpose", ["x"], ["y"])], [X], [Y], r"shape \(3, 3\) for a batch of 3"),
        ([node("ReduceSum", ["x"], ["y"])], [X], [Y], "one row for each"),
    ],
)
def test_models_that_are_not_networks(path, nodes, inputs, outputs, message):
    with pytest.raises(ValueError, match=rf"cannot load .*model\.onnx: .*{message}"):
        nn.load(write(path, nodes, inputs, outputs))


def test_damaged_files(path):
    whole = residual(path).read_bytes()
    for content in (b"PK\3\4 a checkpoint", *(whole[:end] for end in range(len(whole)))):
        path.write_bytes(content)
        with pytest.raises(ValueError, match="damaged"):
            nn.load(path)
    with pytest.raises(FileNotFoundError):
        nn.load(path.with_name("absent.onnx"))


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"input_shape": 5}, ValueError, r"\(\?, 4\), but input_shape is \(5,\)"),
        ({"input_shape": (1, 4)}, ValueError, "without the batch axis"),
        ({"dtype": "int32"}, TypeError, "int32"),
        ({"threads": 0}, ValueError, "threads"),
        ({"threads": 10**6}, ValueError, "threads"),
        ({"device": "tpu"}, ValueError, "tpu"),
        ({"device": "cuda"}, RuntimeError, "onnxruntime-gpu"),
    ],
)
def test_bad_arguments(path, arguments, error, message):
    with pytest.raises(error, match=message):
        nn.load(residual(path), **arguments)


@pytest.mark.filterwarnings("ignore:Specified provider")
def test_a_missing_device_never_falls_back_to_the_cpu(path):
    for layer in (nn.relu(), nn.layer(print)):
        with pytest.raises(RuntimeError, match="onnxruntime-gpu"):
            nn.sequential(2, [layer]).accelerated(device="cuda")
    with pytest.raises(RuntimeError, match="did not start"):
        sessions.open_session(residual(path).read_bytes(), sessions.Options("cuda"))


def test_python_alone_starts_no_jvm(path):
    source = """
        import pickle
        from pyboof import nn
        network = pickle.loads(pickle.dumps(nn.load(sys.argv[1]))).accelerated(threads=1)
        expected = network(np.ones((2, 4)))
        network.to_onnx(sys.argv[1])
        assert "onnxruntime" in repr(network) and not jpype.isJVMStarted()
        function = network.to_java()
        x, y = pb.tensor(np.ones((2, 4)), "float32", backend="jvm"), pb.zeros((2, 4), backend="jvm")
        function.forward(x, y)
        assert y == expected
    """
    run_script(source, residual(path))


def test_a_forked_child_runs_and_drops_a_loaded_model(path):
    source = """
        import signal
        from pyboof import nn
        os.environ.pop("ORT_DISABLE_TELEMETRY", None)
        networks, x = [nn.load(sys.argv[1], threads=4) for _ in range(2)], np.ones((512, 256))
        expected = networks[0](x)
        if not (child := os.fork()):
            signal.alarm(60)  # Ends a child that hangs, which the test's own timeout would miss.
            sys.exit(0 if networks.pop()(x) == expected else 1)
        assert os.waitpid(child, 0)[1] == 0
        assert "ORT_DISABLE_TELEMETRY" not in os.environ
    """
    run_script(source, residual(path, width=256))


def test_java_and_python_threads_call_a_loaded_model(path):
    network, inputs = nn.load(residual(path, 2)), [normal(rows, 4) for rows in range(1, 40)]
    shared = pb.tensor(normal(6, 4), "float32", backend="jvm")[1:]
    with ThreadPoolExecutor(4) as pool:
        from_java = pool.submit(java("Fixtures").forwardOnThreads, network.to_java(), shared, 3)
        for x, result in zip(inputs, pool.map(network, inputs), strict=True):
            assert_close(result, residual_of(x))
        for result in from_java.result():
            assert_close(pb.tensor(result), residual_of(normal(6, 4)[1:]))
    longer = nn.sequential(4, [network.to_java(), nn.scale(2)])
    assert_close(longer(normal(3, 4)), 2 * residual_of(normal(3, 4)))


@pytest.mark.parametrize("kind", ["loaded", "whole", "mixed"])
def test_a_dropped_network_frees_its_threads_and_java_can_still_call_it(path, kind):
    def threads():
        return set(os.listdir("/proc/self/task"))

    copying = [nn.layer(lambda x, out: out.copy_from(x))] if kind == "mixed" else []
    stock = nn.sequential(2, [nn.scale(3), *copying])
    if kind == "loaded":
        stock.to_onnx(path)
    gc.collect()
    before = threads()
    network = nn.load(path, threads=17) if kind == "loaded" else stock.accelerated(threads=17)
    result, function = network([[1, 2]]), network.to_java()
    assert len(threads() - before) >= 16
    del network
    assert len(threads() - before) < 8  # The JVM may start a few of its own.
    out = pb.zeros((1, 2), backend="jvm")
    function.forward(result.to(backend="jvm"), out)
    assert out.tolist() == [[9, 18]]


def test_a_pickle_holds_the_parameters_that_the_network_computes_with():
    weight = pb.tensor([[1, 1]], "float32", backend="jvm")
    network = nn.sequential(2, [nn.linear(weight)])
    fast = network.accelerated(threads=1)
    weight[...] = 5
    assert [pickle.loads(pickle.dumps(n))([[1, 1]]).get(0) for n in (network, fast)] == [10, 2]
    with pytest.raises(TypeError, match=r"Python layer print.*function that builds it"):
        pickle.dumps(nn.sequential(2, [nn.layer(print)]))

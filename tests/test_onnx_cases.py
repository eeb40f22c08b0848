"""One table of models, run as rows through `nn.load` and through `OnnxFunction` in plain Java."""

import contextlib
import json
import re

import numpy as np
import pytest
from support.onnx_cases import CASES, REFUSED, WARNED, WORKING, rows_of, write_all
from support.plain_java import run_java

from pyboof import nn

WAYS = {
    "pinned on 25": ("25-G1", ["onnx", "jna"]),
    "pinned on 17": ("17-Shenandoah", ["onnx", "jna"]),
    "cannot pin": ("17-G1", ["onnx", "jna"]),
    "no JNA": ("25-G1", ["onnx"]),
}
WARNING = "depends on the other rows"


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    return write_all(tmp_path_factory.mktemp("models"))


@pytest.fixture
def listing(paths, tmp_path):
    lines = [
        f"{paths[name]}\t{','.join(map(str, case.shape))}\t{case.output}\n"
        for name, case in CASES.items()
    ]
    (tmp_path / "cases.txt").write_text("".join(lines))
    return tmp_path / "cases.txt"


def in_python(path, case):
    network = nn.load(path, case.shape[1:], dtype=case.dtype, output=case.output or None)
    result = network(rows_of(case))
    assert (network.input_shape, network.dtype) == (case.shape[1:], "float32")
    assert network.output_shape == result.shape[1:]
    return result


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", [*WORKING, *WARNED])
def test_python_gives_the_values(paths, name):
    case = CASES[name]
    with pytest.warns(match=WARNING) if name in WARNED else contextlib.nullcontext():
        result = in_python(paths[name], case)
    expected = case.expected(rows_of(case)).astype("float32")
    np.testing.assert_array_equal(result.to_numpy(), expected, strict=True)


@pytest.mark.parametrize("name", REFUSED)
def test_python_refuses(paths, name):
    kind, message = REFUSED[name].expected
    with pytest.raises(FileNotFoundError if kind == "NoSuchFile" else ValueError, match=message):
        in_python(paths[name], REFUSED[name])


@pytest.mark.slow
@pytest.mark.parametrize("way", WAYS)
def test_java_gives_the_same_values_and_errors(listing, way):
    done = run_java(*WAYS[way], "OnnxRun", listing)
    printed = dict(zip(CASES, done.stdout.splitlines(), strict=True))
    for name, case in {**WORKING, **WARNED}.items():
        expected = case.expected(rows_of(case))
        assert printed[name].startswith("["), (name, printed[name])
        assert json.loads(printed[name]) == [[*expected.shape[1:]], [*expected.flat]], name
    for name, case in REFUSED.items():
        assert re.search(r"\.{}Exception.*{}".format(*case.expected), printed[name]), name
    # Each warning takes two lines of the log.
    assert (done.stderr.count(WARNING), done.stderr.count("\n")) == (len(WARNED), 2 * len(WARNED))


def test_without_onnxruntime_the_error_names_it(listing):
    printed = run_java("17-G1", [], "OnnxRun", listing).stdout
    assert printed.count("com.microsoft.onnxruntime:onnxruntime") == len(CASES)

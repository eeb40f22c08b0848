"""The wheel, with the oldest dependencies that it allows and with newer Pythons."""

import tomllib

import pytest
from platforms import emulation
from support import ROOT, built, conda_python, run

SLOW = 900
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
NEEDED = [*PROJECT["dependencies"], *PROJECT["optional-dependencies"]["onnx"]]
LOWEST = [each.partition(",")[0].replace(">=", "==") for each in NEEDED]
OF_THE_LIBRARIES = (
    "arrow datasets file_faults files java_tables nn_onnx onnx_model operators protocols "
    "round_trips saving scoring_tables sources tensor"
)
OF_THE_INTERPRETER = "java_calls_python jvm_arrays sharing systems tensor"


@pytest.mark.timeout(3 * SLOW)
@pytest.mark.parametrize(
    ("release", "pins", "names", "chosen"),
    [
        ("3.11", [*LOWEST, "duckdb<2"], OF_THE_LIBRARIES, ""),
        ("3.13.0", NEEDED, "java_calls_python", "timeout"),  # Later ones mend sys.monitoring.
        ("3.14", NEEDED, OF_THE_INTERPRETER, ""),
    ],
    ids=["lowest", "first with monitoring", "newest"],
)
def test_the_wheel(tmp_path, release, pins, names, chosen):
    python = conda_python(tmp_path / "environment", release)
    packages = [f"{built()}[examples]", *pins, *emulation.TEST_PACKAGES]
    run([python, "-m", "pip", "install", "-q", *packages], timeout=SLOW)
    emulation.copy_tests(tmp_path / "project")
    tests = [f"tests/test_{name}.py" for name in names.split()]
    command = [python, "-m", "pytest", "-q", "--tb=short", "--numprocesses=2", "-k", chosen]
    run([*command, *tests], cwd=tmp_path / "project", timeout=SLOW, PYTHONPATH="")

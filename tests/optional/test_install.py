"""Each way of installing, into a new environment. `make wheels` comes first."""

import re
import shutil
import sys
import zipfile

import java_build
import pytest
from support import ROOT, built, conda_python, run

CHECK = """
import jpype, pyboof as pb
x = pb.tensor([[-1.0, 2.0]], "float32", backend="jvm")
relu = jpype.JClass("deepboof.impl.forward.standard.ActivationReLU_F32")()
relu.initialize(2)
relu.forward(x, x)
print(x.tolist(), "site-packages" in pb.__file__)
"""


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    folder = tmp_path_factory.mktemp("environment")
    run([sys.executable, "-m", "venv", folder])
    return folder / "bin" / "python"


@pytest.fixture
def checkout(tmp_path):
    run(["git", "clone", "-q", ROOT, tmp_path / "checkout"])
    return tmp_path / "checkout"


def install_and_check(python, source, **variables):
    run([python, "-m", "pip", "uninstall", "-qy", "pyboof-tensor"])
    run([python, "-m", "pip", "install", "--no-cache-dir", "-q", source], timeout=280, **variables)
    no_java = {"PATH": "/nowhere", "JAVA_HOME": "", "PYTHONPATH": "", "cwd": python.parent}
    assert run([python, "-c", CHECK], **no_java).stdout == "[[0.0, 2.0]] True\n"
    assert "shares its heap: yes" in run([python.with_name("pyboof"), "info"], **no_java).stdout


@pytest.mark.parametrize(
    ("tag", "native"),
    [
        ("manylinux_2_28_x86_64", "_native.abi3.so libpyboof_join.so pyboof-trial"),
        ("manylinux_2_28_aarch64", "_native.abi3.so libpyboof_join.so pyboof-trial"),
        ("macosx_12_0_arm64", "_native.abi3.so libpyboof_join.dylib pyboof-trial"),
        ("win_amd64", "_native.pyd pyboof-trial.exe pyboof_join.dll"),
    ],
)
def test_what_each_wheel_holds(tag, native):
    wheel = built(f"*-cp311-abi3-{tag}.whl")
    names = zipfile.ZipFile(wheel).namelist()
    beside = [name.split("/")[-1] for name in names if "/_jvm/native/" in name]
    assert sorted(name for name in beside if ".py" not in name or "pyd" in name) == native.split()
    if "linux" in tag:
        verdict = run([sys.executable, "-m", "auditwheel", "show", wheel]).stdout
        assert int(re.search(r'"manylinux_2_(\d+)_', verdict)[1]) <= 28
    assert {"pyboof/py.typed", "pyboof/_jars/LICENSE", "pyboof/_jars/NOTICE"} <= set(names)
    jars = [
        name.split("/")[-1].split("-")[0] for name in names if re.search(r"_jars/[^/]*jar$", name)
    ]
    deepboof = [f"org.deepboof.{part}" for part in ("io", "learning", "main")]
    assert sorted(jars) == ["org.ddogleg.ddogleg", *deepboof, "pyboof.jar"]


def test_the_demo_runs_from_the_wheel_with_no_java_and_no_compiler(tmp_path):
    python = conda_python(tmp_path / "environment", "3.12")
    bare = {"PATH": "/nowhere", "JAVA_HOME": "", "PYTHONPATH": "", "cwd": tmp_path}
    run([python, "-m", "pip", "install", "-q", f"{built()}[examples]"], timeout=280, **bare)
    shutil.copy(ROOT / "examples" / "digits.py", tmp_path)
    assert "100.0%" in run([python, "digits.py"], **bare).stdout


def test_from_the_sdist(python):
    install_and_check(python, built("*.tar.gz"))


def test_no_compiler_is_a_clear_error(python, checkout):
    command = [python, "-m", "pip", "install", checkout]
    assert "needs a C compiler" in run(command, code=1, CC="absent-cc").stderr


def test_from_given_jars_without_maven(python, checkout, tmp_path):
    tools = tmp_path / "bin"
    tools.mkdir()
    for name in ("javac", "jar", "cc", "as", "ld"):
        (tools / name).symlink_to(shutil.which(name))
    jars = java_build.path_of(java_build.resolve("wheel"))
    install_and_check(python, checkout, PYBOOF_JARS=jars, PATH=str(tools))

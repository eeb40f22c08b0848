"""OnnxFunction under plain `java`: threads, misuse, and what is copied."""

import re

import java_build
import onnx
import pytest
from support import ROOT, run
from support.onnx_cases import NEGATE, model, port
from support.plain_java import JVMS, run_java


@pytest.mark.slow
@pytest.mark.parametrize(
    ("jvm", "bundles", "options", "shares"),
    [
        ("25-G1", ["onnx", "jna"], [], True),
        ("17-G1", ["onnx", "jna"], ["-XX:G1HeapRegionSize=1m"], True),
        ("17-G1", ["onnx", "jna"], ["-XX:G1HeapRegionSize=4m"], False),
    ],
)
def test_threads_sequences_and_misuse(jvm, bundles, options, shares, tmp_path):
    onnx.save(model(NEGATE, inputs=[port("x", ("n", "width"))]), tmp_path / "negate.onnx")
    run_java(jvm, bundles, "OnnxChecks", tmp_path / "negate.onnx", shares, options=options)


def test_the_manuals_program(tmp_path, monkeypatch):
    page = (ROOT / "docs/java-onnx.md").read_text()
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], {})
    jars = java_build.packaged_jars() + java_build.resolve("onnx") + java_build.resolve("jna")
    for source in re.findall(r"```java\n(.*?)```", page, re.DOTALL):
        (tmp_path / "Main.java").write_text(source)
        command = [*JVMS["17-Shenandoah"], "-cp", java_build.path_of(jars), "Main.java"]
        printed = run(command, cwd=tmp_path).stdout.splitlines()
        assert printed == re.findall(r"println.*// (.*)", source)

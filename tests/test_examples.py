"""The examples, and every block of code in the manual, run as a reader would run them."""

import doctest
import re
import sys

import java_build
import numpy as np
import pytest
from support import PYBOOF, ROOT, fixture_classpath, run, run_script

import pyboof as pb

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL
    )


def example(name, *arguments):
    return run([sys.executable, ROOT / "examples" / name, *arguments])


@pytest.mark.slow
def test_digits():
    accuracy, agreement = re.findall(r"([\d.]+)%", example("digits.py").stdout)
    assert (float(accuracy) > 95, float(agreement)) == (True, 100)


def test_training_lowers_the_loss():
    losses = [float(line.split()[-1]) for line in example("train.py").stdout.splitlines()]
    assert losses[-1] < losses[0] / 50


def test_streaming(tmp_path):
    rows = np.random.default_rng(1).normal(size=(2500, 2, 3))
    pb.save(tmp_path / "in.parquet", pb.tensor(rows))
    assert "2500/2500" in example("stream.py", tmp_path / "in.parquet", tmp_path / "out").stderr
    expected = np.maximum(rows.reshape(-1, 6) @ np.random.default_rng(0).normal(size=(10, 6)).T, 0)
    np.testing.assert_allclose(pb.load(tmp_path / "out"), expected, atol=1e-5)


@pytest.mark.parametrize("module", [pb._shape, pb._tensor, pb._create], ids=lambda m: m.__name__)
def test_docstrings(module):
    failed, attempted = doctest.testmod(module)
    assert (failed, attempted > 0) == (0, True)


@pytest.mark.slow
@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_the_manuals_python(page, tmp_path):
    """A page's blocks are one program. Those that need Spark run in tests/optional."""
    source = "\n".join(block for block in blocks(page, "python") if "pyspark" not in block)
    jars = java_build.path_of(java_build.resolve("boofcv12")) if "boofcv" in source else ""
    assert run_script(source, prelude="", cwd=tmp_path, CLASSPATH=jars).stderr == ""


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    ["README.md", *(f"docs/java{page}.md" for page in ("", "-python", "-values", "-workers"))],
)
def test_the_manuals_java(name, tmp_path):
    """The other Java pages are run beside the tests of what they describe."""
    page = ROOT / name
    (tmp_path / "filters.py").write_text("".join(blocks(page, "python")))
    classpath = [*java_build.packaged_jars(), fixture_classpath()]
    sources = {re.search(r"public class (\w+)", block)[1]: block for block in blocks(page, "java")}
    assert sources
    files = [tmp_path / f"{main_class}.java" for main_class in sources]
    for file in files:
        file.write_text(sources[file.stem])
    java_build.javac(files, classpath, tmp_path / "classes")
    for main_class, source in sources.items():
        options = ["--classpath", java_build.path_of(["classes", *classpath])]
        printed = run([*PYBOOF, "run", *options, main_class], cwd=tmp_path).stdout.splitlines()
        assert printed == re.findall(r"println.*// (.*)", source)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_manuals_links(page):
    def leads_somewhere(target):
        name, _, anchor = target.partition("#")
        if not (file := page.parent / name if name else page).exists() or not anchor:
            return file.exists()
        prose = re.sub(r"(?ms)^```.*?^```", "", file.read_text(encoding="utf-8"))
        headings = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
        return anchor in [
            re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings
        ]

    targets = re.findall(r"\]\((?!https?:)([^)]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not leads_somewhere(target)] == []


def test_the_manual_and_the_examples_name_this_version():
    files = [*PAGES, *ROOT.glob("examples/*/build.gradle"), *ROOT.glob("examples/*/pom.xml")]
    pattern = r"(?:pyboof:pyboof:|<artifactId>pyboof</artifactId>\s*<version>)([\d.]+)"
    named = {found for file in files for found in re.findall(pattern, file.read_text())}
    assert named == {java_build.VERSION}

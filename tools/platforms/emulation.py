"""What the tests under qemu and under Wine share."""

import shutil
import sys
import tomllib
from pathlib import Path

import java_build

from platforms import downloads
from platforms.downloads import ROOT

_PARTS = [
    "benchmarks",
    "README.md",
    "pyproject.toml",
    "config",
    "docs",
    "examples",
    "gradle",
    "tests",
    "tools",
]
_JAR_BUNDLES = ["arrow", "boofcv12", "jna", "onnx", "test"]
TEST_PACKAGES = [
    "duckdb",
    "hypothesis",
    "ml_dtypes",
    "pandas",
    "polars",
    "psutil",
    "pytest-timeout",
    "pytest-xdist",
]


def install_dependencies(site_packages: Path, system: str, *more: str) -> None:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    extras = project["optional-dependencies"]
    wanted = [*project["dependencies"], *extras["onnx"], *extras["examples"], *TEST_PACKAGES]
    downloads.pip(site_packages, system, *wanted, *more)


def copy_tests(folder: Path) -> None:
    """With the jars that they need, but without the package, which is to come from the wheel."""
    for bundle in _JAR_BUNDLES:
        java_build.resolve(bundle)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for part in [*_PARTS, "pyboof/_jars", "build/jars"]:
        (shutil.copytree if (ROOT / part).is_dir() else shutil.copy)(ROOT / part, folder / part)


def python_arguments() -> list[str]:
    """Those that were given, or else those that run the usual tests."""
    return sys.argv[1:] or ["-m", "pytest", "-q", "-rs", "--platform-tests", "--numprocesses=2"]

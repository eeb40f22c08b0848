"""What the jar says about itself."""

import tomllib
import zipfile

import java_build
from support import ROOT


def test_the_jar_carries_the_projects_version():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    with zipfile.ZipFile(java_build.PACKAGED / "pyboof.jar") as jar:
        assert jar.read("pyboof/version.txt").decode() == version
        manifest = jar.read("META-INF/MANIFEST.MF").decode().splitlines()
    assert f"Implementation-Version: {version}" in manifest

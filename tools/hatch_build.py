"""Builds the jars and the native code whenever a wheel is built."""

import os
import runpy
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class BuildHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        # `make wheels` has built both already, and names that folder after the wheel's platform.
        if folder := os.environ.get("PYBOOF_CROSS_BUILT"):
            platform = Path(folder).name
            build_data["force_include"][folder] = "pyboof/_jvm/native"
        else:
            platform = sysconfig.get_platform().replace("-", "_").replace(".", "_")
            build_data["artifacts"] += [f"pyboof/_jvm/native/{file.name}" for file in self._build()]
        build_data.update(pure_python=False, tag=f"cp311-abi3-{platform}")

    def _build(self) -> list[Path]:
        java_build = runpy.run_path(str(Path(self.root, "tools", "java_build.py")))
        native_build = runpy.run_path(str(Path(self.root, "tools", "native_build.py")))
        # A new warning in some later compiler must not stop a user's install.
        files = native_build["build"](java_build["jdk_tool"]("javac"), strict=False)
        java_build["build_jars"](strict=False)
        return files

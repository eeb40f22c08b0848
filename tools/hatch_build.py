"""Builds the jars and the native code whenever a wheel is built."""

import runpy
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class BuildHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        java_build = runpy.run_path(str(Path(self.root, "tools", "java_build.py")))
        native_build = runpy.run_path(str(Path(self.root, "tools", "native_build.py")))
        # A new warning in some later compiler must not stop a user's install.
        native_build["build"](java_build["jdk_tool"]("javac"), strict=False)
        java_build["build_jars"](strict=False)
        platform = sysconfig.get_platform().replace("-", "_").replace(".", "_")
        build_data.update(pure_python=False, tag=f"cp311-abi3-{platform}")

"""Builds the jars whenever a wheel is built."""

import runpy
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class JavaBuildHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        java_build = runpy.run_path(str(Path(self.root, "tools", "java_build.py")))
        # A new warning in some later JDK must not stop a user's install.
        java_build["build_jars"](strict=False)

"""`pyboof info` and `pyboof classpath`: what is installed."""

import argparse
import importlib.metadata
import os
import platform
from typing import Any

from pyboof import _jvm
from pyboof._jvm.process import classpath as installed


def add_to(commands: Any) -> None:
    info = commands.add_parser("info", help="show the versions, and whether the JVM can share")
    info.set_defaults(action=_info)
    classpath = commands.add_parser("classpath", help="print the installed jars as a class path")
    classpath.set_defaults(action=_print_classpath)


def _info(_: argparse.Namespace) -> int:
    print(f"pyboof: {importlib.metadata.version('pyboof-tensor')}")
    print(f"Python: {platform.python_version()}")
    for name in ("numpy", "pyarrow", "jpype1"):
        print(f"{name}: {importlib.metadata.version(name)}")
    runtime = _jvm.runtime()
    machine = runtime.machine
    print(f"DeepBoof: {_deepboof_version()}")
    print(f"JVM: {machine.name} {'.'.join(map(str, machine.version))} in {machine.home}")
    print(f"collector: {machine.collector}")
    print(f"heap limit: {machine.heap_bytes >> 20} MiB")
    print(f"shares its heap: {'yes' if runtime.refusal is None else f'no. {runtime.refusal}'}")
    return 0


def _deepboof_version() -> str:
    try:
        return str(_jvm.java_class("deepboof.DeepBoofVersion").VERSION)
    except TypeError:
        return "unknown"


def _print_classpath(_: argparse.Namespace) -> int:
    print(os.pathsep.join(map(str, installed.jars())))
    return 0

"""The `pyboof` command."""

import argparse
import importlib.metadata
import io
import os
import platform
import sys
from collections.abc import Sequence
from typing import Any

from pyboof import _jvm
from pyboof._commands import predict, show
from pyboof._create import start_jvm
from pyboof._jvm.process import classpath as installed

_INTERRUPTED = 130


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


def _run(arguments: argparse.Namespace) -> int:
    sys.path.insert(0, os.getcwd())
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # System.exit ends the process without Python's final flush.
            unbuffered = io.FileIO(stream.fileno(), "w", closefd=False)
            text = io.TextIOWrapper(unbuffered, stream.encoding, stream.errors, write_through=True)
            setattr(sys, "stdout" if stream is sys.stdout else "stderr", text)
    start_jvm(classpath=arguments.classpath)
    launcher: Any = _jvm.java_class("pyboof.internal.host.Launcher")
    loader = _jvm.java_class("org.jpype.JPypeContext").getInstance().getClassLoader()
    main_class, *rest = arguments.program
    try:
        return int(launcher.run(main_class, rest, loader))
    except (KeyboardInterrupt, _jvm.java_class("java.lang.InterruptedException")):
        _jvm.java_class("java.lang.System").exit(_INTERRUPTED)
        raise


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="pyboof", description="Tensors shared by Python, Arrow and DeepBoof."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    info = commands.add_parser("info", help="show the versions, and whether the JVM can share")
    info.set_defaults(action=_info)
    show.add_to(commands)
    predict.add_to(commands)
    classpath = commands.add_parser("classpath", help="print the installed jars as a class path")
    classpath.set_defaults(action=_print_classpath)
    run = commands.add_parser(
        "run",
        help="run a Java program that can call Python",
        usage="pyboof run [--classpath CP] MainClass [args]",
    )
    default = [] if os.environ.get("CLASSPATH") else ["."]
    run.add_argument("--classpath", "-cp", metavar="CP", default=default)
    run.add_argument("program", nargs=argparse.PARSER, metavar="MainClass")
    run.set_defaults(action=_run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    try:
        return int(arguments.action(arguments))
    except (ValueError, OSError, RuntimeError, MemoryError) as error:
        print(f"pyboof: {error}", file=sys.stderr)
        return 1

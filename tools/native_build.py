"""Compiles the native module, the library through which Java starts Python, and the trial JVM.

Usage: python tools/native_build.py [--sanitize]
"""

import argparse
import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Sequence
from pathlib import Path

import numpy

ROOT = Path(__file__).resolve().parent.parent
FOLDER = ROOT / "pyboof" / "_jvm" / "native"
MODULE, JOIN_LIBRARY = FOLDER / "_native.abi3.so", FOLDER / "libpyboof_join.so"
TRIAL = FOLDER / "pyboof-trial"
OLDEST_PYTHON = 0x030B0000


class BuildError(RuntimeError):
    """A step failed for a reason that the message explains."""


def _compiler() -> list[str]:
    command = shlex.split(os.environ.get("CC") or "cc")
    if not shutil.which(command[0]):
        raise BuildError(
            f"pyboof needs a C compiler, and {command[0]} was not found. Install one (on Debian or "
            "Ubuntu: apt install gcc), or name it in CC."
        )
    return command


def _header_folders(javac: str) -> list[Path]:
    jni = Path(javac).resolve().parent.parent / "include"
    python = Path(sysconfig.get_path("include"))
    for header, fix in [
        (jni / "jni.h", "Point JAVA_HOME at a whole JDK."),
        (python / "Python.h", "On Debian or Ubuntu, run: apt install python3-dev"),
    ]:
        if not header.is_file():
            raise BuildError(f"pyboof's native module needs {header}, which is missing. {fix}")
    platform = [header.parent for header in jni.glob("*/jni_md.h")]
    return [jni, *platform, python, Path(numpy.get_include())]


def build(javac: str, *, strict: bool = True, flags: Sequence[str] = ()) -> None:
    """`javac` shows where JNI's headers are. `flags` are for the two libraries."""
    command = [*_compiler(), "-std=gnu11", "-O2", "-fPIC", "-fvisibility=hidden"]
    # JNI and Python fix the parameters of the functions that they call.
    command += ["-pthread", "-Wall", "-Wextra", "-Wno-unused-parameter"]
    command += ["-Werror"] if strict else []
    library = ["-shared", *flags]
    library += ["-undefined", "dynamic_lookup"] if sys.platform == "darwin" else []
    for folder in _header_folders(javac):
        command += ["-isystem", str(folder)]
    sources = sorted(FOLDER.glob("*.[cS]"))
    targets = {
        MODULE: [*library, f"-DPy_LIMITED_API={OLDEST_PYTHON:#x}", *sources, "-ldl"],
        JOIN_LIBRARY: [*library, FOLDER / "standalone" / "join.c", "-ldl"],
        TRIAL: [FOLDER / "standalone" / "trial.c", "-ldl"],
    }
    for output, inputs in targets.items():
        output.unlink(missing_ok=True)  # Writing over it would crash a process that has it loaded.
        subprocess.run([*command, *inputs, "-o", output], check=True)


def main() -> None:
    from java_build import jdk_tool

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sanitize", action="store_true", help="build with AddressSanitizer")
    flags = ["-g", "-fsanitize=address,undefined"] if parser.parse_args().sanitize else []
    try:
        build(jdk_tool("javac"), flags=flags)
    except BuildError as error:
        sys.exit(str(error))
    except subprocess.CalledProcessError as error:
        sys.exit(error.returncode)


if __name__ == "__main__":
    main()

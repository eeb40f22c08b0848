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
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
FOLDER = ROOT / "pyboof" / "_jvm" / "native"
LIMITED_API = "Py_LIMITED_API=0x030B0000"  # One build serves Python 3.11 and later.


class BuildError(RuntimeError):
    """A step failed for a reason that the message explains."""


class System(NamedTuple):
    """What is built for one operating system, and how a compiler like gcc is asked to."""

    module: str
    join_library: str
    trial: str
    sources: list[str]
    """Patterns in the folder `system`, for all three."""
    module_sources: list[str]
    flags: list[str]
    library_flags: list[str]


SYSTEMS = {
    "linux": System(
        "_native.abi3.so",
        "libpyboof_join.so",
        "pyboof-trial",
        ["posix*.c", "linux.c"],
        ["linux_stack*.[cS]"],
        ["-D_GNU_SOURCE=1", "-fPIC", "-pthread", "-ldl"],
        ["-shared"],
    ),
    "darwin": System(
        "_native.abi3.so",
        "libpyboof_join.dylib",
        "pyboof-trial",
        ["posix*.c", "macos.c"],
        [],
        [],
        ["-shared", "-undefined", "dynamic_lookup"],
    ),
    "win32": System(
        "_native.pyd",
        "pyboof_join.dll",
        "pyboof-trial.exe",
        ["windows.c"],
        [],
        ["-DMS_WIN64=", "-static-libgcc"],
        ["-shared"],
    ),
}


def _sources(system: System) -> dict[str, list[Path]]:
    """For each file that is built."""

    def own(patterns: list[str]) -> list[Path]:
        return sorted(file for each in patterns for file in (FOLDER / "system").glob(each))

    shared = own(system.sources)
    return {
        system.module: [*sorted(FOLDER.glob("*.c")), *shared, *own(system.module_sources)],
        system.join_library: [FOLDER / "standalone" / "join.c", *shared],
        system.trial: [FOLDER / "standalone" / "trial.c", *shared],
    }


def header_folders(jni: Path, python: Path, numpy: Path) -> list[Path]:
    for header, fix in [
        (jni / "jni.h", "Point JAVA_HOME at a whole JDK."),
        (python / "Python.h", "On Debian or Ubuntu, run: apt install python3-dev"),
    ]:
        if not header.is_file():
            raise BuildError(f"pyboof's native module needs {header}, which is missing. {fix}")
    return [jni, *(header.parent for header in jni.glob("*/jni_md.h")), python, numpy]


def compile_all(
    system: System,
    compiler: Sequence[str | Path],
    headers: Sequence[Path],
    output: Path,
    library_flags: Sequence[str | Path] = (),
) -> list[Path]:
    # JNI and Python fix the parameters of the functions that they call.
    command = [*compiler, "-std=gnu11", "-O2", "-Wall", "-Wextra", "-Wno-unused-parameter"]
    command += ["-fvisibility=hidden", f"-D{LIMITED_API}", *(f"-isystem{each}" for each in headers)]
    for name, sources in _sources(system).items():
        flags = [] if name == system.trial else [*system.library_flags, *library_flags]
        # Writing over it would crash a process that has it loaded.
        (output / name).unlink(missing_ok=True)
        subprocess.run([*command, *sources, *flags, *system.flags, "-o", output / name], check=True)
    return [output / name for name in _sources(system)]


def _compile_with_msvc(system: System, headers: Sequence[Path]) -> list[Path]:
    """setuptools finds Visual Studio, and says how to get it. C's atomics need the 2022 release."""
    from setuptools._distutils.ccompiler import new_compiler

    compiler = new_compiler()
    compiler.set_include_dirs(list(map(str, headers)))
    compiler.add_library_dir(str(Path(sys.base_prefix, "libs")))
    flags = ["/std:c11", "/experimental:c11atomics", f"/D{LIMITED_API}"]
    for name, sources in _sources(system).items():
        with tempfile.TemporaryDirectory() as scratch:
            objects = compiler.compile(list(map(str, sources)), scratch, extra_postargs=flags)
            kind = compiler.EXECUTABLE if name == system.trial else compiler.SHARED_OBJECT
            compiler.link(kind, objects, name, scratch)
            shutil.copy(Path(scratch, name), FOLDER)
    return [FOLDER / name for name in _sources(system)]


def build(javac: str, *, strict: bool = True, flags: Sequence[str] = ()) -> list[Path]:
    """For this system, in place. `javac` shows where JNI's headers are."""
    import numpy

    if sys.platform not in SYSTEMS:
        raise BuildError(f"pyboof runs on Linux, Windows and macOS, but this is {sys.platform}.")
    if sysconfig.get_config_var("Py_GIL_DISABLED"):
        raise BuildError("pyboof does not support free-threaded Python. Use the usual build.")
    system, python = SYSTEMS[sys.platform], Path(sysconfig.get_path("include"))
    headers = header_folders(_jdk_of(javac) / "include", python, Path(numpy.get_include()))
    if sys.platform == "win32":
        return _compile_with_msvc(system, headers)
    compiler = shlex.split(os.environ.get("CC") or "cc")
    if not shutil.which(compiler[0]):
        raise BuildError(
            f"pyboof needs a C compiler, and {compiler[0]} was not found. Install one (on Debian "
            "or Ubuntu: apt install gcc; on macOS: xcode-select --install), or name it in CC."
        )
    return compile_all(system, compiler + ["-Werror"] * strict, headers, FOLDER, flags)


def _jdk_of(javac: str) -> Path:
    """On macOS and Windows the command on the PATH may be a stand-in, so it is asked."""
    settings = [javac, "-J-XshowSettings:properties", "--version"]
    settings += [f"-J-D{name}.encoding=UTF-8" for name in ("stderr", "sun.stderr")]
    said = subprocess.run(settings, capture_output=True, check=True).stderr.decode(errors="replace")
    return Path(said.partition("java.home = ")[2].splitlines()[0])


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

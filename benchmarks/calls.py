"""Calls from plain Java into Python, beside a bare JProxy and, with --peers, jep, jpy and pemja.

All run on Java 17 with Shenandoah, and pyboof also with no flags, there and on the JDK that
JAVA_21_HOME names. In a call with a float[], NumPy sees it and writes an element.
"""

import importlib.util
import json
import os
import subprocess
import sys
import sysconfig
from pathlib import Path

from benchmarks.peers import label
from benchmarks.timing import KIB, MIB, duration, report_ratio
from tools import java_build

SIZES = [4 * KIB, 64 * KIB, MIB, 64 * MIB]
# Shenandoah goes through much of a large heap before it collects, which would time page faults.
PINNING = ["-XX:+UseShenandoahGC", "-Xms1g", "-Xmx1g", "-XX:+AlwaysPreTouch"]
SOURCES = java_build.ROOT / "benchmarks" / "java" / "calls"


def origin(module: str) -> Path:
    return Path(importlib.util.find_spec(module).origin)


def run(main_class: str, jars: list[Path], *options: str, java: str | None = None) -> list[str]:
    classes = java_build.BUILD / "javac" / "calls"
    flags = ["-proc:none", "-sourcepath", str(SOURCES.parent)]
    java_build.javac([SOURCES / f"{main_class}.java"], jars, classes, *flags, strict=False)
    environment = {
        **os.environ,
        "PYBOOF_PYTHON": sys.executable,
        "PYTHONPATH": java_build.path_of([java_build.ROOT, origin("numpy").parent.parent]),
        "LD_LIBRARY_PATH": sysconfig.get_config_var("LIBDIR"),
    }
    flags = [*options, "-cp", java_build.path_of([classes, *jars])]
    command = [java or java_build.jdk_tool("java"), *flags, f"calls.{main_class}", *map(str, SIZES)]
    return subprocess.check_output(command, env=environment, text=True, timeout=600).splitlines()


def peers() -> dict[str, list[str]]:
    jep, libraries = origin("jep").parent, Path(sysconfig.get_config_var("LIBDIR"))
    jpy = {
        "jpyLib": origin("jpy"),
        "jdlLib": origin("jdl"),
        "pythonLib": libraries / sysconfig.get_config_var("LDLIBRARY"),
    }
    jars = java_build.resolve("peers")
    return {
        "jep": run("ByJep", sorted(jep.glob("*.jar")), *PINNING, f"-Djava.library.path={jep}"),
        "jpy": run(
            "ByJpy", jars, *PINNING, *(f"-Djpy.{name}={path}" for name, path in jpy.items())
        ),
        "pemja": run("ByPemja", jars, *PINNING),
    }


def main() -> None:
    jars = java_build.packaged_jars()
    printed = {"pyboof": run("ByPyboof", jars, *PINNING), "plain 17": run("ByPyboof", jars)}
    if home := os.environ.get("JAVA_21_HOME"):
        printed["plain 21"] = run("ByPyboof", jars, java=f"{home}/bin/java")
    printed |= peers() if "--peers" in sys.argv else {}
    times = {name: json.loads(lines[-1]) for name, lines in printed.items()}
    bare, (empty, small, *_) = float(printed["pyboof"][0]), times["pyboof"]
    report_ratio("a call with no argument / a bare JProxy call", empty, bare, "<= 2")
    report_ratio("a call with a tensor / a bare JProxy call", small, bare, "<= 4")
    print(f"\n{'':8}" + "".join(f"{size:>12}" for size in ["nothing", *map(label, SIZES)]))
    for name, row in times.items():
        print(f"{name:8}" + "".join(f"{duration(seconds):>12}" for seconds in row))


if __name__ == "__main__":
    main()

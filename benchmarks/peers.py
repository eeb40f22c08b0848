"""pyboof beside a memcpy and the other bridges, from 4 KiB to 256 MiB, in both directions."""

import argparse
import importlib.util
import json
import math
import os
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

from benchmarks import timing
from benchmarks.bridges import BRIDGES, HEAP
from benchmarks.timing import KIB, MIB, duration
from tools import java_build

SIZES = [4 * KIB, 16 * KIB, 64 * KIB, 256 * KIB, MIB, 16 * MIB, 64 * MIB, 256 * MIB]
DIRECTIONS = ["Python to Java", "Java to Python"]
Results = dict[str, list[list[float]]]


def label(size: int) -> str:
    return f"{size // MIB} MiB" if size >= MIB else f"{size // KIB} KiB"


def inside_jep(size: int) -> list[float]:
    package = Path(importlib.util.find_spec("jep").origin).parent
    environment = {
        **os.environ,
        "PYTHONPATH": os.pathsep.join([str(package.parent), str(java_build.ROOT)]),
        "LD_LIBRARY_PATH": sysconfig.get_config_var("LIBDIR"),
    }
    with tempfile.NamedTemporaryFile("w", suffix=".py") as script:
        script.write(f"from benchmarks import bridges\nbridges.measure('jep', {size})\n")
        script.flush()
        options = [HEAP, f"-Djava.library.path={package}", "-cp", f"{package}/*"]
        command = [java_build.jdk_tool("java"), *options, "jep.Run", script.name]
        return json.loads(subprocess.check_output(command, env=environment, timeout=600))


def run(name: str, size: int) -> list[float]:
    print(f"{name}, {label(size)}".ljust(30), end="\r", file=sys.stderr, flush=True)
    try:
        if name == "jep":
            return inside_jep(size)
        return timing.in_process("benchmarks.bridges", name, size)
    except subprocess.CalledProcessError:
        return [math.nan] * 3  # It has printed why. py4j, for one, cannot send 256 MiB at once.


def print_tables(results: Results) -> None:
    at, heading = SIZES.index(64 * MIB), "".join(f"{label(size):>10}" for size in SIZES)
    for column, direction in enumerate(DIRECTIONS):
        print(f"\n{direction:14}{heading}  memcpys at 64 MiB")
        for name, rows in results.items():
            cells = ("failed" if math.isnan(row[column]) else duration(row[column]) for row in rows)
            ratio = rows[at][column] / results["memcpy"][at][column]
            print(f"{name:14}{''.join(cell.rjust(10) for cell in cells)}  {ratio:.3g}")
    print(f"\n{'Peak, MiB':14}{heading}")
    for name, rows in results.items():
        print(f"{name:14}" + "".join(f"{row[2]:10,.0f}" for row in rows))


def plot(results: Results, path: str) -> None:
    from matplotlib import pyplot

    figure, panels = pyplot.subplots(1, 2, figsize=(10, 4), sharey=True, layout="constrained")
    styles = {
        "pyboof": {"linewidth": 3, "color": "black"},
        "memcpy": {"linestyle": ":", "color": "grey"},
    }
    for column, panel in enumerate(panels):
        for name, rows in results.items():
            panel.loglog(SIZES, [row[column] for row in rows], label=name, **styles.get(name, {}))
        panel.set_title(DIRECTIONS[column])
        ticks = [4 * KIB, 64 * KIB, MIB, 16 * MIB, 256 * MIB]
        panel.set_xticks(ticks, list(map(label, ticks)))
        panel.minorticks_off()
        panel.grid(alpha=0.3)
    panels[0].set_ylabel("seconds for one hand-off")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center")
    figure.savefig(path, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plot", metavar="FILE")
    arguments = parser.parse_args()
    os.environ.setdefault(
        "JAVA_HOME", str(Path(java_build.jdk_tool("javac")).resolve().parent.parent)
    )
    modules = {"jpy": "jpy", "jep": "jep", "pyjnius": "jnius", "py4j": "py4j"}
    absent = [name for name, module in modules.items() if not importlib.util.find_spec(module)]
    if absent:
        print(f"Not installed, and left out: {', '.join(absent)}. `make peers` installs them.")
    results = {name: [run(name, size) for size in SIZES] for name in BRIDGES if name not in absent}
    print_tables(results)
    if arguments.plot:
        plot(results, arguments.plot)


if __name__ == "__main__":
    main()

"""How the benchmarks measure and report."""

import json
import statistics
import subprocess
import sys
import time
import timeit
from collections.abc import Callable, Iterable
from typing import Any

KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30


def once(action: Callable[..., object], *arguments: Any) -> float:
    """Seconds for one call. Dropping its result is not counted."""
    start = time.perf_counter()
    result = action(*arguments)
    elapsed = time.perf_counter() - start
    del result
    return elapsed


def side_by_side(*actions: Callable[[], object], rounds: int = 15, calls: int = 1) -> list[float]:
    """The median seconds for a call of each. They take turns, so that drift affects all alike."""
    times: list[list[float]] = [[] for _ in actions]
    for _ in range(rounds + 1):
        for action, series in zip(actions, times, strict=True):
            series.append(timeit.timeit(action, number=calls) / calls)
    return [statistics.median(series[1:]) for series in times]


def in_process(module: str, *arguments: object) -> Any:
    """Runs a module in a new process, and gives the JSON on its last line."""
    command = [sys.executable, "-m", module, *map(str, arguments)]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, timeout=1200)
    return json.loads(done.stdout.splitlines()[-1])


def medians(runs: Iterable[dict[str, float]]) -> dict[str, float]:
    series = list(runs)
    return {key: statistics.median(run[key] for run in series) for key in series[0]}


def memory_mib(field: str = "VmRSS", process: int | str = "self") -> float:
    with open(f"/proc/{process}/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith(field)) / 1024


def duration(seconds: float) -> str:
    if seconds < 1e-3:
        return f"{seconds * 1e6:.3g} µs"
    return f"{seconds * 1e3:.3g} ms" if seconds < 1 else f"{seconds:.3g} s"


def report(what: str, value: float, target: str = "", detail: str = "") -> None:
    """Prints a figure. A target is written "<= 1.1" or ">= 500"."""
    verdict = ""
    if target:
        bound = float(target[2:])
        is_met = value <= bound if target.startswith("<=") else value >= bound
        verdict = f"{target} {'met' if is_met else 'MISSED'}"
    figure = f"{value:.0f}" if abs(value) >= 100 else f"{value:.2f}"
    print(f"  {what:66} {figure:>7}  {verdict:15} {detail}", flush=True)


def report_ratio(what: str, top: float, bottom: float, target: str = "") -> None:
    report(what, top / bottom, target, f"{duration(top)} / {duration(bottom)}")

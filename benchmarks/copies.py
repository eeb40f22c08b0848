"""Calls with one stock tensor on JVMs that cannot pin, beside the same Java 17 where it can."""

import json

from benchmarks.calls import run
from benchmarks.timing import report_ratio
from tools import java_build


def times(collector: str) -> list[float]:
    lines = run("Copying", java_build.packaged_jars(), f"-XX:+Use{collector}GC")
    return json.loads(lines[-1])


def main() -> None:
    pinned_small, _, pinned_half, _ = times("Shenandoah")
    small, large, half, arraycopy = times("Parallel")
    report_ratio("4 KiB, copied / the same call, pinned", small, pinned_small, "<= 3")
    report_ratio("64 MiB, copied / System.arraycopy", large, arraycopy, "<= 2")
    report_ratio("with every second element written / System.arraycopy", half, arraycopy, "<= 5")
    report_ratio("the same, less the time that NumPy takes", half - pinned_half, arraycopy)
    _, large, _, arraycopy = times("G1")
    report_ratio("64 MiB on Java 17 with G1 / System.arraycopy", large, arraycopy, "<= 0.01")


if __name__ == "__main__":
    main()

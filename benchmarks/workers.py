"""Calls to worker processes, beside a bare pipe and Appose, on Java 17 with no flags."""

import json

from benchmarks.calls import run
from benchmarks.timing import report_ratio
from tools import java_build


def main() -> None:
    small, copied, counted = map(json.loads, run("ByWorkers", java_build.packaged_jars()))
    echo, empty, shared = small
    appose_empty, appose_shared = json.loads(run("ByAppose", java_build.resolve("appose"))[-1])
    report_ratio("a call with no argument / an echo through a pipe", empty, echo, "<= 1.5")
    report_ratio("a call with 64 MiB from allocate / the same echo", shared, echo, "<= 2")
    report_ratio("Appose with no argument / pyboof", appose_empty, empty)
    report_ratio("Appose with 64 MiB of its shared memory / pyboof", appose_shared, shared, ">= 5")
    report_ratio("a stock tensor of 64 MiB / System.arraycopy", copied[1], copied[0], "<= 3")
    report_ratio("pure Python on one worker / on two", *counted, ">= 1.8")


if __name__ == "__main__":
    main()

"""Plain data between Java and Python, beside jep and pemja, on Java 17 with Shenandoah."""

import json

from benchmarks.calls import PINNING, origin, run
from benchmarks.timing import report_ratio
from tools import java_build

KINDS = ["1,000 numbers", "1,000 strings", "1,000 records", "a map of 20"]


def main() -> None:
    calls, own = map(json.loads, run("ValuesByPyboof", java_build.packaged_jars(), *PINNING))
    report_ratio("an interface with no argument / call", calls[1], calls[0], "<= 1.2")
    report_ratio("an interface with a tensor / call", calls[3], calls[2], "<= 1.2")
    jep = origin("jep").parent
    peers = {
        "jep": run(
            "ValuesByJep", sorted(jep.glob("*.jar")), *PINNING, f"-Djava.library.path={jep}"
        ),
        "pemja": run("ValuesByPemja", java_build.resolve("peers"), *PINNING),
    }
    works = [f"{kind} {way} Python" for kind in KINDS for way in ("to", "from")]
    for name, lines in peers.items():
        for work, ours, theirs in zip(works, own, json.loads(lines[-1]), strict=True):
            report_ratio(f"{work} / {name}", ours, theirs, "<= 1")


if __name__ == "__main__":
    main()

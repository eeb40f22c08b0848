"""Soaks the pins that Java takes with no Python, and the large arrays that need none."""

import argparse
import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tools"))

from support import run
from support.plain_java import JVMS, QUALIFIED, java_command

OPTIONS = ["-Xms512m", "-Xmx512m", "-XX:MaxGCPauseMillis=30"]
GRACE_SECONDS = 90


def soak(jvm, seconds):
    program = "PinSoak" if jvm in QUALIFIED else "LargeSoak"
    command = [*java_command(jvm, ["jna"], *OPTIONS), program, str(seconds)]
    return run(command, timeout=seconds + GRACE_SECONDS).stdout.strip()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=600, help="for each JVM")
    parser.add_argument("--collector", action="append", help="by default G1 and Shenandoah")
    arguments = parser.parse_args()
    for jvm in JVMS:
        if arguments.collector and jvm.partition("-")[2] not in arguments.collector:
            continue
        try:
            print(f"plain Java {jvm}: {soak(jvm, arguments.seconds)}", flush=True)
        except subprocess.TimeoutExpired:
            sys.exit(f"plain Java {jvm}: FAILED, the process hung and was killed")
        except AssertionError as error:
            sys.exit(f"plain Java {jvm}: FAILED with {error}")


if __name__ == "__main__":
    main()

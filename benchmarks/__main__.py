"""Runs the benchmarks, each in a process of its own: python -m benchmarks [name ...]"""

import subprocess
import sys

NAMES = [
    "handoff",
    "calls",
    "copies",
    "pauses",
    "tables",
    "startup",
    "tensor",
    "files",
    "jmh",
    "network",
    "onnx_java",
    "models",
]

if unknown := [name for name in sys.argv[1:] if name not in NAMES]:
    sys.exit(f"there is no benchmark {unknown[0]!r}. Use any of: {' '.join(NAMES)}")
for name in sys.argv[1:] or NAMES:
    print(f"\n{name}", flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True)

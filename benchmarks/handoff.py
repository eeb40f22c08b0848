"""Handing a tensor over, beside a memcpy and JPype's copies. Medians of five processes."""

import json
import statistics
import sys
from collections.abc import Callable
from typing import Any

import jpype
import jpype.nio
import numpy as np

import pyboof as pb
from benchmarks import timing
from benchmarks.timing import GIB, KIB, MIB, duration, report, report_ratio, side_by_side

PROCESSES = 5
TENSORS = 41


def stock(size: int) -> Any:
    return jpype.JClass("deepboof.tensors.Tensor_F32")(size // 4)


# For each direction: how to make a tensor that has never been shared, and how to share it.
DIRECTIONS: dict[str, tuple[Callable[[int], Any], Callable[[Any], Any]]] = {
    "Java to Python": (stock, lambda tensor: pb.tensor(tensor).to_numpy()),
    'Python to Java, "jvm"': (lambda size: pb.zeros(size // 4, backend="jvm"), pb.Tensor.to_java),
    'Python to Java, "arrow"': (lambda size: pb.zeros(size // 4), pb.Tensor.to_java),
}


def first_hand_offs(direction: str, before: Callable[[], object]) -> list[tuple[float, ...]]:
    """The times for 64 MiB and for 4 KiB, which take turns on tensors that were made earlier."""
    make, share = DIRECTIONS[direction]
    pairs = []
    for pair in [(make(64 * MIB), make(4 * KIB)) for _ in range(TENSORS)]:
        before()
        pairs.append([timing.once(share, tensor) for tensor in pair])
    return list(zip(*pairs, strict=True))


def resident_growth(direction: str) -> float:
    make, share = DIRECTIONS[direction]
    tensor = make(GIB)
    before = timing.memory_mib()
    shared = share(tensor)
    assert shared is not None
    return (timing.memory_mib() - before) / 1024 * 100


def best_copies(size: int) -> tuple[Callable[[], object], Callable[[], object]]:
    """JPype at its best, into and out of a float[]: bulk calls on a direct buffer made earlier."""
    order = jpype.JClass("java.nio.ByteOrder").nativeOrder()
    floats = jpype.nio.convertToDirectBuffer(np.ones(size // 4, "f4")).order(order).asFloatBuffer()
    array = stock(size).d
    return lambda: floats.get(0, array), lambda: floats.put(0, array)


def measure() -> dict[str, float]:
    pb.start_jvm("-Xmx8g")
    source, target = np.ones(16 * MIB, "f4"), np.ones(16 * MIB, "f4")

    def memcpy() -> None:
        np.copyto(target, source)

    names = ["memcpy", "best in", "best out"]
    results = dict(zip(names, side_by_side(memcpy, *best_copies(64 * MIB)), strict=True))
    for direction, (make, share) in DIRECTIONS.items():
        for _ in range(10_000):  # Lets both JIT compilers settle.
            share(make(64))
        large, small = first_hand_offs(direction, lambda: None)
        results[f"{direction} large"] = statistics.median(large)
        results[f"{direction} large mean"] = statistics.mean(large)
        results[f"{direction} small"] = statistics.median(small)
        results[f"{direction} cold"] = statistics.median(first_hand_offs(direction, memcpy)[0])
        results[f"{direction} resident"] = resident_growth(direction)

    x, y = pb.zeros((1, 1), backend="jvm"), pb.zeros((1, 1), backend="jvm")
    native, java_x, java_y = pb.zeros(KIB), x.to_java(), y.to_java()
    layer = jpype.JClass("deepboof.impl.forward.standard.ActivationReLU_F32")()
    layer.initialize(1)
    array, values = stock(4 * KIB).d, source[:KIB]
    calls = {
        "again jvm": lambda: x.to_java(),
        "again arrow": lambda: native.to_java(),
        "usual 4 KiB": lambda: array.__setitem__(slice(None), values),
        "best 4 KiB": best_copies(4 * KIB)[0],
        "forward": lambda: layer.forward(x, y),
        "forward Java": lambda: layer.forward(java_x, java_y),
        # JPype's own method, without the wrapper that pyboof adds to explain type errors.
        "forward bare": lambda: layer._pyboof_forward(java_x, java_y),
    }
    return results | dict(zip(calls, side_by_side(*calls.values(), calls=5000), strict=True))


def main() -> None:
    m = timing.medians(timing.in_process("benchmarks.handoff", "one") for _ in range(PROCESSES))
    report_ratio("JPype's best copy of 64 MiB into Java / memcpy", m["best in"], m["memcpy"])
    report_ratio("JPype's best copy of 64 MiB out of Java / memcpy", m["best out"], m["memcpy"])
    for direction in DIRECTIONS:
        large = m[f"{direction} large"]
        print(f"  {direction}")
        report_ratio("  memcpy / first hand-off, 64 MiB", m["memcpy"], large, ">= 500")
        report_ratio("  the same with cold caches", m["memcpy"], m[f"{direction} cold"])
        report_ratio(
            "  the same as a mean, with collections", m["memcpy"], m[f"{direction} large mean"]
        )
        report_ratio("  first hand-off, 64 MiB / 4 KiB", large, m[f"{direction} small"], "<= 1.5")
        report("  resident memory added by sharing 1 GiB, %", m[f"{direction} resident"], "<= 1")
    copy = min(m["usual 4 KiB"], m["best 4 KiB"])
    usual, best = duration(m["usual 4 KiB"]), duration(m["best 4 KiB"])
    print(f"  JPype's copies of 4 KiB: usual {usual}, best {best}")
    for backend in ("jvm", "arrow"):
        again = m[f"again {backend}"]
        report_ratio(
            f'"{backend}" tensor already shared / the faster of those', again, copy, "<= 1"
        )
    report_ratio("forward, Python tensors / Java tensors", m["forward"], m["forward Java"], "<= 3")
    report_ratio("forward, Python tensors / bare JPype", m["forward"], m["forward bare"], "<= 3")


if __name__ == "__main__":
    print(json.dumps(measure())) if sys.argv[1:] else main()

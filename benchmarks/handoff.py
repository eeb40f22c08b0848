"""Handing a tensor over, beside a memcpy and JPype's copies. Medians of five processes."""

import json
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import jpype
import jpype.nio
import numpy as np

import pyboof as pb
from benchmarks import timing
from benchmarks.timing import GIB, KIB, MIB, report, report_ratio, side_by_side
from tools import java_build

PROCESSES = 5
TENSORS = 41
FRAME = (1080, 1920, 3)


def stock(size: int) -> Any:
    return jpype.JClass("deepboof.tensors.Tensor_F32")(size // 4)


def best_copies(size: int) -> tuple[Callable[[], object], Callable[[], object]]:
    """JPype at its best, into and out of a float[]: bulk calls on a direct buffer made earlier."""
    order = jpype.JClass("java.nio.ByteOrder").nativeOrder()
    floats = jpype.nio.convertToDirectBuffer(np.ones(size // 4, "f4")).order(order).asFloatBuffer()
    array = stock(size).d
    return lambda: floats.get(0, array), lambda: floats.put(0, array)


def take(tensor: Any) -> None:
    pb.tensor(tensor).to_numpy()


def first_hand_offs(size: int) -> float:
    """The median time to take, and release, a Java tensor that has never been shared."""
    times = []
    for tensor in [stock(size) for _ in range(TENSORS)]:
        start = time.perf_counter()
        pb.tensor(tensor).to_numpy()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def with_cold_caches(memcpy: Callable[[], object]) -> dict[str, float]:
    """Each is timed straight after a copy of 64 MiB."""
    copy, hand_offs, copies = best_copies(4 * KIB)[1], [], []
    for tensor in [stock(4 * KIB) for _ in range(TENSORS)]:
        memcpy()
        hand_offs.append(timing.once(take, tensor))
        memcpy()
        copies.append(timing.once(copy))
    return {"cold": statistics.median(hand_offs), "cold copy": statistics.median(copies)}


def resident_growth() -> float:
    tensor = stock(GIB)
    before = timing.memory_mib()
    view = pb.tensor(tensor).to_numpy()
    return (timing.memory_mib() - before) * MIB / view.nbytes * 100


def warm_calls() -> dict[str, Callable[[], object]]:
    x, y = pb.zeros((1, 1), backend="jvm"), pb.zeros((1, 1), backend="jvm")
    java_x, java_y, theirs = x.to_java(), y.to_java(), stock(4 * KIB)
    large = stock(64 * MIB)
    heap, native = pb.zeros(KIB, backend="jvm"), pb.zeros(KIB)
    layer = jpype.JClass("deepboof.impl.forward.standard.ActivationReLU_F32")()
    layer.initialize(1)
    image = jpype.JClass("boofcv.struct.image.InterleavedU8")(FRAME[1], FRAME[0], FRAME[2])
    kind = type(image)
    into, out_of = best_copies(4 * KIB)
    is_null = jpype.JClass("java.util.Objects").isNull
    return {
        "bare call": lambda: is_null(theirs),
        "copy in": into,
        "copy out": out_of,
        # Nothing is kept from one of these to the next, so each is a first hand-off.
        "take": lambda: pb.tensor(theirs).to_numpy(),
        "take large": lambda: pb.tensor(large).to_numpy(),
        "give jvm": lambda: heap[:].to_java(),
        "give arrow": lambda: native[:].to_java(),
        "forward": lambda: layer.forward(x, y),
        # JPype's own method, without the wrapper that pyboof adds to explain type errors.
        "forward bare": lambda: layer._pyboof_forward(java_x, java_y),
        "frame": lambda: pb.tensor(image).to_java(kind),
    }


def measure() -> dict[str, float]:
    pb.start_jvm("-Xmx8g", classpath=java_build.resolve("boofcv12"))
    source, target = np.ones(16 * MIB, "f4"), np.ones(16 * MIB, "f4")

    def memcpy() -> None:
        np.copyto(target, source)

    calls = warm_calls()
    side_by_side(*calls.values(), calls=5000)  # Lets both JIT compilers settle.
    results = dict(zip(calls, side_by_side(*calls.values(), calls=5000), strict=True))
    (results["memcpy"],) = side_by_side(memcpy)
    results["frame copies"] = sum(side_by_side(*best_copies(int(np.prod(FRAME)))))
    results |= {"large": first_hand_offs(64 * MIB), "small": first_hand_offs(4 * KIB)}
    return results | with_cold_caches(memcpy) | {"resident": resident_growth()}


def main() -> None:
    m = timing.medians(timing.in_process("benchmarks.handoff", "one") for _ in range(PROCESSES))
    copy = min(m["copy in"], m["copy out"])
    report_ratio("Java to Python / JPype's best copy of 4 KiB", m["take"], copy, "<= 1")
    report_ratio("  timed singly, on tensors never shared", m["small"], copy, "<= 1.5")
    report_ratio("  the one call through JPype that it needs", m["bare call"], copy)
    report_ratio("memcpy / Java to Python, 64 MiB", m["memcpy"], m["take large"], ">= 3000")
    report_ratio("  timed singly, on tensors never shared", m["memcpy"], m["large"], ">= 1500")
    report_ratio("Java to Python / that copy, with cold caches", m["cold"], m["cold copy"], "<= 1")
    report("resident memory added by sharing 1 GiB, %", m["resident"], "<= 1")
    for backend in ("jvm", "arrow"):
        report_ratio(
            f'a new "{backend}" view to Java / that copy', m[f"give {backend}"], copy, "<= 3"
        )
    report_ratio("forward, Python tensors / bare JPype", m["forward"], m["forward bare"], "<= 2")
    report_ratio(
        "best copy / sharing a 1080p frame, there and back", m["frame copies"], m["frame"], ">= 50"
    )


if __name__ == "__main__":
    print(json.dumps(measure())) if sys.argv[1:] else main()

"""Tensor operations beside the same ones in NumPy."""

import itertools
import timeit
from functools import partial

import numpy as np

import pyboof as pb
from benchmarks.timing import MIB, report, report_ratio, side_by_side

BACKENDS = ("arrow", "jvm")
OPERATIONS = {
    "t.get((1, 2, 3))": "a[1, 2, 3]",
    "t.get(45)": "a.item(45)",
    "t.set((1, 2, 3), 1.5)": "a[1, 2, 3] = 1.5",
    "t.set(45, 1.5)": "a.flat[45] = 1.5",
    "t[1:3]": "a[1:3]",
    "t[1:3, 2, ::2]": "a[1:3, 2, ::2]",
}
BATCH_OPERATIONS = ("x + step", "x.__isub__(step)", "x[chosen]")


def main() -> None:
    values = np.ones(16 * MIB, "float32")
    for origin, backend in itertools.permutations(BACKENDS):
        source, target = (
            pb.tensor(values, backend=origin, copy=True),
            pb.zeros(values.shape, backend=backend),
        )
        memcpy = partial(np.copyto, values.copy(), values)
        times = side_by_side(partial(target.copy_from, source), memcpy)
        report_ratio(f"copy_from {origin} to {backend} / memcpy, 64 MiB", *times, "<= 1.1")
    source = pb.tensor(values)
    for backend, dtype in itertools.product(BACKENDS, ("float64", "int32", "uint8")):
        times = side_by_side(
            partial(source.to, dtype, backend=backend), partial(values.astype, dtype)
        )
        report_ratio(f"cast to a new {dtype} on {backend} / astype", *times, "<= 1.1")
        out = pb.zeros(values.shape, dtype, backend=backend)
        numpy_cast = partial(np.copyto, np.ones(values.shape, dtype), values, casting="unsafe")
        times = side_by_side(partial(source.to, out=out), numpy_cast)
        report_ratio(f"cast into a {dtype} on {backend} / copyto", *times, "<= 1.1")
    for backend, pair in itertools.product(BACKENDS, OPERATIONS.items()):
        names = {"t": pb.zeros((4, 5, 6), backend=backend), "a": np.zeros((4, 5, 6), "float32")}
        timers = [partial(timeit.Timer(code, globals=names).timeit, 10_000) for code in pair]
        ours, theirs = side_by_side(*timers)
        report(f"{pair[0]} on {backend}, µs more than NumPy", (ours - theirs) * 100, "<= 1.5")
    batch = np.ones((4096, 1024), "float32")
    operands = {"step": batch[0].copy(), "chosen": np.random.default_rng(0).permutation(len(batch))}
    for backend, code in itertools.product(BACKENDS, BATCH_OPERATIONS):
        timers = [
            partial(timeit.Timer(code, globals={"x": x, **operands}).timeit, 1)
            for x in (pb.tensor(batch, backend=backend, copy=True), batch)
        ]
        report_ratio(f"{code} on {backend} / NumPy, 16 MiB", *side_by_side(*timers))


if __name__ == "__main__":
    main()

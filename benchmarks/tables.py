"""One Arrow batch of floats each way: 1 GiB beside 1 MiB, and beside Arrow Java's C interface."""

from typing import Any

import jpype
import numpy as np
import pyarrow as pa

import pyboof as pb
from benchmarks.timing import GIB, MIB, report_ratio, side_by_side
from tools import java_build


def main() -> None:
    pb.start_jvm(classpath=java_build.resolve("arrow") + java_build.resolve("test"))
    python, arrow = jpype.JClass("pyboof.Python"), jpype.JPackage("org").apache.arrow
    allocator = arrow.memory.RootAllocator()
    tables = [pa.table({"x": np.zeros(size // 4, "float32")}) for size in (GIB, MIB)]
    globals()["table_at"] = tables.__getitem__
    table_at, count = (
        python.function("__main__:table_at"),
        python.function("builtins:len").byValue(),
    )

    def to_java(index: int) -> Any:
        reader = table_at.callAs(arrow.vector.ipc.ArrowReader, index)
        reader.loadNextBatch()
        return reader

    def by_c_interface() -> None:
        with arrow.c.ArrowArrayStream.allocateNew(allocator) as stream:
            tables[0].to_reader()._export_to_c(stream.memoryAddress())
            with arrow.c.Data.importArrayStream(allocator, stream) as reader:
                reader.loadNextBatch()

    large, small, theirs = side_by_side(
        lambda: to_java(0).close(), lambda: to_java(1).close(), by_c_interface, calls=10
    )
    report_ratio("a batch of 1 GiB to Java / one of 1 MiB", large, small)
    report_ratio("the same / Arrow Java's importer", large, theirs)
    with to_java(0) as one, to_java(1) as other:
        roots = [[reader.getVectorSchemaRoot()] for reader in (one, other)]
        times = side_by_side(lambda: count.call(roots[0]), lambda: count.call(roots[1]), calls=100)
    report_ratio("a batch of 1 GiB to Python / one of 1 MiB", *times)


if __name__ == "__main__":
    main()

"""examples/java-spark beside the same function in PySpark's mapInArrow, on two executors."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyspark
from pyspark.sql import SparkSession, functions

from benchmarks.timing import report_ratio, side_by_side
from tools import java_build

EXAMPLE = java_build.ROOT / "examples" / "java-spark"
HOME = Path(pyspark.__file__).parent
ROWS = 100_000
SETTINGS = {
    "spark.master": "local-cluster[2,1,2048]",
    "spark.driver.host": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.executor.memory": "2g",
    "spark.scheduler.minRegisteredResourcesRatio": "1",
}
VARIABLES = {
    "SPARK_HOME": str(HOME),
    "SPARK_LOCAL_IP": "127.0.0.1",
    "PYSPARK_PYTHON": sys.executable,
    "PYBOOF_PYTHON": sys.executable,
    "OPENBLAS_NUM_THREADS": "1",
}


def build_example(folder: Path) -> Path:
    jars = [*java_build.packaged_jars(), *sorted(HOME.glob("jars/*.jar"))]
    sources, classes, jar = (
        sorted(EXAMPLE.rglob("*.java")),
        folder / "classes",
        folder / "scoring.jar",
    )
    java_build.javac(sources, jars, classes, "-proc:none")
    contents = ["-C", classes, ".", "-C", EXAMPLE, "python/churn.py"]
    subprocess.run([java_build.jdk_tool("jar"), "cf", jar, *contents], check=True)
    return jar


def compare(spark: Any) -> None:
    def in_python(batches: Iterator[Any]) -> Iterator[Any]:
        import churn

        for batch in batches:
            rows = batch["features"].flatten().to_numpy().reshape(len(batch), -1)
            yield pa.record_batch({"id": batch["id"], "chance": churn.chances(rows).astype(float)})

    features = "transform(sequence(1, 1024), i -> cast(sin(id * i) as float)) as features"
    frame = spark.range(ROWS, numPartitions=4).selectExpr("id", features).localCheckpoint()
    by_java = pyspark.sql.DataFrame(spark._jvm.example.Scoring.score(frame._jdf), spark)
    by_python = frame.mapInArrow(in_python, "id long, chance double")

    def total(scored: Any) -> float:
        return scored.agg(functions.sum("chance")).first()[0]

    assert abs(total(by_java) - total(by_python)) < 1e-6 * ROWS
    times = side_by_side(lambda: total(by_java), lambda: total(by_python), rounds=5)
    report_ratio("scoring rows of 4 KiB from Java / mapInArrow", *times, "<= 0.8")


def main() -> None:
    os.environ.update(VARIABLES)
    with tempfile.TemporaryDirectory() as folder:
        jars = [build_example(Path(folder)), *java_build.packaged_jars()]
        files = {"spark.jars": ",".join(map(str, jars))}
        with SparkSession.builder.config(map=SETTINGS | files).getOrCreate() as spark:
            spark.sparkContext.addPyFile(str(EXAMPLE / "python" / "churn.py"))
            compare(spark)


if __name__ == "__main__":
    main()

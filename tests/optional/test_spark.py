"""Real Spark, with two executor processes on loopback."""

import os
import sys
import time

import numpy as np
import pyspark
import pytest
from pyspark.sql import SparkSession, functions
from support import ROOT
from test_examples import blocks

from pyboof import nn

ROWS = np.random.default_rng(0).normal(size=(400, 1, 4, 4)).astype("float32")


@pytest.fixture(scope="module")
def spark():
    os.environ.update(
        SPARK_HOME=os.path.dirname(pyspark.__file__),
        SPARK_LOCAL_IP="127.0.0.1",
        PYSPARK_PYTHON=sys.executable,
    )
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.sql.execution.arrow.maxRecordsPerBatch": "16",
        "spark.scheduler.minRegisteredResourcesRatio": "1",
    }
    builder = SparkSession.builder.master("local-cluster[2,1,1024]").config(map=settings)
    with builder.getOrCreate() as session:
        yield session


def builder(log=None):
    def build():
        if log is not None:
            with open(log, "a") as file:
                print(os.getpid(), file=file)
            time.sleep(2)  # Leaves tasks for the other executor.
        random = np.random.default_rng(1)
        first = [nn.conv2d(random.normal(size=(2, 1, 3, 3))), nn.relu()]
        return nn.sequential((1, 4, 4), [*first, nn.linear(random.normal(size=(3, 8)))])

    return build


def test_two_executors_match_one_process_and_build_once_each(spark, tmp_path):
    rows = [(i, f"row {i}", None if i % 50 == 7 else row.tolist()) for i, row in enumerate(ROWS)]
    schema = "id long, name string, x array<array<array<float>>>"
    frame = spark.createDataFrame(rows, schema).repartition(8)
    result = sorted(nn.map_column(frame, builder(tmp_path / "builds"), "x", "y").collect())
    expected = builder()()(ROWS).tolist()
    assert [tuple(row) for row in result] == [
        (*row, None if row[2] is None else y) for row, y in zip(rows, expected, strict=True)
    ]
    workers = (tmp_path / "builds").read_text().split()
    assert len(workers) == len(set(workers)) == 2


def test_flat_rows_and_errors(spark):
    frame = spark.createDataFrame([(row.ravel().tolist(),) for row in ROWS[:5]], "x array<double>")
    result = [row.output for row in nn.map_column(frame, builder(), "x").collect()]
    assert result == builder()()(ROWS[:5]).tolist()
    with pytest.raises(ValueError, match=r"\['x'\]"):
        nn.map_column(frame, builder(), "absent")
    with pytest.raises(TypeError, match="function that builds"):
        nn.map_column(frame, builder()(), "x")
    short = frame.select(functions.slice("x", 1, 3).alias("x"))
    with pytest.raises(Exception, match=r"rows of shape \(1, 4, 4\)"):
        nn.map_column(short, builder(), "x").collect()


def test_the_manuals_example(spark):
    (block,) = [b for b in blocks(ROOT / "docs" / "networks.md", "python") if "pyspark" in b]
    names = {}
    exec(block, names)
    assert names["scored"].first().scores == [3.0]

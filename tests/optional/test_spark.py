"""Real Spark, with two executor processes on loopback."""

import os
import sys
import time

import numpy as np
import onnx
import pyarrow.parquet as pq
import pyspark
import pytest
from pyspark.ml.linalg import Vectors
from pyspark.sql import SparkSession, functions
from support import ROOT
from support.onnx_cases import CLASSIFIER, NAMED
from test_examples import blocks

import pyboof as pb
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


def test_names_with_dots_and_fields_of_structs(spark):
    frame = spark.sql(
        "select 1 as `a.b`, struct(array(1f, 2f) as x) as s, array(3f, 4f) as `c``.d`"
    )

    def build():
        return nn.sequential(2, [nn.linear([[1, 1]])])

    scored = nn.map_column(nn.map_column(frame, build, "s.x", "y.1"), build, "c`.d")
    assert scored.columns == ["a.b", "s", "c`.d", "y.1", "output"]
    assert tuple(scored.first())[3:] == ([3], [7])


def test_ml_vectors_in_frames_and_folders(spark, tmp_path):
    rows = [(0, Vectors.dense(1, 2, 3)), (1, Vectors.sparse(3, [1], [5]))]
    frame = spark.createDataFrame(rows, ["label", "features"])
    frame.write.partitionBy("label").parquet(str(tmp_path / "in"))
    loaded = pb.load(tmp_path / "in", ["features", "label"])
    assert [t.tolist() for t in loaded.values()] == [[[1, 2, 3], [0, 5, 0]], [0, 1]]

    def build():
        return nn.sequential(3, [nn.linear([[1, 1, 1]])])

    expected = [(*rows[0], [6]), (*rows[1], [5])]
    assert sorted(map(tuple, nn.map_column(frame, build, "features").collect())) == expected
    frame.coalesce(1).write.parquet(str(tmp_path / "one"))
    table = pq.read_table(next((tmp_path / "one").glob("*.parquet")))
    pb.save(tmp_path / "out.parquet", nn.map_column(table, build, "features"))
    assert (
        sorted(map(tuple, spark.read.parquet(str(tmp_path / "out.parquet")).collect())) == expected
    )
    pb.save(tmp_path / "lists.parquet", ROWS[:1], lists=True)
    assert spark.read.parquet(str(tmp_path / "lists.parquet")).first().x == ROWS[0].tolist()


def test_the_manuals_example(spark):
    (block,) = [b for b in blocks(ROOT / "docs" / "predict.md", "python") if "pyspark" in b]
    names = {}
    exec(block, names)
    assert names["scored"].first().scores == [3.0]


def test_a_model_scores_ordinary_columns(spark, tmp_path):
    onnx.save(CLASSIFIER, tmp_path / "classifier.onnx")
    onnx.save(NAMED, tmp_path / "named.onnx")
    rows = [(1.0, "Oslo", 5, 2.0), (None, "😀", 6, 1.0), (3.0, None, None, 0.0)]
    frame = spark.createDataFrame(rows, "price double, city string, count long, `a.b` float")
    scored = nn.map_column(frame, nn.Model(tmp_path / "named.onnx")).collect()
    assert str([row[4:] for row in scored]) == str(
        [(2.0, "Oslo", -5), (float("nan"), "😀", -6), (None, None, None)]
    )
    features = ["count", "a.b", "count", "count"]
    scored = nn.map_column(frame, nn.Model(tmp_path / "classifier.onnx"), features).collect()
    assert [row.label for row in scored] == [43211504, 43211504, None]
    assert scored[0].chances == [-5, -2, -5, -5]


def test_other_columns_may_be_times(spark):
    frame = spark.sql("select 1.0d as a, 2.0d as b, timestamp'2024-01-01 12:00' as seen")
    (row,) = nn.map_column(frame, lambda: nn.sequential(2, [nn.relu()]), ["a", "b"]).collect()
    assert (row.seen, row.output) == (frame.first().seen, [1, 2])

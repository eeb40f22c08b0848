"""examples/java-spark under spark-submit, with executors that are processes of their own."""

import runpy

import java_build
import numpy as np
import pyarrow.parquet as pq
from support import run

import pyboof as pb
from benchmarks import spark


def test_the_example_scores_inside_the_executors(tmp_path):
    rows = np.random.default_rng(1).normal(size=(1500, 1024)).astype("float32")
    (tmp_path / "in").mkdir()
    for number, ids in enumerate(np.array_split(np.arange(len(rows)), 2)):
        pb.save(
            tmp_path / "in" / f"{number}.parquet", {"id": ids, "features": rows[ids]}, lists=True
        )
    settings = [word for item in spark.SETTINGS.items() for word in ("--conf", "=".join(item))]
    jars = ",".join(map(str, java_build.packaged_jars()))
    program = ["--class", "example.Scoring", "--jars", jars, spark.build_example(tmp_path)]
    command = [spark.HOME / "bin" / "spark-submit", *settings, *program]
    run([*command, tmp_path / "in", tmp_path / "out"], cwd=tmp_path, timeout=280, **spark.VARIABLES)
    scored = pq.read_table(tmp_path / "out").sort_by("id")
    expected = runpy.run_path(spark.EXAMPLE / "python" / "churn.py")["chances"](rows)
    assert scored["id"].to_pylist() == list(range(len(rows)))
    np.testing.assert_allclose(scored["chance"], expected, atol=1e-5)

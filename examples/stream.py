"""Streams a Parquet column through a network into an Arrow file, in bounded memory."""

import argparse
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from tqdm import tqdm

import pyboof as pb
from pyboof import nn

OUTPUTS = 10


def build(row_shape: pb.Shape) -> nn.Network:
    """Put your own network here. This one has random weights."""
    weights = np.random.default_rng(0).normal(size=(OUTPUTS, row_shape.size))
    return nn.sequential(row_shape, [nn.linear(weights), nn.relu()])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="a Parquet file")
    parser.add_argument("target", type=Path, help="the Arrow file to write")
    parser.add_argument("--column", help="needed if several columns hold tensors")
    parser.add_argument("--batch-size", type=int, default=1024)
    arguments = parser.parse_args()

    batches = pb.iter_batches(arguments.source, arguments.column, batch_size=arguments.batch_size)
    schema = pa.schema({"scores": pa.fixed_shape_tensor(pa.float32(), [OUTPUTS])})
    partial, network = arguments.target.with_name(f".{arguments.target.name}.partial"), None
    with (
        pa.ipc.new_file(partial, schema) as writer,
        tqdm(total=pq.read_metadata(arguments.source).num_rows, unit=" rows") as progress,
    ):
        for batch in batches:
            network = network or build(pb.Shape(batch.shape[1:]))
            writer.write_batch(pa.record_batch([network(batch).to_arrow()], schema))
            progress.update(len(batch))
    partial.replace(arguments.target)


if __name__ == "__main__":
    main()

"""Streams a Parquet column through a network into another file, in bounded memory."""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from tqdm import tqdm

import pyboof as pb
from pyboof import nn

OUTPUTS = 10


def build(row_shape: pb.Shape) -> nn.Network:
    """Put your own network here. This one has random weights."""
    weights = np.random.default_rng(0).normal(size=(OUTPUTS, row_shape.size))
    return nn.sequential(row_shape, [nn.linear(weights), nn.relu()])


def scored(batches: Iterator[pb.Tensor], progress: tqdm) -> Iterator[dict[str, pb.Tensor]]:
    network = None
    for batch in batches:
        network = network or build(pb.Shape(batch.shape[1:]))
        yield {"scores": network(batch)}
        progress.update(len(batch))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="a Parquet file")
    parser.add_argument("target", type=Path, help="the file to write")
    parser.add_argument("--column", help="needed if several columns hold tensors")
    parser.add_argument("--batch-size", type=int, default=1024)
    arguments = parser.parse_args()

    batches = pb.iter_batches(arguments.source, arguments.column, batch_size=arguments.batch_size)
    with tqdm(total=pq.read_metadata(arguments.source).num_rows, unit=" rows") as progress:
        pb.save(arguments.target, scored(batches, progress))


if __name__ == "__main__":
    main()

"""BoofCV blurs the rows of a batch in place, and a network then reads that very batch.

BoofCV does not come with pyboof, so name its jars: python examples/filter_batch.py "folder/*"
"""

import sys

import jpype
import numpy as np

import pyboof as pb
from pyboof import nn


def main() -> None:
    pb.start_jvm(classpath=sys.argv[1:])
    blur = jpype.JClass("boofcv.alg.filter.blur.BlurImageOps")
    noise = np.random.default_rng(0).random((8, 1, 32, 32))
    batch = pb.tensor(noise, "float32", backend="jvm")
    scratch = pb.zeros((32, 32), backend="jvm")

    # The mean of the steps upwards from each pixel to its right-hand neighbour.
    steps = [nn.conv2d([[[[-1, 1]]]]), nn.relu(), nn.linear(np.full((1, 32 * 31), 1 / (32 * 31)))]
    roughness = nn.sequential((1, 32, 32), steps)

    print(f"roughness before: {np.mean(roughness(batch)):.4f}")
    for image in batch:
        blur.gaussian(image[0], image[0], -1.0, 3, scratch)  # Each tensor becomes a GrayF32.
    print(f"roughness after: {np.mean(roughness(batch)):.4f}")


if __name__ == "__main__":
    main()

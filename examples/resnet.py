"""Scores a Parquet column of images with a pretrained ResNet-18, in batches on the Java heap.

It needs the "examples" and "onnx" extras, and: pip install timm onnxscript
With no file given, it scores two photographs that come with scikit-learn.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import timm
import torch
from PIL import Image, ImageOps
from sklearn.datasets import load_sample_images
from timm.data import ImageNetInfo

import pyboof as pb
from pyboof import nn

MODEL, SIDE = "resnet18.a1_in1k", 224


class Classifier(torch.nn.Module):
    """From pixels of 0 to 255, as (height, width, RGB), to ImageNet's probabilities."""

    def __init__(self) -> None:
        super().__init__()
        self.resnet = timm.create_model(MODEL, pretrained=True)
        self.mean = torch.tensor(self.resnet.pretrained_cfg["mean"])
        self.deviation = torch.tensor(self.resnet.pretrained_cfg["std"])

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        normalised = (pixels / 255 - self.mean) / self.deviation
        return self.resnet(normalised.permute(0, 3, 1, 2)).softmax(dim=1)


def export(path: Path) -> None:
    """The file fixes the batch size at 1, and the loaded network still takes any."""
    torch.onnx.export(Classifier().eval(), (torch.zeros(1, SIDE, SIDE, 3),), path, verbose=False)


def save_samples(path: Path) -> None:
    photographs = [Image.fromarray(pixels) for pixels in load_sample_images().images]
    squares = np.stack([ImageOps.fit(photograph, (SIDE, SIDE)) for photograph in photographs])
    pb.save(path, {"image": pb.tensor(squares, "float32")})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", nargs="?", help=f"a file of ({SIDE}, {SIDE}, 3) images")
    parser.add_argument("--column", default="image")
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        export(model := Path(scratch, "resnet18.onnx"))
        network, labels = nn.load(model), ImageNetInfo()
        if (source := arguments.source) is None:
            save_samples(source := Path(scratch, "images.parquet"))
        # To Java each batch is a DeepBoof tensor. onnxruntime reads a float32 one in place.
        for batch in pb.iter_batches(source, arguments.column, batch_size=32, backend="jvm"):
            for scores in network(batch).to_numpy():
                print(f"{scores.max():6.1%}  {labels.index_to_description(int(scores.argmax()))}")


if __name__ == "__main__":
    main()

"""Tensors and tables in files."""

from pyboof._files.read.batches import iter_batches
from pyboof._files.read.load import load
from pyboof._files.write.save import save

__all__ = ["iter_batches", "load", "save"]

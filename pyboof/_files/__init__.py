"""Tensors and tables in files."""

from pyboof._files.batching import iter_batches
from pyboof._files.loading import load
from pyboof._files.saving import save

__all__ = ["iter_batches", "load", "save"]

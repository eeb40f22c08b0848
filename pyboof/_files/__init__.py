"""Tensors in files."""

from pyboof._files.api import iter_batches, load, save

__all__ = ["iter_batches", "load", "save"]

"""Finds the elements in anything that `tensor()` accepts."""

from pyboof._sources.find import find_source
from pyboof._sources.values import SCALARS

__all__ = ["SCALARS", "find_source"]

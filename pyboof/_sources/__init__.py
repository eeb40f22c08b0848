"""Finds the elements in anything that `tensor()` accepts."""

from pyboof._sources.find import find_source

__all__ = ["find_source"]

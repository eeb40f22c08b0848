"""Python objects that Java holds."""

import functools
from typing import Any

import jpype

from pyboof._jvm.native import _native

_class = functools.cache(jpype.JClass)


def handle(value: object) -> Any:
    """A Handle.java, which keeps the value alive."""
    return _class("pyboof.internal.handoff.Handle")(_native.new_handle(value))

"""What benchmarks/java/calls has Python do: write one element, so that Java sees it."""

from typing import Any

import numpy as np


def nothing() -> None:
    pass


def write(tensor: Any) -> None:
    tensor.to_numpy()[0] = 1


def write_bytes(data: bytes) -> bytes:
    """For a bridge that hands over a copy, and takes one back."""
    values = np.frombuffer(data, "float32").copy()
    values[0] = 1
    return values.tobytes()


def write_through_a_buffer(array: Any) -> None:
    """For a bridge that shows a copy of the array as a buffer, and writes single elements."""
    array[0] = float(np.frombuffer(array, "float32")[1]) + 1


def write_in_place(values: Any) -> None:
    """For a bridge whose direct buffer Java fills and drains."""
    values[0] = 1


def bare_proxy() -> Any:
    import jpype

    return jpype.JObject(
        jpype.JProxy("java.lang.Runnable", dict={"run": nothing}), "java.lang.Runnable"
    )

"""What the programs in benchmarks/java have Python do."""

from types import SimpleNamespace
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


def write_every_second(tensor: Any) -> None:
    values = tensor.to_numpy()
    values[2::2] += 1
    values[0] = 1


def count() -> None:
    """About 10 ms of pure Python."""
    sum(number % 7 for number in range(300_000))


def frame(length: int) -> Any:
    return np.ones(length, "float32")


def crop(tensor: Any) -> Any:
    return np.asarray(tensor)[1:]


def arrow_slice(length: int) -> Any:
    import pyarrow as pa
    import pyarrow.compute as pc

    return pc.negate(pa.array(frame(length))).slice(0, 10)


def polars_slice(length: int) -> Any:
    import polars as pl

    return (pl.Series(frame(length)) * 2).slice(0, 10)


def holder(length: int) -> object:
    return SimpleNamespace(values=frame(length))


_NUMBERS = [i * 1000 for i in range(1000)]
_STRINGS = [f"word {i}" for i in range(1000)]
_RECORDS = [{"id": i, "name": f"word {i}", "score": i / 2} for i in range(1000)]
_MAP = {f"key {i}": i for i in range(20)}


def numbers() -> object:
    return _NUMBERS


def strings() -> object:
    return _STRINGS


def records() -> object:
    return _RECORDS


def map() -> object:
    return _MAP


def take(value: object) -> None:
    if type(value) not in (list, dict):
        raise TypeError(f"a {type(value)} is not Python's own")


def take_views(kind: str, view: Any) -> None:
    """For a bridge that passes views of Java's collections."""
    if kind == "records":
        take([{key: row[key] for key in row} for row in view])
    else:
        take({key: view[key] for key in view} if kind == "map" else list(view))


def serve_pemja(kind: str, view: Any) -> object:
    if view is None:
        return globals()[kind]()
    if kind == "records":
        return take([{each.getKey(): each.getValue() for each in row.entrySet()} for row in view])
    return take(
        {e.getKey(): e.getValue() for e in view.entrySet()} if kind == "map" else list(view)
    )

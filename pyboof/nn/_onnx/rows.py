"""Runs a model on any number of rows, having checked that axis 0 is its rows.

Plan.java does the same, and tests/test_onnx_cases.py holds the two to one table of cases.
"""

import math
import sys
import warnings
from typing import NamedTuple

import numpy as np

from pyboof._core import memory
from pyboof._core.dtypes import Array, DType
from pyboof.nn._onnx.model import Model
from pyboof.nn._onnx.sessions import RunFailed

Feed = dict[str, Array]
"""The same number of rows for each input, by its name in the graph."""

ANY_BATCH = range(1, sys.maxsize)

_TRIED_ROWS = 3
_SEARCHED_ROWS = 256
_TOLERANCE, _FLOAT16_TOLERANCE = 1e-3, 1e-2
"""As a share of a row's largest value. Sums in another order stay well below it."""


class Plan(NamedTuple):
    """What trial runs have shown, since what a file says of its outputs is often wrong."""

    gives: list[tuple[int, ...]]
    """For each output, the shape of a row."""
    batches: range = ANY_BATCH
    """The numbers of rows that one run may have."""
    keeps_axes: bool = True
    """False if the batch axis, or another of length 1, is squeezed away in some runs."""
    is_checked: bool = True
    """False if the trial had only one distinct row, and so could not see rows affect each other."""


def made_up(row: tuple[int, ...], dtype: DType) -> Array:
    """Three rows of different ranges. No value is under 1, since a model may divide by one."""
    values = memory.allocate((_TRIED_ROWS, math.prod(row)), dtype)
    for number, each in enumerate(values):
        pattern = 1 + (np.arange(11) * 7 + 3 * number) % 11 / 11 * 3**number
        each[:] = np.resize(pattern.astype(dtype), each.size)
    return values.reshape(_TRIED_ROWS, *row)


def squeezed(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(length for length in shape if length != 1)


def _count(feed: Feed) -> int:
    return len(next(iter(feed.values())))


def _padded(feed: Feed, least: int) -> Feed:
    """The last row is repeated, since a model may be undefined on zeros."""
    if (count := _count(feed)) >= least:
        return feed
    padded = {}
    for name, rows in feed.items():
        allocate = np.empty if rows.dtype.hasobject else memory.allocate
        padded[name] = allocate((least, *rows.shape[1:]), rows.dtype)
        padded[name][:count], padded[name][count:] = rows, rows[-1:]
    return padded


def _distinct(feed: Feed) -> list[int]:
    """The places of the first few rows that differ from each other."""
    places: dict[tuple[object, ...], int] = {}
    for place in range(min(_count(feed), _SEARCHED_ROWS)):
        parts = (rows[place : place + 1] for rows in feed.values())
        key = tuple(tuple(x.flat) if x.dtype.hasobject else x.tobytes() for x in parts)
        places.setdefault(key, place)
        if len(places) == _TRIED_ROWS:
            break
    return list(places.values())


def _agree(one: Array, other: Array) -> bool:
    if one.size != other.size or one.dtype.kind != "f":
        return np.array_equal(one.ravel(), other.ravel())
    share = _FLOAT16_TOLERANCE if one.dtype == np.float16 else _TOLERANCE
    one, other = one.ravel().astype(np.float64), other.ravel().astype(np.float64)
    largest = np.abs(one[np.isfinite(one)]).max(initial=0)
    return np.allclose(one, other, rtol=0, atol=share * max(largest, _TOLERANCE), equal_nan=True)


def _is_rows_along(axis: int, together: Array, apart: list[Array], batch: int) -> bool:
    """Whether each row gave the same alone, in a run of `batch` rows, as beside the others."""
    if together.shape[axis] < len(apart):
        return False
    alone = apart if batch == 1 else [np.take(result, [0], axis) for result in apart]
    return all(_agree(row, np.take(together, [place], axis)) for place, row in enumerate(alone))


def not_rows(name: str, shape: tuple[int, ...], count: int) -> ValueError:
    return ValueError(
        f"its output {name!r} has shape {shape} for a batch of {count}, and that is not one row "
        "for each row of input, with the batch as axis 0. Export it so, or call it as an nn.Model."
    )


class Rows:
    def __init__(self, model: Model, plan: Plan | None = None) -> None:
        self._model, self.plan = model, plan
        sizes = {port.shape[0] for port in model._inputs if port.shape and port.shape[0]}
        if len(sizes) > 1 or not model._inputs or any(port.shape == () for port in model._inputs):
            raise ValueError(
                f"its inputs have no axis of rows in common. {model._listing()} Call it directly."
            )
        self._fixed = sizes.pop() if sizes else None

    def study(self, feed: Feed) -> Plan:
        """Runs a few rows together and apart. Raises RunFailed if they are no valid input."""
        run, places = self._model._run, _distinct(feed)
        least, count = self._fixed or 1, self._fixed or _TRIED_ROWS
        tried = {name: rows[places[:count]] for name, rows in feed.items()}
        apart = [
            run(_padded({name: rows[place : place + 1] for name, rows in tried.items()}, least))
            for place in range(_count(tried))
        ]
        try:
            together = run(_padded(tried, count)) if count > 1 else None
        except RunFailed:
            if self._fixed:
                raise
            together = None
        # The axis may be declared free, although a node has the traced batch of 1 built in.
        if together is None or (
            not self._fixed
            and any(
                all_.shape[:1] == (1,) and all_.size == count * one.size
                for all_, one in zip(together, apart[0], strict=True)
            )
        ):
            gives = [one.shape[one.shape[:1] == (1,) :] for one in apart[0]]
            self.plan = Plan(gives, range(1, 2), all(one.shape[:1] == (1,) for one in apart[0]))
            return self.plan
        for index, port in enumerate(self._model._outputs):
            self._check(port.name, together[index], [results[index] for results in apart])
        self.plan = Plan(
            [result.shape[1:] for result in together],
            range(count, count + 1) if self._fixed else ANY_BATCH,
            all(a.ndim == b.ndim for a, b in zip(together, apart[0], strict=True)),
            len(places) > 1,
        )
        return self.plan

    def _check(self, name: str, together: Array, apart: list[Array]) -> None:
        least, count = self._fixed or 1, self._fixed or _TRIED_ROWS
        shape, wanted = together.shape, (least, *together.shape[1:])
        # A batch of 1 may have had axes of length 1 squeezed away.
        is_shaped = all(
            one.shape == wanted
            if one.ndim == len(shape)
            else squeezed(one.shape) == squeezed(wanted)
            for one in apart
        )
        if shape[:1] != (count,) or not is_shaped:
            raise not_rows(name, shape, count)
        if _is_rows_along(0, together, apart, least):
            return
        if any(_is_rows_along(axis, together, apart, least) for axis in range(1, len(shape))):
            raise not_rows(name, shape, count)
        warnings.warn(
            f"the model's output {name!r} for one row depends on the other rows of its batch, or "
            "is random. So results will vary with how rows are batched. The usual causes are a "
            "recurrent model whose axis 0 is time, and dynamic quantisation.",
            RuntimeWarning,
            stacklevel=5,
        )

    def planned(self, feed: Feed) -> Plan:
        """The plan, which these rows complete if they can."""
        plan = self.plan
        if plan is None or (not plan.is_checked and _count(feed) > 1):
            return self.study(feed)
        return plan

    def run(self, feed: Feed, most_rows: int = sys.maxsize) -> list[Array]:
        """For each output, a row for each of the one or more rows given."""
        batches = self.planned(feed).batches
        step = max(batches[0], min(batches[-1], most_rows))
        parts = [
            self._run_once({name: x[start : start + step] for name, x in feed.items()}, batches[0])
            for start in range(0, _count(feed), step)
        ]
        return [_joined(results) for results in zip(*parts, strict=True)]

    def _run_once(self, feed: Feed, least: int) -> list[Array]:
        given, results = _count(feed), []
        count = max(given, least)
        outputs = self._model._run(_padded(feed, least))
        for port, result in zip(self._model._outputs, outputs, strict=True):
            if result.shape[:1] != (count,) and count > 1:
                raise not_rows(port.name, result.shape, count)
            results.append(result[:given] if result.shape[:1] == (count,) else result[None])
        return results


def _joined(parts: tuple[Array, ...]) -> Array:
    if len(parts) == 1:
        return parts[0]
    return np.concatenate([shaped(part, parts[0].shape[1:]) for part in parts])


def shaped(result: Array, row: tuple[int, ...]) -> Array:
    """With rows of this shape, from which its own may differ in axes of length 1."""
    if squeezed(result.shape[1:]) != squeezed(row):
        raise ValueError(
            f"the model gave shape {result.shape} for this batch, and not {(len(result), *row)}. "
            "Its output needs one row, of a fixed shape, for each row of input."
        )
    return result.reshape(len(result), *row)

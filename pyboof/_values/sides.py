"""Parts of a result that travel beside its bytes, with what Java is to make of each.

This process and a worker deliver them in different ways.
"""

from dataclasses import dataclass
from typing import Any

from pyboof._tensor import Tensor


@dataclass(frozen=True, slots=True, eq=False)
class Kept:
    """An object that stays in Python, and becomes a pyboof.Python."""

    value: object


@dataclass(frozen=True, slots=True, eq=False)
class Cast:
    """Values that become an ArrowTensor, a stock tensor or a primitive array."""

    values: Tensor
    java_type: str


@dataclass(frozen=True, slots=True, eq=False)
class Batches:
    """A RecordBatchReader that becomes an ArrowReader."""

    reader: Any

"""Keeps count of the native memory that Java holds, and says when Java should collect."""

import sys
import weakref
from collections import Counter
from collections.abc import Callable

from pyboof._core.dtypes import Array
from pyboof._jvm.process.life import life
from pyboof._jvm.sharing.ledger import Ledger

_ALLOWANCE = 256 << 20
_LARGE = 1 << 20
# A loan of a few bytes still holds Python objects. This weight collects every 16,384 loans.
_OVERHEAD = 16 << 10


class _Loan(weakref.ref):  # type: ignore[type-arg]
    """Watches the view that Java's buffers hold, through JPype's reference queue."""

    __slots__ = ("key", "whole")
    key: int
    whole: weakref.ref[Array]


class _Book:
    def __init__(self) -> None:
        self.ledger = ledger = Ledger(_ALLOWANCE, _OVERHEAD)
        self.loans: dict[int, _Loan] = {}
        loans = self.loans

        def end(loan: _Loan) -> None:
            ledger.release(loans.pop(id(loan)).key)

        self.end: Callable[[_Loan], None] = end

    def collectable_bytes(self) -> int:
        """What a Java collection could free: memory that nothing in Python but a loan holds."""
        loans = list(self.loans.values())
        total = len(loans) * _OVERHEAD
        counts = Counter(loan.key for loan in loans)
        for key, whole in {loan.key: loan.whole for loan in loans}.items():
            # Each loan is one reference to the whole array, and this call's argument is another.
            if sys.getrefcount(whole()) <= counts[key] + 1:
                total += getattr(whole(), "nbytes", 0)
        return total


_small, _large = _Book(), _Book()


def track_loan(alias: Array, whole: Array) -> bool:
    """Counts `whole` as lent until `alias`, which refers to it once, is gone. True: collect now."""
    size = whole.nbytes
    book = _large if size >= _LARGE else _small
    with life.lock:
        is_due = book.ledger.add(id(whole), size)
        loan = _Loan(alias, book.end)
        loan.key, loan.whole = id(whole), weakref.ref(whole)
        book.loans[id(loan)] = loan
    # Large arrays are few enough to look at, which spares a collection while they are all in use.
    return is_due and (book is _small or book.collectable_bytes() >= _ALLOWANCE // 2)

"""Counts what one collector holds on behalf of the other, which neither can see."""

from collections import deque


class Ledger:
    """A total of distinct items, and whether it has grown too far since its lowest point.

    Measuring from the lowest point means that memory in real use costs one collection, not one
    for each hand-off. Callers of `add` hold a lock; `release` needs none, so finalizers call it.
    """

    def __init__(self, allowance: int, overhead: int = 0) -> None:
        self._allowance, self._overhead = allowance, overhead
        self._items: dict[int, list[int]] = {}
        self._released: deque[int] = deque()
        self.release = self._released.append
        self._total = self._lowest = 0

    def total(self) -> int:
        while self._released:
            key = self._released.popleft()
            item = self._items[key]
            item[0] -= 1
            self._total -= self._overhead
            if item[0] == 0:
                self._total -= item[1]
                del self._items[key]
            if self._total < self._lowest:
                self._lowest = self._total
        return self._total

    def add(self, key: int, size: int) -> bool:
        """Counts one more use of an item. True means that it is time to collect."""
        due = self.total() - self._lowest >= self._allowance
        item = self._items.get(key)
        if item is None:
            self._items[key] = [1, size]
            self._total += size
        else:
            item[0] += 1
        self._total += self._overhead
        if due:
            self._lowest = self._total
        return due

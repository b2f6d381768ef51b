"""The best subset of each size under one judge, by forward steps, backward steps and swaps."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from harness.selectors.auto.judges import Judge, Subset


class Search:
    """A subset's cost is its loss plus its features' `surprise`: a negative log posterior.

    With many rows the loss decides. With few, a subset must earn its distance from the prior.
    """

    def __init__(self, judge: Judge, surprise: np.ndarray, depth: int) -> None:
        self._judge, self._surprise, self._depth = judge, surprise, depth
        self.best: dict[int, Subset] = {0: ()}
        self._costs: dict[int, float] = {}

    def run(
        self,
        orders: Sequence[np.ndarray],
        pairs: Sequence[tuple[int, int]],
        progress: Callable[[float], None] = lambda _: None,
    ) -> None:
        judge, best = self._judge, self.best
        for size in range(1, self._depth + 1):
            smaller, width = best[size - 1], _width(size)
            added = judge.additions(smaller)[:width]
            added += [each for each in orders[0][: 2 * size].tolist() if each not in smaller][:1]
            self._offer((*smaller, each) for each in added)
            self._offer(order[:size].tolist() for order in orders if len(order) >= size)
            for pair in ({*each} & {*judge.pool.tolist()} for each in pairs):
                self._offer([{*best[size - len(pair)], *pair}] if 0 < len(pair) <= size else [])
            progress(size / self._depth / 2)
        for size in range(self._depth - 1, 0, -1):
            larger = best[size + 1]
            self._offer({*larger} - {each} for each in judge.removals(larger)[: _width(size)])
            if 1 < size <= judge.largest_swapped:
                self._swap(size)
            progress(1 - size / self._depth / 2)

    def continued(self, size: int) -> np.ndarray:
        """The largest subset, and then what plain forward steps add to it, up to `size`."""
        order = list(self.best[self._depth])
        while len(order) < min(size, len(self._judge.pool)):
            order.append(self._judge.additions(tuple(order))[0])
        return np.array(order, np.intp)

    def _swap(self, size: int) -> None:
        for out in self._judge.removals(self.best[size])[: _width(size)]:
            rest = tuple(each for each in self.best[size] if each != out)
            if len(rest) < size:
                others = [each for each in self._judge.additions(rest) if each != out]
                self._offer((*rest, each) for each in others[: max(1, _width(size) // 2)])

    def _offer(self, subsets: Iterable[Iterable[int]]) -> None:
        for subset in (tuple(sorted(each)) for each in subsets):
            if not (size := len(subset)):
                continue
            cost = self._judge.loss(subset, self.best.get(size)) + self._surprise[[*subset]].sum()
            if size not in self._costs or cost < self._costs[size]:
                self.best[size], self._costs[size] = subset, cost


def _width(size: int) -> int:
    """How many moves of a kind to try. In a small subset each matters more, and costs less."""
    return max(1, round(8 / size**0.6))

"""From rankings and searches to the best subset of each size."""

from dataclasses import dataclass

import numpy as np

from harness.selectors.auto.judges import Subset, TreeJudge
from harness.selectors.auto.least_squares import LinearJudge
from harness.selectors.auto.rankings import (
    elimination_order,
    fused,
    interacting_pairs,
    marginal_gains,
    twins,
)
from harness.selectors.auto.sample import Sample
from harness.selectors.auto.search import Search
from harness.selectors.f_test import f_statistics
from harness.selectors.problem import Problem
from harness.selectors.selection import best_first

# Rankings are made on up to the first number of rows, and subsets are tried on up to the second.
_RANKING_ROWS, _SEARCH_ROWS = 30_000, 5_000
_TREE_POOL, _LINEAR_POOL, _LINEAR_COLUMNS = 48, 300, 800
_DEPTH = 20
_TAIL_SIZES = (30, 45, 68, 100)
_TOLERANCE = 0.01


@dataclass(frozen=True)
class Subsets:
    """`orders` grow in length, up to all the free features. Each has its best features first."""

    orders: list[np.ndarray]
    losses: np.ndarray  # on inner rows, for all but the last, as a share of that of no features
    votes: np.ndarray
    twin: np.ndarray

    def order_for(self, size: int) -> np.ndarray:
        """All the free features, starting with the best subset of that size."""
        return _distinct(next(each for each in self.orders if len(each) >= size), self.orders[-1])

    @property
    def natural_size(self) -> int:
        """The smallest that gives up little of what the best gains."""
        least = self.losses.min()
        return len(self.orders[np.argmax(self.losses <= least + _TOLERANCE * abs(1 - least))])


def find_subsets(problem: Problem, seed: int) -> Subsets:
    large = Sample.of(problem, _RANKING_ROWS, seed)
    sample, free, kept = large.at_most(_SEARCH_ROWS), problem.free, np.flatnonzero(problem.keep)
    marginal = marginal_gains(large)
    by_trees = free[best_first(marginal[free])]
    by_line = free[best_first(f_statistics(problem.for_filters())[free])]
    pairs = interacting_pairs(sample, np.append(kept, by_trees))
    paired = np.setdiff1d(np.array(pairs, np.intp), kept)
    eliminated = elimination_order(large, free, marginal, paired)
    problem.progress(0.15)
    pool = fused([eliminated, by_line], len(problem))[0][:_LINEAR_POOL]
    pool = pool[: 1 + np.cumsum(problem.layout.widths[pool]).searchsorted(_LINEAR_COLUMNS)]
    linear = LinearJudge(large, pool)
    stagewise = _distinct(linear.stagewise_order(), by_line)
    stable, votes = fused([eliminated, stagewise, by_line], len(problem))
    twin = twins(sample, np.append(kept, stable[:_LINEAR_POOL]))
    surprise = np.zeros(len(problem))
    surprise[stable] = np.log(np.arange(len(stable)) + 1)
    # A twin ranks the rows as an earlier feature does, so only a linear model can gain from it.
    surprise[twin >= 0] += 2 * np.log(len(sample))
    stable, eliminated, stagewise = (
        each[twin[each] < 0] for each in (stable, eliminated, stagewise)
    )
    depth = min(_DEPTH, len(stable))
    pool = _distinct(stable[:_TREE_POOL], eliminated[:depth], stagewise[:depth], paired)
    trees = TreeJudge(sample, pool[twin[pool] < 0])
    by_lines = Search(linear, surprise, min(depth, len(linear.pool)))
    by_lines.run([each[np.isin(each, linear.pool)] for each in (stable, stagewise)], [])
    by_boosting = Search(trees, surprise, depth)
    by_boosting.run([eliminated, stable], pairs, lambda done: problem.progress(0.2 + 0.7 * done))

    place = np.zeros(len(problem), np.intp)
    place[_distinct(stable, free)] = np.arange(len(free))
    orders, losses, tails, start = [], [], [eliminated, stagewise], trees.loss(())
    linear_lag = 0.0
    for size in [
        *range(1, depth + 1),
        *(each for each in _TAIL_SIZES if depth < each < len(stable)),
    ]:
        if size <= depth:
            own, others = (
                by_boosting.best[size],
                {by_lines.best.get(size), _subset(stagewise[:size])},
            )
        else:
            own, other = (_subset(_distinct(orders[depth - 1], tail)[:size]) for tail in tails)
            others = {other}
        options = [(trees.loss(own), own)]
        # A linear model that is far behind is tried again only at sizes twice as large.
        if linear_lag < 0.05 or size & (size - 1) == 0 or size == depth:
            options += [(trees.linear_loss(each), each) for each in sorted(filter(None, others))]
            linear_lag = (min(options[1:])[0] - options[0][0]) / max(start - options[0][0], 1e-9)
        loss, best = min(options, key=lambda option: option[0] + surprise[[*option[1]]].sum())
        ranked = np.array(sorted(best, key=place.__getitem__), np.intp)
        orders.append(ranked if size <= depth else _distinct(orders[depth - 1], ranked))
        losses.append(loss / (start or 1.0))
    tail = tails[best != own]
    orders.append(_distinct(orders[-1] if orders else free[:0], tail, free))
    return Subsets(orders, np.array(losses), votes, twin)


def _distinct(*orders: np.ndarray) -> np.ndarray:
    """One after another, without repeats."""
    joined = np.concatenate(orders)
    return joined[np.sort(np.unique(joined, return_index=True)[1])]


def _subset(features: np.ndarray) -> Subset:
    return tuple(sorted(features.tolist()))

"""From rankings and searches to the best subset of each size."""

import itertools
from dataclasses import dataclass

import numpy as np
import pandas as pd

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
    natural_size: int  # the smallest that gives up little of the best gain on inner rows
    votes: np.ndarray
    twin: np.ndarray

    def order_for(self, size: int) -> np.ndarray:
        """All the free features, starting with the best subset of that size."""
        return _distinct(next(each for each in self.orders if len(each) >= size), self.orders[-1])


def find_subsets(problem: Problem, seed: int) -> Subsets:
    large = Sample.of(problem, _RANKING_ROWS, seed)
    sample, free, kept = large.at_most(_SEARCH_ROWS), problem.free, np.flatnonzero(problem.keep)
    marginal = marginal_gains(large)
    pairs = interacting_pairs(sample, np.append(kept, free[best_first(marginal[free])]))
    paired = np.setdiff1d(np.array(pairs, np.intp), kept)
    eliminated = elimination_order(large, free, marginal, paired)
    problem.progress(0.15)

    correlated = free[best_first(f_statistics(problem.for_filters())[free])]
    pool = fused([eliminated, correlated], len(problem))[0][:_LINEAR_POOL]
    pool = pool[: 1 + np.cumsum(problem.layout.widths[pool]).searchsorted(_LINEAR_COLUMNS)]
    linear = LinearJudge(large, pool)
    stagewise = _distinct(linear.stagewise_order(), correlated)
    stable, votes = fused([eliminated, stagewise, correlated], len(problem))

    # A twin ranks the rows as an earlier feature does, so only a linear model can gain from it.
    twin = twins(sample, np.append(kept, stable[:_LINEAR_POOL]))
    surprise = np.full(len(problem), np.log(len(free)) + 2)
    stable, eliminated, stagewise = (
        each[twin[each] < 0] for each in (stable, eliminated, stagewise)
    )
    surprise[stable] = np.log(np.arange(len(stable)) + 1)

    by_lines = Search(linear, surprise, min(_DEPTH, len(pool)))
    by_lines.run([each[np.isin(each, pool)] for each in (stable, stagewise)], [])
    depth = min(_DEPTH, len(stable))
    pool = _distinct(stable[:_TREE_POOL], eliminated[:depth], stagewise[:depth], paired)
    trees = TreeJudge(sample, pool[twin[pool] < 0])
    by_trees = Search(trees, surprise, depth)
    by_trees.run([eliminated, stable], pairs, lambda done: problem.progress(0.2 + 0.7 * done))

    ranked = _distinct(stable, free)
    tree_path = _Path(by_trees.best, _distinct(eliminated, free))
    linear_paths = [
        _Path(by_lines.best, _distinct(by_lines.continued(_TAIL_SIZES[1]), stagewise, free)),
        _Path({0: ()}, _distinct(stagewise, free)),
    ]
    sizes = [*range(1, min(_DEPTH, len(free)) + 1), *(n for n in _TAIL_SIZES if n <= len(free))]
    paths, losses = _best_paths(trees, tree_path, linear_paths, sizes, surprise)
    # A size that was not judged follows the path of the nearest that was.
    reaches = [(size + larger) // 2 for size, larger in itertools.pairwise(sizes)] + [len(free)]
    orders = [path.order(size, ranked) for path, size in zip(paths, reaches, strict=True)]
    enough = losses <= losses.min() + _TOLERANCE * abs(1 - losses.min())
    return Subsets(orders, sizes[enough.argmax()], votes, twin)


@dataclass(frozen=True)
class _Path:
    """Subsets that were searched for, by size, and an order in which to add to the largest."""

    searched: dict[int, Subset]
    tail: np.ndarray

    def order(self, size: int, ranked: np.ndarray) -> np.ndarray:
        head = self.searched[min(size, max(self.searched))]
        return _distinct(ranked[np.isin(ranked, head)], self.tail[:size])[:size]

    def subset(self, size: int) -> Subset:
        head = np.array(self.searched[min(size, max(self.searched))], np.intp)
        return tuple(sorted(self.order(size, head).tolist()))


def _best_paths(
    judge: TreeJudge, trees: _Path, lines: list[_Path], sizes: list[int], surprise: np.ndarray
) -> tuple[list[_Path], np.ndarray]:
    """For each size, the path whose subset does best under its own kind of model, and that loss.

    The losses are shares of that of the kept features alone.
    """
    start, lag, paths, losses = judge.loss(()), 0.0, [], []
    # The trees that will be delivered are better than the judge's, and the linear model is not.
    underfit = judge.underfit(trees.subset(min(_DEPTH, sizes[-1])))
    for size in sizes:
        options = {trees.subset(size): (judge.loss(trees.subset(size)), trees)}
        own = options[trees.subset(size)][0]
        # A linear model that is far behind is tried again only at sizes twice as large.
        if lag < 0.05 or size & (size - 1) == 0 or size == _TAIL_SIZES[0]:
            tried = {line.subset(size): line for line in lines}
            # The search has flattered the trees' loss already, which outweighs that on few rows.
            handicap = max(0.0, underfit * (start - own) - 2 * size)
            found = {subset: judge.linear_loss(subset) + handicap for subset in tried}
            lag = (min(found.values()) - own) / max(start - own, 1e-9)
            for subset, loss in found.items():
                if loss < options.get(subset, [np.inf])[0]:
                    options[subset] = loss, tried[subset]
        loss, path = options[min(options, key=lambda s: options[s][0] + surprise[[*s]].sum())]
        paths.append(path)
        losses.append(loss / (start or 1.0))
    return paths, np.array(losses)


def _distinct(*orders: np.ndarray) -> np.ndarray:
    """One after another, without repeats."""
    return pd.unique(np.concatenate(orders))

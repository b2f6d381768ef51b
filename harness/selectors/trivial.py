"""Selectors that do not look at the data: yardsticks for the others."""

from dataclasses import dataclass

import numpy as np

from harness.selectors.base import NeedsNoTarget, RankingSelector, Selector, TakesSparse
from harness.selectors.problem import Problem
from harness.selectors.selection import Ranking, Selection


@dataclass(kw_only=True, repr=False, eq=False)
class NoSelector(NeedsNoTarget, TakesSparse, Selector):
    """Keeps every usable feature.

    Examples
    --------
    >>> X = np.random.default_rng(0).random((80, 4))
    >>> NoSelector().fit(X, X[:, 0] + X[:, 2]).get_support(indices=True).tolist()
    [0, 1, 2, 3]
    """

    takes_weights = takes_survival = True

    def choose(self, problem: Problem) -> Selection:
        return Selection.of_all(len(problem))


@dataclass(kw_only=True, repr=False, eq=False)
class RandomSelector(NeedsNoTarget, TakesSparse, RankingSelector):
    """Ranks the features in a seeded random order.

    Examples
    --------
    >>> X = np.random.default_rng(0).random((80, 4))
    >>> RandomSelector(k=4).fit(X, X[:, 0] + X[:, 2]).get_support(indices=True).tolist()
    [0, 1, 2, 3]
    """

    takes_weights = takes_survival = True

    def rank(self, problem: Problem, depth: int | None) -> Ranking:
        return Ranking(self.rng(problem).permutation(problem.free), np.full(len(problem), np.nan))

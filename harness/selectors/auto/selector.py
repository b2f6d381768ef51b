"""The default selector's face: its cuts, its sizes and its reasons."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from harness.selectors.base import RankingSelector, Setting, TakesSparse
from harness.selectors.problem import Problem
from harness.selectors.selection import Ranking, Selection

if TYPE_CHECKING:
    from harness.selectors.auto.subsets import Subsets

_SIZES = (1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 15, 18, 22, 27, 33, 40, 50, 65, 85, 120, 180, 300, 500)


@dataclass(kw_only=True, repr=False, eq=False)
class AutoSelector(TakesSparse, RankingSelector):
    """For each size, the best subset found by elimination, forward steps and swaps.

    Subsets are tried on inner folds with boosted trees and with a linear model, so one size's
    subset need not hold a smaller one's. Where rows are few, stable rankings prevail. With no cut,
    it keeps the smallest subset within 1% of the best inner gain.

    Examples
    --------
    >>> X = np.random.default_rng(0).standard_normal((400, 8))
    >>> AutoSelector(k=2).fit(X, X[:, 2] * X[:, 5]).get_support(indices=True).tolist()
    [2, 5]
    """

    evidence = "votes of the rankings"
    takes_weights = takes_survival = True

    def default_grid(self, n_features: int) -> list[Setting]:
        sizes = range(1, n_features) if n_features <= 14 else _SIZES
        return [{"k": k} for k in (*(k for k in sizes if k < n_features), max(1, n_features))]

    def rank(self, problem: Problem, depth: int | None) -> Ranking:
        subsets = self._subsets(problem)
        size = subsets.natural_size if depth is None else depth
        return Ranking(subsets.order_for(size), subsets.votes, natural=size)

    def ranking(self, problem: Problem) -> Ranking:
        return self.rank(problem, self.depth(len(problem.free)))

    def choose(self, problem: Problem) -> Selection:
        selection, twin = super().choose(problem), self._subsets(problem).twin
        dropped = ~selection.support
        selection.reason[dropped] = (
            f"not in the best subset of {(~dropped).sum() - problem.keep.sum()}"
        )
        displaced = dropped & (twin >= 0) & selection.support[twin]
        selection.displaced_by[displaced] = problem.layout.names[twin[displaced]]
        selection.reason[displaced] = "a twin of " + selection.displaced_by[displaced]
        return selection

    def describe(self, problem: Problem) -> dict[str, Any]:
        return {}

    def _subsets(self, problem: Problem) -> "Subsets":
        from harness.selectors.auto.subsets import find_subsets

        seed = self.seed(problem)
        return problem.remember(
            (type(self), self.random_state), lambda: find_subsets(problem, seed)
        )

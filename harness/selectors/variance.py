"""Drops columns that hardly vary."""

from dataclasses import dataclass, replace

import numpy as np

from harness.data.columns import extremes
from harness.data.target import Target
from harness.errors import require_one_of
from harness.selectors.base import NeedsNoTarget, ScoreSelector, Setting, TakesSparse
from harness.selectors.moments import spread_and_products
from harness.selectors.problem import Problem
from harness.selectors.selection import Ranking


@dataclass(kw_only=True, repr=False, eq=False)
class VarianceSelector(NeedsNoTarget, TakesSparse, ScoreSelector):
    """Each feature's variance; for one of several parts, such as a bundle, the greatest.

    A categorical column has half its Gini impurity: for two levels, the variance of a flag.

    Parameters
    ----------
    scale : "minmax" or "none"
        "minmax" scales each column to its range first, so that units do not decide.

    Examples
    --------
    >>> X = np.random.default_rng(0).random((80, 4))
    >>> selector = VarianceSelector(threshold=0.01)
    >>> selector.fit(X, X[:, 0] + X[:, 2]).get_support(indices=True).tolist()
    [0, 1, 2, 3]
    """

    scale: str = "minmax"

    evidence = "variance"
    takes_weights = takes_survival = True

    def check(self, target: Target, key: str = "selector") -> None:
        super().check(target, key)
        require_one_of(f"{key}.scale", self.scale, ("minmax", "none"))

    def default_grid(self, n_features: int) -> list[Setting]:
        return [{"threshold": t} for t in (0.0, 0.001, 0.005, 0.01, 0.02, 0.03, 0.04, 0.05, 0.1)]

    def rank(self, problem: Problem, depth: int | None) -> Ranking:
        return replace(super().rank(problem, depth), natural=len(problem.free))

    def measure(self, problem: Problem) -> np.ndarray:
        X = problem.unscaled
        variance = spread_and_products(X, np.empty((0, X.shape[0])), problem.target.weights)[0]
        if self.scale == "minmax":
            low, high = extremes(X)
            variance /= np.where(high > low, high - low, 1.0) ** 2
        layout, parts, native = problem.layout, problem.layout.parts, problem.native_layout
        variance[layout.is_encoding] = 0.0
        scores = layout.best(parts.total(variance) / np.where(parts.categorical, 2, 1))
        # An encoding varies with the target, so these are measured by their levels.
        for feature in np.unique(layout.owner[layout.is_encoding]):
            columns = native.columns([feature])
            for levels in problem.native.T[columns[native.is_indicator[columns]]]:
                shares = np.bincount(np.nan_to_num(levels + 1).astype(int), problem.row_shares)
                scores[feature] = max(scores[feature], (1 - shares @ shares) / 2)
        return scores

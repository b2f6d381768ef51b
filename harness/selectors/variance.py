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
    """Variance after min-max scaling, so that units do not decide (`scale="none"`: as they are).

    A categorical column has half its Gini impurity: for two levels, the variance of a flag.
    """

    scale: str = "minmax"

    evidence = "variance"

    def check(self, target: Target, key: str = "selector") -> None:
        super().check(target, key)
        require_one_of(f"{key}.scale", self.scale, ("minmax", "none"))

    def default_grid(self, n_features: int) -> list[Setting]:
        return [{"threshold": t} for t in (0.0, 0.001, 0.005, 0.01, 0.02, 0.03, 0.04, 0.05, 0.1)]

    def rank(self, problem: Problem, depth: int | None) -> Ranking:
        return replace(super().rank(problem, depth), natural=len(problem.free))

    def measure(self, problem: Problem) -> np.ndarray:
        X = problem.unscaled
        variance = spread_and_products(X, np.empty((0, X.shape[0])))[0]
        if self.scale == "minmax":
            low, high = extremes(X)
            variance /= np.where(high > low, high - low, 1.0) ** 2
        return problem.layout.total(variance) / np.where(problem.layout.categorical, 2, 1)

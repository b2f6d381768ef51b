"""Stability selection: how often another selector chooses each feature."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from harness.data.columns import Columns
from harness.data.target import Target
from harness.errors import require_number, require_share
from harness.selectors.base import CountedSelector, Selector, ThresholdSelector
from harness.selectors.lasso import LassoSelector
from harness.selectors.outside import as_selector
from harness.selectors.problem import Problem
from harness.selectors.selection import Ranking


@dataclass(kw_only=True, repr=False, eq=False)
class StabilitySelector(ThresholdSelector):
    """The share of subsamples in which `base` chooses a feature. Ties go by the mean rank.

    Parameters
    ----------
    base : selector
        The lasso, if unset. Without a cut, it keeps about the square root of the feature count.
    n_subsamples : int
        How many. Each holds whole groups, or whole blocks of time.
    sample_fraction : float
        The share of the rows in each.

    Examples
    --------
    >>> X = np.random.default_rng(0).random((80, 4))
    >>> selector = StabilitySelector(k=2, n_subsamples=10)
    >>> selector.fit(X, X[:, 0] + X[:, 2]).get_support(indices=True).tolist()
    [0, 2]
    """

    base: Any = None
    n_subsamples: int = 50
    sample_fraction: float = 0.5

    evidence = "selection frequency"
    takes_weights = takes_survival = True  # `check` asks the base

    def check(self, target: Target, key: str = "selector") -> None:
        super().check(target, key)
        require_number(f"{key}.n_subsamples", self.n_subsamples, 1, whole=True)
        require_share(f"{key}.sample_fraction", self.sample_fraction)
        self._base(1).check(target, f"{key}.base")

    def check_columns(self, columns: Columns) -> None:
        super().check_columns(columns)
        self._base(1).check_columns(columns)

    def rank(self, problem: Problem, depth: int | None) -> Ranking:
        base, rng = self._base(len(problem.free)), self.rng(problem)
        units = problem.rows.resampling_units(np.arange(len(problem.target.values)))
        chosen, standing, count = np.zeros(len(problem)), np.zeros(len(problem)), units.max() + 1
        for done in range(self.n_subsamples):
            drawn = rng.permutation(count) < max(3, round(count * self.sample_fraction))
            part = problem.subsample(np.flatnonzero(drawn[units]))
            selection = base.select(replace(part, seed=int(rng.integers(2**31))))
            chosen += selection.support
            standing += np.where(selection.rank > 0, 1 / selection.rank.clip(1), 0.0)
            problem.progress((done + 1) / self.n_subsamples)
        free = problem.free
        return Ranking(
            free[np.lexsort((-standing[free], -chosen[free]))], chosen / self.n_subsamples
        )

    def _base(self, n_features: int) -> Selector:
        base = LassoSelector() if self.base is None else as_selector(self.base)
        if isinstance(base, CountedSelector) and not base.has_cut():
            return replace(base, k=min(int(np.sqrt(n_features)) + 2, max(1, n_features // 2)))
        return base

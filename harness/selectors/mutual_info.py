"""Mutual information between each feature and the target."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from harness.data.columns import blocks
from harness.data.target import Target
from harness.errors import require_number
from harness.selectors.base import ScoreSelector, TakesSparse
from harness.selectors.moments import dense_columns
from harness.selectors.problem import Problem


@dataclass(kw_only=True, repr=False, eq=False)
class MutualInfoSelector(TakesSparse, ScoreSelector):
    """In nats: from counts for discrete pairs, and otherwise from nearest neighbours.

    Categorical columns are discrete. So are those of whole numbers with at most `max_levels`
    values, and ten rows a value on average (any two values are discrete).
    """

    n_neighbors: int = 3
    max_levels: int = 20

    evidence = "mutual information"

    def check(self, target: Target, key: str = "selector") -> None:
        super().check(target, key)
        require_number(f"{key}.n_neighbors", self.n_neighbors, 1, whole=True)
        require_number(f"{key}.max_levels", self.max_levels, 0, whole=True)

    def measure(self, problem: Problem) -> np.ndarray:
        from harness.selectors.information import Estimator

        X, layout = problem.unscaled, problem.layout
        estimator = Estimator(problem.target, self.n_neighbors, self.rng(problem))
        information = np.zeros(len(problem))
        for block in blocks(X.shape[1], X.shape[0]):
            for column, values in enumerate(dense_columns(X, block).T, block.start):
                if not layout.is_indicator[column]:
                    information[layout.owner[column]] = self._of_numbers(values, estimator)
        for feature in np.flatnonzero(layout.categorical):
            codes = X[:, layout.columns([feature])].argmax(axis=1)
            information[feature] = estimator.of_levels(codes)
        return np.maximum(information, 0.0)

    def _of_numbers(self, values: np.ndarray, estimator: Any) -> float:
        most, head = max(2, min(self.max_levels, len(values) // 10)), values[:50]
        # The first rows settle it for nearly every continuous column, without a sort.
        if (head == np.round(head)).all() or np.isin(head, [head.min(), head.max()]).all():
            levels = np.unique(values)
            if len(levels) <= 2 or (len(levels) <= most and (levels == np.round(levels)).all()):
                return estimator.of_levels(np.searchsorted(levels, values))
        return estimator.of_numbers(values)

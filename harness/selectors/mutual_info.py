"""Mutual information between each feature and the target."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import xlogy

from harness.data.columns import blocks
from harness.data.target import Target
from harness.errors import require_number
from harness.selectors.base import ScoreSelector, TakesSparse
from harness.selectors.moments import dense_columns, weighted_ranks
from harness.selectors.problem import Problem


@dataclass(kw_only=True, repr=False, eq=False)
class MutualInfoSelector(TakesSparse, ScoreSelector):
    """In nats: from counts for discrete pairs, and otherwise from nearest neighbours.

    Under weights, from the counts in bins of equal weight. A column's blanks count as information.
    A bundle has the information of its best column.

    Parameters
    ----------
    n_neighbors : int
        More neighbours give a steadier estimate, and more bias.
    max_levels : int
        Whole numbers with at most this many values, and ten rows a value on average, are discrete.
        So are any two values, and categorical columns.

    Examples
    --------
    >>> X = np.random.default_rng(0).random((80, 4))
    >>> MutualInfoSelector(k=2).fit(X, X[:, 0] + X[:, 2]).get_support(indices=True).tolist()
    [0, 2]
    """

    n_neighbors: int = 3
    max_levels: int = 20

    evidence = "mutual information"
    takes_weights = reads_residuals = True

    def check(self, target: Target, key: str = "selector") -> None:
        super().check(target, key)
        require_number(f"{key}.n_neighbors", self.n_neighbors, 1, whole=True)
        require_number(f"{key}.max_levels", self.max_levels, 0, whole=True)

    def measure(self, problem: Problem) -> np.ndarray:
        X, parts, rng = problem.observed, problem.layout.parts, self.rng(problem)
        estimator, information = self._estimator(problem.target, rng), np.zeros(len(parts))
        is_level = parts.categorical[parts.owner]
        for block in blocks(X.shape[1], X.shape[0]):
            for column, values in enumerate(dense_columns(X, block).T, block.start):
                if is_level[column] or parts.is_blank_flag[column]:
                    continue
                if np.isnan(values).any():
                    found = self._with_blanks(values, estimator, problem, rng)
                else:
                    found = self._of_numbers(values, estimator)
                information[parts.owner[column]] = found
            problem.progress(min(1.0, block.stop / X.shape[1]))
        for part in np.flatnonzero(parts.categorical):
            information[part] = estimator.of_levels(X[:, parts.columns([part])].argmax(axis=1))
        return np.maximum(problem.layout.best(information), 0.0)

    def _estimator(self, target: Target, rng: np.random.Generator) -> Any:
        if target.weights is not None:
            return _BinnedEstimator(target, target.weights)
        from harness.selectors.information import Estimator

        return Estimator(target, self.n_neighbors, rng)

    def _with_blanks(
        self, values: np.ndarray, estimator: Any, problem: Problem, rng: np.random.Generator
    ) -> float:
        """The chain rule: what being blank tells, then what the values tell where there are any."""
        blank = np.isnan(values)
        information, rows = estimator.of_levels(blank.astype(np.intp)), np.flatnonzero(~blank)
        if len(rows) < 2:
            return information
        among_present = self._of_numbers(
            values[rows], self._estimator(problem.target.take(rows), rng)
        )
        return information + problem.row_shares[rows].sum() * among_present

    def _of_numbers(self, values: np.ndarray, estimator: Any) -> float:
        most, head = max(2, min(self.max_levels, len(values) // 10)), values[:50]
        # The first rows settle it for nearly every continuous column, without a sort.
        if (head == np.round(head)).all() or np.isin(head, [head.min(), head.max()]).all():
            levels = np.unique(values)
            if len(levels) <= 2 or (len(levels) <= most and (levels == np.round(levels)).all()):
                return estimator.of_levels(np.searchsorted(levels, values))
        return estimator.of_numbers(values)


class _BinnedEstimator:
    """Nearest neighbours know nothing of weights, so weighted rows are counted in bins."""

    def __init__(self, target: Target, weights: np.ndarray) -> None:
        self._shares = weights / weights.sum()
        self._rows = 1 / (self._shares @ self._shares)  # Kish's effective number
        # The cube root balances a histogram's bias against its variance.
        self._bins = max(2, round(self._rows ** (1 / 3)))
        self._y = target.values if target.n_classes else self._binned(target.values)

    def of_numbers(self, values: np.ndarray) -> float:
        return self.of_levels(self._binned(values))

    def of_levels(self, codes: np.ndarray) -> float:
        """Less what chance alone gives a table of this size (Miller and Madow)."""
        width = self._y.max() + 1
        joint = np.bincount(codes * width + self._y, self._shares, (codes.max() + 1) * width)
        margins = [joint.reshape(-1, width).sum(axis=axis) for axis in (0, 1)]
        both, one, other = (xlogy(p, p).sum() for p in (joint, *margins))
        freedom = np.prod([np.count_nonzero(each) - 1 for each in margins])
        return float(both - one - other - freedom / (2 * self._rows))

    def _binned(self, values: np.ndarray) -> np.ndarray:
        return (weighted_ranks(values, self._shares) * self._bins).astype(np.intp)

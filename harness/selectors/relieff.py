"""ReliefF: features that tell near neighbours with different targets apart."""

from dataclasses import dataclass

import numpy as np

from harness.data.columns import blocks
from harness.data.target import Target
from harness.errors import require_number
from harness.selectors.base import ScoreSelector, Size
from harness.selectors.problem import Problem


@dataclass(kw_only=True, repr=False, eq=False)
class ReliefFSelector(ScoreSelector):
    """The mean gap to the nearest misses, less that to the nearest hits, over `n_samples` rows.

    Gaps are shares of a column's range; two levels are a typical such gap apart. Misses of each
    class weigh as the class does. In regression a hit's target is within a standard deviation.
    """

    n_neighbors: int = 10
    n_samples: int = 2000

    evidence = "ReliefF weight"

    def check(self, target: Target, key: str = "selector") -> None:
        super().check(target, key)
        require_number(f"{key}.n_neighbors", self.n_neighbors, 1, whole=True)
        require_number(f"{key}.n_samples", self.n_samples, 1, whole=True)

    def seconds(self, size: Size) -> float:
        return 3e-10 * min(self.n_samples, size.rows) * size.rows * (size.features + 20)

    def measure(self, problem: Problem) -> np.ndarray:
        from harness.selectors.neighbours import add_relief

        target, span = problem.target, np.ptp(problem.scaled, axis=0)
        span = np.where(
            problem.layout.is_indicator, 2 / _level_gap(problem, span), span + (span == 0)
        )
        X = np.divide(problem.scaled, span, order="C")
        anchors = np.sort(self.rng(problem).permutation(len(X))[: self.n_samples])
        y, weights = target.values.astype(float), np.zeros(X.shape[1])
        shares = np.bincount(target.values) / len(y) if target.n_classes else np.empty(0)
        for part in blocks(len(anchors), 1, cells=32):
            add_relief(X, y, shares, y.std(ddof=1), anchors[part], self.n_neighbors, weights)
        return problem.layout.total(weights) / len(anchors)


def _level_gap(problem: Problem, span: np.ndarray) -> float:
    """With a gap of 1, a categorical column would outweigh any number, even as pure noise."""
    numeric = ~problem.layout.is_indicator & (span > 0)
    if numeric.all() or not numeric.any():
        return 1.0
    return float(np.median(problem.scaled.std(axis=0)[numeric] / span[numeric]))

"""ReliefF: features that tell near neighbours with different targets apart."""

from dataclasses import dataclass

import numpy as np

from harness.data.columns import blocks
from harness.data.target import Target
from harness.errors import require_number
from harness.selectors.base import ScoreSelector
from harness.selectors.problem import Problem


@dataclass(kw_only=True, repr=False, eq=False)
class ReliefFSelector(ScoreSelector):
    """The mean gap to the nearest misses, less that to the nearest hits.

    Gaps are shares of a column's range; two levels are a typical such gap apart. Misses of each
    class weigh as the class does. In regression a hit's target is within a standard deviation.

    Parameters
    ----------
    n_neighbors : int
        How many hits, and how many misses of each class.
    n_samples : int
        How many rows have their neighbours sought.

    Examples
    --------
    >>> X = np.random.default_rng(0).random((80, 4))
    >>> ReliefFSelector(k=2).fit(X, X[:, 0] + X[:, 2]).get_support(indices=True).tolist()
    [0, 2]
    """

    n_neighbors: int = 10
    n_samples: int = 2000

    evidence = "ReliefF weight"
    takes_weights = reads_residuals = True

    def check(self, target: Target, key: str = "selector") -> None:
        super().check(target, key)
        require_number(f"{key}.n_neighbors", self.n_neighbors, 1, whole=True)
        require_number(f"{key}.n_samples", self.n_samples, 1, whole=True)

    def measure(self, problem: Problem) -> np.ndarray:
        from harness.selectors.neighbours import add_relief, sketch_of

        target, layout, row_weights = problem.target, problem.layout, problem.target.row_weights
        span = np.ptp(problem.scaled, axis=0)
        # A change of level moves two indicators, but a blank only its one flag.
        level_span = np.where(layout.is_blank_flag, 1, 2) / _level_gap(problem, span)
        span = np.where(layout.is_indicator, level_span, span + (span == 0))
        # A feature's encodings, one for each class, together count as one column.
        span[layout.is_encoding] *= layout.total(layout.is_encoding)[
            layout.owner[layout.is_encoding]
        ]
        X = np.divide(problem.scaled, span, order="C")
        anchors = np.sort(self.rng(problem).permutation(len(X))[: self.n_samples])
        y, scores, sketch = target.values.astype(float), np.zeros(X.shape[1]), sketch_of(X)
        shares = np.bincount(target.values, problem.row_shares) if target.n_classes else np.empty(0)
        variance = problem.row_shares @ (y - problem.row_shares @ y) ** 2
        radius = np.sqrt(variance * len(y) / (len(y) - 1))
        for part in blocks(len(anchors), 1, cells=32):
            add_relief(
                X, sketch, y, row_weights, shares, radius, anchors[part], self.n_neighbors, scores
            )
            problem.progress(part.stop / len(anchors))
        return layout.total(scores) / row_weights[anchors].sum()


def _level_gap(problem: Problem, span: np.ndarray) -> float:
    """With a gap of 1, a categorical column would outweigh any number, even as pure noise."""
    numeric = ~problem.layout.is_indicator & (span > 0)
    if numeric.all() or not numeric.any():
        return 1.0
    return float(np.median(problem.scaled.std(axis=0)[numeric] / span[numeric]))

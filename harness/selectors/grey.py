"""Grey relational analysis."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from harness.data.columns import blocks
from harness.data.target import Target
from harness.errors import require_number, require_share
from harness.selectors.base import ScoreSelector, TakesSparse
from harness.selectors.moments import class_indicators, dense_columns
from harness.selectors.problem import Problem


@dataclass(kw_only=True, repr=False, eq=False)
class GreySelector(TakesSparse, ScoreSelector):
    """Each feature's grade against the target; for classes, against the class it follows best.

    A categorical column stands in as the target's mean in each level. A feature of several parts,
    such as a bundle, gets the grade of its best.

    Parameters
    ----------
    rho : float
        The distinguishing coefficient.
    align : bool
        Turn a column that falls as the target rises. The classic form ranks it below noise.
    matrix_features : int
        The details hold the matrix among this many numeric features, each row a reference.

    Examples
    --------
    >>> X = np.random.default_rng(0).random((80, 4))
    >>> GreySelector(k=2).fit(X, X[:, 0] + X[:, 2]).get_support(indices=True).tolist()
    [0, 2]
    """

    rho: float = 0.5
    align: bool = True
    matrix_features: int = 400

    evidence = "grey relational grade"
    takes_weights = reads_residuals = True

    def check(self, target: Target, key: str = "selector") -> None:
        super().check(target, key)
        require_share(f"{key}.rho", self.rho)
        require_number(f"{key}.matrix_features", self.matrix_features, 0, whole=True)

    def measure(self, problem: Problem) -> np.ndarray:
        target, shares = problem.target, problem.row_shares
        references = class_indicators(target) if target.n_classes else target.values[None]
        references = _normalised(references[-1 if len(references) == 2 else 0 :].T, shares).T
        grades = [self._grades(partial(_sequences, problem, y), y, shares) for y in references]
        return problem.layout.best(np.max(grades, axis=0))

    def describe(self, problem: Problem) -> dict[str, Any]:
        order = np.append(np.flatnonzero(problem.keep), self.ranking(problem).order)
        # The matrix costs features² x rows, so tall tables get a smaller one.
        most = min(self.matrix_features, max(10, int((3e8 / len(problem.target.values)) ** 0.5)))
        shown = order[problem.layout.is_number[order]][:most]
        if len(shown) < 2:
            return {}
        X, shares = problem.unscaled[:, problem.layout.starts[shown]], problem.row_shares
        X = _normalised(dense_columns(X, slice(None)), shares)
        matrix = np.array([self._grades(lambda: [X], reference, shares) for reference in X.T])
        names = problem.layout.names[shown].tolist()
        return {"grey": {"features": names, "matrix": matrix.round(4).tolist()}}

    def _grades(
        self,
        sequences: Callable[[], Iterable[np.ndarray]],
        reference: np.ndarray,
        shares: np.ndarray,
    ) -> np.ndarray:
        """`sequences()` gives the normalised columns in blocks; it is read twice."""

        def gaps() -> Iterator[np.ndarray]:
            for block in sequences():
                falls = self.align & ((shares * reference) @ block < 0)
                turned = block * np.where(falls, -1.0, 1.0)
                turned -= reference[:, None]
                yield np.abs(turned, out=turned)

        ends = np.array([(gap.min(), gap.max()) for gap in gaps()])
        least, blur = ends.min(), self.rho * ends.max() or 1.0
        return np.concatenate([shares @ ((least + blur) / (gap + blur)) for gap in gaps()])


def _sequences(problem: Problem, reference: np.ndarray) -> Iterator[np.ndarray]:
    X, parts, shares = problem.unscaled, problem.layout.parts, problem.row_shares
    for block in blocks(len(parts), len(reference), cells=1 << 16):
        starts = parts.starts[block]
        if not parts.is_indicator[starts].any():
            yield _normalised(dense_columns(X, slice(starts[0], starts[-1] + 1)), shares)
            continue
        values = _normalised(X[:, starts], shares)
        for at in np.flatnonzero(parts.is_indicator[starts]):
            levels = X[:, parts.columns([block.start + at])]
            levels = levels if levels.shape[1] > 1 else np.hstack([levels, 1 - levels])
            values[:, at] = _stand_in(levels, reference, shares)
        yield values


def _stand_in(levels: np.ndarray, reference: np.ndarray, shares: np.ndarray) -> np.ndarray:
    means = levels @ ((shares * reference) @ levels / (shares @ levels).clip(1e-300))
    means = _normalised(means, shares)
    # A few means fill their whole range, and would overshoot even a reference that follows them.
    return means * min(1.0, np.sqrt(shares @ reference**2 / (shares @ means**2 or 1.0)))


def _normalised(X: np.ndarray, shares: np.ndarray) -> np.ndarray:
    span = np.ptp(X, axis=0)
    return (X - shares @ X) / np.where(span > 0, span, np.inf)

"""Grey relational analysis."""

from collections.abc import Iterator
from dataclasses import dataclass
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

    `align` turns a column that falls as the target rises; the classic form (`align=False`) ranks
    it below noise. A categorical column stands in as the target's mean in each level. The details
    hold the matrix among the best `matrix_features` numeric features, each row a reference.
    """

    rho: float = 0.5
    align: bool = True
    matrix_features: int = 400

    evidence = "grey relational grade"

    def check(self, target: Target, key: str = "selector") -> None:
        super().check(target, key)
        require_share(f"{key}.rho", self.rho)
        require_number(f"{key}.matrix_features", self.matrix_features, 0, whole=True)

    def measure(self, problem: Problem) -> np.ndarray:
        target = problem.target
        references = class_indicators(target) if target.n_classes else target.values[None]
        references = _normalised(references[-1 if len(references) == 2 else 0 :].T).T
        return np.max([self._grades(lambda y=y: _sequences(problem, y), y) for y in references], 0)

    def describe(self, problem: Problem) -> dict[str, Any]:
        order = np.append(np.flatnonzero(problem.keep), self.ranking(problem).order)
        # The matrix costs features² x rows, so tall tables get a smaller one.
        most = min(self.matrix_features, max(10, int((3e8 / len(problem.target.values)) ** 0.5)))
        shown = order[~problem.layout.categorical[order]][:most]
        if len(shown) < 2:
            return {}
        X = _normalised(
            dense_columns(problem.unscaled[:, problem.layout.starts[shown]], slice(None))
        )
        matrix = np.array([self._grades(lambda: [X], reference) for reference in X.T])
        names = problem.layout.names[shown].tolist()
        return {"grey": {"features": names, "matrix": matrix.round(4).tolist()}}

    def _grades(self, sequences: Any, reference: np.ndarray) -> np.ndarray:
        """`sequences()` gives the normalised columns in blocks; it is read twice."""

        def gaps() -> Iterator[np.ndarray]:
            for block in sequences():
                turned = block * (np.where(reference @ block < 0, -1.0, 1.0) if self.align else 1.0)
                turned -= reference[:, None]
                yield np.abs(turned, out=turned)

        ends = np.array([(gap.min(), gap.max()) for gap in gaps()])
        least, blur = ends.min(), self.rho * ends.max() or 1.0
        return np.concatenate([np.mean((least + blur) / (gap + blur), axis=0) for gap in gaps()])


def _sequences(problem: Problem, reference: np.ndarray) -> Iterator[np.ndarray]:
    X, layout = problem.unscaled, problem.layout
    for block in blocks(len(problem), len(reference), cells=1 << 16):
        if not layout.categorical[block].any():
            first = layout.starts[block.start]
            yield _normalised(dense_columns(X, slice(first, first + block.stop - block.start)))
            continue
        values = _normalised(X[:, layout.starts[block]])
        for at in np.flatnonzero(layout.categorical[block]):
            values[:, at] = _stand_in(X[:, layout.columns([block.start + at])], reference)
        yield values


def _stand_in(levels: np.ndarray, reference: np.ndarray) -> np.ndarray:
    means = _normalised(levels @ (reference @ levels / levels.sum(axis=0).clip(1)))
    # A few means fill their whole range, and would overshoot even a reference that follows them.
    return means * min(1.0, reference.std() / (means.std() or 1.0))


def _normalised(X: np.ndarray) -> np.ndarray:
    span = np.ptp(X, axis=0)
    return (X - X.mean(axis=0)) / np.where(span > 0, span, 1.0)

"""A linear judge so cheap that it can try every addition and removal."""

import numpy as np
from scipy.linalg import lapack

from harness.selectors.auto.judges import Judge, Subset
from harness.selectors.auto.sample import Sample

_RIDGE = 1e-6
_STAGES, _STAGE_SHARE = 600, 0.15


class LinearJudge(Judge):
    """Least squares on the loss's first Newton step, from one matrix of products.

    The loss is Akaike's, so a feature of many columns pays for each.
    """

    def __init__(self, sample: Sample, pool: np.ndarray) -> None:
        super().__init__(sample, pool)
        features, roots = self.with_kept(tuple(pool)), np.sqrt(sample.target.row_weights)
        self._layout = sample.problem.layout.take(features)
        self._place = {feature: at for at, feature in enumerate(features.tolist())}
        pulls = sample.boosting([], sample.rules(1.0, 2, 1.0, 0.0)).derivatives()[0]
        y = pulls / roots - roots * pulls.sum(axis=1, keepdims=True) / len(sample)
        X = sample.standardised(features)
        X *= roots[:, None]
        self._gram, self._xy, self._total = X.T @ X, X.T @ y.T, float((y * y).sum()) or 1.0
        # With these shares, the gains of a feature's indicators add up to its own.
        self._shares = np.where(self._layout.is_indicator, 1 - self._gram.diagonal() / len(X), 1.0)
        self._gram[np.diag_indices_from(self._gram)] += _RIDGE
        self._outputs = max(1, len(y) - 1)
        self._price = self._outputs * self._layout.freedom

    def loss(self, subset: Subset, rival: Subset | None = None) -> float:
        columns = self._columns(subset)
        explained = (self._xy[columns] * self._solve(columns, self._xy[columns])).sum()
        price = self._price[[self._place[each] for each in subset]].sum()
        return float(self._likelihood(explained) + price)

    def additions(self, subset: Subset) -> list[int]:
        columns = self._columns(subset)
        xy, known = self._xy[columns], self._gram[columns]
        mix = self._solve(columns, known)
        variances = self._gram.diagonal() - np.einsum("ij,ij->j", mix, known)
        gains = ((self._xy - mix.T @ xy) ** 2).sum(axis=1) / np.maximum(variances, _RIDGE)
        explained = (xy * self._solve(columns, xy)).sum() + self._layout.total(gains * self._shares)
        losses = (self._likelihood(explained) + self._price)[len(self.kept) :]
        ranked = self.pool[np.argsort(losses, kind="stable")].tolist()
        return [each for each in ranked if each not in subset]

    def removals(self, subset: Subset) -> list[int]:
        return sorted(subset, key=lambda out: self.loss(tuple(f for f in subset if f != out)))

    def stagewise_order(self) -> np.ndarray:
        """The pool's features as they enter a fit of many small steps, much as in a lasso."""
        kept = self._columns(())
        mix = self._solve(kept, self._gram[kept])
        gram, xy = self._gram - self._gram[kept].T @ mix, self._xy - mix.T @ self._xy[kept]
        per_size, entered = 1 / self._gram.diagonal(), np.full(len(gram), _STAGES)
        for stage in range(_STAGES):
            column = (np.einsum("ij,ij->i", xy, xy) * per_size).argmax()
            entered[column] = min(entered[column], stage)
            xy -= gram[column, :, None] * (_STAGE_SHARE * per_size[column] * xy[column])
        first = np.minimum.reduceat(entered, self._layout.starts)[len(self.kept) :]
        return self.pool[np.argsort(first, kind="stable")]

    def _likelihood(self, explained: np.ndarray) -> np.ndarray:
        left = np.maximum(1 - explained / self._total, 1e-9)
        return len(self.sample) * self._outputs / 2 * np.log(left)

    def _columns(self, subset: Subset) -> np.ndarray:
        return self._layout.columns([*range(len(self.kept)), *map(self._place.get, subset)])

    def _solve(self, columns: np.ndarray, right: np.ndarray) -> np.ndarray:
        return lapack.dposv(self._gram[columns][:, columns], right)[1] if len(columns) else right

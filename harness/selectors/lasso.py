"""The lasso and the elastic net: linear for regression, logistic for classes."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from harness.data.target import Target
from harness.errors import require_number, require_share
from harness.models.elastic_net import ElasticNetPath
from harness.selectors.base import ThresholdSelector, ranked_by
from harness.selectors.importance import effect_sizes
from harness.selectors.problem import Problem
from harness.selectors.selection import Ranking, best_first

_PATH_STEPS = 60


@dataclass(kw_only=True, repr=False, eq=False)
class LassoSelector(ThresholdSelector):
    """Ranks features by the penalty at which they enter the model, as a share of the largest.

    Columns are standardised, and `keep` goes unpenalised.

    Parameters
    ----------
    l1_ratio : float
        1 is the lasso; less mixes in a ridge penalty.
    alpha : float
        Fit this one penalty instead. The score is then the coefficient's size, and a feature with
        none is never chosen.

    Examples
    --------
    >>> X = np.random.default_rng(0).random((80, 4))
    >>> LassoSelector(k=2).fit(X, X[:, 0] + X[:, 2]).get_support(indices=True).tolist()
    [0, 2]
    """

    l1_ratio: float = 1.0
    alpha: float | None = None

    evidence = "lasso score"
    takes_weights = reads_residuals = True

    def check(self, target: Target, key: str = "selector") -> None:
        super().check(target, key)
        require_share(f"{key}.l1_ratio", self.l1_ratio)
        if self.alpha is not None:
            require_number(f"{key}.alpha", self.alpha, 1e-12)

    def has_cut(self) -> bool:
        return super().has_cut() or self.alpha is not None

    def rank(self, problem: Problem, depth: int | None) -> Ranking:
        layout, shares = problem.layout, problem.level_shares
        # Indicators vary little, and unless scaled too would enter after columns of noise.
        spread = np.sqrt(np.where(shares * (1 - shares) > 0, shares * (1 - shares), 1.0))
        X = problem.standardised / spread if shares.any() else problem.standardised
        model = ElasticNetPath(X, problem.target, self.l1_ratio, problem.keep[layout.owner])
        if self.alpha is not None:
            for penalty in [*(p for p in _path(model, problem) if p > self.alpha), self.alpha]:
                model.fit(penalty)
            sizes = effect_sizes(model.coefficients / spread, problem, np.arange(len(problem)))
            ranked = ranked_by(sizes, problem).order
            return Ranking(ranked[sizes[ranked] > 0], sizes)
        order, scores, waiting = [], np.where(problem.keep, np.nan, 0.0), ~problem.keep
        for penalty in _path(model, problem):
            model.fit(penalty)
            sizes = layout.total(np.abs(model.coefficients).sum(axis=0))
            entered = np.flatnonzero(waiting & (sizes > 0))
            order += entered[best_first(sizes[entered])].tolist()
            scores[entered], waiting[entered] = penalty / model.largest_penalty, False
            if not waiting.any():
                break
            if depth is not None and len(order) >= depth:
                return Ranking(np.array(order), scores, complete=False)
        # Those that never entered follow in the order in which they pull at the residuals.
        rest = np.flatnonzero(waiting)
        pull = np.maximum.reduceat(model.pull(), layout.starts)
        return Ranking(np.array([*order, *rest[best_first(pull[rest])]]), scores)


def _path(model: ElasticNetPath, problem: Problem) -> Iterator[float]:
    rows, columns = problem.scaled.shape
    if model.largest_penalty > 0:
        yield from model.largest_penalty * np.geomspace(
            0.99, 1e-3 if rows > columns else 1e-2, _PATH_STEPS
        )

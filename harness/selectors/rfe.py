"""Recursive feature elimination."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from harness.data.columns import take_columns
from harness.data.target import Target
from harness.errors import require_number, require_one_of, require_share
from harness.models.logistic import (
    design_of,
    fit_weights,
    is_wide,
    logistic_penalty,
    newton,
    outputs_of,
)
from harness.models.ridge import Moments, ShrinkingRidge, ridge_penalty
from harness.selectors.base import RankingSelector
from harness.selectors.importance import effect_sizes
from harness.selectors.permutation import PermutationSelector
from harness.selectors.problem import Problem
from harness.selectors.selection import Ranking, best_first, last_best
from harness.selectors.with_model import WithModel, plain_linear_model

_MAX_COEFFICIENTS, _MAX_INVERTED = 1000, 5000


@dataclass(kw_only=True, repr=False, eq=False)
class RFESelector(WithModel, RankingSelector):
    """Refits `model` (ridge or logistic) on standardised columns, dropping the least important.

    The score is a feature's importance when it leaves.

    Parameters
    ----------
    step : int, float or "auto"
        How many go at once, or which share of those left. "auto" is one, but a tenth while a linear
        model would have over 1,000 coefficients, and always a tenth under SHAP or permutation.
    importance : "model", "shap" or "permutation"
        The model's own coefficients or gains, the mean size of its SHAP values, or the loss when
        a feature is shuffled among held-out inner rows.

    Examples
    --------
    >>> X = np.random.default_rng(0).random((80, 4))
    >>> selector = RFESelector(k=2, importance="shap")
    >>> selector.fit(X, X[:, 0] + X[:, 2]).get_support(indices=True).tolist()
    [0, 2]
    """

    step: int | float | str = "auto"
    importance: str = "model"

    evidence = "importance when eliminated"

    def check(self, target: Target, key: str = "selector") -> None:
        super().check(target, key)
        require_one_of(f"{key}.importance", self.importance, ("model", "shap", "permutation"))
        if isinstance(self.step, float):
            require_share(f"{key}.step", self.step)
        elif self.step != "auto":
            require_number(f"{key}.step", self.step, 1, whole=True)

    def default_model(self, target: Target) -> Any:
        return plain_linear_model(target)

    def rank(self, problem: Problem, depth: int | None) -> Ranking:
        weigh, classes = self._weigher(problem), problem.target.n_classes
        outputs = classes if classes > 2 else 1
        alive, scores = np.arange(len(problem)), np.full(len(problem), np.nan)
        gone: list[np.ndarray] = []
        is_alive, is_free = np.ones(len(problem), bool), ~problem.keep
        while len(free := is_free[alive].nonzero()[0]):
            sizes = weigh(alive)[free]
            step = self._step(problem.layout.widths[alive].sum() * outputs)
            is_share = isinstance(step, float)
            count = max(1, int(step * len(free) if is_share else step))
            leaving = best_first(sizes)[-count:] if count > 1 else np.array([last_best(-sizes)])
            gone.append(alive[free[leaving]])
            scores[gone[-1]] = sizes[leaving]
            is_alive[gone[-1]] = False
            alive = is_alive.nonzero()[0]
            # A fit takes time in proportion to its width. Shares shrink it geometrically.
            left = (len(free) - count) / len(problem.free)
            problem.progress(1 - (left if is_share else left**2))
        order = np.concatenate(gone[::-1])
        return Ranking(order, scores)

    def describe(self, problem: Problem) -> dict[str, Any]:
        ranking = self.ranking(problem)
        order = ranking.order[:_MAX_COEFFICIENTS]
        curve = {
            "label": self.evidence,
            "n_features": (np.arange(1, len(order) + 1) + problem.keep.sum()).tolist(),
            "score": ranking.scores[order].tolist(),
            "feature": problem.layout.names[order].tolist(),
        }
        return {"curve": curve}

    def _step(self, coefficients: int) -> float:
        if not isinstance(self.step, str):
            return self.step
        return 0.1 if coefficients > _MAX_COEFFICIENTS or self.importance != "model" else 1

    def _weigher(self, problem: Problem) -> Callable[[np.ndarray], np.ndarray]:
        """A function from the features that are left to their importances."""
        on, layout = self.model_on(problem), problem.layout
        if self.importance == "shap":
            return on.shap_sizes
        if self.importance == "permutation":
            shuffler = PermutationSelector(model=on.model, random_state=on.seed)
            return lambda features: shuffler.measure(problem.take(features).unheard())
        alpha = (logistic_penalty if problem.target.n_classes else ridge_penalty)(on.model)
        if alpha is None or np.ptp(problem.target.values) == 0:
            return on.importances
        fit = (_Logistics if problem.target.n_classes else _Ridges)(problem, alpha)
        if len(layout.owner) == len(layout):
            return lambda features: effect_sizes(fit(features), problem, features)
        return lambda features: effect_sizes(fit(layout.columns(features)), problem, features)


class _Ridges:
    """Ridge coefficients for ever fewer columns."""

    def __init__(self, problem: Problem, alpha: float) -> None:
        target, self._alpha = problem.target, alpha
        self._moments = Moments(problem.standardised, target.values, target.weights)
        self._can_downdate = self._moments.is_well_conditioned(alpha)
        self._shrinking: ShrinkingRidge | None = None
        self._present, self._count = np.zeros(len(problem.layout.owner), bool), 0

    def __call__(self, columns: np.ndarray) -> np.ndarray:
        if self._shrinking is None:
            # While many columns go at once, solving afresh is cheaper than a downdate for each.
            is_brisk, self._count = not 0 < self._count - len(columns) <= 64, len(columns)
            is_large = len(columns) > (_MAX_COEFFICIENTS if is_brisk else _MAX_INVERTED)
            if is_large or not self._can_downdate:
                return self._moments.coefficients(columns, self._alpha)[None]
            self._shrinking = ShrinkingRidge(self._moments, columns, self._alpha)
        self._present[columns] = False
        for column in self._present.nonzero()[0].tolist():
            self._shrinking.drop(column)
        self._present[:], self._present[columns] = False, True
        return self._shrinking.coefficients[None, self._present[self._shrinking.columns]]


class _Logistics:
    """Logistic coefficients for ever fewer columns, each fit starting from the last one's."""

    def __init__(self, problem: Problem, alpha: float) -> None:
        self._X, self._alpha = problem.standardised, alpha
        self._outputs, self._row_weights = outputs_of(problem.target.values), problem.target.weights
        self._columns = np.arange(self._X.shape[1])
        self._weights = np.zeros((len(self._outputs), len(self._columns) + 1))
        self._design = self._inverse = np.empty(0)

    def __call__(self, columns: np.ndarray) -> np.ndarray:
        if not self._inverse.size:
            self._start_afresh(columns)
        else:
            for column in np.setdiff1d(self._columns, columns, assume_unique=True):
                self._drop(1 + int(np.flatnonzero(self._columns == column)[0]))
            self._refit(self._inverse[None])
        return self._weights[:, 1:][:, np.argsort(self._columns)]

    def _start_afresh(self, columns: np.ndarray) -> None:
        self._weights = self._weights[:, np.append(True, np.isin(self._columns, columns))]
        self._columns = columns.copy()
        X = take_columns(self._X, columns)
        self._weights = fit_weights(X, self._outputs, self._alpha, self._weights, self._row_weights)
        if len(self._outputs) * len(columns) <= _MAX_COEFFICIENTS and not is_wide(*X.shape):
            self._design = design_of(self._X, columns)[None]
            self._refit(None)

    def _refit(self, inverse: np.ndarray | None) -> None:
        found = newton(
            self._design,
            self._outputs,
            self._alpha,
            self._weights[None],
            inverse,
            self._row_weights,
        )
        self._weights, self._inverse = (each[0] for each in found)

    def _drop(self, term: int) -> None:
        """Fix a term at zero in the quadratic model, and move the last term into its place."""
        outputs, terms = self._weights.shape
        fixed = term + terms * np.arange(outputs)
        order = np.arange(terms - 1)
        order[term : term + 1] = terms - 1
        rest = (order + terms * np.arange(outputs)[:, None]).ravel()
        border = self._inverse[fixed][:, rest]
        pivot = np.linalg.solve(self._inverse[np.ix_(fixed, fixed)], border)
        self._weights = self._weights[:, order] - (self._weights[:, term] @ pivot).reshape(
            outputs, -1
        )
        self._inverse = self._inverse.take(rest, 0).take(rest, 1)
        self._inverse -= border.T @ pivot
        self._design[:, term] = self._design[:, -1]
        self._design, self._columns = self._design[:, :-1], self._columns[order[1:] - 1]

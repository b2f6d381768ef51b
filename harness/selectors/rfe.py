"""Recursive feature elimination."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from harness.data.columns import take_columns
from harness.data.target import Target
from harness.errors import require_number, require_share
from harness.models.fitting import linear_model
from harness.models.logistic import (
    design_of,
    fit_weights,
    is_wide,
    logistic_penalty,
    newton,
    outputs_of,
)
from harness.models.ridge import Moments, ShrinkingRidge, ridge_penalty
from harness.selectors.base import RankingSelector, Size
from harness.selectors.importance import effect_sizes, fit_seconds, model_importances
from harness.selectors.problem import Problem
from harness.selectors.selection import Ranking, best_first, last_best
from harness.selectors.with_model import WithModel

_MAX_COEFFICIENTS, _MAX_INVERTED = 1000, 5000


@dataclass(kw_only=True, repr=False, eq=False)
class RFESelector(WithModel, RankingSelector):
    """Refits `model` (ridge or logistic) on standardised columns, dropping the least important.

    `step` is how many go at once, or which share of those left. "auto" is one, but a tenth while
    a linear model would have over 1,000 coefficients. The score is the importance on leaving.
    """

    step: int | float | str = "auto"

    evidence = "importance when eliminated"

    def check(self, target: Target, key: str = "selector") -> None:
        super().check(target, key)
        if isinstance(self.step, float):
            require_share(f"{key}.step", self.step)
        elif self.step != "auto":
            require_number(f"{key}.step", self.step, 1, whole=True)

    def seconds(self, size: Size) -> float:
        outputs = size.classes if size.classes > 2 else 1
        is_linear = self.model is None or _penalty(self.model) is not None
        total, left = 0.0, size.features
        while left > 0:
            if not is_linear:
                total += fit_seconds(self.model, size.rows, left)
            elif size.classes or left > _MAX_COEFFICIENTS:
                total += 1e-8 * size.rows * left * outputs
            left -= self._leaving(left, left * outputs)
        return total

    def rank(self, problem: Problem, depth: int | None) -> Ranking:
        model = linear_model(problem.target) if self.model is None else self.model
        weigh, outputs = _weigher(model, problem, self.seed(problem))
        alive, scores = np.arange(len(problem)), np.full(len(problem), np.nan)
        gone: list[np.ndarray] = []
        is_alive, is_free = np.ones(len(problem), bool), ~problem.keep
        while len(free := is_free[alive].nonzero()[0]):
            sizes = weigh(alive)[free]
            count = self._leaving(len(free), problem.layout.widths[alive].sum() * outputs)
            leaving = best_first(sizes)[-count:] if count > 1 else np.array([last_best(-sizes)])
            gone.append(alive[free[leaving]])
            scores[gone[-1]] = sizes[leaving]
            is_alive[gone[-1]] = False
            alive = is_alive.nonzero()[0]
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

    def _leaving(self, features: int, coefficients: int) -> int:
        step = self.step
        if isinstance(step, str):
            step = 0.1 if coefficients > _MAX_COEFFICIENTS else 1
        return max(1, int(step * features) if isinstance(step, float) else step)


def _penalty(model: Any) -> float | None:
    return logistic_penalty(model) if ridge_penalty(model) is None else ridge_penalty(model)


def _weigher(model: Any, problem: Problem, seed: int) -> tuple[Any, int]:
    """A function from the features that are left to their importances, and the model's outputs."""
    alpha, classes = _penalty(model), problem.target.n_classes
    outputs = classes if classes > 2 else 1
    if alpha is None or len(np.unique(problem.target.values)) < 2:
        return lambda features: model_importances(model, problem, features, seed), outputs
    fit, layout = (_Logistics if classes else _Ridges)(problem, alpha), problem.layout

    def weigh(features: np.ndarray) -> np.ndarray:
        if len(layout.owner) == len(layout):
            return np.hypot.reduce(fit(features), axis=0, initial=0.0)
        columns = layout.columns(features)
        return effect_sizes(fit(columns), layout.take(features), problem.level_shares[columns])

    return weigh, outputs


class _Ridges:
    """Ridge coefficients for ever fewer columns."""

    def __init__(self, problem: Problem, alpha: float) -> None:
        self._moments, self._alpha = Moments(problem.standardised, problem.target.values), alpha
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
        self._outputs = outputs_of(problem.target.values)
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
        self._weights = fit_weights(X, self._outputs, self._alpha, self._weights)
        if len(self._outputs) * len(columns) <= _MAX_COEFFICIENTS and not is_wide(*X.shape):
            self._design = design_of(self._X, columns)[None]
            self._refit(None)

    def _refit(self, inverse: np.ndarray | None) -> None:
        found = newton(self._design, self._outputs, self._alpha, self._weights[None], inverse)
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

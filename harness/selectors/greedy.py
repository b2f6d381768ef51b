"""Forward and backward search, scored by inner cross-validation."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from harness.data.target import Target
from harness.errors import require_number
from harness.evidence.metrics import Tally
from harness.models.fitting import linear_model
from harness.models.logistic import logistic_penalty
from harness.models.ridge import ridge_penalty
from harness.selectors.base import RankingSelector, Setting, Size
from harness.selectors.importance import fit_seconds
from harness.selectors.problem import Problem
from harness.selectors.selection import Ranking, first_best, last_best
from harness.selectors.steps import mean_over_folds, steps_for
from harness.selectors.with_model import WithInnerFolds


@dataclass(kw_only=True, repr=False, eq=False)
class _Greedy(WithInnerFolds, RankingSelector):
    """Stops at `k`, at exhaustion, or before a step that gains less than `tol`.

    With neither `k` nor `tol`, it keeps the subset at the best point of its score curve.
    """

    tol: float | None = None

    def check(self, target: Target, key: str = "selector") -> None:
        super().check(target, key)
        if self.tol is not None:
            require_number(f"{key}.tol", self.tol)

    def default_grid(self, n_features: int) -> list[Setting]:
        return super().default_grid(n_features) if self.tol is None else [{}]

    def _walk(self, problem: Problem, forward: bool) -> Iterator[tuple[int, float]]:
        """The merit at the start (as feature -1), then each step's feature and merit."""
        model = linear_model(problem.target) if self.model is None else self.model
        metric, seed, splits = (
            self.inner_metric(problem),
            self.seed(problem),
            problem.inner_folds(self.folds),
        )
        folds = [steps_for(model, problem, split, seed, forward) for split in splits]
        tallies = [Tally(problem.target.take(split.test)) for split in splits]
        for fold in folds:
            fold.start(np.flatnonzero(problem.keep | (not forward)))
        pairs = list(zip(folds, tallies, strict=True))
        merit = mean_over_folds(
            [metric.signed_scores(t, fold.current()[None]) for fold, t in pairs]
        )[0]
        yield -1, merit
        left, merits = problem.free, np.empty((len(folds), len(problem)))
        # A subset is never empty: forward takes its first step and backward spares its last.
        while len(left) > (not forward):
            for at, (fold, tally) in enumerate(pairs):
                for features, predictions in fold.trials(left):
                    merits[at, features] = metric.signed_scores(tally, predictions)
            means = mean_over_folds(merits[:, left])
            best = first_best(means) if forward else last_best(means)
            may_stop = self.tol is not None and not (forward and len(left) == len(problem))
            if may_stop and means[best] - merit < self.tol:
                return
            feature, merit, left = left[best], means[best], np.delete(left, best)
            yield feature, merit
            for fold in folds:
                fold.take(feature)

    def _curve(
        self, problem: Problem, counts: np.ndarray, merits: np.ndarray, features: np.ndarray
    ) -> dict[str, Any]:
        metric = self.inner_metric(problem)
        return {
            "label": f"inner {metric.label}",
            "n_features": (counts + problem.keep.sum()).tolist(),
            "score": (metric.sign * merits).tolist(),
            "feature": problem.layout.names[features].tolist(),
        }

    def _trial_seconds(self, size: Size, columns: int) -> float:
        """One candidate of so many columns, in all the inner folds."""
        model = self.model
        if not size.classes and (model is None or ridge_penalty(model) is not None):
            return 4e-9 * (size.rows + columns)
        if model is None or logistic_penalty(model) is not None:
            weights = columns * (size.classes if size.classes > 2 else 1)
            return self.folds * size.rows * 1e-10 * (500 + 60 * weights + weights**2)
        return self.folds * fit_seconds(model, size.rows, columns)


@dataclass(kw_only=True, repr=False, eq=False)
class ForwardSelector(_Greedy):
    """Starts from `keep`, and adds the feature that helps `model` (ridge or logistic) most."""

    evidence = "gain when added"
    largest_default_k = 30

    def seconds(self, size: Size) -> float:
        depth = self.depth(size.features) or min(size.features, 30 if self.tol else size.features)
        return depth * size.features * self._trial_seconds(size, depth // 2 + 1)

    def rank(self, problem: Problem, depth: int | None) -> Ranking:
        steps, complete = [], True
        for step in self._walk(problem, forward=True):
            steps.append(step)
            if len(steps) - 1 == depth:
                complete = depth == len(problem.free)
                break
        order, merits = np.array([f for f, _ in steps[1:]], int), np.array([m for _, m in steps])
        scores = np.full(len(problem), np.nan)
        scores[order] = np.diff(merits)
        natural = len(order) if self.tol is not None else first_best(merits[1:]) + 1
        curve = self._curve(problem, np.arange(1, len(order) + 1), merits[1:], order)
        return Ranking(order, scores, complete, natural, curve=curve)


@dataclass(kw_only=True, repr=False, eq=False)
class BackwardSelector(_Greedy):
    """Starts from all features, and removes the one that `model` (ridge or logistic) misses least.

    A negative `tol` lets a removal cost that much.
    """

    evidence = "loss when removed"

    def seconds(self, size: Size) -> float:
        return size.features**2 / 2 * self._trial_seconds(size, size.features // 2 + 1)

    def rank(self, problem: Problem, depth: int | None) -> Ranking:
        steps = list(self._walk(problem, forward=False))
        removed, merits = np.array([f for f, _ in steps[1:]], int), np.array([m for _, m in steps])
        stayed = np.setdiff1d(problem.free, removed)
        order, scores = np.append(stayed, removed[::-1]), np.full(len(problem), np.nan)
        scores[removed] = -np.diff(merits)
        natural = len(stayed) + (0 if self.tol is not None else first_best(merits[::-1]))
        counts = np.arange(len(stayed), len(order) + 1)
        curve = self._curve(problem, counts, merits[::-1], order[counts - 1])
        return Ranking(order, scores, natural=natural, least=len(stayed), curve=curve)

"""Forward and backward search, scored by inner cross-validation."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from harness.data.folds import Split
from harness.data.target import Target
from harness.errors import require_number
from harness.evidence.metrics import Metric, Tally
from harness.models.logistic import logistic_penalty
from harness.models.ridge import ridge_penalty
from harness.selectors.base import RankingSelector, Setting
from harness.selectors.importance import ModelOn
from harness.selectors.logistic_steps import LogisticSteps
from harness.selectors.problem import Problem
from harness.selectors.selection import Ranking, best_first, first_best, last_best
from harness.selectors.steps import RidgeBackward, RidgeForward, Steps, mean_over_folds
from harness.selectors.with_model import WithInnerFolds, plain_linear_model

_SHORTLIST = 5


@dataclass(frozen=True)
class _Judge:
    """Scores the steps that a search could take, over all its inner folds."""

    metric: Metric
    folds: list[Steps]
    tallies: list[Tally]
    progress: Callable[[float], None]

    def current(self) -> float:
        pairs = zip(self.folds, self.tallies, strict=True)
        scores = [self.metric.signed_scores(tally, fold.current()[None]) for fold, tally in pairs]
        return mean_over_folds(scores)[0]

    def next_scores(self, features: np.ndarray, start: float, end: float) -> np.ndarray:
        """Each step's mean score; -inf for those that estimates put out of the running.

        Progress runs from `start` to `end`.
        """
        scores = np.full((len(self.folds), features[-1] + 1), np.nan)
        is_exact = np.ones(scores.shape, bool)
        for at, (fold, tally) in enumerate(zip(self.folds, self.tallies, strict=True)):
            done = 0
            # A decided label can flip on the slightest error, so those metrics take no estimates.
            for tried, predictions in () if self.metric.judges_labels else fold.estimates(features):
                scores[at, tried] = self.metric.signed_scores(tally, predictions)
                is_exact[at, tried], done = False, done + len(tried)
            for count in self._try(at, features[is_exact[at, features]], scores):
                done += count
                self.progress(start + (end - start) * (at + done / len(features)) / len(scores))
        shortlist = features[best_first(mean_over_folds(scores[:, features]))[:_SHORTLIST]]
        for at in range(len(scores)):
            sum(self._try(at, shortlist[~is_exact[at, shortlist]], scores))
        is_exact[:, shortlist] = True
        self.progress(end)
        return np.where(is_exact.all(axis=0), mean_over_folds(scores), -np.inf)[features]

    def _try(self, at: int, features: np.ndarray, scores: np.ndarray) -> Iterator[int]:
        """Fill in one fold's exact scores, yielding how many at a time."""
        for tried, predictions in self.folds[at].trials(features) if len(features) else ():
            scores[at, tried] = self.metric.signed_scores(self.tallies[at], predictions)
            yield len(tried)


def _steps_for(on: ModelOn, split: Split, forward: bool) -> Steps:
    """The fastest way that is sound for this model and these rows."""
    if ridge_penalty(on.model) is not None:
        ridge = (RidgeForward if forward else RidgeBackward)(on, split)
        if ridge.is_sound:
            return ridge
    elif logistic_penalty(on.model) is not None and np.ptp(on.problem.target.values[split.train]):
        return LogisticSteps(on, split)
    return Steps(on, split)


@dataclass(kw_only=True, repr=False, eq=False)
class _Greedy(WithInnerFolds, RankingSelector):
    """Stops at `k`, at exhaustion, or before a step that gains less than `tol`.

    With neither `k` nor `tol`, it keeps the subset at the best point of its score curve.

    Parameters
    ----------
    tol : float
        Stop before a step that gains less than this, in the metric's units.
    """

    tol: float | None = None

    def check(self, target: Target, key: str = "selector") -> None:
        super().check(target, key)
        if self.tol is not None:
            require_number(f"{key}.tol", self.tol)

    def default_grid(self, n_features: int) -> list[Setting]:
        return super().default_grid(n_features) if self.tol is None else [{}]

    def default_model(self, target: Target) -> Any:
        return plain_linear_model(target)

    def _walk(self, problem: Problem, forward: bool, steps: int) -> Iterator[tuple[int, float]]:
        """The signed score at the start (as feature -1), then each step's feature and score."""
        on, splits = self.model_on(problem), problem.inner_folds(self.folds)
        folds = [_steps_for(on, split, forward) for split in splits]
        tallies = [Tally(problem.target.take(split.test)) for split in splits]
        judge = _Judge(self.inner_metric(problem), folds, tallies, problem.progress)
        for fold in folds:
            fold.start(np.flatnonzero(problem.keep | (not forward)))
        score, left = judge.current(), problem.free
        yield -1, score
        # Each step's trials, times their width.
        sizes = len(left) - np.arange(len(left))
        work = np.append(0, np.cumsum(sizes * (sizes[::-1] if forward else sizes), dtype=float))
        shares = (work / work[min(steps, len(left))]).clip(max=1)
        # A subset is never empty: forward takes its first step and backward spares its last.
        while len(left) > (not forward):
            done = len(problem.free) - len(left)
            means = judge.next_scores(left, *shares[done : done + 2])
            best = first_best(means) if forward else last_best(means)
            may_stop = self.tol is not None and not (forward and len(left) == len(problem))
            if may_stop and means[best] - score < self.tol:
                return
            feature, score, left = left[best], means[best], np.delete(left, best)
            yield feature, score
            for fold in folds:
                fold.take(feature)

    def _curve(
        self, problem: Problem, counts: np.ndarray, path: np.ndarray, features: np.ndarray
    ) -> dict[str, Any]:
        metric = self.inner_metric(problem)
        return {
            "label": f"inner {metric.label}",
            "n_features": (counts + problem.keep.sum()).tolist(),
            "score": (metric.sign * path).tolist(),
            "feature": problem.layout.names[features].tolist(),
        }


@dataclass(kw_only=True, repr=False, eq=False)
class ForwardSelector(_Greedy):
    """Starts from `keep`, and adds the feature that helps `model` (ridge or logistic) most.

    Examples
    --------
    >>> X = np.random.default_rng(0).random((80, 4))
    >>> ForwardSelector(k=2).fit(X, X[:, 0] + X[:, 2]).get_support(indices=True).tolist()
    [0, 2]
    """

    evidence = "gain when added"
    largest_default_k = 30

    def rank(self, problem: Problem, depth: int | None) -> Ranking:
        steps, complete = [], True
        expected = depth or (len(problem) if self.tol is None else self.largest_default_k)
        for step in self._walk(problem, True, expected):
            steps.append(step)
            if len(steps) - 1 == depth:
                complete = depth == len(problem.free)
                break
        order, path = np.array([f for f, _ in steps[1:]], int), np.array([m for _, m in steps])
        scores = np.full(len(problem), np.nan)
        scores[order] = np.diff(path)
        natural = len(order) if self.tol is not None else first_best(path[1:]) + 1
        curve = self._curve(problem, np.arange(1, len(order) + 1), path[1:], order)
        return Ranking(order, scores, complete, natural, curve=curve)


@dataclass(kw_only=True, repr=False, eq=False)
class BackwardSelector(_Greedy):
    """Starts from all features, and removes the one that `model` (ridge or logistic) misses least.

    A negative `tol` lets a removal cost that much.

    Examples
    --------
    >>> X = np.random.default_rng(0).random((80, 4))
    >>> BackwardSelector(k=2).fit(X, X[:, 0] + X[:, 2]).get_support(indices=True).tolist()
    [0, 2]
    """

    evidence = "loss when removed"

    def rank(self, problem: Problem, depth: int | None) -> Ranking:
        steps = list(self._walk(problem, False, len(problem)))
        removed, path = np.array([f for f, _ in steps[1:]], int), np.array([m for _, m in steps])
        stayed = np.setdiff1d(problem.free, removed)
        order, scores = np.append(stayed, removed[::-1]), np.full(len(problem), np.nan)
        scores[removed] = -np.diff(path)
        natural = len(stayed) + (0 if self.tol is not None else first_best(path[::-1]))
        counts = np.arange(len(stayed), len(order) + 1)
        curve = self._curve(problem, counts, path[::-1], order[counts - 1])
        return Ranking(order, scores, natural=natural, least=len(stayed), curve=curve)

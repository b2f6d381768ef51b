"""The rows that a search works on, binned once, and the quick boosted fits made on them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from harness.data.folds import Rows
from harness.data.target import Survival, Target
from harness.models.boosting import Binning, Boosting
from harness.models.boosting_rounds import Rules
from harness.models.boosting_splits import Binned
from harness.models.gradients import Outcome
from harness.models.learner import dense
from harness.models.losses import Loss, in_logs_if_skewed, loss_for
from harness.selectors.problem import Problem

_BINS = 32


@dataclass(frozen=True)
class Sample:
    problem: Problem
    chosen: np.ndarray  # of the problem's rows
    data: Binned
    target: Target  # with weights that have a mean of 1
    seed: int

    @classmethod
    def of(cls, problem: Problem, most: int, seed: int) -> "Sample":
        chosen = _drawn(problem.target, most, seed)
        X = problem.native_of(chosen if len(problem.target.values) > most else None)
        bins = int(min(_BINS, len(chosen) ** 0.5 + 4))
        data = Binning.of(X, problem.native_layout.is_indicator, bins)[1]
        return cls(problem, chosen, data, _normalised(problem.target.take(chosen)), seed)

    def at_most(self, most: int) -> "Sample":
        if len(self.chosen) <= most:
            return self
        rows = _drawn(self.target, most, self.seed)
        data = self.data._replace(bins=self.data.bins.take(rows, axis=1))
        target = _normalised(self.target.take(rows))
        return Sample(self.problem, self.chosen[rows], data, target, self.seed)

    def __len__(self) -> int:
        return len(self.chosen)

    @cached_property
    def rows(self) -> Rows:
        return self.problem.rows.take(self.chosen)

    @cached_property
    def loss(self) -> Loss:
        return in_logs_if_skewed(loss_for(self.problem.metric.loss, self.target), self.target)

    @cached_property
    def outcome(self) -> Outcome:
        return self.loss.outcome(self.target)

    def boosting(
        self,
        features: Any,
        rules: Rules,
        weights: np.ndarray | None = None,
        scores: np.ndarray | None = None,
        turn: int = 0,
    ) -> Boosting:
        columns = self.problem.native_layout.columns(features)
        weights = np.array([self.target.row_weights if weights is None else weights])
        seed = self.seed + turn
        return Boosting(self.data, columns, self.loss, self.outcome, weights, rules, seed, scores)

    def rules(self, rate: float, leaves: int, share: float, min_gain: float) -> Rules:
        """Each tree sees that `share` of the rows and of the columns."""
        leaves = int(min(leaves, max(4, len(self) ** 0.5 / 3)))
        min_leaf = float(np.clip(len(self) ** 0.5 / 5, 1, 20))
        return Rules(rate, leaves, leaves, min_leaf, 2.0, share, share, min_gain)

    def standardised(self, features: np.ndarray) -> np.ndarray:
        """These features' encoded columns: centred, and numbers with a variance of 1."""
        layout, X, weights = self.problem.layout, self.problem.scaled, self.target.row_weights
        columns = layout.columns(features)
        X = (
            dense(X[:, columns])
            if len(self) == X.shape[0]
            else dense(X[np.ix_(self.chosen, columns)])
        )
        X /= np.maximum(np.abs(X).max(axis=0), 1e-300)  # Or the squares could overflow.
        X -= weights @ X / len(X)
        spread = np.sqrt(weights @ X**2 / len(X))
        return X / np.where(layout.is_indicator[columns] | (spread < 1e-14), 1.0, spread)


def _normalised(target: Target) -> Target:
    return replace(target, weights=target.row_weights / target.row_weights.mean())


def _drawn(target: Target, most: int, seed: int) -> np.ndarray:
    """Up to `most` rows. Rare classes and events say the most, so the common ones are thinned."""
    count = len(target.values)
    if count <= most:
        return np.arange(count)
    strata = target.values if target.n_classes else np.zeros(count, np.intp)
    strata = target.event.astype(np.intp) if isinstance(target, Survival) else strata
    chances = np.bincount(strata)[strata] ** -0.5
    keys = np.random.default_rng(seed).exponential(size=count) / chances
    return np.sort(np.argpartition(keys, most)[:most])

"""One inner fold of a greedy search: what each possible next step would predict."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy.linalg import blas

from harness.data.columns import blocks, take_rows
from harness.data.folds import Split
from harness.models.fitting import over_all_classes, predict_all
from harness.models.logistic import (
    MAX_NEWTON_WEIGHTS,
    class_probabilities,
    design_of,
    fit_weights,
    logistic_penalty,
    newton,
    outputs_of,
)
from harness.models.ridge import Moments, ShrinkingRidge, ridge_penalty
from harness.selectors.problem import Problem

Trials = Iterator[tuple[np.ndarray, np.ndarray]]  # features, and the predictions for each


def mean_over_folds(merits: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
    """Leaving out folds whose rows do not define the metric."""
    defined = np.isfinite(merits).sum(axis=0)
    return np.where(defined, np.nansum(merits, axis=0) / np.maximum(defined, 1), np.nan)


class Steps:
    """For any model. A step adds a feature that is out, or removes one that is in."""

    def __init__(self, model: Any, problem: Problem, split: Split, seed: int) -> None:
        self.model, self.layout, self.seed = model, problem.layout, seed
        self.target, self._X, self._split = (
            problem.target.take(split.train),
            problem.standardised,
            split,
        )
        self.inside = np.zeros(len(problem), bool)

    def start(self, features: np.ndarray) -> None:
        self.inside[features] = True

    def take(self, feature: int) -> None:
        self.inside[feature] = ~self.inside[feature]

    def current(self) -> np.ndarray:
        return self._predict([self.columns()])[0]

    def trials(self, features: np.ndarray) -> Trials:
        for part in blocks(len(features), len(self._split.test)):
            yield features[part], np.array(self._predict([self.columns(f) for f in features[part]]))

    def columns(self, changed: int | None = None) -> np.ndarray:
        return np.flatnonzero(self.inside[self.layout.owner] ^ (self.layout.owner == changed))

    def matrices(self) -> tuple[np.ndarray, np.ndarray]:
        """Cut anew for each step, or all the folds together would hold the table several times."""
        return take_rows(self._X, self._split.train), take_rows(self._X, self._split.test)

    def _predict(self, subsets: list[np.ndarray]) -> list[np.ndarray]:
        train, test = self.matrices()
        return predict_all(
            [(self.model, each) for each in subsets], train, self.target, test, self.seed
        )


class _RidgeSteps(Steps):
    """Single columns are tried all at once, and categorical features one by one."""

    def __init__(self, model: Any, problem: Problem, split: Split, seed: int) -> None:
        super().__init__(model, problem, split, seed)
        train, test = self.matrices()
        self.alpha, self.moments = ridge_penalty(model) or 0.0, Moments(train, self.target.values)
        self.held_out = np.asfortranarray(test - self.moments.x_mean)
        self.is_sound = self.moments.is_well_conditioned(self.alpha)
        self.moments.release_rows()

    def trials(self, features: np.ndarray) -> Trials:
        current, single = self.current(), features[self.layout.widths[features] == 1]
        for part in blocks(len(single), len(current), cells=1 << 16):
            changes = self._column_changes(self.layout.starts[single[part]])
            yield single[part], np.add(changes, current, out=changes)
        several = features[self.layout.widths[features] > 1]
        if len(several):
            changes = np.array([self._block_change(self.layout.columns([f])) for f in several])
            yield several, current + changes

    def _column_changes(self, columns: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _block_change(self, columns: np.ndarray) -> np.ndarray:
        raise NotImplementedError


class RidgeForward(_RidgeSteps):
    """Keeps every column residualised on those that are in: a pivoted Cholesky factorisation."""

    def start(self, features: np.ndarray) -> None:
        self._variance = self.moments.squares() + self.alpha
        self._covariance, self._factor = self.moments.xy.copy(), np.empty((0, len(self._variance)))
        self._predictions = np.full(len(self.held_out), self.moments.y_mean)
        for feature in features:
            self.take(feature)

    def take(self, feature: int) -> None:
        for column in self.layout.columns([feature]):
            products = self.moments.against_all(column)
            products[column] += self.alpha
            pivot = np.sqrt(self._variance[column])
            loading = (products - self._factor[:, column] @ self._factor) / pivot
            direction, size = self.held_out[:, column] / pivot, self._covariance[column] / pivot
            self._predictions += size * direction
            blas.dger(-1.0, direction, loading, a=self.held_out, overwrite_a=True)
            self._variance -= loading**2
            self._covariance -= size * loading
            self._factor = np.vstack([self._factor, loading])

    def current(self) -> np.ndarray:
        return self._predictions

    def _column_changes(self, columns: np.ndarray) -> np.ndarray:
        changes = self.held_out.T[columns]
        changes *= (self._covariance[columns] / self._variance[columns])[:, None]
        return changes

    def _block_change(self, columns: np.ndarray) -> np.ndarray:
        known = self._factor[:, columns]
        block = self.moments.products(columns) + self.alpha * np.eye(len(columns)) - known.T @ known
        return self.held_out[:, columns] @ np.linalg.solve(block, self._covariance[columns])


class RidgeBackward(_RidgeSteps):
    def start(self, features: np.ndarray) -> None:
        columns = self.layout.columns(features)
        self._ridge = ShrinkingRidge(self.moments, columns, self.alpha, self.held_out)

    def take(self, feature: int) -> None:
        for column in self.layout.columns([feature]):
            self._ridge.drop(column)

    def current(self) -> np.ndarray:
        return self.moments.y_mean + self._ridge.carried @ self.moments.xy[self._ridge.columns]

    def _column_changes(self, columns: np.ndarray) -> np.ndarray:
        ridge, at = self._ridge, np.searchsorted(self._ridge.columns, columns)
        changes = ridge.carried.T[at]
        changes *= (-ridge.coefficients[at] / ridge.diagonal[at])[:, None]
        return changes

    def _block_change(self, columns: np.ndarray) -> np.ndarray:
        ridge, at = self._ridge, np.searchsorted(self._ridge.columns, columns)
        block = ridge.inverse_rows(at)[:, at]
        return -ridge.carried[:, at] @ np.linalg.solve(block, ridge.coefficients[at])


class LogisticSteps(Steps):
    """Newton's method for all the candidates of one width at once, from the current weights."""

    def start(self, features: np.ndarray) -> None:
        super().start(features)
        self.alpha, self._outputs = (
            logistic_penalty(self.model) or 0.0,
            outputs_of(self.target.values),
        )
        self._present = np.unique(self.target.values)
        self._weights = np.zeros((len(self._outputs), len(self.layout.owner) + 1))
        self._refit()

    def take(self, feature: int) -> None:
        super().take(feature)
        self._refit()

    def current(self) -> np.ndarray:
        return self._predictions

    def trials(self, features: np.ndarray) -> Trials:
        (train, test), inside = self._designs(np.arange(len(self.layout.owner))), self.columns()
        for width in np.unique(self.layout.widths[features]):
            alike = features[self.layout.widths[features] == width]
            for part in blocks(len(alike), train.shape[1] * (len(inside) + width + 1), 1 << 17):
                own = self.layout.starts[alike[part], None] + np.arange(width)
                shared = np.broadcast_to(inside, (len(own), len(inside)))
                if self.inside[alike[0]]:
                    stays = self.layout.owner[shared] != alike[part, None]
                    subsets = shared[stays].reshape(len(own), len(inside) - width)
                else:
                    subsets = np.hstack([shared, own])
                terms = np.hstack([np.zeros((len(subsets), 1), int), subsets + 1])
                yield alike[part], self._fit(terms, train[terms], test[terms])[1]

    def _designs(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        design = design_of(self._X, columns)
        return design.take(self._split.train, axis=1), design.take(self._split.test, axis=1)

    def _refit(self) -> None:
        terms, (train, test) = np.append(0, self.columns() + 1), self._designs(self.columns())
        weights, predictions = self._fit(terms[None], train[None], test[None])
        self._weights[:], self._predictions = 0.0, predictions[0]
        self._weights[:, terms] = weights[0]

    def _fit(
        self, terms: np.ndarray, train: np.ndarray, test: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """`train` and `test` have a design for each row of `terms`."""
        weights = self._weights[:, terms].swapaxes(0, 1)
        if weights[0].size <= MAX_NEWTON_WEIGHTS:
            weights = newton(train, self._outputs, self.alpha, weights)[0]
        else:
            starts = zip(train, weights, strict=True)
            weights = np.array(
                [fit_weights(each[1:].T, self._outputs, self.alpha, w) for each, w in starts]
            )
        shares = class_probabilities(weights @ test)
        return weights, over_all_classes(shares, self._present, self.target.n_classes)


def steps_for(model: Any, problem: Problem, split: Split, seed: int, forward: bool) -> Steps:
    """The fastest way that is sound for this model and these rows."""
    if ridge_penalty(model) is not None:
        ridge = (RidgeForward if forward else RidgeBackward)(model, problem, split, seed)
        if ridge.is_sound:
            return ridge
    elif logistic_penalty(model) is not None and np.ptp(problem.target.values[split.train]):
        return LogisticSteps(model, problem, split, seed)
    return Steps(model, problem, split, seed)

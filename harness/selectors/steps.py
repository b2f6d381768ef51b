"""One inner fold of a greedy search: what each possible next step would predict."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.linalg import blas

from harness.data.columns import blocks, take_rows
from harness.data.folds import Split
from harness.models.fitting import predict_all
from harness.models.ridge import Moments, ShrinkingRidge, ridge_penalty
from harness.selectors.importance import ModelOn

Trials = Iterator[tuple[np.ndarray, np.ndarray]]  # features, and the predictions for each


def mean_over_folds(scores: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
    """Leaving out folds whose rows do not define the metric."""
    defined = np.isfinite(scores).sum(axis=0)
    return np.where(defined, np.nansum(scores, axis=0) / np.maximum(defined, 1), np.nan)


class Steps:
    """For any model. A step adds a feature that is out, or removes one that is in."""

    def __init__(self, on: ModelOn, split: Split) -> None:
        self.model, self.layout, self.seed = on.model, on.layout, on.seed
        self._training, self._X, self._split = on.training(split.train), on.X, split
        self.target, self.inside = self._training.target, np.zeros(len(on.layout), bool)

    def start(self, features: np.ndarray) -> None:
        self.inside[features] = True

    def take(self, feature: int) -> None:
        self.inside[feature] = ~self.inside[feature]

    def current(self) -> np.ndarray:
        return self._predict(self.columns(), *self.matrices())

    def trials(self, features: np.ndarray) -> Trials:
        train, test = self.matrices()
        for feature in features:
            yield np.array([feature]), self._predict(self.columns(feature), train, test)[None]

    def estimates(self, features: np.ndarray) -> Trials:
        """Close to `trials`, for those of the features where that is much cheaper."""
        return iter(())

    def columns(self, changed: int | None = None) -> np.ndarray:
        return np.flatnonzero(self.inside[self.layout.owner] ^ (self.layout.owner == changed))

    def matrices(self) -> tuple[np.ndarray, np.ndarray]:
        """Cut anew for each step, or all the folds together would hold the table several times."""
        return take_rows(self._X, self._split.train), take_rows(self._X, self._split.test)

    def _predict(self, columns: np.ndarray, train: np.ndarray, test: np.ndarray) -> np.ndarray:
        fits = [(self.model, columns)]
        return predict_all(fits, train, self.target, test, self.seed, self._training)[0]


class _RidgeSteps(Steps, ABC):
    """Single columns are tried all at once, and features of several columns one by one."""

    def __init__(self, on: ModelOn, split: Split) -> None:
        super().__init__(on, split)
        train, test = self.matrices()
        self.alpha = ridge_penalty(self.model) or 0.0
        self.moments = Moments(train, self.target.values, self.target.weights)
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

    @abstractmethod
    def _column_changes(self, columns: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def _block_change(self, columns: np.ndarray) -> np.ndarray: ...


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

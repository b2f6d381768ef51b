"""Ridge regression on many subsets of one matrix, from its second moments."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import blas, lapack
from sklearn.linear_model import LinearRegression, Ridge

from harness.data.columns import blocks

# Below this reciprocal condition number, squaring the matrix has lost too many digits.
_WORST_RCOND = 1e-9
_MANY_COLUMNS, _MAX_GRAM_COLUMNS = 500, 3000
_REFACTORISE_EVERY = 64


def ridge_penalty(model: Any) -> float | None:
    """The penalty of a model that is plain ridge or least squares; otherwise None."""
    if type(model) not in (Ridge, LinearRegression) or not model.fit_intercept or model.positive:
        return None
    alpha = getattr(model, "alpha", 0.0)
    return float(alpha) if np.ndim(alpha) == 0 and alpha >= 0 else None


class Moments:
    """Centred cross-products of `X` and `y`. Weights scale each centred row by their root."""

    def __init__(self, X: np.ndarray, y: np.ndarray, weights: np.ndarray | None = None) -> None:
        self.X, self.y_mean = X, np.average(y, weights=weights)
        self.x_mean = X.mean(axis=0) if weights is None else weights @ X / weights.sum()
        self._roots = None if weights is None else np.sqrt(weights)
        self.total_weight = len(X) if weights is None else weights.sum()
        self.y = self._weighted(y - self.y_mean)
        pull = self._weighted(self.y.copy())
        self.xy = pull @ X - pull.sum() * self.x_mean
        self.is_tall = X.shape[1] <= min(len(X), _MAX_GRAM_COLUMNS)

    def _weighted(self, part: np.ndarray, rows: slice = slice(None)) -> np.ndarray:
        if self._roots is not None:
            np.multiply(part.T, self._roots[rows], out=part.T)
        return part

    @cached_property
    def gram(self) -> np.ndarray:
        return self._gram_in(np.float64)

    @cached_property
    def _rough_gram(self) -> np.ndarray:
        with np.errstate(all="ignore"):
            return self._gram_in(np.float32)

    def _gram_in(self, dtype: type) -> np.ndarray:
        gram: np.ndarray = np.zeros((self.X.shape[1],) * 2, dtype)
        for rows in blocks(len(self.X), self.X.shape[1], cells=1 << 22):
            part: np.ndarray = np.empty_like(self.X[rows], dtype)
            self._weighted(np.subtract(self.X[rows], self.x_mean, out=part), rows)
            gram += part.T @ part
        return gram

    def release_rows(self) -> None:
        """Keep only the Gram matrix where that says it all: it is far smaller than the rows."""
        if self.is_tall:
            self.X = self.X[:0, : len(self.gram)].copy()

    def squares(self) -> np.ndarray:
        if self.is_tall:
            return self.gram.diagonal().copy()
        columns = np.arange(self.X.shape[1])
        parts = (self.centred(columns[at]) for at in blocks(len(columns), len(self.X)))
        return np.concatenate([np.einsum("ij,ij->j", part, part) for part in parts])

    def centred(self, columns: np.ndarray) -> np.ndarray:
        part = self.X[:, columns]
        part -= self.x_mean[columns]
        return self._weighted(part)

    def products(self, columns: np.ndarray) -> np.ndarray:
        """The Gram matrix of `columns`."""
        if self.is_tall:
            return self.gram[np.ix_(columns, columns)]
        part = self.centred(columns)
        return part.T @ part

    def against_all(self, column: int) -> np.ndarray:
        if self.is_tall:
            return self.gram[column].copy()
        return self._weighted(self._weighted(self.X[:, column] - self.x_mean[column])) @ self.X

    def coefficients(self, columns: np.ndarray, alpha: float) -> np.ndarray:
        if len(columns) <= len(self.X):
            factor = _cholesky(self.products(columns), alpha)
            if factor is not None:
                return lapack.dpotrs(factor, self.xy[columns])[0]
        else:
            cells = max(1 << 20, len(self.X) ** 2)
            parts = [columns[at] for at in blocks(len(columns), len(self.X), cells)]
            products = np.zeros((len(self.X),) * 2)
            for part in map(self.centred, parts):
                products += part @ part.T
            if (factor := _cholesky(products, alpha)) is not None:
                mix = lapack.dpotrs(factor, self.y)[0]
                return np.concatenate([mix @ part for part in map(self.centred, parts)])
        left, singular, right = np.linalg.svd(self.centred(columns), full_matrices=False)
        real = singular > singular[0] * np.finfo(float).eps * max(len(self.X), len(columns))
        shrunk = singular[real] / (singular[real] ** 2 + alpha)
        return (shrunk * (self.y @ left[:, real])) @ right[real]

    def predict(self, X: np.ndarray, alpha: float) -> np.ndarray:
        coefficients = self._refined(alpha) if _MANY_COLUMNS < X.shape[1] <= len(self.X) else None
        if coefficients is None:
            coefficients = self.coefficients(np.arange(X.shape[1]), alpha)
        return self.y_mean + (X - self.x_mean) @ coefficients

    def _refined(self, alpha: float) -> np.ndarray | None:
        """Solved in single precision, twice as fast, then corrected from the exact residuals.

        None if the columns are too ill-conditioned for the corrections to shrink quickly.
        """
        gram = self._rough_gram.copy()
        gram.flat[:: len(gram) + 1] += alpha
        factor, failed = lapack.spotrf(gram.T, overwrite_a=True)
        coefficients, pull, size = np.zeros(len(gram)), self.xy, np.inf
        while not failed and (unit := np.abs(pull).max()) > 0:
            step = unit * lapack.spotrs(factor, pull / unit)[0].astype(float)
            if not np.abs(step).max() < size / 30:
                return None
            coefficients, size = coefficients + step, np.abs(step).max()
            if size < 1e-9 * np.abs(coefficients).max():
                return coefficients
            fitted = self._weighted(self.X @ coefficients - self.x_mean @ coefficients)
            errors = self._weighted(self.y - fitted)
            pull = errors @ self.X - errors.sum() * self.x_mean - alpha * coefficients
        return None

    def is_well_conditioned(self, alpha: float) -> bool:
        """Whether updates of the Gram matrix can be trusted, for standardised columns."""
        if alpha > 1e-7 * self.total_weight:
            return True
        return self.is_tall and _cholesky(self.gram.copy(), alpha) is not None


class ShrinkingRidge:
    """A ridge fit that loses columns, each by a rank-1 downdate of the inverse Gram matrix.

    Until the next refactorisation, downdates are only noted, and dropped columns linger as zeros.
    For those who score candidates on `held_out` rows, it keeps the inverse's `diagonal` up to date,
    and `carried`, which is `held_out @ inverse`.
    """

    def __init__(
        self,
        moments: Moments,
        columns: np.ndarray,
        alpha: float,
        held_out: np.ndarray | None = None,
    ) -> None:
        self._gram = moments.products(columns) + alpha * np.eye(len(columns))
        self._xy, self._held_out = moments.xy, held_out
        self.columns, self._alive = columns, np.ones(len(columns), bool)
        self._refactorise()

    def inverse_rows(self, at: int | np.ndarray) -> np.ndarray:
        downdates = self._downdates[: self._dropped]
        return self._inverse[at] - downdates[:, at].T @ downdates

    def drop(self, column: int) -> None:
        at = int(self.columns.searchsorted(column))
        row = self.inverse_rows(at)
        self.coefficients -= row * (self.coefficients[at] / row[at])
        self._downdates[self._dropped] = row / row[at] ** 0.5
        if self._held_out is not None:
            self.diagonal -= self._downdates[self._dropped] ** 2
            blas.dger(
                -1 / row[at], self.carried[:, at].copy(), row, a=self.carried, overwrite_a=True
            )
        self.coefficients[at], self._alive[at] = 0.0, False
        self._dropped += 1
        if self._dropped == _REFACTORISE_EVERY and self._alive.any():
            self._refactorise()

    def _refactorise(self) -> None:
        self.columns = self.columns[self._alive]
        self._gram = self._gram.compress(self._alive, axis=0).compress(self._alive, axis=1)
        self._alive, self._dropped = np.ones(len(self.columns), bool), 0
        upper = lapack.dpotri(lapack.dpotrf(self._gram.T)[0], overwrite_c=True)[0]
        self.diagonal, self._inverse = upper.diagonal().copy(), np.add(upper, upper.T, order="C")
        np.fill_diagonal(self._inverse, self.diagonal)
        self._downdates = np.empty((_REFACTORISE_EVERY, len(self.columns)))
        self.coefficients = self._inverse @ self._xy[self.columns]
        if self._held_out is not None:
            self.carried = np.asfortranarray(self._held_out[:, self.columns] @ self._inverse)


def _cholesky(gram: np.ndarray, alpha: float) -> np.ndarray | None:
    """The factor of `gram + alpha I` (`gram` is used up), or None if it is ill-conditioned."""
    gram.flat[:: len(gram) + 1] += alpha
    scale = np.sqrt(gram.diagonal())
    factor, failed = lapack.dpotrf(gram)
    if failed:
        return None
    # Units alone do no harm to a Cholesky factor, so judge it with a unit diagonal.
    norm = (np.abs(gram) @ (1 / scale) / scale).max()
    return factor if lapack.dpocon(factor / scale, norm)[0] > _WORST_RCOND else None

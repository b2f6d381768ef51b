"""How much of one feature another already holds."""

from dataclasses import replace

import numpy as np

from harness.selectors.moments import orthonormal
from harness.selectors.problem import Problem

# A correlation over fewer shared rows than this is chance.
_MIN_SHARED_ROWS = 10


class Redundancy:
    """|r| between numeric features, on the rows where both are present.

    In general: the square root of the share of the first feature's variance (the mean over its
    independent directions) that the second explains. So one matching level does not condemn a
    categorical column, while a relabelled copy scores 1.
    """

    def __init__(self, X: np.ndarray, problem: Problem) -> None:
        """`X` is centred, with NaN for missing cells. It is copied before any change."""
        layout, weights, shares = problem.layout, problem.target.weights, problem.level_shares
        if layout.roles is not None and layout.is_mixed.any():
            read = ~layout.is_blank_flag
            X, shares = X[:, read], shares[read]
            layout = replace(layout, widths=layout.total(read * 1), roles=layout.roles[read])
        absent = np.isnan(X)
        self._present = (~absent).astype(float) if absent.any() else None
        if self._present is not None:
            X = np.where(absent, 0.0, X)
        self._weights, self._freedom = 1 - shares, layout.freedom.copy()
        for feature in np.flatnonzero(layout.is_mixed):
            columns = layout.columns([feature])
            directions = orthonormal(X[:, columns], weights)
            X[:, columns], self._weights[columns] = 0.0, 1.0
            X[:, columns[: directions.shape[1]]] = directions
            self._freedom[feature] = max(1, directions.shape[1])
            if self._present is not None:
                self._present[:, columns] = 1.0
        self._X, self._layout = X, layout
        self._row_weights = None if weights is None else (weights / weights.mean())[:, None]
        self._squares = np.einsum("ij,ij->j", X, self._weighted(X))

    def _weighted(self, X: np.ndarray) -> np.ndarray:
        return X if self._row_weights is None else X * self._row_weights

    def of(self, features: np.ndarray, given: np.ndarray) -> np.ndarray:
        """`features` x `given`."""
        layout = self._layout
        squared = self.correlations(features, given) ** 2
        if squared.shape != (len(features), len(given)):
            squared *= np.outer(
                *(self._weights[layout.columns(each)] for each in (features, given))
            )
            squared = layout.take(given).total(layout.take(features).total(squared), axis=1)
            squared /= self._freedom[features, None]
        return np.sqrt(np.minimum(squared, 1.0))

    def correlations(self, features: np.ndarray, given: np.ndarray) -> np.ndarray:
        """Signed, between the features' columns."""
        rows, columns = self._layout.columns(features), self._layout.columns(given)
        same = features is given
        a = _view(self._X, rows)
        b = a if same else _view(self._X, columns)
        weighted_b = self._weighted(b)
        products = a.T @ weighted_b
        squares_a, squares_b = self._squares[rows, None], self._squares[columns]
        scale = squares_a * squares_b
        if self._present is not None:
            in_a = _view(self._present, rows)
            in_b = in_a if same else _view(self._present, columns)
            count, weighted_in_b = in_a.T @ in_b, self._weighted(in_b)
            shared = (count if self._row_weights is None else in_a.T @ weighted_in_b).clip(1e-300)
            sum_a, square_a = a.T @ weighted_in_b, (a * a).T @ weighted_in_b
            sum_b, square_b = sum_a.T, square_a.T
            if not same:
                sum_b, square_b = in_a.T @ weighted_b, in_a.T @ (b * weighted_b)
            products -= sum_a * sum_b / shared
            spread_a, spread_b = square_a - sum_a**2 / shared, square_b - sum_b**2 / shared
            varies = (spread_a > 1e-12 * square_a) & (spread_b > 1e-12 * square_b)
            enough = count >= min(_MIN_SHARED_ROWS, len(a) // 2)
            scale = np.where(varies & enough, spread_a * spread_b, 0.0)
        return products / np.sqrt(np.where(scale > 0, scale, np.inf))


def _view(X: np.ndarray, columns: np.ndarray) -> np.ndarray:
    if len(columns) and (np.diff(columns) == 1).all():
        return X[:, columns[0] : columns[-1] + 1]
    return X[:, columns]

"""How much of one feature another already holds."""

import numpy as np

from harness.data.layout import Layout

# A correlation over fewer shared rows than this is chance.
_LEAST_SHARED_ROWS = 10


class Redundancy:
    """|r| between numeric features, on the rows where both are present.

    In general: the square root of the share of the first feature's variance (the mean over its
    levels' contrasts) that the second explains. So one matching level does not condemn a
    categorical column, while a relabelled copy scores 1.
    """

    def __init__(self, X: np.ndarray, layout: Layout, level_shares: np.ndarray) -> None:
        """`X` is centred, with NaN for missing cells, which become 0 in place."""
        absent = np.isnan(X)
        self._present = (~absent).astype(float) if absent.any() else None
        if self._present is not None:
            X[absent] = 0.0
        self._X, self._layout, self._weights = X, layout, 1 - level_shares
        self._squares = np.einsum("ij,ij->j", X, X)

    def of(self, features: np.ndarray, given: np.ndarray) -> np.ndarray:
        """`features` x `given`."""
        layout = self._layout
        squared = self.correlations(features, given) ** 2
        if squared.shape != (len(features), len(given)):
            squared *= np.outer(
                *(self._weights[layout.columns(each)] for each in (features, given))
            )
            squared = layout.take(given).total(layout.take(features).total(squared), axis=1)
            squared /= np.maximum(1, layout.widths[features] - 1)[:, None]
        return np.sqrt(np.minimum(squared, 1.0))

    def correlations(self, features: np.ndarray, given: np.ndarray) -> np.ndarray:
        """Signed, between the features' columns."""
        rows, columns = self._layout.columns(features), self._layout.columns(given)
        same = features is given
        a = _view(self._X, rows)
        b = a if same else _view(self._X, columns)
        products = a.T @ b
        squares_a, squares_b = self._squares[rows, None], self._squares[columns]
        scale = squares_a * squares_b
        if self._present is not None:
            in_a = _view(self._present, rows)
            in_b = in_a if same else _view(self._present, columns)
            shared = (in_a.T @ in_b).clip(1)
            sum_a, square_a = a.T @ in_b, (a * a).T @ in_b
            sum_b, square_b = (sum_a.T, square_a.T) if same else (in_a.T @ b, in_a.T @ (b * b))
            products -= sum_a * sum_b / shared
            spread_a, spread_b = square_a - sum_a**2 / shared, square_b - sum_b**2 / shared
            varies = (spread_a > 1e-12 * square_a) & (spread_b > 1e-12 * square_b)
            enough = shared >= min(_LEAST_SHARED_ROWS, len(a) // 2)
            scale = np.where(varies & enough, spread_a * spread_b, 0.0)
        return products / np.sqrt(np.where(scale > 0, scale, np.inf))


def _view(X: np.ndarray, columns: np.ndarray) -> np.ndarray:
    if len(columns) and (np.diff(columns) == 1).all():
        return X[:, columns[0] : columns[-1] + 1]
    return X[:, columns]

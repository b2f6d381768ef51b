"""Column statistics that dense and sparse matrices share."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.sparsefuncs import mean_variance_axis

from harness.data.columns import blocks, in_columns
from harness.data.target import Target


def spread_and_products(X: Any, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's variance, and its products with the centred `vectors` (vectors x rows)."""
    if sparse.issparse(X):
        return mean_variance_axis(X, axis=0)[1], vectors @ X
    # One pass, in pieces that are contiguous and stay in the cache. A shift near the mean keeps
    # the sums of squares exact, and a row of ones among the vectors finds the rest of the mean.
    shift, vectors = X[:: -(-len(X) // 16)].mean(axis=0), np.vstack([np.ones(len(X)), vectors])
    squares, products = np.zeros(X.shape[1]), np.zeros((len(vectors), X.shape[1]))
    by_rows, everything = not X.flags.f_contiguous, slice(None)
    count, length = X.shape if by_rows else X.shape[::-1]
    for block in blocks(count, length, cells=1 << 15):
        rows, columns = (block, everything) if by_rows else (everything, block)
        part = X[rows, columns] - shift[columns]
        squares[columns] += np.einsum("ij,ij->j", part, part)
        products[:, columns] += vectors[:, rows] @ part
    return (squares / len(X) - (products[0] / len(X)) ** 2).clip(0), products[1:]


def class_indicators(target: Target) -> np.ndarray:
    """Classes x rows, for the classes that occur."""
    return (target.values == np.unique(target.values)[:, None]).astype(float)


def dense_columns(X: Any, block: slice) -> np.ndarray:
    return X[:, block].toarray(order="F") if sparse.issparse(X) else in_columns(X[:, block])

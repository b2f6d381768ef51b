"""Column statistics that dense and sparse matrices share."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.sparsefuncs import mean_variance_axis

from harness.data.columns import blocks, in_columns
from harness.data.target import Target


def spread_and_products(
    X: Any, vectors: np.ndarray, weights: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Each column's variance under `weights`, and its plain products with `vectors`.

    `vectors` is vectors x rows, and each adds up to 0.
    """
    if sparse.issparse(X):
        return mean_variance_axis(X, axis=0, weights=weights)[1], vectors @ X
    relative = np.ones(len(X)) if weights is None else weights / weights.mean()
    # One pass, in pieces that are contiguous and stay in the cache. A shift near the mean keeps
    # the sums of squares exact, and the weights, as one more vector, find the rest of the mean.
    shift, vectors = X[:: -(-len(X) // 16)].mean(axis=0), np.vstack([relative, vectors])
    squares, products = np.zeros(X.shape[1]), np.zeros((len(vectors), X.shape[1]))
    by_rows, everything = not X.flags.f_contiguous, slice(None)
    count, length = X.shape if by_rows else X.shape[::-1]
    for block in blocks(count, length, cells=1 << 15):
        rows, columns = (block, everything) if by_rows else (everything, block)
        part = X[rows, columns] - shift[columns]
        weighted = part if weights is None else part * relative[rows, None]
        squares[columns] += np.einsum("ij,ij->j", part, weighted)
        products[:, columns] += vectors[:, rows] @ part
    return (squares / len(X) - (products[0] / len(X)) ** 2).clip(0), products[1:]


def orthonormal(block: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """Rows x rank: uncorrelated columns of mean 0 and variance 1 that span the centred `block`."""
    shares = np.full(len(block), 1 / len(block)) if weights is None else weights / weights.sum()
    centred = (block - block[0]) - shares @ (block - block[0])
    spread = np.sqrt(shares @ centred**2)
    centred /= np.where(spread > 0, spread, 1.0)
    values, directions = np.linalg.eigh(centred.T @ (centred * shares[:, None]))
    is_real = values > 1e-10
    return centred @ (directions[:, is_real] / np.sqrt(values[is_real]))


def weighted_ranks(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The share of the weight below each value, with half of that at it. NaN stays NaN."""
    ranks, present = np.full(len(values), np.nan), ~np.isnan(values)
    step = np.unique(values[present], return_inverse=True)[1]
    sizes = np.bincount(step, weights[present])
    ranks[present] = (np.cumsum(sizes) - sizes / 2)[step] / sizes.sum()
    return ranks


def class_indicators(target: Target) -> np.ndarray:
    """Classes x rows, for the classes that occur."""
    return (target.values == np.unique(target.values)[:, None]).astype(float)


def dense_columns(X: Any, block: slice | np.ndarray) -> np.ndarray:
    return X[:, block].toarray(order="F") if sparse.issparse(X) else in_columns(X[:, block])

"""Column statistics that dense and sparse matrices share."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.sparsefuncs import mean_variance_axis

from harness.data.columns import blocks
from harness.data.target import Target


def spread_and_products(X: Any, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's variance, and its products with the centred `vectors` (vectors x rows)."""
    if sparse.issparse(X):
        return mean_variance_axis(X, axis=0)[1], vectors @ X
    variance, products = np.empty(X.shape[1]), np.empty((len(vectors), X.shape[1]))
    for block in blocks(X.shape[1], len(X), cells=1 << 16):
        centred = X[:, block] - X[:, block].mean(axis=0)
        variance[block] = np.einsum("ij,ij->j", centred, centred) / len(X)
        products[:, block] = vectors @ centred
    return variance, products


def class_indicators(target: Target) -> np.ndarray:
    """Classes x rows, for the classes that occur."""
    return (target.values == np.unique(target.values)[:, None]).astype(float)


def dense_columns(X: Any, block: slice) -> np.ndarray:
    return X[:, block].toarray(order="F") if sparse.issparse(X) else X[:, block]

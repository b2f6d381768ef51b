"""Row and class weights for the logistic model and the forest."""

from typing import Any

import numpy as np

from harness.errors import InputError

CLASS_WEIGHTS = (None, "balanced")


def counted_rows(
    X: np.ndarray, y: np.ndarray, sample_weight: Any
) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """The rows whose weight is not zero, with their weights."""
    if sample_weight is None:
        return X, y, None
    weights = np.asarray(sample_weight, dtype=float)
    if weights.shape != y.shape or not (np.isfinite(weights) & (weights >= 0)).all():
        raise InputError(f"sample_weight is not valid. Give {len(y)} numbers of at least 0.")
    if not weights.any():
        raise InputError("Every sample_weight is zero. Give some rows a weight.")
    counted = slice(None) if weights.all() else weights > 0
    return X[counted], y[counted], weights[counted]


def balanced(
    codes: np.ndarray, weights: np.ndarray | None, class_weight: str | None
) -> np.ndarray | None:
    """Under "balanced", the same total weight, shared equally among the classes."""
    if class_weight is None:
        return weights
    totals = np.bincount(codes, weights)
    factors = totals.sum() / np.count_nonzero(totals) / totals[codes]
    return factors if weights is None else weights * factors

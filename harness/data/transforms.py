"""The built-in scaler and derived features, as scikit-learn transformers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from scipy.linalg import norm
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin

from harness.data.columns import Columns, blocks


class ClippedScaler(
    OneToOneFeatureMixin, TransformerMixin, BaseEstimator, auto_wrap_output_keys=None
):  # type: ignore[call-arg]
    """Standardise, after pulling far-out values in to a fence.

    The fence stands half the central range beyond the 1st and 99th percentiles, so ordinary
    columns pass untouched. Each percentile is taken among the values on its own side of the
    median, so flags and sparse counts survive.

    Examples
    --------
    >>> ClippedScaler().fit_transform([[1.0], [3.0]]).ravel().tolist()
    [-1.0, 1.0]
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        X = np.asarray(X, dtype=float)
        self.n_features_in_ = X.shape[1]
        self.median_, self.low_, self.high_, self.mean_, self.scale_ = np.empty((5, X.shape[1]))
        self.extremes_ = np.empty((X.shape[1], 2))
        for block in blocks(X.shape[1], len(X)):
            ordered = np.sort(X[:, block].T, axis=1)
            self.extremes_[block] = ordered[:, [0, -1]]
            self.median_[block] = ordered[:, (len(X) - 1) // 2] / 2 + ordered[:, len(X) // 2] / 2
            low, high = self.low_[block], self.high_[block] = _fences(ordered)
            np.clip(ordered, low[:, None], high[:, None], out=ordered)
            self.mean_[block] = ordered.mean(axis=1)
            ordered -= self.mean_[block, None]
            spread = np.sqrt(np.einsum("ij,ij->i", ordered, ordered) / len(X))
            # Squares underflow where a far-out value, now clipped, made the column's unit huge.
            for at in np.flatnonzero((high > low) & ~((spread > 1e-150) & (spread < 1e150))):
                spread[at] = norm(ordered[at]) / np.sqrt(len(X))
            self.scale_[block] = np.where(high > low, spread, 1.0)
        return self

    def transform(self, X: Any, copy: bool = True) -> np.ndarray:
        X = np.array(X, dtype=float, order="F") if copy else X
        for block in blocks(X.shape[1], len(X)):
            part = X[:, block]
            np.clip(part, self.low_[block], self.high_[block], out=part)
            part -= self.mean_[block]
            part /= self.scale_[block]
        return X


def _fences(ordered: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    each, rows = np.arange(len(ordered)), ordered.shape[1]
    median = ordered[:, [rows // 2]]
    below = np.count_nonzero(ordered[:, : rows // 2] < median, axis=1)
    above = np.count_nonzero(ordered[:, rows // 2 :] > median, axis=1)
    low = ordered[each, np.ceil(0.02 * (below - 1).clip(0)).astype(int)]
    high = ordered[each, rows - 1 - np.ceil(0.02 * (above - 1).clip(0)).astype(int)]
    return low - (high - low) / 2, high + (high - low) / 2


class _Derived(TransformerMixin, BaseEstimator, ABC):
    prefix: str

    @abstractmethod
    def transform(self, X: Any) -> np.ndarray: ...

    def fit(self, X: Any, y: Any = None) -> Self:
        self.n_features_in_ = np.shape(X)[1]
        return self

    def get_feature_names_out(self, input_features: Sequence[str]) -> np.ndarray:
        return np.array([f"{self.prefix}_{name}" for name in input_features], dtype=object)


class Log(_Derived):
    """`log_<name>` = log(|x| + offset).

    Parameters
    ----------
    offset : float
        Keeps the logarithm of 0 finite.

    Examples
    --------
    >>> Log(offset=1).fit_transform([[0.0]]).item()
    0.0
    """

    prefix = "log"

    def __init__(self, offset: float = 0.01) -> None:
        self.offset = offset

    def transform(self, X: Any) -> np.ndarray:
        return np.log(np.abs(np.asarray(X, dtype=float)) + self.offset)


class Sqrt(_Derived):
    """`sqrt_<name>` = the square root of |x|, with the sign of x.

    Examples
    --------
    >>> Sqrt().fit_transform([[-9.0]]).item()
    -3.0
    """

    prefix = "sqrt"

    def transform(self, X: Any) -> np.ndarray:
        X = np.asarray(X, dtype=float)
        return np.sign(X) * np.sqrt(np.abs(X))


def name_derived(
    steps: Sequence[Any], columns: Columns
) -> tuple[list[str], np.ndarray, np.ndarray]:
    """The names of the features that the fitted `steps` add.

    Also which of the numeric columns and the steps' outputs are distinct, and for each of those
    the one numeric column behind it (-1 if there are many).
    """
    width = columns.numbers.shape[1]
    if not steps:
        return [], np.arange(width), np.arange(width)
    inputs = columns.numeric_names
    names, sources = list(inputs), list(range(width))
    for step in steps:
        outputs = [str(name) for name in step.get_feature_names_out(inputs)]
        if outputs == inputs:
            outputs = [f"{type(step).__name__.lower()}_{name}" for name in inputs]
        paired = len(outputs) == width and all(map(str.endswith, outputs, inputs))
        sources += range(width) if paired else [-1] * len(outputs)
        names += outputs
    # A derived name that exists already is that column: polynomial terms repeat their inputs.
    taken = set(columns.names)
    distinct = [at for at, name in enumerate(names) if at < width or name not in taken]
    return [names[at] for at in distinct[width:]], np.array(distinct), np.array(sources)[distinct]

"""The first step of a delivered pipeline: from raw columns to the selected features."""

from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.preprocessing import StandardScaler

from harness.data.columns import Columns, as_dense, blocks, take_columns
from harness.data.layout import Layout
from harness.data.prepare import Transforms
from harness.data.transforms import ClippedScaler
from harness.errors import InputError

_BY_COLUMN = (ClippedScaler, StandardScaler)


class SelectedFeatures(BaseEstimator):
    """A fitted pipeline step: a DataFrame with the `needs` columns in, the model's matrix out.

    Parameters
    ----------
    transforms : Transforms
        Fitted on the training rows.
    inputs : Series
        Says of each training column, by name, whether it is categorical.
    features : array
        The selected features' positions in the transforms' layout.
    native : bool
        Whether to give the native matrix, with its blanks and numbered levels.
    """

    native = False

    def __init__(
        self, transforms: Transforms, inputs: pd.Series, features: np.ndarray, native: bool = False
    ) -> None:
        self.transforms = transforms
        self.inputs = inputs
        self.features = features
        self.native = native

    @property
    def _layout(self) -> Layout:
        return self.transforms.native_layout_ if self.native else self.transforms.layout_

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find which columns the features need, and confirm it on the sample `X`."""
        names, members = self.inputs.index, self._layout.members
        needed = names.isin({name for at in self.features for name in members[at]})
        self.needs_ = names[needed].tolist()
        scalers = () if self.native else self.transforms.scale_
        if self.transforms.derive_ or not all(isinstance(s, _BY_COLUMN) for s in scalers):
            # A transformer that mixes columns needs all the numbers.
            from_needs, self.needs_ = as_dense(self.transform(X)), names.tolist()
            if not np.allclose(as_dense(self.transform(X)), from_needs, equal_nan=True):
                needed |= ~self.inputs.to_numpy()
            self.needs_ = names[needed].tolist()
        return self

    def transform(self, X: Any) -> Any:
        if sparse.issparse(X):
            return self._transform_sparse(X)
        frame = pd.DataFrame(X)
        if not all(isinstance(name, str) for name in frame.columns.tolist()):
            frame = frame.set_axis(self.inputs.index, axis=1)
        absent = [name for name in self.needs_ if name not in frame.columns]
        if absent:
            raise InputError(f"The table lacks {', '.join(map(repr, absent))}. Add the columns.")
        frame, kinds = frame[self.needs_], self.inputs.to_numpy()
        parts = []
        for rows in blocks(len(frame), len(kinds), cells=1 << 24):
            part = frame.iloc[rows].reindex(columns=self.inputs.index)
            is_sparse = self.transforms.is_sparse_
            columns = Columns.of_sparse(part.fillna(0.0)) if is_sparse else Columns.of(part, kinds)
            parts.append(self._selected(columns))
        return np.vstack(parts)

    def _transform_sparse(self, X: Any) -> Any:
        if X.shape[1] != len(self.inputs):
            raise InputError(
                f"The matrix has {X.shape[1]} columns. Give the {len(self.inputs)} of training."
            )
        if self.transforms.is_sparse_:
            return self._selected(Columns.of_sparse(X))
        X, parts = sparse.csr_array(X), blocks(X.shape[0], X.shape[1], cells=1 << 24)
        return np.vstack([self.transform(as_dense(X[rows])) for rows in parts])

    def _selected(self, columns: Columns) -> Any:
        prepare = self.transforms.native if self.native else self.transforms.transform
        return take_columns(prepare(columns), self._layout.columns(self.features))

    def far_out(self, frame: pd.DataFrame) -> dict[str, int]:
        """How many cells of each column the standard scaler clips, beyond any that it has seen."""
        scaler = next(iter(self.transforms.scale_), None)
        if self.native or not isinstance(scaler, ClippedScaler):
            return {}
        columns = Columns.of(frame[self.needs_], self.inputs[self.needs_].to_numpy())
        at = self.inputs.index[~self.inputs].get_indexer(columns.numeric_names)
        low = np.minimum(scaler.low_, scaler.extremes_[:, 0])[at]
        high = np.maximum(scaler.high_, scaler.extremes_[:, 1])[at]
        units = 1.0 if self.transforms.units_ is None else self.transforms.units_[at]
        clipped = (columns.numbers / units < low) | (columns.numbers / units > high)
        clipped[:, np.isin(at, self.transforms.coded_)] = False
        counts = zip(columns.numeric_names, clipped.sum(axis=0).tolist(), strict=True)
        return {name: rows for name, rows in counts if rows}

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        names = self.transforms.native_names_ if self.native else self.transforms.encoded_names()
        return names[self._layout.columns(self.features)]

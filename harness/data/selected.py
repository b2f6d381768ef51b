"""The first step of a delivered pipeline: from raw columns to the selected features."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from harness.data.columns import Columns, blocks
from harness.data.prepare import Transforms
from harness.data.transforms import ClippedScaler
from harness.errors import InputError


class SelectedFeatures(BaseEstimator):
    """A fitted pipeline step: a DataFrame with the `needs` columns in, the model's matrix out."""

    native = False

    def __init__(
        self, transforms: Transforms, inputs: pd.Series, features: np.ndarray, native: bool = False
    ) -> None:
        """`inputs` says of each training column, by name, whether it is categorical."""
        self.transforms = transforms
        self.inputs = inputs
        self.features = features
        self.native = native

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find which columns the features need, and confirm it on the sample `X`."""
        layout, is_numeric = self.transforms.layout_, ~self.inputs.to_numpy()
        sources = np.arange(len(layout))
        numeric = np.append(np.flatnonzero(is_numeric), -1)
        sources[~layout.categorical] = numeric[self.transforms.sources_]
        needed = np.isin(np.arange(len(self.inputs)), sources[self.features])
        self.needs_ = self.inputs.index.tolist()
        in_full = self.transform(X)
        self.needs_ = self.inputs.index[needed].tolist()
        # A scaler that mixes columns, or a feature derived from many, needs all the numbers.
        if (sources[self.features] < 0).any() or not np.allclose(
            self.transform(X), in_full, equal_nan=True
        ):
            self.needs_ = self.inputs.index[needed | is_numeric].tolist()
        return self

    def transform(self, X: Any) -> np.ndarray:
        frame = pd.DataFrame(X)
        if not all(isinstance(name, str) for name in frame.columns.tolist()):
            frame = frame.set_axis(self.inputs.index, axis=1)
        absent = [name for name in self.needs_ if name not in frame.columns]
        if absent:
            raise InputError(f"The table lacks {', '.join(map(repr, absent))}. Add the columns.")
        frame, kinds = frame[self.needs_], self.inputs.to_numpy()
        parts = []
        for rows in blocks(len(frame), len(kinds), cells=1 << 24):
            columns = Columns.of(frame.iloc[rows].reindex(columns=self.inputs.index), kinds)
            if self.native:
                matrix, layout = self.transforms.native(columns), self.transforms.native_layout_
            else:
                matrix, layout = self.transforms.transform(columns), self.transforms.layout_
            parts.append(matrix[:, layout.columns(self.features)])
        return np.vstack(parts)

    def far_out(self, frame: pd.DataFrame) -> dict[str, int]:
        """How many cells of each column the standard scaler clips, beyond any that it has seen."""
        scaler = next(iter(self.transforms.scale_), None)
        if self.native or not isinstance(scaler, ClippedScaler):
            return {}
        columns = Columns.of(frame[self.needs_], self.inputs[self.needs_].to_numpy())
        at = self.inputs.index[~self.inputs].get_indexer(columns.numeric_names)
        low = np.minimum(scaler.low_, scaler.extremes_[:, 0])[at]
        high = np.maximum(scaler.high_, scaler.extremes_[:, 1])[at]
        clipped = (columns.numbers < low) | (columns.numbers > high)
        counts = zip(columns.numeric_names, clipped.sum(axis=0).tolist(), strict=True)
        return {name: rows for name, rows in counts if rows}

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        layout = self.transforms.layout_
        if self.native:
            return layout.names[self.features]
        levels = dict(zip(np.flatnonzero(layout.categorical), self.transforms.levels_, strict=True))
        names = []
        for at in self.features:
            labels = [f"={level}" for level in [*levels[at], "(rare)"]] if at in levels else [""]
            names += [layout.names[at] + label for label in labels[: layout.widths[at]]]
        return np.array(names, dtype=object)

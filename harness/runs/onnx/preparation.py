"""`SelectedFeatures.transform` as a graph, for the selected features alone.

Each step repeats NumPy's operations in their order. The results then round alike, and a value that
lies exactly on a tree's split goes the same way.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from harness.data.encoding import TargetEncoding
from harness.data.prepare import Transforms
from harness.data.selected import SelectedFeatures
from harness.data.transforms import ClippedScaler, Log, Sqrt
from harness.runs.onnx.graph import Tensor, side_by_side, unsupported
from harness.runs.onnx.inputs import Inputs

Block = tuple[Tensor, np.ndarray]  # a matrix, and its columns' places among those of all features
_BUILT_IN = "transforms=standard, minmax, log, sqrt or none"


def model_matrix(features: SelectedFeatures, inputs: Inputs) -> Tensor:
    transforms, native = features.transforms, features.native
    layout = transforms.native_layout_ if native else transforms.layout_
    places = transforms.native_places_ if native else transforms.places_
    wanted = layout.columns(features.features)
    is_used, is_labelled = np.isin(places, wanted), np.zeros(len(places), bool)
    is_labelled[list(transforms.encoders_)] = True
    labelled = np.flatnonzero(is_used & is_labelled).tolist()
    blocks = [_levels(transforms, inputs, at, native) for at in labelled]
    numeric = np.flatnonzero((is_used & ~is_labelled)[transforms.numeric_])
    blocks += _numbers(features, inputs, numeric, places[transforms.numeric_])
    matrices, found = zip(*blocks, strict=True)
    position = {place: at for at, place in enumerate(np.concatenate(found).tolist())}
    return side_by_side(matrices).columns([position[place] for place in wanted.tolist()])


def _levels(transforms: Transforms, inputs: Inputs, at: int, native: bool) -> Block:
    name = transforms.names_[at]
    if native:
        levels = transforms.numbered_[at]
        numbers = inputs.labels(name, levels).positions(levels)
        return numbers.as_column(), transforms.native_places_[[at]]
    encoder = transforms.encoders_[at]
    number = inputs.labels(name, encoder.levels).numbered(encoder.levels)
    if isinstance(encoder, TargetEncoding):
        matrix = number.rows_of(encoder.effects)
    else:
        matrix = number.as_column().apply("Equal", np.arange(encoder.width)).cast(float)
    return matrix, transforms.places_[at] + np.arange(encoder.width)


def _numbers(
    features: SelectedFeatures, inputs: Inputs, numeric: np.ndarray, places: np.ndarray
) -> Iterator[Block]:
    """`numeric` and `places` go by position among the raw numeric columns and the derived ones."""
    transforms, names = features.transforms, features.inputs.index[~features.inputs]
    for step, at in _by_origin(transforms, numeric, len(names)):
        sources = transforms.sources_[at]
        raw = inputs.numbers(names[sources].tolist())
        raw = raw.fill_blanks(0.0) if transforms.is_sparse_ else raw
        if features.native:
            yield _derived(step, raw), places[at]
            continue
        matrix = _derived(step, raw.fill_blanks(transforms.medians_[sources]))
        matrix = matrix if transforms.units_ is None else matrix / transforms.units_[at]
        for scaler in transforms.scale_:
            matrix = _scaled(scaler, matrix, at, transforms.is_sparse_)
        yield matrix, places[at]
        if len(flagged := np.flatnonzero(np.isin(sources, transforms.flagged_))):
            yield raw.columns(flagged).apply("IsNaN").cast(float), places[at[flagged]] + 1


def _by_origin(
    transforms: Transforms, numeric: np.ndarray, n_raw: int
) -> Iterator[tuple[Any, np.ndarray]]:
    """The columns that each step derives, after the raw ones, whose step is None."""
    if (numeric < n_raw).any():
        yield None, numeric[numeric < n_raw]
    if len(derived := numeric[numeric >= n_raw]):
        for step in transforms.derive_:
            if type(step) not in (Log, Sqrt):
                raise unsupported(f"{type(step).__name__} in transforms.derive", _BUILT_IN)
        origins = transforms.distinct_[derived] // n_raw - 1
        yield from ((transforms.derive_[at], derived[origins == at]) for at in np.unique(origins))


def _derived(step: Log | Sqrt | None, X: Tensor) -> Tensor:
    if step is None:
        return X
    if isinstance(step, Log):
        return (X.apply("Abs") + step.offset).apply("Log")
    return X.apply("Sign") * X.apply("Abs").apply("Sqrt")


def _scaled(scaler: Any, X: Tensor, at: np.ndarray, is_sparse: bool) -> Tensor:
    if type(scaler) is ClippedScaler:
        return (X.clip(scaler.low_[at], scaler.high_[at]) - scaler.mean_[at]) / scaler.scale_[at]
    if type(scaler) is MinMaxScaler:
        X = X * scaler.scale_[at] + scaler.min_[at]
        return X.clip(*scaler.feature_range) if scaler.clip else X
    if type(scaler) is StandardScaler:
        X = X - scaler.mean_[at] if scaler.with_mean else X
        if not scaler.with_std:
            return X
        return X * (1 / scaler.scale_[at]) if is_sparse else X / scaler.scale_[at]
    raise unsupported(f"{type(scaler).__name__} in transforms.scale", _BUILT_IN)

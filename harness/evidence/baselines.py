"""The best that can be predicted without any feature."""

import numpy as np

from harness.data.folds import Rows, Split
from harness.data.target import Target
from harness.evidence.forecasts import FORECAST_LABELS, forecasts
from harness.evidence.metrics import Metric

ALL_FEATURES, KEPT_ONLY = "all_features", "kept_only"
TRIVIAL = ("baseline", "mean", "constant", *FORECAST_LABELS)


def trivial_predictions(
    metric: Metric, target: Target, rows: Rows, split: Split
) -> dict[str, np.ndarray]:
    """The baseline, and any other trivial predictor that could be stronger here."""
    guesses = metric.guesses(target.take(split.train))
    constants = {name: np.repeat([each], len(split.test), axis=0) for name, each in guesses.items()}
    return constants | forecasts(metric, target, rows, split)

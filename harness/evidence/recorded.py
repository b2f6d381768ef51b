"""Scores by a user's metric, in a form that can be compared later without the user's code."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from harness.data.target import Target
from harness.evidence.metrics import Metric, Tally
from harness.evidence.metrics.base import Sums, class_balanced
from harness.evidence.resampling import Bootstrap, Draws

_PROPERTIES = ("name", "label", "task", "sign", "judges_labels", "judges_ranks", "max_units")


def record(bootstrap: Bootstrap, draws: Mapping[str, Draws]) -> dict[str, Any]:
    """As JSON values: the metric's properties, and each predictor's jackknife pseudo-values."""
    metric, others = bootstrap.metric, bootstrap.units - 1
    return {
        "metric": {name: getattr(metric, name) for name in _PROPERTIES},
        "values": {
            name: (metric.sign * (each.plain + others * each.influence[:, 0])).tolist()
            for name, each in draws.items()
        },
    }


class Recorded(Metric):
    """The metric of a `record`. In place of predictions it takes those in `values`.

    Args:
        saved: What `record` returned.
    """

    bounds = (-np.inf, np.inf)

    def __init__(self, saved: Mapping[str, Any]) -> None:
        vars(self).update({name: saved["metric"][name] for name in _PROPERTIES})
        self.values = {name: np.array(each, float) for name, each in saved["values"].items()}

    def sums(self, tally: Tally, predictions: np.ndarray) -> Sums:
        return predictions[..., None], np.ones((1, tally.n_units, 1))

    def leverage(self, target: Target) -> np.ndarray:
        return class_balanced(target) if target.n_classes else target.row_weights

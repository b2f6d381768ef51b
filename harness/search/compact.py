"""Predictions of many classes in two columns: the true class's probability, and the decision."""

import numpy as np

from harness.data.target import Target
from harness.evidence.metrics import decisions


def compacted(predictions: np.ndarray, target: Target) -> tuple[np.ndarray, np.ndarray]:
    given = predictions[np.arange(len(predictions)), target.values]
    return given, decisions(predictions, target.n_classes)


def expanded(given: np.ndarray, decided: np.ndarray, target: Target) -> np.ndarray:
    """With the other classes sharing what is left, and the decision as the last column."""
    predictions = np.empty((len(given), target.n_classes + 1))
    predictions[:] = ((1 - given) / (target.n_classes - 1))[:, None]
    predictions[np.arange(len(given)), target.values], predictions[:, -1] = given, decided
    return predictions

"""Metrics of the decided class."""

import numpy as np

from harness.data.target import Target
from harness.evidence.metrics.base import (
    Metric,
    Sums,
    Tally,
    class_balanced,
    decisions,
    prior,
)


class LabelMetric(Metric):
    task, loss, sign, bounds, judges_labels = "classification", "log", 1, (0.0, 1.0), True

    def baseline_label(self, target: Target) -> str:
        return "majority baseline"

    def chance(self, target: Target) -> float:
        return 1 / len(np.unique(target.values))


class Accuracy(LabelMetric):
    """The likeliest class is already its best decision."""

    name = label = "accuracy"

    def sums(self, tally: Tally, predictions: np.ndarray) -> Sums:
        target = tally.target
        return tally.total(decisions(predictions, target.n_classes) == target.values), tally.rows


class BalancedAccuracy(LabelMetric):
    name, label = "balanced_accuracy", "balanced accuracy"

    def sums(self, tally: Tally, predictions: np.ndarray) -> Sums:
        hits = decisions(predictions, tally.target.n_classes) == tally.target.values
        return tally.by_class(hits), tally.class_rows

    def leverage(self, target: Target) -> np.ndarray:
        return class_balanced(target)

    def prior_decision(self, target: Target) -> np.ndarray:
        """This is its Bayes rule, so a tuned threshold would only add noise."""
        return 1 / prior(target)


class F1(LabelMetric):
    """Of the positive class; with more than two, the mean over the classes."""

    name, label, tunes_decision, uses_positive = "f1", "F1", True, True

    def sums(self, tally: Tally, predictions: np.ndarray) -> Sums:
        target = tally.target
        labels = decisions(predictions, target.n_classes)
        called = tally.total(np.ones(labels.shape), labels, target.n_classes)
        counted = [target.positive] if target.n_classes == 2 else slice(None)
        hits = tally.by_class(labels == target.values)
        return 2 * hits[..., counted], (called + tally.class_rows)[..., counted]

    def guesses(self, known: Target) -> dict[str, np.ndarray]:
        if known.n_classes == 2:
            return {"baseline": np.eye(2)[known.positive]}
        return super().guesses(known)

    def baseline_label(self, target: Target) -> str:
        return "always-positive baseline" if target.n_classes == 2 else "chance baseline"

    def chance(self, target: Target) -> float:
        return -np.inf if target.n_classes == 2 else super().chance(target)

    def leverage(self, target: Target) -> np.ndarray:
        return class_balanced(target)

"""The best that can be predicted without any feature."""

import numpy as np

from harness.data.folds import Rows, Split
from harness.data.target import Target
from harness.evidence.metrics import Metric

TRIVIAL = ("baseline", "mean", "drift", "recent")


def trivial_predictions(
    metric: Metric, target: Target, rows: Rows, split: Split
) -> dict[str, np.ndarray]:
    """The baseline, and any other trivial predictor that could be stronger here."""
    known, count = target.values[split.train], len(split.test)
    if target.n_classes:
        trivial = {"baseline": _class_guess(metric, target, known)}
        if rows.scheme == "time" and metric.name in ("accuracy", "log_loss"):
            trivial["recent"] = _class_guess(metric, target, _latest(known, rows, split))
        return {name: np.tile(guess, (count, 1)) for name, guess in trivial.items()}
    trivial = {"baseline": np.full(count, np.median(known))}
    if metric.name != "mae":
        trivial["mean"] = np.full(count, known.mean())
    if rows.scheme == "time":
        trivial["drift"] = _drift(known, rows.unit[split.train], rows.unit[split.test])
    return trivial


def chance(metric: Metric, target: Target) -> float:
    """The merit of guessing labels at random, below which no baseline is allowed to fall."""
    guessable = metric.name in ("accuracy", "balanced_accuracy") or (
        metric.name == "f1" and target.n_classes > 2
    )
    return 1 / len(np.unique(target.values)) if guessable else -np.inf


def baseline_label(metric: Metric, target: Target) -> str:
    if not target.n_classes:
        return "median baseline"
    if metric.name == "f1":
        return "always-positive baseline" if target.n_classes == 2 else "chance baseline"
    return "prior baseline" if metric.name in ("roc_auc", "log_loss") else "majority baseline"


def _class_guess(metric: Metric, target: Target, known: np.ndarray) -> np.ndarray:
    classes = target.n_classes
    if metric.name == "roc_auc":
        # Priors that differ by fold would rank the pooled rows; the prior's AUC is 0.5.
        return np.full(classes, 1 / classes)
    if metric.name == "f1" and classes == 2:
        return np.eye(2)[target.positive]
    # Half a row for an unseen class keeps one surprise from ruining the baseline's log loss.
    counts = np.maximum(np.bincount(known, minlength=classes), 0.5)
    return counts / counts.sum()


def _latest(known: np.ndarray, rows: Rows, split: Split) -> np.ndarray:
    return known[np.argsort(rows.unit[split.train], kind="stable")[-round(len(known) ** 0.5) :]]


def _drift(known: np.ndarray, then: np.ndarray, now: np.ndarray) -> np.ndarray:
    """The last training value, plus the mean step for each step ahead."""
    first, last = (known[then == end].mean() for end in (then.min(), then.max()))
    return last + (last - first) / max(1, np.ptp(then)) * (now - then.max())

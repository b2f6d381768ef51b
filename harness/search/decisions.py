"""Which class is predicted, under a metric that judges labels.

The decision is the class with the largest probability times its multiplier. A model that has a
rule of its own keeps that rule.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV

from harness.data.columns import take_columns, take_rows
from harness.data.folds import Rows
from harness.evidence.metrics import Metric, with_decisions
from harness.models.fitting import Fit, gives_probabilities, parts_of, predict_all, training_on
from harness.models.learner import Training

_INNER_FOLDS = 3
_CLASS_WEIGHTS = ("class_weight", "class_weights", "auto_class_weights", "scale_pos_weight")


def predict_and_decide(
    fits: Sequence[Fit], X: Any, training: Training, X_test: Any, metric: Metric, seed: int
) -> list[np.ndarray]:
    """As `predict_all`; for classes, the last column is the number of the decided class."""
    target = training.target
    found = predict_all(fits, X, target, X_test, seed, training, own_decisions=True)
    if not target.n_classes:
        return found
    undecided = [at for at, each in enumerate(found) if each.shape[1] == target.n_classes]
    tuned = class_multipliers([fits[at] for at in undecided], X, training, metric, seed)
    for at, multipliers in zip(undecided, tuned, strict=True):
        found[at] = with_decisions(found[at], 1.0 if multipliers is None else multipliers)
    return found


def class_multipliers(
    fits: Sequence[Fit], X: Any, training: Training, metric: Metric, seed: int
) -> list[np.ndarray | None]:
    """For each fit, from the training rows alone; None where the likeliest class is the answer."""
    if not metric.tunes_decision:
        by_priors = metric.prior_decision(training.target)
        return [by_priors if _follows_priors(model) else None for model, _ in fits]
    return [
        None if _has_threshold(model) else _tuned(model, columns, X, training, metric, seed)
        for model, columns in fits
    ]


def _tuned(
    model: Any, columns: np.ndarray, X: Any, training: Training, metric: Metric, seed: int
) -> np.ndarray | None:
    X, target, every = take_columns(X, columns), training.target, np.arange(len(columns))
    rows = training.rows or Rows.of(len(target.values))
    splits, out_of_fold = rows.inner_folds(target, _INNER_FOLDS, seed), []
    for train, test in splits:
        inner = training_on(training, train, columns)
        out_of_fold += predict_all(
            [(model, every)], take_rows(X, train), inner.target, take_rows(X, test), seed, inner
        )
    scored = target.take(np.concatenate([split.test for split in splits]))
    return metric.tune_decision(scored, np.concatenate(out_of_fold))


def _has_threshold(model: Any) -> bool:
    kinds = FixedThresholdClassifier | TunedThresholdClassifierCV
    return any(isinstance(part, kinds) for part in parts_of(model))


def _follows_priors(model: Any) -> bool:
    """Whether it gives probabilities, and has not weighted the classes already."""
    is_weighted = any(
        value is not None and name.rpartition("__")[2] in _CLASS_WEIGHTS
        for name, value in model.get_params().items()
    )
    return gives_probabilities(model) and not is_weighted and not _has_threshold(model)

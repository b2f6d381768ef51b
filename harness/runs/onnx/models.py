"""The built-in models' predictions as a graph."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import Ridge

from harness.models import Booster, ForestClassifier, ForestRegressor, Logistic, TunedLinear, losses
from harness.models.fitting import LabelledClassifier
from harness.runs.onnx.graph import Output, Tensor, side_by_side, unsupported
from harness.runs.onnx.trees import booster_scores, forest_means


def outputs(model: Any, X: Tensor) -> dict[str, Output]:
    if not isinstance(model, LabelledClassifier):
        return {"prediction": Output(_predictions(model, X).columns(0))}
    labels = pd.Series(model.labels).infer_objects().to_numpy()
    if labels.dtype.kind not in "bif":
        labels = np.array([str(label) for label in labels], dtype=object)
    shares = _predictions(model.model_, X) @ np.eye(len(labels))[model.present_]
    weighed = shares if model.multipliers_ is None else shares * model.multipliers_
    decided = weighed.apply("ArgMax", axis=1, keepdims=0)
    return {
        "prediction": Output(decided.rows_of(labels), labels.dtype),
        "probabilities": Output(shares, shape=(len(labels),)),
    }


def _predictions(model: Any, X: Tensor) -> Tensor:
    """One column of values, or one of probabilities for each class."""
    # A subclass may predict in a way of its own.
    kind = type(model)
    if kind is Ridge:
        return _linear(model, X)
    if kind is Logistic:
        return _probabilities(_linear(model, X), len(model.coef_))
    if kind is TunedLinear:
        return _linked(model.loss_, (_linear(model, X) - model.loss_.shift) / model.loss_.scale)
    if kind is Booster:
        return _linked(model.loss_, booster_scores(model, X))
    if kind in (ForestRegressor, ForestClassifier):
        means = forest_means(model, X)
        is_binary = kind is ForestClassifier and len(model.classes_) == 2
        return side_by_side([means * -1 + 1, means]) if is_binary else means
    raise unsupported(f"The model {kind.__name__}", "model=auto, boosting, linear, ridge or forest")


def _linear(model: Any, X: Tensor) -> Tensor:
    return X @ np.atleast_2d(model.coef_).T + model.intercept_


def _probabilities(logits: Tensor, width: int) -> Tensor:
    """One logit is that of the second class against the first."""
    return (logits @ [[0, 1]] if width == 1 else logits).apply("Softmax", axis=1)


def _linked(loss: losses.Loss, scores: Tensor) -> Tensor:
    """As `loss.predictions`."""
    if isinstance(loss, losses.Logistic | losses.Softmax):
        return _probabilities(scores, len(loss.start))
    link = scores * loss.scale + loss.shift
    if isinstance(loss, losses.LogAbsolute):
        return link.clip(-np.inf, loss.ceiling).apply("Exp")
    if isinstance(loss, losses.Poisson):
        return link.clip(loss.shift - 30, loss.ceiling).apply("Exp")
    return link

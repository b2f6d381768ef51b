"""The base of our models that take any kind of target, and tune themselves on inner rows."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import ClassifierTags, RegressorTags, Tags, check_random_state
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data

from harness.data.folds import Rows, Split
from harness.data.target import Target
from harness.errors import require_one_of
from harness.models.losses import LOSSES, Loss, loss_for

_INNER_FOLDS = 5
# A tuning curve from this many held-out rows is steady; more than the larger number is a waste.
_ENOUGH_HELD_OUT, _MAX_HELD_OUT = 400, 20_000
_SKLEARN_LOSSES = {"squared_error": "squared", "absolute_error": "absolute"}


@dataclass(frozen=True)
class Training:
    """All that a model learns from, besides the matrix.

    `rows` says which rows belong together, `loss` names the loss that suits the metric, and
    `categorical` marks the columns of a native matrix that hold level numbers.
    """

    target: Target
    rows: Rows | None = None
    loss: str = "auto"
    categorical: np.ndarray | None = None

    def take(self, rows: np.ndarray) -> "Training":
        return replace(self, target=self.target.take(rows), rows=self.rows and self.rows.take(rows))

    def tuning_splits(self, seed: int) -> list[Split]:
        """As many inner folds as hold out enough rows to tune on; the latest, in time."""
        count = len(self.target.values)
        rows = self.rows or Rows.of(count)
        if rows.most_folds < 2:
            return []
        folds = max(_INNER_FOLDS, count // _MAX_HELD_OUT)
        if rows.scheme == "shuffled" and folds > _INNER_FOLDS:
            held = np.random.default_rng(seed).integers(folds, size=rows.n_units)[rows.unit] == 0
            return [Split(np.flatnonzero(~held), np.flatnonzero(held))]
        splits = rows.inner_folds(self.target, _INNER_FOLDS, seed)[::-1]
        held_out = np.cumsum([len(split.test) for split in splits])
        return splits[: 1 + np.searchsorted(held_out, _ENOUGH_HELD_OUT)]


@dataclass(kw_only=True, repr=False, eq=False)
class Learner(BaseEstimator, ABC):
    """
    Parameters
    ----------
    loss : "auto", "squared", "absolute", "poisson" or "tweedie"
        For a numeric target. "auto" suits the search's metric, or else the kind of target.
    class_weight : None or "balanced"
        "balanced" gives every class the same total weight.
    task : "auto", "regression" or "classification"
        How `fit` reads the target.
    random_state : int or None
        Seeds the inner folds and any sampling.
    """

    loss: str = "auto"
    class_weight: str | None = None
    task: str = "auto"
    random_state: Any = None

    native: ClassVar[bool] = False  # takes blanks and level numbers as they are

    @abstractmethod
    def _learn(self, X: Any, training: Training, loss: Loss, seed: int) -> None:
        """Fit, and set `loss_`. The target's weights have a mean of 1."""

    @abstractmethod
    def scores(self, X: Any) -> np.ndarray:
        """Outputs x rows, before the link."""

    def check(self, key: str = "model") -> None:
        require_one_of(f"{key}.loss", self.loss, ("auto", *LOSSES, *_SKLEARN_LOSSES, "log_loss"))
        require_one_of(f"{key}.class_weight", self.class_weight, (None, "balanced"))

    def learn(self, X: Any, training: Training) -> Self:
        self.check()
        target, weights = training.target, training.target.row_weights
        if target.n_classes and self.class_weight == "balanced":
            weights = weights / np.bincount(target.values, weights)[target.values]
        target = replace(target, weights=weights / weights.mean())
        name = training.loss if self.loss in ("auto", "log_loss") else self.loss
        self.n_features_in_ = X.shape[1]
        self.loss_: Loss = loss_for(_SKLEARN_LOSSES.get(name, name), target)
        if target.classes is not None:
            self.classes_ = target.classes
        seed = int(check_random_state(self.random_state).randint(2**31))
        self._learn(X, replace(training, target=target), self.loss_, seed)
        return self

    def predictions(self, X: Any) -> np.ndarray:
        """Values, log hazard ratios, or rows x classes probabilities."""
        return self.loss_.predictions(self.scores(X))

    @property
    def link_(self) -> str:
        """identity, log, logit, softmax or log hazard."""
        return self.loss_.link

    def fit(self, X: Any, y: Any, sample_weight: Any = None, event: Any = None) -> Self:
        """With `event`, `y` is a survival time."""
        X, y = validate_data(self, X, y, **self._input_options())
        if sample_weight is not None and np.shape(sample_weight) == y.shape:
            counted = np.asarray(sample_weight) != 0
            X, y, sample_weight = X[counted], y[counted], np.asarray(sample_weight)[counted]
            event = None if event is None else np.asarray(event)[counted]
        return self.learn(X, Training(Target.of(y, self.task, weights=sample_weight, event=event)))

    def predict(self, X: Any) -> np.ndarray:
        found = self._checked_predictions(X)
        return self.classes_[found.argmax(axis=1)] if found.ndim == 2 else found

    @available_if(lambda model: hasattr(model, "classes_") or model.task == "classification")
    def predict_proba(self, X: Any) -> np.ndarray:
        return self._checked_predictions(X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R² or accuracy, as for any scikit-learn estimator."""
        scorer = accuracy_score if hasattr(self, "classes_") else r2_score
        return float(scorer(y, self.predict(X), sample_weight=sample_weight))

    def _checked_predictions(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self.predictions(validate_data(self, X, reset=False, **self._input_options(0)))

    def _input_options(self, min_features: int = 1) -> dict[str, Any]:
        return {
            "dtype": float,
            "accept_sparse": ("csr", "csc"),
            "ensure_all_finite": "allow-nan" if self.native else True,
            "ensure_min_features": min_features,
        }

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.native
        tags.input_tags.sparse = tags.target_tags.required = True
        if self.task == "classification":
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        elif self.task == "regression":
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        return tags


def dense(X: Any) -> np.ndarray:
    return X.toarray() if sparse.issparse(X) else X


class HeldOut:
    """One inner split: the weights that train on it, and the loss on its held-out rows."""

    def __init__(self, loss: Loss, target: Target, split: Split) -> None:
        self.split, self._loss, held = split, loss, target.take(split.test)
        self._outcome, self._weights = loss.outcome(held), held.row_weights
        self.training_weights = np.zeros(len(target.values))
        self.training_weights[split.train] = target.row_weights[split.train]

    def total(self, scores: np.ndarray) -> float:
        """From the scores of all the rows."""
        return self._loss.total(self._outcome, self._weights, scores.take(self.split.test, axis=1))

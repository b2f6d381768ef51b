"""Any estimator behind one way to fit and predict, and what several fits can share."""

import itertools
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, is_classifier, is_regressor
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import Ridge
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from harness.data.columns import as_dense, is_large_sparse, take_columns
from harness.data.seeding import seeded
from harness.data.target import Target
from harness.errors import InputError
from harness.models.forest import Forest, ForestClassifier, ForestRegressor
from harness.models.learner import Learner, Training
from harness.models.linear import TunedLinear
from harness.models.logistic import Logistic, class_probabilities, fit_weights, outputs_of
from harness.models.ridge import Moments, ridge_penalty
from harness.models.weights import balanced

Fit = tuple[Any, np.ndarray]  # a model, and the columns to fit it on


def linear_model(target: Target) -> Any:
    return {"quantity": Ridge, "classes": Logistic}.get(target.kind, TunedLinear)()


def forest_model(target: Target, **params: Any) -> Forest:
    return (ForestClassifier if target.n_classes else ForestRegressor)(**params)


def reads_native(model: Any) -> bool:
    """Whether it takes blanks and numbered levels as they are, rather than the encoded matrix."""
    return isinstance(model, Learner) and model.native


def gives_probabilities(model: Any) -> bool:
    """Our learners show `predict_proba` only once they know that the target is classes."""
    return isinstance(model, Learner) or hasattr(model, "predict_proba")


def parts_of(model: Any) -> list[Any]:
    """The model, and whatever is nested in it."""
    return [model, *model.get_params().values()]


def check_model(model: Any, target: Target, key: str = "model") -> None:
    """Refuse, without fitting, a model that does not suit the target or has invalid parameters."""
    name = type(model).__name__
    if not all(hasattr(model, method) for method in ("fit", "predict", "get_params")):
        raise InputError(f"{key}={name} is no scikit-learn estimator. It needs fit and predict.")
    if getattr(model, "class_weight", None) is not None and not target.n_classes:
        raise InputError(
            f"{key}.class_weight is for classes, but the task is {target.task}. Unset it."
        )
    if isinstance(model, Learner):
        model.check(key)
        return
    if target.task == "survival":
        raise InputError(
            f"{key}={name} cannot learn from censored times (dataset.event). "
            f"Choose {key}=linear, which is then a Cox model, or {key}=boosting."
        )
    has_tags = hasattr(model, "__sklearn_tags__")
    if has_tags and (is_regressor(model) if target.n_classes else is_classifier(model)):
        other = "regression" if target.n_classes else "classification"
        raise InputError(
            f"{key}={name} is for {other}, but the task is {target.task}. "
            f"Choose another model, or set dataset.task={other}."
        )
    if target.weights is not None and _weight_parameter(model) is None:
        raise InputError(
            f"{key}={name} takes no sample_weight, so it cannot honour dataset.weights or "
            f"dataset.exposure. Choose {key}=linear or {key}=boosting."
        )
    if isinstance(model, Forest | Logistic):
        model.check(key)
    elif hasattr(model, "_parameter_constraints"):
        # scikit-learn offers no public way to validate parameters without fitting.
        try:
            model._validate_params()
        except ValueError as error:
            raise InputError(f"{key}: {error}") from None


def _weight_parameter(model: Any) -> str | None:
    """The name under which `fit` takes the rows' weights."""
    if isinstance(model, Pipeline):
        step, last = model.steps[-1]
        return (name := _weight_parameter(last)) and f"{step}__{name}"
    return "sample_weight" if has_fit_parameter(model, "sample_weight") else None


def _fit(model: Any, X: Any, y: np.ndarray, weights: np.ndarray | None) -> Any:
    return model.fit(X, y, **({} if weights is None else {str(_weight_parameter(model)): weights}))


@dataclass(repr=False, eq=False)
class LabelledClassifier(ClassifierMixin, BaseEstimator):
    """Any classifier, with a column of probabilities for each of `labels`, seen in training or not.

    With `multipliers_`, it predicts the class whose probability times multiplier is largest.
    """

    model: Any
    labels: np.ndarray

    # Pickles of version 0.1.0 have neither.
    multipliers_: np.ndarray | None = field(default=None, init=False)
    given_: np.ndarray | None = field(default=None, init=False)  # the labels that `model` saw

    def fit(
        self,
        X: Any,
        codes: np.ndarray,
        sample_weight: np.ndarray | None = None,
        training: Training | None = None,
    ) -> Self:
        self.classes_ = self.labels
        self.present_, consecutive = np.unique(codes, return_inverse=True)
        if X.shape[1] == 0 or len(self.present_) == 1:
            self.model_ = _fit(DummyClassifier(), X, consecutive, sample_weight)
        elif isinstance(self.model, Learner) and training is not None:
            self.model_, self.present_ = self.model.learn(X, training), np.arange(len(self.labels))
        else:
            self.given_ = self._names_for_model()
            self.model_ = _fit(self.model, X, self.given_[consecutive], sample_weight)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """A model without probabilities gives squashed decision values: rightly ordered only."""
        if isinstance(self.model_, Learner):
            shares = self.model_.predictions(X)
        elif hasattr(self.model_, "predict_proba"):
            shares = self.model_.predict_proba(X)
        elif hasattr(self.model_, "decision_function"):
            shares = class_probabilities(np.atleast_2d(self.model_.decision_function(X).T))
        else:
            return np.eye(len(self.labels))[self._own_decisions(X)]
        return over_all_classes(shares, self.present_, len(self.labels))

    def predict(self, X: Any) -> np.ndarray:
        return self.labels[self.decisions(X)]

    def decisions(self, X: Any) -> np.ndarray:
        """The position of each row's predicted class among `labels`."""
        if self.multipliers_ is not None:
            return (self.predict_proba(X) * self.multipliers_).argmax(axis=1)
        if self.given_ is None:
            return self.predict_proba(X).argmax(axis=1)
        return self._own_decisions(X)

    def _own_decisions(self, X: Any) -> np.ndarray:
        given = np.arange(len(self.present_)) if self.given_ is None else self.given_
        said = np.ravel(self.model_.predict(X))
        return self.present_[pd.Categorical(said, given).codes]

    def _names_for_model(self) -> np.ndarray:
        """The user's own labels if it can take them: `class_weight` and `pos_label` name those."""
        labels = pd.Series(self.labels[self.present_]).infer_objects().to_numpy()
        # XGBoost takes only 0, 1, 2..., and scikit-learn no fractions.
        is_xgboost = any(type(p).__module__.startswith("xgboost") for p in parts_of(self.model))
        is_refused = is_xgboost or (labels.dtype.kind == "f" and (labels % 1).any())
        return np.arange(len(labels)) if is_refused else labels


def over_all_classes(shares: np.ndarray, present: np.ndarray, classes: int) -> np.ndarray:
    if len(present) == classes:
        return np.asarray(shares, dtype=float)
    full = np.zeros((*shares.shape[:-1], classes))
    full[..., present] = shares
    return full


def training_on(training: Training, rows: np.ndarray | None, columns: np.ndarray) -> Training:
    """The same for some of the columns, and for some of the rows unless those are None."""
    if rows is not None:
        training = training.take(rows)
    if training.categorical is None:
        return training
    return replace(training, categorical=training.categorical[columns])


def fit_model(
    model: Any, X: Any, target: Target, seed: int, training: Training | None = None
) -> Any:
    """Without `training`, our learners take the rows as independent and the columns as numbers."""
    if type(model) is Logistic and sparse.issparse(X):
        # The same penalised loss, by a solver that does not make the matrix dense.
        model = TunedLinear(alpha=model.alpha, class_weight=model.class_weight)
    model = seeded(model, seed)
    if training is None and isinstance(model, Learner):
        training = Training(target)
    if target.classes is not None:
        labelled = LabelledClassifier(model, target.classes)
        return labelled.fit(X, target.values, target.weights, training)
    if X.shape[1] == 0:
        return _fit(_constant_model(target, training), X, target.values, target.weights)
    if isinstance(model, Learner) and training is not None:
        return model.learn(X, training)
    return _fit(model, X, target.values, target.weights)


def _constant_model(target: Target, training: Training | None) -> DummyRegressor:
    if target.task == "survival":
        return DummyRegressor(strategy="constant", constant=0.0)
    is_absolute = training is None or training.loss == "absolute"
    return DummyRegressor(strategy="median" if is_absolute else "mean")


def bare(fitted: Any) -> Any:
    """The estimator itself, of what `fit_model` returned."""
    return fitted.model_ if isinstance(fitted, LabelledClassifier) else fitted


def predictions_of(fitted: Any, X: Any) -> np.ndarray:
    if isinstance(fitted, LabelledClassifier):
        return fitted.predict_proba(X)
    return np.asarray(fitted.predict(X), dtype=float).ravel()


def with_own_decisions(fitted: Any, X: Any) -> np.ndarray:
    """The predictions and, if the model decides otherwise than by the likeliest, its classes."""
    predictions = predictions_of(fitted, X)
    if getattr(fitted, "given_", None) is None:
        return predictions
    decisions = fitted.decisions(X)
    is_likeliest = predictions[np.arange(len(decisions)), decisions] == predictions.max(axis=1)
    return predictions if is_likeliest.all() else np.column_stack([predictions, decisions])


def shared_work(model: Any, subset: np.ndarray) -> Any:
    """Fits with an equal key that is not None are cheaper in one call of `predict_all`."""
    if ridge_penalty(model) is not None:
        return "ridge"
    if type(model) in (ForestClassifier, ForestRegressor) and len(subset):
        return repr(vars(model) | {"n_estimators": None}), subset.tobytes()
    return None


def predict_all(
    fits: Sequence[Fit],
    X: Any,
    target: Target,
    X_test: Any,
    seed: int,
    training: Training | None = None,
    own_decisions: bool = False,
) -> list[np.ndarray]:
    """What each model, fitted on its columns of `X`, predicts for `X_test`."""

    def alone(model: Any, columns: np.ndarray) -> np.ndarray:
        train, test = take_columns(X, columns), take_columns(X_test, columns)
        is_dense = len(columns) and not sparse.issparse(train)
        if type(model) is Logistic and is_dense and np.ptp(target.values):
            return _logistic(model, train, target, as_dense(test))
        if not isinstance(model, Learner):
            # Other fits share these matrices, and an estimator may write to what it is given.
            train, test = (deepcopy(train), deepcopy(test)) if train is X else (train, test)
        own = training and training_on(training, None, columns)
        fitted = fit_model(model, train, target, seed, own)
        return (with_own_decisions if own_decisions else predictions_of)(fitted, test)

    groups: dict[Any, list[int]] = {}
    for at, (model, columns) in enumerate(fits):
        is_dense = len(columns) and not (sparse.issparse(X) and is_large_sparse(X[:, columns]))
        groups.setdefault(shared_work(model, columns) if is_dense else None, []).append(at)
    found: dict[int, np.ndarray] = {}
    for key, members in groups.items():
        alike = [fits[at] for at in members]
        if key is None:
            predictions = [alone(*fit) for fit in alike]
        elif key == "ridge":
            predictions = _ridges(alike, X, target, X_test)
        else:
            predictions = _forests(alike, X, target, X_test, seed)
        found.update(zip(members, predictions, strict=True))
    return [found[at] for at in range(len(fits))]


def _logistic(model: Logistic, X: Any, target: Target, X_test: Any) -> np.ndarray:
    """Without scikit-learn's checks, which take longer than a small fit."""
    row_weights = balanced(target.values, target.weights, model.class_weight)
    weights = fit_weights(X, outputs_of(target.values), model.alpha, row_weights=row_weights)
    shares = class_probabilities(weights[:, 1:] @ X_test.T + weights[:, :1])
    return over_all_classes(shares, np.unique(target.values), target.n_classes)


def _ridges(
    fits: Sequence[Fit], X: np.ndarray, target: Target, X_test: np.ndarray
) -> list[np.ndarray]:
    """Each subset has its own moments: sharing more would make the rounding depend on the batch."""
    predictions = []
    for _, alike in itertools.groupby(fits, key=lambda fit: fit[1].tobytes()):
        models, (columns, *_) = zip(*alike, strict=True)
        moments = Moments(take_columns(X, columns), target.values, target.weights)
        test = as_dense(take_columns(X_test, columns))
        predictions += [moments.predict(test, ridge_penalty(model) or 0.0) for model in models]
        del moments, test  # Or two subsets' copies would be held at once.
    return predictions


def _forests(
    fits: Sequence[Fit], X: np.ndarray, target: Target, X_test: np.ndarray, seed: int
) -> list[np.ndarray]:
    largest, columns = max(fits, key=lambda fit: fit[0].n_estimators)
    sizes = [model.n_estimators for model, _ in fits]
    by_size = seeded(largest, seed).predictions_by_size(
        take_columns(X, columns), target, take_columns(X_test, columns), sizes
    )
    return [by_size[size] for size in sizes]

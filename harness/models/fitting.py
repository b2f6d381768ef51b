"""Any estimator behind one way to fit and predict, and what several fits can share."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, is_classifier, is_regressor
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import Ridge

from harness.data.columns import take_columns
from harness.data.seeding import seeded
from harness.data.target import Target
from harness.errors import InputError
from harness.models.forest import Forest, ForestClassifier, ForestRegressor
from harness.models.logistic import Logistic, class_probabilities, fit_weights, outputs_of
from harness.models.ridge import Moments, ridge_penalty

Fit = tuple[Any, np.ndarray]  # a model, and the columns to fit it on


def linear_model(target: Target) -> Any:
    return Logistic() if target.n_classes else Ridge()


def forest_model(target: Target, **params: Any) -> Forest:
    return (ForestClassifier if target.n_classes else ForestRegressor)(**params)


def check_model(model: Any, target: Target, key: str = "model") -> None:
    """Refuse, without fitting, a model of the wrong kind or with invalid parameters."""
    name = type(model).__name__
    if not all(hasattr(model, method) for method in ("fit", "predict", "get_params")):
        raise InputError(f"{key}={name} is no scikit-learn estimator. It needs fit and predict.")
    has_tags = hasattr(model, "__sklearn_tags__")
    if has_tags and (is_regressor(model) if target.n_classes else is_classifier(model)):
        other = "regression" if target.n_classes else "classification"
        raise InputError(
            f"{key}={name} is for {other}, but the task is {target.task}. "
            f"Choose another model, or set dataset.task={other}."
        )
    if isinstance(model, Forest | Logistic):
        model.check(key)
    elif hasattr(model, "_parameter_constraints"):
        # scikit-learn offers no public way to validate parameters without fitting.
        try:
            model._validate_params()
        except ValueError as error:
            raise InputError(f"{key}: {error}") from None


@dataclass(repr=False, eq=False)
class LabelledClassifier(ClassifierMixin, BaseEstimator):
    """Gives any classifier consecutive class numbers, and its users a column for every label."""

    model: Any
    labels: np.ndarray

    def fit(self, X: np.ndarray, codes: np.ndarray) -> Self:
        self.classes_ = self.labels
        self.present_, consecutive = np.unique(codes, return_inverse=True)
        is_trivial = X.shape[1] == 0 or len(self.present_) == 1
        self.model_ = (DummyClassifier() if is_trivial else self.model).fit(X, consecutive)
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        """A model without probabilities gives squashed decision values: rightly ordered only."""
        if hasattr(self.model_, "predict_proba"):
            shares = self.model_.predict_proba(X)
        elif hasattr(self.model_, "decision_function"):
            shares = class_probabilities(np.atleast_2d(self.model_.decision_function(X).T))
        else:
            shares = np.eye(len(self.present_))[np.ravel(self.model_.predict(X)).astype(int)]
        return over_all_classes(shares, self.present_, len(self.labels))

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.labels[self.predict_proba(X).argmax(axis=1)]


def over_all_classes(shares: np.ndarray, present: np.ndarray, classes: int) -> np.ndarray:
    if len(present) == classes:
        return np.asarray(shares, dtype=float)
    full = np.zeros((*shares.shape[:-1], classes))
    full[..., present] = shares
    return full


def fit_model(model: Any, X: np.ndarray, target: Target, seed: int) -> Any:
    model = seeded(model, seed)
    if target.classes is not None:
        return LabelledClassifier(model, target.classes).fit(X, target.values)
    return (model if X.shape[1] else DummyRegressor(strategy="median")).fit(X, target.values)


def bare(fitted: Any) -> Any:
    """The estimator itself, of what `fit_model` returned."""
    return fitted.model_ if isinstance(fitted, LabelledClassifier) else fitted


def predictions_of(fitted: Any, X: np.ndarray) -> np.ndarray:
    if isinstance(fitted, LabelledClassifier):
        return fitted.predict_proba(X)
    return np.asarray(fitted.predict(X), dtype=float).ravel()


def shared_work(model: Any, subset: np.ndarray) -> Any:
    """Fits with an equal key that is not None are cheaper in one call of `predict_all`."""
    if ridge_penalty(model) is not None:
        return "ridge"
    if type(model) in (ForestClassifier, ForestRegressor) and len(subset):
        return repr(vars(model) | {"n_estimators": None}), subset.tobytes()
    return None


def predict_all(
    fits: Sequence[Fit], X: np.ndarray, target: Target, X_test: np.ndarray, seed: int
) -> list[np.ndarray]:
    """What each model, fitted on its columns of `X`, predicts for `X_test`."""
    groups: dict[Any, list[int]] = {}
    for at, (model, columns) in enumerate(fits):
        groups.setdefault(shared_work(model, columns) if len(columns) else None, []).append(at)
    found: dict[int, np.ndarray] = {}
    for key, members in groups.items():
        predict = {None: _one_by_one, "ridge": _ridges}.get(key, _forests)
        predictions = predict([fits[at] for at in members], X, target, X_test, seed)
        found.update(zip(members, predictions, strict=True))
    return [found[at] for at in range(len(fits))]


def _one_by_one(
    fits: Sequence[Fit], X: np.ndarray, target: Target, X_test: np.ndarray, seed: int
) -> list[np.ndarray]:
    present, predictions = np.unique(target.values if target.n_classes else []), []
    for model, columns in fits:
        train, test = take_columns(X, columns), take_columns(X_test, columns)
        if type(model) is Logistic and len(columns) and len(present) > 1:
            weights = fit_weights(train, outputs_of(target.values), model.alpha)
            shares = class_probabilities(weights[:, 1:] @ test.T + weights[:, :1])
            predictions.append(over_all_classes(shares, present, target.n_classes))
        else:
            # Other fits share these matrices, and an estimator may write to what it is given.
            train, test = (
                each.copy("K") if each is whole else each
                for each, whole in ((train, X), (test, X_test))
            )
            predictions.append(predictions_of(fit_model(model, train, target, seed), test))
    return predictions


def _ridges(
    fits: Sequence[Fit], X: np.ndarray, target: Target, X_test: np.ndarray, seed: int
) -> list[np.ndarray]:
    """Each subset has its own moments: sharing more would make the rounding depend on the batch."""
    predictions = []
    for _, alike in itertools.groupby(fits, key=lambda fit: fit[1].tobytes()):
        models, (columns, *_) = zip(*alike, strict=True)
        moments = Moments(take_columns(X, columns), target.values)
        test = take_columns(X_test, columns)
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

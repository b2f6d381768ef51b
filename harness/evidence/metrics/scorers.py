"""A scikit-learn scorer or a user's function as a metric.

What a built-in metric declares is found here by trying the scorer on a small made-up table.
"""

import functools
import inspect
import math
import threading
import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer, make_scorer

from harness.data.target import Target
from harness.errors import InputError
from harness.evidence.metrics.base import (
    Metric,
    Sums,
    Tally,
    class_balanced,
    decisions,
    mean,
    prior,
    quantiles,
)
from harness.evidence.metrics.losses import above_zero

# `warnings.catch_warnings` is not safe among threads, and a user's function need not be either.
_ONE_AT_A_TIME = threading.RLock()


class Scorer(Metric):
    """A metric of which nothing is known but its values. It is resampled by the jackknife.

    Args:
        given: A scorer's name; a scorer, called as `given(model, X, y)`; or a function, called
            as `given(y_true, y_pred)`, which may be a loss or a score. A function is given
            probabilities if its second parameter's name holds "prob" or "score", as `y_proba`
            and `y_score` do in scikit-learn.
        target: What is to be scored. Only its task, and its classes or its range, count.
    """

    bounds = (-np.inf, np.inf)
    max_units = 40  # each costs one call for each candidate

    def __init__(self, given: str | Callable[..., float], target: Target) -> None:
        self.given, self.task, self.sign, self.loss = given, target.task, 1, "log"
        self.name, self.label = _names(given)
        self._scorer, self._labels = _as_scorer(given, target), target.classes
        if isinstance(given, str) and target.n_classes:
            # Named scorers take 1 for the positive class.
            self.uses_positive = is_binary = target.n_classes == 2
            flipped = is_binary and target.positive == 0
            self._labels = np.array([1, 0]) if flipped else np.arange(target.n_classes)
        self._above_zero, self._weighs = False, True
        try:
            self._study(_made_up(target))
        except Exception as error:
            raise InputError(
                f"metric={self.name} cannot score this {target.task} ({type(error).__name__}: "
                f"{error}). It is given the target and the predictions, and no features. "
                "Correct it, or choose another."
            ) from None

    def _study(self, probe: Target) -> None:
        classes, rng = probe.n_classes, np.random.default_rng(0)
        truth = np.eye(classes)[probe.values] if classes else probe.values
        middle = truth.mean(axis=0)
        noise = rng.dirichlet(np.ones(classes), len(truth)) if classes else rng.permutation(truth)
        noisy = (truth + 3 * noise) / 4
        try:
            self._value(probe, noisy)
        except TypeError:
            self._weighs = False
        try:
            self._value(probe, truth if classes else -2 - np.abs(truth))
        except ValueError:
            self._above_zero = True
        # With one error in each class, since a ratio to the errors is undefined without any.
        good = self._value(probe, np.roll(truth, 1, axis=0) if classes else truth)
        shuffled = self._value(probe, rng.permutation(truth))
        if not abs(good - shuffled) > 0:
            raise ValueError("it scores right and wrong predictions alike")
        self.sign = -1 if good < shuffled else 1
        self._call(probe, replay := self._replay(noisy))
        self.judges_labels = bool(classes) and replay.asked == {"predict"}
        # Shrinking keeps the order of the predictions and nothing else.
        values = self._value(probe, noisy), self._value(probe, (noisy + middle) / 2)
        self.judges_ranks = not self.judges_labels and math.isclose(*values)
        self.needs_probabilities = bool(classes) and self.is_loss
        if self.is_loss and np.isnan(self._value(probe, np.broadcast_to(middle, truth.shape))):
            raise ValueError("it is undefined for a constant prediction, so it has no baseline")
        if self.judges_labels:
            # Recall is perfect if one class is always decided, so tuning would ruin the model.
            best = self._constant_scores(probe, np.eye(classes)[: self.max_units]).max()
            self.tunes_decision = bool(best < self.sign * self._value(probe, truth))
        if not classes:
            by_median, by_mean = self._constant_scores(probe, [np.median(truth), middle])
            self.loss = "poisson" if self._above_zero else "squared"
            if self.is_loss and by_median > by_mean and not math.isclose(by_median, by_mean):
                self.loss = "absolute"

    def _replay(self, predictions: np.ndarray) -> "_Replay":
        if self._labels is None:
            return _Values(predictions)
        return _Classes(predictions, self._labels)

    def _call(self, target: Target, replay: "_Replay") -> float:
        y = target.values if self._labels is None else self._labels[target.values]
        is_weighted = self._weighs and target.weights is not None
        weights = {"sample_weight": target.weights} if is_weighted else {}
        # Scorers warn of baselines, which never decide some classes.
        with _ONE_AT_A_TIME, warnings.catch_warnings(action="ignore"):
            return float(self._scorer(replay, np.empty((len(y), 0)), y, **weights))

    def _value(self, target: Target, predictions: np.ndarray) -> float:
        if self._above_zero:
            predictions = above_zero(target, predictions)
        return self._call(target, self._replay(predictions))

    def _defined(self, tally: Tally, predictions: np.ndarray, rows: np.ndarray) -> float:
        """The score on `rows`, as the mean over strata for ranks. NaN if they lack a class."""
        strata = [rows]
        if self.judges_ranks and tally.stratum is not None:
            strata = [rows[tally.stratum[rows] == each] for each in np.unique(tally.stratum[rows])]
        values = np.full(len(strata), np.nan)
        for at, own in enumerate(strata):
            target = tally.target.take(own)
            try:
                values[at] = self._value(target, predictions[own])
            except ValueError:
                if len(np.unique(target.values)) >= target.n_classes:
                    raise
        return float(values[np.isfinite(values)].mean()) if np.isfinite(values).any() else np.nan

    def _constant_scores(self, target: Target, constants: Any) -> np.ndarray:
        count, tally = len(target.values), Tally(target)
        tables = (np.broadcast_to(each, (1, count, *np.shape(each))) for each in constants)
        scores = np.concatenate([self.signed_scores(tally, each) for each in tables])
        return np.nan_to_num(scores, nan=-np.inf)

    def sums(self, tally: Tally, predictions: np.ndarray) -> Sums:
        """Tukey's pseudo-values, one for each unit, centred on the score of all the rows."""
        rows, units = np.arange(predictions.shape[1]), tally.n_units
        values = np.empty((len(predictions), units, 1))
        for own, each in zip(values, predictions, strict=True):
            own[:] = whole = self._defined(tally, each, rows)
            if units > 1:
                without = [self._defined(tally, each, rows[tally.unit != u]) for u in range(units)]
                changes = np.nan_to_num(whole - np.array(without))
                own[:, 0] += (units - 1) * (changes - changes.mean())
        return values, np.ones((1, units, 1))

    def guesses(self, known: Target) -> dict[str, np.ndarray]:
        """The best constant by this very metric, as a lopsided loss has its own."""
        if self.judges_ranks:
            return {"baseline": np.ones(known.n_classes or ()) / max(1, known.n_classes)}
        if known.n_classes:
            options = np.vstack([prior(known), np.eye(known.n_classes)[: self.max_units]])
            return {"baseline": options[self._constant_scores(known, options).argmax()]}
        options = np.unique(quantiles(known, np.linspace(0.01, 0.99, self.max_units)))
        usual = {"baseline": mean(known)} if self.loss == "poisson" else super().guesses(known)
        return usual | {"constant": options[self._constant_scores(known, options).argmax()]}

    def baseline_label(self, target: Target) -> str:
        if not self.is_loss:
            return "best-guess baseline" if self.judges_labels else "chance baseline"
        return "mean baseline" if self.loss == "poisson" else super().baseline_label(target)

    def chance(self, target: Target) -> float:
        if self.judges_ranks and not target.n_classes:
            # A constant has no correlation. Any ranking and its reverse average to that of chance.
            order = np.random.default_rng(0).permutation(len(target.values)) + 1.0
            both = np.array([order, len(order) + 1 - order])
            return float(self.signed_scores(Tally(target), both).mean())
        if not self.judges_labels:
            return -np.inf
        # Every pair of a true and a guessed class, as often as independence would give it.
        actual, guessed = np.divmod(np.arange(target.n_classes**2), target.n_classes)
        totals = np.bincount(target.values, target.weights, target.n_classes)
        counts = totals[actual] * totals[guessed] / totals.sum()
        pairs = replace(target, values=actual, weights=counts)
        rows = np.repeat(
            np.arange(len(counts)), counts > 0 if self._weighs else np.rint(counts).astype(int)
        )
        # With no probabilities before it, the one column is the decided class.
        return self.sign * self._value(pairs.take(rows), guessed[rows, None])

    def check(self, target: Target) -> None:
        if target.weights is not None and not self._weighs:
            raise InputError(
                f"metric={self.name} takes no sample_weight, so it would ignore the weights or the "
                f"exposure. Give it that parameter, or choose {target.default_metric}."
            )

    def leverage(self, target: Target) -> np.ndarray:
        return class_balanced(target) if target.n_classes else target.row_weights

    @property
    def key(self) -> Any:
        is_plain = isinstance(self.given, str | functools.partial) or inspect.isroutine(self.given)
        return self.name, self.given if is_plain else (type(self.given), vars(self.given))


def is_for_regression(name: str) -> bool:
    """Whether a named scorer measures how far off a prediction is, and not only that it differs."""
    y = np.array([1.5, 2.5, 4.5])
    try:
        with _ONE_AT_A_TIME, warnings.catch_warnings(action="ignore"):
            return len({get_scorer(name)(_Values(y * each), y[:, None], y) for each in (2, 3)}) > 1
    except (ValueError, AttributeError):
        return False


class _Replay(BaseEstimator):
    """A model that answers with predictions already made, and notes what it was asked."""

    def __init__(self, predictions: np.ndarray, labels: Any = None) -> None:
        self.predictions, self.labels = predictions, labels
        self.asked: set[str] = set()


class _Values(RegressorMixin, _Replay):
    def predict(self, X: Any) -> np.ndarray:
        return self.predictions.copy()


class _Classes(ClassifierMixin, _Replay):
    @property
    def classes_(self) -> np.ndarray:
        return np.sort(self.labels)

    def predict(self, X: Any) -> np.ndarray:
        self.asked.add("predict")
        is_bare = self.predictions.shape[1] == 1
        return self.labels[decisions(self.predictions, 0 if is_bare else len(self.labels))]

    def predict_proba(self, X: Any) -> np.ndarray:
        self.asked.add("predict_proba")
        return self.predictions[:, np.argsort(self.labels)]


def _as_scorer(given: Any, target: Target) -> Any:
    if isinstance(given, str):
        return get_scorer(given)
    required = [
        name
        for name, each in inspect.signature(given).parameters.items()
        if each.default is each.empty and each.kind <= each.POSITIONAL_OR_KEYWORD
    ]
    if len(required) != 2:
        return given
    is_soft = target.n_classes and ("prob" in required[1] or "score" in required[1])
    return make_scorer(given, response_method="predict_proba" if is_soft else "predict")


def _names(given: Any) -> tuple[str, str]:
    """A name that no built-in metric has, and a short label."""
    if isinstance(given, str):
        return given, given
    if isinstance(given, functools.partial):
        name, label = _names(given.func)
        keys = ", ".join(f"{key}={value}" for key, value in given.keywords.items())
        return f"{name}({keys})", label
    if inspect.isroutine(given):
        return f"{given.__module__}.{given.__qualname__}", given.__name__.strip("<>")
    if (text := repr(given)).startswith("make_scorer("):
        function = text.removeprefix("make_scorer(").partition(",")[0].strip("<>")
        return text, ("neg_" if "greater_is_better=False" in text else "") + function
    return f"{type(given).__module__}.{type(given).__qualname__}", type(given).__name__


def _made_up(target: Target) -> Target:
    """Every class in order, or skewed values over the target's range, whose mean is no median."""
    count = 30 * max(2, target.n_classes)
    weights = np.ones(count)
    if target.n_classes:
        return replace(target, values=np.arange(count) // 30, weights=weights)
    low, high = target.values.min(), target.values.max()
    return Target(low + (high - low) * np.linspace(0, 1, count) ** 3, weights=weights)

"""What kind of target a column is, and its form inside the engine."""

from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from harness.errors import InputError, require_one_of, suggest

TASKS = ("regression", "classification", "survival")
MAX_NUMBERED_CLASSES = 10


def infer_task(y: Any) -> str:
    """Text, flags, two values, or a few whole numbers that recur and are no counts are classes."""
    column = pd.Series(y).infer_objects().dropna()
    if not pd.api.types.is_numeric_dtype(column) or pd.api.types.is_bool_dtype(column):
        return "classification"
    values = column.unique().astype(float)
    numbered = len(values) <= min(MAX_NUMBERED_CLASSES, len(column) / 2) and all(
        value.is_integer() for value in values
    )
    is_classes = len(values) == 2 or (numbered and not Counts.suits(column.to_numpy(float)))
    return "classification" if is_classes else "regression"


@dataclass(frozen=True)
class Target:
    """A quantity as floats or, with `classes`, each row's position among them.

    Each further kind of target is a subclass. `weights` are positive, and None if all are equal.
    """

    values: np.ndarray
    classes: np.ndarray | None = None
    positive: int = 1
    weights: np.ndarray | None = None

    _PER_ROW: ClassVar[tuple[str, ...]] = ("values", "weights", "exposure", "event")

    @staticmethod
    def of(
        y: Any,
        task: str = "auto",
        positive: Any = None,
        *,
        weights: Any = None,
        exposure: Any = None,
        event: Any = None,
    ) -> "Target":
        """Encode `y`. The positive class is the rarer one unless it is named."""
        require_one_of("task", task, ("auto", *TASKS))
        y = np.asarray(y)
        if pd.isna(y).any():
            raise InputError("The target contains NaN. Leave out the rows that have no target.")
        weights = None if weights is None else _positive("weights", weights, len(y))
        if event is not None or task == "survival":
            _refuse_beside("dataset.event", task == "classification" or exposure is not None)
            return Survival.of_times(_as_numbers(y), event, weights)
        if exposure is not None:
            _refuse_beside("dataset.exposure", task == "classification")
            return Counts.over(_as_numbers(y), _positive("exposure", exposure, len(y)), weights)
        if (infer_task(y) if task == "auto" else task) == "classification":
            return _classes(y, positive, weights)
        values = _as_numbers(y)
        kind = next((each for each in (Counts, Amounts) if each.suits(values)), Target)
        return kind(values, weights=weights)

    @property
    def n_classes(self) -> int:
        """0 for anything but classes."""
        return 0 if self.classes is None else len(self.classes)

    @property
    def task(self) -> str:
        return "regression" if self.classes is None else "classification"

    @property
    def kind(self) -> str:
        return "quantity" if self.classes is None else "classes"

    @property
    def default_metric(self) -> str:
        return {0: "mae", 2: "roc_auc"}.get(self.n_classes, "balanced_accuracy")

    @property
    def row_weights(self) -> np.ndarray:
        return np.ones(len(self.values)) if self.weights is None else self.weights

    def take(self, rows: np.ndarray) -> Self:
        arrays = {each.name: getattr(self, each.name) for each in fields(self)}
        own = {name: arrays[name] for name in self._PER_ROW if arrays.get(name) is not None}
        return replace(self, **{name: values[rows] for name, values in own.items()})

    def for_filters(self) -> "Target":
        """The target for methods that know only quantities and classes."""
        return self


@dataclass(frozen=True)
class Counts(Target):
    """With an `exposure`, `values` are rates and `weights` include the exposure.

    A weighted Poisson model of the rates is exactly the model of the counts with an offset.
    """

    exposure: np.ndarray | None = None

    kind = "counts"
    default_metric = "poisson"

    @staticmethod
    def suits(values: np.ndarray) -> bool:
        """Small whole numbers from 0 that thin out above the commonest, unlike numbered classes."""
        if values.min() != 0 or np.median(values) > 4 or (values % 1).any():
            return False
        levels, rows = np.unique(values, return_counts=True)
        tail = rows[rows.argmax() :]
        # Two Poisson frequencies differ by chance with a variance of their sum.
        rises = np.diff(tail) > 3 * np.sqrt(tail[1:] + tail[:-1])
        is_thin = len(tail) >= 3 and tail[-1] < tail[0] / 10 and not rises.any()
        return bool(len(levels) >= 4 and levels[2] == 2 and is_thin)

    @classmethod
    def over(cls, counts: np.ndarray, exposure: np.ndarray, weights: np.ndarray | None) -> Self:
        if counts.min() < 0:
            raise InputError(
                f"With dataset.exposure the target is a count, but it has {counts.min():g}. "
                "Leave out those rows, or unset dataset.exposure."
            )
        weights = exposure if weights is None else weights * exposure
        return cls(counts / exposure, weights=weights, exposure=exposure)


@dataclass(frozen=True)
class Amounts(Target):
    """Mostly zeros, such as claims paid. The median is then 0 nearly everywhere."""

    kind = "amounts"
    default_metric = "tweedie"

    @staticmethod
    def suits(values: np.ndarray) -> bool:
        return bool(values.min() == 0 and np.median(values) == 0)


@dataclass(frozen=True, kw_only=True)
class Survival(Target):
    """`values` are times. A prediction is a log hazard ratio: higher means an earlier event."""

    event: np.ndarray

    task = "survival"
    kind = "survival"
    default_metric = "c_index"

    @classmethod
    def of_times(cls, times: np.ndarray, event: Any, weights: np.ndarray | None) -> Self:
        if event is None:
            raise InputError("Survival needs dataset.event: a column that is 1 where it was seen.")
        event = _per_row("event", event, len(times))
        if not np.isin(event, (0, 1)).all() or not event.any():
            found = ", ".join(f"{each:g}" for each in np.unique(event)[:5])
            raise InputError(
                f"dataset.event holds {found}. Give 1 where the event was seen, and 0 where not."
            )
        if times.min() < 0:
            raise InputError(f"A survival time is {times.min():g}. Leave out the negative ones.")
        return cls(times, weights=weights, event=event == 1)

    def for_filters(self) -> Target:
        """Martingale residuals: each row's event less its Nelson-Aalen cumulative hazard."""
        step, weights = np.unique(self.values, return_inverse=True)[1], self.row_weights
        at_risk = np.cumsum(np.bincount(step, weights)[::-1])[::-1]
        hazard = np.cumsum(np.bincount(step, weights * self.event) / at_risk)
        return Target(self.event - hazard[step], weights=self.weights)


def _classes(y: np.ndarray, positive: Any, weights: np.ndarray | None) -> Target:
    codes, classes = pd.factorize(y, sort=True)
    if y.dtype.kind == "f" and len(classes) > max(2, len(y) / 2) and (classes % 1).any():
        raise InputError("The target is continuous, not classes. Set the task to regression.")
    if positive is None:
        counts = np.bincount(codes, weights)
        return Target(codes, classes, int(np.flatnonzero(counts == counts.min())[-1]), weights)
    exact = [label == positive or str(label) == str(positive) for label in classes]
    # YAML turns False into false.
    folded = [str(label).casefold() == str(positive).casefold() for label in classes]
    if any(matches := exact if any(exact) else folded):
        return Target(codes, classes, int(np.argmax(matches)), weights)
    raise InputError(f"dataset.positive={positive} is no class. {suggest(positive, classes)}")


def _refuse_beside(key: str, conflicts: bool) -> None:
    if conflicts:
        raise InputError(
            f"{key} does not go with classes, and an event does not go with an exposure. Unset one."
        )


def _per_row(key: str, given: Any, count: int) -> np.ndarray:
    try:
        values = np.asarray(given, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"dataset.{key} needs numbers ({error}). Name another column.") from None
    if values.shape != (count,):
        raise InputError(f"{key} has shape {values.shape} for {count} rows. Give one for each row.")
    return values


def _positive(key: str, given: Any, count: int) -> np.ndarray:
    values = _per_row(key, given, count)
    if len(wrong := values[~(np.isfinite(values) & (values > 0))]):
        raise InputError(
            f"dataset.{key} is {wrong[0]:g} in a row. Give numbers above 0, or leave out such rows."
        )
    return values


def _as_numbers(y: np.ndarray) -> np.ndarray:
    try:
        values = y.astype(float)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"Regression needs a numeric target ({error}). Set dataset.task=classification."
        ) from None
    if not np.isfinite(values).all():
        raise InputError("The target contains infinity. Leave out those rows.")
    return values

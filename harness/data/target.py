"""What kind of target a column is, and its form inside the engine."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from harness.errors import InputError, require_one_of, suggest

TASKS = ("regression", "classification")
MOST_NUMBERED_CLASSES = 10


def infer_task(y: Any) -> str:
    """Text, flags, two values, or a few whole numbers that recur are classes."""
    column = pd.Series(y).infer_objects().dropna()
    if not pd.api.types.is_numeric_dtype(column) or pd.api.types.is_bool_dtype(column):
        return "classification"
    values = column.unique().astype(float)
    numbered = len(values) <= min(MOST_NUMBERED_CLASSES, len(column) / 2) and all(
        value.is_integer() for value in values
    )
    return "classification" if len(values) == 2 or numbered else "regression"


@dataclass(frozen=True)
class Target:
    """Floats for regression; for classes, each row's position in `classes`."""

    values: np.ndarray
    classes: np.ndarray | None = None
    positive: int = 1

    @classmethod
    def of(cls, y: Any, task: str = "auto", positive: Any = None) -> Self:
        """Encode `y`. The positive class is the rarer one unless it is named."""
        require_one_of("task", task, ("auto", *TASKS))
        y = np.asarray(y)
        if pd.isna(y).any():
            raise InputError("The target contains NaN. Leave out the rows that have no target.")
        if (infer_task(y) if task == "auto" else task) == "regression":
            return cls(_as_numbers(y))
        codes, classes = pd.factorize(y, sort=True)
        if y.dtype.kind == "f" and len(classes) > max(2, len(y) / 2) and (classes % 1).any():
            raise InputError("The target is continuous, not classes. Set the task to regression.")
        if positive is None:
            counts = np.bincount(codes)
            return cls(codes, classes, int(np.flatnonzero(counts == counts.min())[-1]))
        exact = [label == positive or str(label) == str(positive) for label in classes]
        # YAML turns False into false.
        folded = [str(label).casefold() == str(positive).casefold() for label in classes]
        if any(matches := exact if any(exact) else folded):
            return cls(codes, classes, int(np.argmax(matches)))
        raise InputError(f"dataset.positive={positive} is no class. {suggest(positive, classes)}")

    @property
    def n_classes(self) -> int:
        """0 for regression."""
        return 0 if self.classes is None else len(self.classes)

    @property
    def task(self) -> str:
        return "regression" if self.classes is None else "classification"

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, values=self.values[rows])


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

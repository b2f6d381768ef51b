"""The target and the columns that belong to it: weights, exposure and event."""

from typing import Any

import numpy as np
import pandas as pd

from harness.data.notes import Doubt, Note, listing, override
from harness.data.schema.labels import yes_or_no
from harness.data.spec import DatasetSpec
from harness.data.target import Target, infer_task
from harness.errors import InputError

_KINDS = {
    "quantity": "a quantity",
    "counts": "a count",
    "amounts": "an amount that is mostly zero",
    "survival": "a time to an event",
}


def outcome_values(key: str, column: pd.Series) -> pd.Series:
    """Labels as text, and an event that is given as yes or no as 1 or 0."""
    if column.dtype != "category":
        return column
    if key == "y":
        return column.astype("str")
    answers = yes_or_no(column.cat.categories.tolist()) if key == "event" else None
    if answers is None:
        wanted = "1 where the event was seen and 0 where not" if key == "event" else "numbers"
        raise InputError(
            f"dataset.{key}={column.name} holds {listing(column.cat.categories, 3)}. Give {wanted}."
        )
    return column.map(answers).astype(float)


def as_labels(y: pd.Series, task: str) -> pd.Series:
    """Classes that are whole numbers are 1 and 2, and not 1.0 and 2.0."""
    is_whole = task == "classification" and y.dtype.kind == "f" and (y % 1 == 0).all()
    return y.astype("int64") if is_whole else y


def settle_task(outcome: dict[str, pd.Series], spec: DatasetSpec) -> tuple[Target, list[Note]]:
    """Refuses a target that nothing can be learnt about."""
    y, task = outcome["y"], spec.task
    if task == "auto":
        planted = spec.path is None and spec.source == "synthetic" and spec.classes
        task = "classification" if planted and y.name == "target" else infer_task(y)
        task = "regression" if outcome.keys() & {"exposure", "event"} else task
    _check_target(y, task)
    # Rows without weight are as good as dropped.
    used = outcome["weights"] != 0 if "weights" in outcome else np.ones(len(y), bool)
    if not used.any():
        raise InputError(f"dataset.weights={spec.weights} is 0 in every row. Name another column.")
    beside: dict[str, Any] = {key: each[used] for key, each in outcome.items() if key != "y"}
    y = as_labels(y, task)
    target = Target.of(y[used], task, **beside)
    notes = [_task_note(y, target)] if spec.task == "auto" else []
    if y.dtype == "str" and (y == "NA").any():
        message = (
            f"NA is a class of {y.name}; if it means unknown, set "
            f"{override('na_values', [*spec.na_values, 'NA'])}."
        )
        notes.append(Doubt("na_class", message, [str(y.name)]))
    return target, notes


def _check_target(y: pd.Series, task: str) -> None:
    distinct, fix = y.nunique(), "Name another column in dataset.target"
    if distinct == 1:
        raise InputError(f"The target {y.name} is constant ({y.iloc[0]}). {fix}.")
    if y.dtype.kind == "M":
        raise InputError(f"The target {y.name} holds dates. {fix}, such as a number of days.")
    if y.dtype == "str" and task != "classification":
        words = y[pd.to_numeric(y, errors="coerce").isna()]
        raise InputError(
            f"{task.capitalize()} needs numbers, but {y.name} has text such as "
            f"{(words if len(words) else y).iloc[0]!r}. List it in dataset.na_values, or set "
            "dataset.task=classification."
        )
    if task == "classification" and distinct > max(len(y) / 2, 5):
        other = "list the words among its numbers in dataset.na_values"
        raise InputError(
            f"The target {y.name} has {distinct:,} distinct values in {len(y):,} rows "
            f"({listing(y.unique()[:3])}), too many for classes. {fix}, or "
            f"{other if y.dtype == 'str' else 'set dataset.task=regression'}."
        )


def _task_note(y: pd.Series, target: Target) -> Note:
    if target.classes is not None:
        other = "" if y.dtype == "str" else "; dataset.task=regression treats it as a quantity"
        message = f"{y.name} has {target.n_classes} classes ({listing(target.classes)}){other}."
    elif getattr(target, "exposure", None) is not None or target.kind == "survival":
        message = f"{y.name} is {_KINDS[target.kind]}."
    else:
        other = "dataset.task=classification treats it as classes"
        message = f"{y.name} is {_KINDS.get(target.kind, target.kind)}; {other}."
    return Note("task", message, [str(y.name)])

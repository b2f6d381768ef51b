"""A table made ready for a search, or described without one."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from harness.data.leaks import leak_notes
from harness.data.loading import Loaded, load_table, one_column
from harness.data.notes import Note, count, listing, override
from harness.data.profiles import profile_columns
from harness.data.roles import Roles, assign_roles
from harness.data.schema import Schema
from harness.data.spec import DatasetSpec
from harness.data.target import infer_task
from harness.errors import InputError

__all__ = ["Dataset", "DatasetSpec", "inspect_table", "load_dataset"]

MIN_ROWS = 10


@dataclass(frozen=True)
class Dataset:
    """The labelled rows, indexed by their position in the table as it was read."""

    name: str
    X: pd.DataFrame
    y: pd.Series
    task: str
    keep: list[str]
    groups: pd.Series | None
    time: pd.Series | None
    copies: np.ndarray | None
    unlabelled: pd.DataFrame
    excluded: dict[str, str]
    decisions: list[Note]
    warnings: list[Note]
    reading: dict[str, Any]
    schema: Schema


def load_dataset(spec: DatasetSpec) -> Dataset:
    loaded = load_table(spec)
    names = list(loaded.schema.columns)
    if len(names) == 1:
        raise one_column(names[0])
    if loaded.target is None:
        raise InputError(f"No target is named. Set dataset.target to one of: {listing(names, 40)}.")
    _check_labelled(loaded, int(loaded.table.column(loaded.target).count()))
    roles = assign_roles(loaded, spec)
    y, task = _check_for_search(loaded, roles, spec)
    table = loaded.table
    return Dataset(
        name=loaded.name,
        X=table.frame(roles.features, roles.rows),
        y=y,
        task=task,
        keep=roles.keep,
        groups=roles.structure.groups,
        time=roles.structure.time,
        copies=roles.copies,
        unlabelled=table.frame(roles.features, roles.unlabelled),
        excluded=roles.excluded,
        decisions=table.decisions,
        warnings=table.warnings,
        reading=table.reading,
        schema=loaded.schema.only(roles.features),
    )


def inspect_table(spec: DatasetSpec) -> dict[str, Any]:
    """How the table was read and what the checks find. What would stop a run is a warning."""
    loaded = load_table(spec)
    roles, table, task = assign_roles(loaded, spec), loaded.table, None
    if loaded.target is not None:
        try:
            _, task = _check_for_search(loaded, roles, spec)
        except InputError as error:
            table.warnings.append(Note("unusable", str(error)))
    return {
        "name": loaded.name,
        "rows": len(roles.rows),
        "reading": table.reading,
        "columns": profile_columns(loaded, roles),
        "task": task,
        "scheme": roles.structure.scheme,
        "decisions": [asdict(note) for note in table.decisions],
        "warnings": [asdict(note) for note in table.warnings],
    }


def _check_labelled(loaded: Loaded, rows: int) -> None:
    if rows < MIN_ROWS:
        raise InputError(
            f"{loaded.name} has {count(rows, 'row')} with a value for {loaded.target}, and "
            f"at least {MIN_ROWS} are needed. Add rows, or check dataset.target and "
            "dataset.filter."
        )


def _check_for_search(loaded: Loaded, roles: Roles, spec: DatasetSpec) -> tuple[pd.Series, str]:
    """The target and the task, once it is clear that there is something to learn."""
    _check_labelled(loaded, len(roles.rows))
    y, task = _target(loaded, roles.rows, spec)
    if not roles.features:
        reasons = listing(f"{name} ({reason})" for name, reason in roles.excluded.items())
        raise InputError(
            f"No features are left. Left out: {reasons or 'nothing'}. "
            "Shorten dataset.drop, or name columns in dataset.include."
        )
    decisions, warnings = leak_notes(loaded.table, roles, y, task, spec.drop)
    loaded.table.decisions += decisions
    loaded.table.warnings += warnings
    return y, task


def _target(loaded: Loaded, rows: np.ndarray, spec: DatasetSpec) -> tuple[pd.Series, str]:
    y = loaded.table.column(str(loaded.target)).iloc[rows]
    if y.dtype == "category":
        y = y.astype("str")
    task = spec.task
    if task == "auto":
        planted = spec.path is None and spec.source == "synthetic" and spec.classes
        task = "classification" if planted and y.name == "target" else infer_task(y)
    _check_target(y, task)
    if task == "classification" and y.dtype.kind == "f" and (y % 1 == 0).all():
        y = y.astype("int64")
    if spec.task == "auto":
        loaded.table.decisions.append(_task_note(y, task))
    if y.dtype == "str" and (y == "NA").any():
        message = (
            f"NA is a class of {y.name}; if it means unknown, set "
            f"{override('na_values', [*spec.na_values, 'NA'])}."
        )
        loaded.table.warnings.append(Note("na_class", message, [str(y.name)]))
    return y, task


def _check_target(y: pd.Series, task: str) -> None:
    distinct, fix = y.nunique(), "Name another column in dataset.target"
    if distinct == 1:
        raise InputError(f"The target {y.name} is constant ({y.iloc[0]}). {fix}.")
    if y.dtype.kind == "M":
        raise InputError(f"The target {y.name} holds dates. {fix}, such as a number of days.")
    if y.dtype == "str" and task == "regression":
        words = y[pd.to_numeric(y, errors="coerce").isna()]
        raise InputError(
            f"Regression needs numbers, but {y.name} has text such as "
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


def _task_note(y: pd.Series, task: str) -> Note:
    if task == "regression":
        message = f"{y.name} is a quantity; dataset.task=classification treats it as classes."
    else:
        other = "" if y.dtype == "str" else "; dataset.task=regression treats it as a quantity"
        message = f"{y.name} has {y.nunique()} classes ({listing(sorted(y.unique()))}){other}."
    return Note("task", message, [str(y.name)])

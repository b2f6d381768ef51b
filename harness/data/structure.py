"""Whether rows are ordered in time or grouped by subject, which the folds must respect."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from harness.data.loading import Loaded
from harness.data.names import find_column
from harness.data.notes import Note, count, override
from harness.data.spec import DatasetSpec
from harness.data.subjects import groups_of, possible_groups, subject_column
from harness.data.timeline import persistent_order, sorted_dates, times_of
from harness.errors import InputError


@dataclass(frozen=True)
class Structure:
    """`columns` maps each column that the folds use to its role."""

    columns: dict[str, str]
    groups: pd.Series | None = None
    time: pd.Series | None = None

    @property
    def scheme(self) -> str:
        if self.time is not None:
            return "time"
        return "shuffled" if self.groups is None else "groups"


def find_structure(loaded: Loaded, spec: DatasetSpec, rows: np.ndarray) -> Structure:
    if spec.groups not in ("auto", None):
        return _by_groups(loaded, _named(loaded, "groups", spec.groups), rows)
    if spec.time not in ("auto", None):
        return _by_time(loaded, *times_of(loaded, _named(loaded, "time", spec.time), rows))
    subject = subject_column(loaded, rows) if spec.groups else None
    date, order = sorted_dates(loaded, rows) if spec.time else (None, 0.0)
    # Dates that start again with each subject order the visits, not the table.
    if subject and order < 1:
        return _by_groups(loaded, subject, rows)
    if subject:
        message = (
            f"{subject} repeats, so a subject can be on both sides of a split in time; "
            f"{override('groups', subject)} scores on unseen subjects instead."
        )
        loaded.table.warnings.append(Note("subjects", message, [subject]))
    if date:
        return _by_time(loaded, *times_of(loaded, date, rows))
    if spec.time and (times := persistent_order(loaded, rows)) is not None:
        # A year stays a feature.
        is_date = loaded.schema.columns[str(times.name)].kind != "numeric"
        return _by_time(loaded, times, [str(times.name)] * is_date)
    if spec.groups and (name := possible_groups(loaded, rows)):
        message = (
            f"Rows with the same {name} have much the same {loaded.target}, and the folds "
            f"mix them; to score on new values of it, set {override('groups', name)}."
        )
        loaded.table.warnings.append(Note("subjects", message, [name]))
    return Structure({})


def _named(loaded: Loaded, key: str, wanted: str) -> str:
    name = find_column(key, wanted, loaded.table.names)
    if name == loaded.target:
        raise InputError(f"dataset.{key}={wanted} is the target. Name another column, or null.")
    return name


def _by_groups(loaded: Loaded, name: str, rows: np.ndarray) -> Structure:
    column = groups_of(loaded, name, rows)
    if column.nunique() < 2:
        raise InputError(
            f"dataset.groups={name} has fewer than two groups. Name another column, or null."
        )
    message = (
        f"Folds keep each of the {count(column.nunique(), 'group')} of {name} whole; "
        "dataset.groups=null shuffles rows."
    )
    loaded.table.decisions.append(Note("groups", message, [name]))
    if column.hasnans:
        # Rows whose group is unknown may well share one.
        column = column.astype("str").fillna("(missing)").astype("category")
    return Structure({name: "groups"}, groups=column)


def _by_time(loaded: Loaded, times: pd.Series, columns: list[str]) -> Structure:
    names = columns or [str(times.name)]
    message = (
        f"Folds run forward in time by {' and '.join(names)}; dataset.time=null shuffles rows."
    )
    loaded.table.decisions.append(Note("time", message, names))
    return Structure(dict.fromkeys(columns, "time"), time=times)

"""Whether rows are ordered in time or grouped by subject, which the folds must respect."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from harness.data.loading import Loaded
from harness.data.names import find_column, name_words
from harness.data.notes import Note, count, override
from harness.data.spec import DatasetSpec
from harness.errors import InputError

FEWEST_TIMES = 8
FEWEST_SUBJECTS = 5
# Share of the steps between rows that must run one way: a few late entries are usual.
NEARLY_SORTED = 0.95
_SUBJECT = re.compile(
    r"(subject|subj|patient|participant|person|individual|respondent|volunteer|user|customer"
    r"|client|student|employee|speaker|donor|animal|mouse|household|受试者|患者)"
    r" ?(?P<suffix>id|#|no|nr|num|number|code|key|编号)?|id"
)
# Dates that are stored as numbers: spreadsheet days, yyyymmdd, and Unix seconds and finer.
_DATE_RANGES = ((1e4, 7e4), (1.8e7, 2.2e7), (1e8, 4e18))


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
        return _by_time(loaded, _named(loaded, "time", spec.time), rows)
    subject = _subject_column(loaded, rows) if spec.groups else None
    date, order = _sorted_date_column(loaded, rows) if spec.time else (None, 0.0)
    # Dates that start again with each subject order the visits, not the table.
    if subject and order < 1:
        return _by_groups(loaded, subject, rows)
    if subject:
        message = (
            f"{subject} repeats, so a subject can be on both sides of a split in time; "
            f"{override('groups', subject)} scores on unseen subjects instead."
        )
        loaded.table.warnings.append(Note("subjects", message, [subject]))
    return _by_time(loaded, date, rows) if date else Structure({})


def _named(loaded: Loaded, key: str, wanted: str) -> str:
    name = find_column(key, wanted, loaded.table.names)
    if name == loaded.target:
        raise InputError(f"dataset.{key}={wanted} is the target. Name another column, or null.")
    return name


def _subject_column(loaded: Loaded, rows: np.ndarray) -> str | None:
    for name in loaded.schema.columns:
        match = name != loaded.target and _SUBJECT.fullmatch(" ".join(name_words(name)))
        if not match:
            continue
        column = loaded.table.column(name).iloc[rows].dropna()
        distinct = column.nunique()
        if column.dtype == "category":
            # A bare `subject` that holds Maths and History is a feature.
            plain = bool(match["suffix"]) or column.cat.categories.str.contains(r"\d").all()
            plain = plain or distinct > 20
        else:
            plain = column.dtype.kind == "f" and (column % 1 == 0).all()
        if plain and FEWEST_SUBJECTS <= distinct <= 0.95 * len(column) >= 0.45 * len(rows):
            return name
    return None


def _by_groups(loaded: Loaded, name: str, rows: np.ndarray) -> Structure:
    column = loaded.table.column(name).iloc[rows]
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


def _sorted_date_column(loaded: Loaded, rows: np.ndarray) -> tuple[str | None, float]:
    best: tuple[str | None, float] = (None, 0.0)
    for name, known in loaded.schema.columns.items():
        if name == loaded.target or not (known.kind == "date" or _is_dated_number(loaded, name)):
            continue
        times = _with_clock(loaded, name, rows)[0].dropna()
        if len(times) >= 0.8 * len(rows) and times.nunique() >= FEWEST_TIMES:
            order = _sortedness(times)
            if order >= NEARLY_SORTED and order > best[1]:
                best = (name, order)
    return best


def _is_dated_number(loaded: Loaded, name: str) -> bool:
    if name in loaded.table.others or not re.search("(?i)dat[eu]|time|day|fecha|日期|时间", name):
        return False
    if not {"date", "datetime", "timestamp", "datum", "fecha", "日期"} & set(name_words(name)):
        return False
    column = loaded.table.column(name)
    return any(low <= column.min() and column.max() <= high for low, high in _DATE_RANGES)


def _sortedness(times: pd.Series) -> float:
    values = times.to_numpy()
    rises, falls = int((values[1:] > values[:-1]).sum()), int((values[1:] < values[:-1]).sum())
    return max(rises, falls) / max(rises + falls, 1)


def _with_clock(loaded: Loaded, name: str, rows: np.ndarray) -> tuple[pd.Series, list[str]]:
    """A column of whole days plus the time of day beside it, if that keeps the rows in order."""
    table = loaded.table
    days = table.column(name).iloc[rows]
    if days.dtype.kind != "M" or (days.dropna() != days.dropna().dt.normalize()).any():
        return days, [name]
    position = table.positions[name]
    for clock in table.names[position + 1 : position + 2] + table.names[position - 1 : position]:
        known = loaded.schema.columns.get(clock)
        if known and known.kind == "clock" and clock != loaded.target:
            seconds = (table.column(clock).iloc[rows].fillna(0) * 3600).round()
            joined = (days + pd.to_timedelta(seconds, unit="s")).rename(name)
            if _sortedness(joined.dropna()) >= _sortedness(days.dropna()):
                return joined, [name, clock]
    return days, [name]


def _by_time(loaded: Loaded, name: str, rows: np.ndarray) -> Structure:
    times, columns = _with_clock(loaded, name, rows)
    if times.dtype == "category":
        times = _ordered_labels(times)
    if times.nunique() < 2:
        raise InputError(
            f"dataset.time={name} has fewer than two distinct times. Name another column, or null."
        )
    if times.hasnans and _sortedness(times.dropna()) < NEARLY_SORTED:
        raise InputError(
            f"dataset.time={name} is missing in {count(int(times.isna().sum()), 'row')}, and the "
            "rows are not in its order. Fill those cells, or leave them out with dataset.filter."
        )
    message = (
        f"Folds run forward in time by {' and '.join(columns)}; dataset.time=null shuffles rows."
    )
    loaded.table.decisions.append(Note("time", message, columns))
    return Structure(dict.fromkeys(columns, "time"), time=times.ffill().bfill())


def _ordered_labels(times: pd.Series) -> pd.Series:
    """Labels of one shape, such as 2024-W07 or 0012, sort as text in the order of time."""
    labels = times.cat.categories
    shapes = labels.str.replace(r"\d", "0", regex=True).unique()
    year_last = labels.str.fullmatch(r"\D*\d{1,2}\D.*\d{4}").any()
    if len(shapes) > 1 or "0" not in shapes[0] or year_last:
        raise InputError(
            f"dataset.time={times.name} holds text such as {labels[0]!r}, which has no order. "
            "Name a column of dates or numbers."
        )
    return times.cat.codes.where(times.notna()).astype(float).rename(times.name)

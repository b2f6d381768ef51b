"""Whether the rows are a series in time, and when each of them happened."""

import re

import numpy as np
import pandas as pd

from harness.data.loading import Loaded
from harness.data.names import name_words
from harness.data.notes import count
from harness.errors import InputError

MIN_TIMES = 8
# Share of the steps between rows that must run one way: a few late entries are usual.
NEARLY_SORTED = 0.95
# The correlation between neighbouring targets from which shuffled folds would flatter a model.
PERSISTENT = 0.5
# Dates that are stored as numbers: spreadsheet days, yyyymm, yyyymmdd, and Unix seconds and finer.
_DATE_RANGES = ((1e4, 7e4), (1.8e5, 2.2e5), (1.8e7, 2.2e7), (1e8, 4e18))
_DATE_WORDS = frozenset({"date", "datetime", "timestamp", "datum", "fecha", "日期"})
_CALENDAR = re.compile(
    r"year|yr|quarter|month|jahr|año|année|年|年份"
    rf"|(\w+ )*({'|'.join(sorted(_DATE_WORDS))})"
)
# These are also the factors of experiments, whose values then recur.
_CLOCK = re.compile(r"t|time|clock|step|period|week|day|hour|epoch|zeit|时间")


def sorted_dates(loaded: Loaded, rows: np.ndarray) -> tuple[str | None, float]:
    """The date column that the rows follow best, and the share of its steps that run one way."""
    best: tuple[str | None, float] = (None, 0.0)
    for name, known in loaded.schema.columns.items():
        if name == loaded.target or not (known.kind == "date" or _is_dated_number(loaded, name)):
            continue
        times = _with_clock(loaded, name, rows)[0].dropna()
        if len(times) >= 0.8 * len(rows) and times.nunique() >= MIN_TIMES:
            order = _sortedness(times)
            if order >= NEARLY_SORTED and order > best[1]:
                best = (name, order)
    return best


def persistent_order(loaded: Loaded, rows: np.ndarray) -> pd.Series | None:
    """Times from a column that is only named like time, if the target wanders along it."""
    if loaded.target is None:
        return None
    target = loaded.table.column(loaded.target).iloc[rows]
    for name, known in loaded.schema.columns.items():
        words = " ".join(name_words(name))
        is_calendar, is_clock = _CALENDAR.fullmatch(words), _CLOCK.fullmatch(words) and name != "T"
        if name == loaded.target or known.kind == "categorical" or not (is_calendar or is_clock):
            continue
        times = loaded.table.column(name).iloc[rows]
        is_sorted, distinct = _sortedness(times.dropna()) == 1, times.nunique()
        # A birth date or a due date says something of a row, but not when it was observed.
        is_stamp = known.kind == "date" and distinct >= 30 and " " not in words
        recurs = is_clock and known.kind != "date" and distinct < len(rows) / 2
        if times.hasnans or recurs or not (is_sorted or is_stamp):
            continue
        if distinct < MIN_TIMES:
            # Too coarse to cut into folds, but it shows which way the rows run.
            way = 1 if times.iloc[-1] > times.iloc[0] else -1
            times = pd.Series(way * np.arange(len(rows)), times.index, name=name)
        if _persists(target.iloc[np.argsort(times.to_numpy(), kind="stable")]):
            return times
    return None


def _persists(target: pd.Series) -> bool:
    """Neighbours are alike, beyond a straight trend, and not just because the target is sorted."""
    ranks = pd.Series(pd.factorize(target, sort=True)[0]).rank()
    if len(ranks) < 30 or ranks.nunique() < 2 or _sortedness(ranks) >= NEARLY_SORTED:
        return False
    position = np.arange(len(ranks))
    rest = ranks.to_numpy() - np.polyval(np.polyfit(position, ranks, 1), position)
    return bool(rest[1:] @ rest[:-1] > PERSISTENT * rest @ rest)


def times_of(loaded: Loaded, name: str, rows: np.ndarray) -> tuple[pd.Series, list[str]]:
    """Each row's time by the column `name`, and the columns that this uses."""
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
    return times.ffill().bfill(), columns


def _is_dated_number(loaded: Loaded, name: str) -> bool:
    if name in loaded.table.others or _DATE_WORDS.isdisjoint(name_words(name)):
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

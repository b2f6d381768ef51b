"""Columns that say when: dates, years and counters, and each row's time by one of them."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from harness.data.checks.likeness import as_numbers, sortedness
from harness.data.names import name_words
from harness.data.notes import count
from harness.errors import InputError

# Share of the steps between rows that must run one way: a few late entries are usual.
NEARLY_SORTED = 0.95
# Spreadsheet days, yyyymm and Unix times look like any number, so only a name makes them dates.
_DATE_RANGES = ((1e4, 7e4), (1.8e5, 2.2e5), (1.8e7, 2.2e7), (1e8, 4e18))
_DATE_WORDS = frozenset({"date", "datetime", "timestamp", "datum", "fecha", "日期"})


def is_date(column: pd.Series) -> bool:
    if column.dtype.kind != "f":
        return column.dtype.kind == "M"
    if _DATE_WORDS.isdisjoint(name_words(str(column.name))):
        return _as_days(column).dtype.kind == "M"
    return any(low <= column.min() and column.max() <= high for low, high in _DATE_RANGES)


def is_year(column: pd.Series) -> bool:
    """Years, or their quarters or months as fractions, at even steps."""
    if column.dtype.kind != "f" or not 1700 <= column.iloc[:100].min() <= 2100:
        return False
    return bool(column.min() >= 1700 and column.max() <= 2100 and is_even(column))


def is_even(column: pd.Series) -> bool:
    """Most gaps between its values are the same, to a tenth, as months are."""
    gaps = np.diff(np.sort(column.dropna().unique().astype(column.dtype))).astype(float)
    return len(gaps) > 0 and bool(np.mean(np.abs(gaps / np.median(gaps) - 1) <= 0.11) > 2 / 3)


def times_of(
    frame: pd.DataFrame, name: str, clocks: Collection[str]
) -> tuple[pd.Series, list[str]]:
    """Each row's time by the column `name`, and the columns that this uses."""
    times, columns = with_clock(frame, name, clocks)
    if times.dtype == "category":
        if not are_ordered_labels(times):
            raise InputError(
                f"dataset.time={name} holds text such as {times.cat.categories[0]!r}, which has "
                "no order. Name a column of dates or numbers."
            )
        times = pd.Series(as_numbers(times), times.index, name=name)
    if times.nunique() < 2:
        raise InputError(
            f"dataset.time={name} has fewer than two distinct times. Name another column, or null."
        )
    if times.hasnans and sortedness(as_numbers(times)) < NEARLY_SORTED:
        raise InputError(
            f"dataset.time={name} is missing in {count(int(times.isna().sum()), 'row')}, and the "
            "rows are not in its order. Fill those cells, or leave them out with dataset.filter."
        )
    return _as_days(times.ffill().bfill()), columns


def with_clock(
    frame: pd.DataFrame, name: str, clocks: Collection[str]
) -> tuple[pd.Series, list[str]]:
    """A column of whole days plus the time of day beside it, if that keeps the rows in order."""
    days = frame[name]
    if not clocks or not are_whole_days(days):
        return days, [name]
    position = frame.columns.get_loc(name)
    for clock in [*frame.columns[position + 1 :][:1], *frame.columns[:position][-1:]]:
        if clock in clocks:
            seconds = (frame[clock].fillna(0) * 3600).round()
            joined = (days + pd.to_timedelta(seconds, unit="s")).rename(name)
            if sortedness(as_numbers(joined)) >= sortedness(as_numbers(days)):
                return joined, [name, clock]
    return days, [name]


def with_parts(times: pd.Series, parts: pd.Series) -> pd.Series:
    """Years plus their numbered months or quarters, or days plus their hours."""
    share = (parts.rank(method="dense").fillna(1) - 1) / parts.nunique()
    later = pd.to_timedelta((24 * share).round(), unit="h") if times.dtype.kind == "M" else share
    return (times + later).rename(times.name)


def are_whole_days(column: pd.Series) -> bool:
    return column.dtype.kind == "M" and column.dt.normalize().equals(column)


def are_ordered_labels(column: pd.Series) -> bool:
    """Labels of one shape, such as 2024-W07 or 0012, sort as text in the order of time."""
    labels = column.cat.categories.astype("str")
    shapes = labels.str.replace(r"\d", "0", regex=True).unique()
    year_last = labels.str.fullmatch(r"\D*\d{1,2}\D.*\d{4}").any()
    return column.cat.ordered or (len(shapes) == 1 and "0" in shapes[0] and not year_last)


def _as_days(column: pd.Series) -> pd.Series:
    """Numbers that all read as yyyymmdd or yyyymm, as dates; any other column as it is."""
    if column.dtype.kind != "f" or not 1.8e5 <= column.iloc[:100].min() <= 2.2e7:
        return column
    days = column if column.min() >= 1.8e7 else column * 100 + 1
    if not days.between(1.8e7, 2.2e7).all() or (column % 1).any():
        return column
    parts = pd.DataFrame({"year": days // 10_000, "month": days // 100 % 100, "day": days % 100})
    dates = pd.to_datetime(parts, errors="coerce")
    return column if dates.hasnans else dates.rename(column.name)

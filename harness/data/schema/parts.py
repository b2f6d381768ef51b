"""The parts of a date that recur, as columns of their own."""

from dataclasses import replace

import numpy as np
import pandas as pd

from harness.data.column_types import ColumnType

# The shortest length of each part's cycle, in days.
CYCLES = {"weekday": 7, "month": 365, "day": 28, "hour": 1}
LABELS = {
    "weekday": tuple(pd.date_range("2024-01-01", periods=7).day_name()),
    "month": tuple(pd.date_range("2024-01-01", periods=12, freq="MS").month_name()),
}


def part_types(name: str, known: ColumnType, dates: pd.Series) -> dict[str, ColumnType]:
    """A type for each recurring part. It keeps the conventions by which the date is read."""
    kinds = {part: "categorical" if part in LABELS else "numeric" for part in _recurring(dates)}
    return {
        f"{name}_{part}": replace(
            known, kind=kind, labels=LABELS.get(part, ()), source=name, part=part
        )
        for part, kind in kinds.items()
    }


def _recurring(dates: pd.Series) -> list[str]:
    """The parts whose cycle the dates resolve and half fill: no weekday for monthly dates."""
    distinct = np.sort(pd.unique(dates.dropna().to_numpy()))
    if len(distinct) < 3:
        return []
    steps = np.diff(distinct) / np.timedelta64(1, "D")
    # Daylight saving shifts a daily step by an hour.
    step, span = steps.min() + 1 / 24 + 1e-9, steps.sum()
    parts = [part for part, cycle in CYCLES.items() if step < cycle < 2 * span]
    return [part for part in parts if np.ptp(_numbers(pd.Series(distinct), part)) > 0]


def _numbers(dates: pd.Series, part: str) -> pd.Series:
    return getattr(dates.dt, part.replace("weekday", "day_of_week")).astype(float)


def date_part(dates: pd.Series, part: str) -> pd.Series:
    """Weekdays and months by their English names; days of the month and hours as numbers."""
    numbers = _numbers(dates, part)
    if part not in LABELS:
        return numbers
    codes = (numbers - (part == "month")).fillna(-1).astype(int)
    names = pd.Categorical.from_codes(codes, pd.Index(LABELS[part], dtype="str"))
    # As any column of text would be typed.
    return pd.Series(
        names.set_categories(names.remove_unused_categories().categories.sort_values())
    )

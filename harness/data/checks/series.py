"""Whether the rows are one series, and in what order."""

import re

import numpy as np
import pandas as pd

from harness.data.checks.likeness import (
    as_numbers,
    clustering,
    ranks_of,
    serial_correlation,
    sortedness,
    wanders,
)
from harness.data.checks.probe import MAX_ROWS, Probe
from harness.data.checks.times import (
    NEARLY_SORTED,
    are_whole_days,
    is_date,
    is_even,
    times_of,
    with_clock,
)
from harness.data.names import name_words

ROW_ORDER = "row order"
MIN_TIMES = 8
# Series with serial correlations a and b have a chance correlation whose variance is
# (1 + ab)/(1 - ab) times the usual (Bartlett 1935). This product makes it half as large again.
_INFLATING = 0.2
_BIRTH = re.compile(r"birth.*|born|dob")


def sorted_dates(probe: Probe) -> str | None:
    """The date or year that the rows were recorded by, whatever their values do."""
    orders = {}
    for name, column in probe.columns.items():
        if name in probe.calendars and (is_date(column) or column.nunique() == len(column)):
            times = with_clock(probe.frame, name, probe.clocks)[0].dropna()
            is_full = len(times) >= 0.8 * len(column) and times.nunique() >= MIN_TIMES
            if is_full and not _describes_rows(times):
                # Years that each come once are a series in any order.
                orders[name] = sortedness(as_numbers(times)) if is_date(column) else NEARLY_SORTED
    best = max(orders, key=orders.__getitem__, default=None)
    return best if best and orders[best] >= NEARLY_SORTED else None


def serial_order(probe: Probe) -> tuple[pd.Series, list[str]] | None:
    """Times along which the rows resemble their neighbours, and the columns that they use."""
    distinct = probe.distinct
    counters = [name for name in probe.columns if _counts_time(probe, name)]
    counters.sort(key=lambda name: (not is_date(probe.columns[name]), name in probe.unusable))
    values = {name: as_numbers(probe.columns[name]) for name in counters}
    followed = [name for name in counters if sortedness(values[name]) >= NEARLY_SORTED]
    for name in counters:
        if name in followed or len(np.unique(values[name])) < MIN_TIMES:
            continue
        # Rows of one time come in random order: the file's could be a sort by anything.
        ties = np.random.default_rng(0).random(len(distinct))
        order = distinct[np.lexsort((ties, values[name][distinct]))]
        if _is_series(probe, order, counters, may_be_sorted=True):
            return found_times(probe, name)
    if not _is_series(probe, distinct, counters, any(n in probe.calendars for n in followed)):
        return None
    for name in followed:
        column = probe.columns[name]
        if column.nunique() >= MIN_TIMES and (is_date(column) or column.is_unique):
            return found_times(probe, name)
    # A year is too coarse to be the time, but it shows which way the rows run.
    way = -1 if followed and values[followed[0]][-1] < values[followed[0]][0] else 1
    return pd.Series(way * np.arange(len(probe.frame)), probe.frame.index, name=ROW_ORDER), []


def found_times(probe: Probe, name: str) -> tuple[pd.Series, list[str]]:
    """The times, and the columns that are then no features. A year or a counter may stay one."""
    times, columns = times_of(probe.frame, name, probe.clocks)
    return times, columns if is_date(probe.columns[name]) else []


def _describes_rows(times: pd.Series) -> bool:
    """A birth or hiring date: scattered days, over a decade or more."""
    if any(map(_BIRTH.fullmatch, name_words(str(times.name)))):
        return True
    return are_whole_days(times) and (times.max() - times.min()).days > 3652 and not is_even(times)


def _counts_time(probe: Probe, name: str) -> bool:
    column = probe.columns[name]
    if name in probe.calendars:
        return not column.hasnans
    if column.dtype == "category" or name in probe.repeating:
        return False
    # Within its first rows, a counter's values are whole multiples of one step apart.
    gaps = np.diff(np.sort(column.iloc[:100].to_numpy()))
    if not gaps.all() or ((gaps % 1).any() and not np.allclose(gaps, gaps[0], rtol=0.1)):
        return False
    return column.is_unique and not column.hasnans and is_even(column)


def _is_series(probe: Probe, order: np.ndarray, counters: list[str], may_be_sorted: bool) -> bool:
    """Whether shuffled folds could mislead, with the rows in this order.

    Sorting independent rows makes neighbours alike too, but does not make their values wander.
    Only wandering counts if the rows `may_be_sorted` by a date of birth or the like.
    """
    if len(order) > MAX_ROWS:
        starts = np.linspace(0, len(order) - MAX_ROWS // 20, 20).astype(int)
        order = order[np.add.outer(starts, np.arange(MAX_ROWS // 20)).ravel()]
    names = [name for name in probe.witnesses if name not in counters]
    ranks = probe.ranks(order, names)
    is_key = np.array([_is_sort_key(each) for each in ranks.T])
    if names and not counters and all(map(_is_factor, ranks.T[1:])):
        return False
    is_number = np.array([True, *(probe.frame[name].dtype != "category" for name in names)])
    moves = is_number & (np.mean(np.diff(ranks, axis=0) != 0, axis=0) > 0.5)
    columns = [probe.target, *(probe.frame[name] for name in names)]
    if _grow_apart([as_numbers(columns[at].iloc[order]) for at in np.flatnonzero(moves & is_key)]):
        return True
    rest = ranks
    for key in ranks.T[is_key]:
        # The response to a factor that cycles through its levels is no wandering.
        levels, level = np.unique(key, return_inverse=True)
        if 2 * len(levels) <= np.count_nonzero(np.diff(key)):
            rest = clustering(rest, level).within
    alike = serial_correlation(rest) * ~is_key
    if (alike[moves] ** 2 >= _INFLATING).any() and wanders(rest[:, moves & (alike > 0)]):
        return True
    unexplained = _left_unexplained(ranks) if alike[0] else 0.0
    if unexplained**2 >= _INFLATING and wanders(rest[:, :1]):
        return True
    others = (each.iloc[order] for n, each in probe.columns.items() if n not in (*counters, *names))
    if may_be_sorted or is_key.any() or not (moves[0] and moves[1:].any()):
        return False
    if any(_is_sort_key(as_numbers(each)) for each in others):
        return False
    # No column explains the order. Beside a counter, a trend that all columns share is time's.
    is_counted = any(np.all(np.diff(as_numbers(probe.frame[n].iloc[order])) > 0) for n in counters)
    return bool((alike[0] if is_counted else unexplained) * np.median(alike[1:]) >= _INFLATING)


def _is_sort_key(values: np.ndarray) -> bool:
    """Sorted, perhaps within another key, or with each value's rows in a run or two."""
    values = values[~np.isnan(values)]
    runs, levels = int(np.count_nonzero(np.diff(values))) + 1, len(pd.unique(values))
    # A column that mostly rises and yet gets nowhere starts again with each level of another.
    share = sortedness(values)
    is_sorted = share >= NEARLY_SORTED or (share >= 0.75 and _progress(values) < 0.5)
    return levels > 1 and (is_sorted or runs <= 2 * levels <= len(values) / 4 or _restarts(values))


def _restarts(values: np.ndarray) -> bool:
    """Sorted in pieces: it seldom turns, and does so with a jump, where a smooth series slows."""
    steps = np.diff(values)
    steps = steps[steps != 0]
    turns = np.flatnonzero(np.diff(np.sign(steps)))
    if not 0 < len(turns) < len(steps) / 4:
        return False
    sizes = np.abs(steps)
    return bool(np.median(np.maximum(sizes[turns], sizes[turns + 1])) > 3 * np.median(sizes))


def _progress(values: np.ndarray) -> float:
    """The size of the rank correlation with the position."""
    position = np.linspace(-1, 1, len(values))
    return float(abs(ranks_of([pd.Series(values)])[:, 0] @ position) / len(values) / position.std())


def _is_factor(values: np.ndarray) -> bool:
    """Levels with equally many rows, as in a designed experiment."""
    sizes = np.unique(values, return_counts=True)[1]
    return bool(sizes.min() == sizes.max() > 1)


def _grow_apart(columns: list[np.ndarray]) -> bool:
    """Independent rows can be sorted by two columns at once only if one follows from the other.

    Their steps are then large and small together.
    """
    rising = [each for each in columns if sortedness(each) >= NEARLY_SORTED]
    # One that starts again is sorted only within another.
    rising = [each for each in rising if _progress(each) > 0.9]
    if len(rising) < 2 or len(rising[0]) < 30:
        return False
    changes = ranks_of(pd.Series(np.diff(np.abs(np.diff(each)))) for each in rising)
    changes = changes[:, changes.any(axis=0)]
    return bool((changes.T @ changes / len(changes) < 0.3).any())


def _left_unexplained(ranks: np.ndarray) -> float:
    """The serial correlation of the target's residuals, as in Durbin and Watson's test."""
    features = ranks[:, 1 : 1 + len(ranks) // 10]
    rest = ranks[:, :1] - features @ np.linalg.lstsq(features, ranks[:, :1])[0]
    return float(serial_correlation(rest)[0]) if rest.std() > 0.01 else 0.0

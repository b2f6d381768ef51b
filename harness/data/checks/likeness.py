"""Tests of whether rows are alike: next to each other, or within a group.

They take rows x columns of ranks, so that no outlier or unit matters, and answer for each column.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.ndimage import uniform_filter1d
from scipy.sparse import csr_array
from scipy.special import fdtrc, ndtri

# A table gets dozens of tests, so each is strict.
LEVEL = 1e-3
CRITICAL_Z = float(ndtri(1 - LEVEL))


def as_numbers(column: pd.Series) -> np.ndarray:
    """Floats in the column's own order of values, with NaN for blanks."""
    if column.dtype.kind in "iufb":
        return column.to_numpy(float, na_value=np.nan)
    codes = column.cat.codes if column.dtype == "category" else pd.factorize(column, sort=True)[0]
    return np.where(codes < 0, np.nan, codes)


def ranks_of(columns: Iterable[pd.Series]) -> np.ndarray:
    """Ranks with mean 0 and variance 1; 0 for a blank."""
    ranks = pd.DataFrame(np.column_stack([as_numbers(each) for each in columns])).rank()
    return ((ranks - ranks.mean()) / ranks.std(ddof=0)).fillna(0).to_numpy()


def sortedness(values: np.ndarray) -> float:
    """The share of the changes that run the commoner way."""
    steps = np.diff(values[~np.isnan(values)])
    rises, falls = int((steps > 0).sum()), int((steps < 0).sum())
    return max(rises, falls) / max(rises + falls, 1)


def serial_correlation(ranks: np.ndarray, linked: np.ndarray | None = None) -> np.ndarray:
    """Between each row and the next, where `linked`; 0 unless significant.

    In a random order it is about normal with variance 1/n (Wald and Wolfowitz 1943).
    """
    before, after = ranks[:-1], ranks[1:]
    if linked is not None:
        before, after = before[linked], after[linked]
    spread = (before**2 + after**2).sum(axis=0) / 2
    correlation = (before * after).sum(axis=0) / spread.clip(1e-9)
    return np.where(correlation * np.sqrt(len(before)) > CRITICAL_Z, correlation, 0.0)


def wanders(ranks: np.ndarray) -> bool:
    """Whether these columns, together, change direction too seldom to be noise about a curve.

    Independent values turn at 2/3 of the steps, with variance (16n - 29)/90, and a random walk
    at 1/2 (the turning point test). A sort key only adds a curve, whose local slope is taken off.
    """
    shortfalls, rates, variance = np.zeros(ranks.shape), [], 0.0
    for column, shortfall in zip(ranks.T, shortfalls.T, strict=True):
        moved = np.flatnonzero(np.diff(column))
        if len(moved) > 1:
            steps = np.diff(column)[moved]
            steps = np.sign(steps - uniform_filter1d(steps, max(15, len(steps) // 10)))
            shortfall[moved[1:]] = 2 / 3 - (np.diff(steps) != 0)
            rates.append(shortfall[moved[1:]].mean())
            variance += (16 * (len(steps) + 1) - 29) / 90
    if not rates:
        return False
    # Columns that turn together, such as a size and its log, are fewer witnesses than they seem.
    variance *= max(1.0, shortfalls.sum(axis=1).var() / shortfalls.var(axis=0).sum())
    # In a long table a trace of order is significant. Ask for a quarter of a random walk's.
    return bool(shortfalls.sum() > CRITICAL_Z * np.sqrt(variance) and np.median(rates) > 1 / 24)


class Clustering(NamedTuple):
    correlation: np.ndarray  # between two rows of a group; 0 unless significant
    is_constant: np.ndarray  # within every group, but not overall
    within: np.ndarray  # the ranks less their group's mean


def clustering(ranks: np.ndarray, group: np.ndarray, ordered: bool = False) -> Clustering:
    """One-way analysis of variance, for groups numbered from 0 without gaps.

    If the numbers are `ordered`, only differences between successive groups count. A smooth
    effect of age or dose then vanishes, and that of an arbitrary id remains.
    """
    rows, sizes = len(group), np.bincount(group)
    means = csr_array((1 / sizes[group], (group, np.arange(rows)))) @ ranks
    within, freedom = ranks - means[group], len(sizes) - 1.0
    noise = (within**2).sum(axis=0) / max(rows - len(sizes), 1)
    if ordered:
        precision = 1 / (1 / sizes[1:] + 1 / sizes[:-1])
        between, size = precision @ np.diff(means, axis=0) ** 2 / freedom, 2 * precision.mean()
        freedom *= 2 / 3  # Successive differences overlap (von Neumann 1941).
    else:
        between, size = sizes @ means**2 / freedom, (rows - sizes @ sizes / rows) / freedom
    is_clear = fdtrc(freedom, max(rows - len(sizes), 1), between / noise.clip(1e-12)) < LEVEL
    correlation = np.minimum((between - noise) / size, 1 - noise).clip(0)
    return Clustering(correlation * is_clear, (noise < 1e-12) & ranks.any(axis=0), within)

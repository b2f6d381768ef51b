"""Rows that repeat each other, and so must never sit on both sides of a split.

Rows are duplicates when they agree on values too rare for chance. They are compared twice: on
everything, and on the measurements alone, which finds an export that was loaded again under
another `source`, date or target.
"""

from collections.abc import Collection, Iterator
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

# A pattern that chance would give this often, in expected rows, is a coincidence. Chance is
# reckoned for independent columns, so rows that agree only in part need more.
_CHANCE_ROWS, _MEASURED_CHANCE_ROWS = 0.1, 1e-5
# Larger sets of rows with the same measurements are a site's or a product's.
_MAX_RELOADS = 6
_MIN_RELOADED_SHARE = 0.05
_FEW_VALUES = 20


def find_duplicates(
    X: pd.DataFrame, y: Any, groups: Any = None, time: Any = None, ignore: Collection[str] = ()
) -> np.ndarray | None:
    """A label for each row, shared by duplicates; None if there are none.

    Rows of different `groups` are separate observations. So are those of a different `time`,
    unless their measurements repeat too. The columns to `ignore` are identifiers.
    """
    positions = [at for at, name in enumerate(X.columns.tolist()) if name not in ignore]
    target = np.zeros(len(X)) if y is None else np.asarray(y)
    links = []
    if time is None:
        links.append(_equal_rows(X, positions, target, groups))
    if groups is None:
        links.append(_reloaded_rows(X, positions))
    ends = np.hstack([np.empty((2, 0), np.intp), *links])
    if not ends.size:
        return None
    graph = coo_array((np.ones(ends.shape[1]), tuple(ends)), (len(X), len(X)))
    return connected_components(graph, directed=False)[1]


def _equal_rows(
    X: pd.DataFrame, positions: list[int], target: np.ndarray, groups: Any
) -> np.ndarray:
    """Each duplicate above the first row of its set, as 2 x duplicates."""

    def features() -> Iterator[Any]:
        yield from [] if groups is None else [pd.Series(groups).array]
        yield from (X.iloc[:, at].array for at in positions)

    like, outcome = _first_equal(features(), len(X)), pd.factorize(target)[0]
    first = _first_equal(iter([like, outcome]), len(X))
    sets, sizes = _sets(first)
    is_real = _chance_rows(chain([target], features()), len(X), sets, sizes, 0) < _CHANCE_ROWS
    # Features that come with other targets too are the orders of one product. Keeping those whole
    # would train on one outcome and score on the other, unless the whole table is repeated.
    if sizes.sum() < len(X) or np.gcd.reduce(sizes) == 1:
        alike = np.bincount(like)[like[sets]]
        share = (np.bincount(outcome)[outcome[sets]] - sizes) / len(X)
        is_real &= (alike == sizes) | (alike * share < _CHANCE_ROWS)
    rows = np.flatnonzero(np.isin(first, sets[is_real]))
    return np.array([rows, first[rows]])


def _reloaded_rows(X: pd.DataFrame, positions: list[int]) -> np.ndarray:
    """The target plays no part: joining only rows that agree in it would bias the folds."""

    def measurements() -> Iterator[Any]:
        for at in positions:
            column = X.iloc[:, at]
            if column.dtype.kind in "iuf" and column.nunique() > _FEW_VALUES:
                yield column.array

    first = _first_equal(measurements(), len(X))
    sets, sizes = _sets(first)
    is_real = sizes <= _MAX_RELOADS
    if sizes[is_real].sum() > sizes.sum() / 2:
        is_real &= _chance_rows(measurements(), len(X), sets, sizes, 1) < _MEASURED_CHANCE_ROWS
    else:
        is_real[:] = False
    is_real &= (sizes - 1)[is_real].sum() >= max(2, _MIN_RELOADED_SHARE * len(X))
    rows = np.flatnonzero(np.isin(first, sets[is_real]))
    return np.array([rows, first[rows]])


def _first_equal(columns: Iterator[Any], rows: int) -> np.ndarray:
    """The first row that equals each. It stops reading columns once all rows are told apart."""
    tied, patterns = np.arange(rows), np.zeros(rows, np.int64)
    for column in columns:
        codes, distinct = pd.factorize(column[tied], use_na_sentinel=False)
        patterns = pd.factorize(patterns * len(distinct) + codes)[0]
        shared = np.bincount(patterns)[patterns] > 1
        tied, patterns = tied[shared], patterns[shared]
        if not len(tied):
            break
    first = np.arange(rows)
    _, earliest, pattern = np.unique(patterns, return_index=True, return_inverse=True)
    first[tied] = tied[earliest][pattern]
    return first


def _sets(first: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first row and the size of each set of two or more."""
    sizes = np.bincount(first)
    return np.flatnonzero(sizes > 1), sizes[sizes > 1]


def _chance_rows(
    columns: Iterator[Any], rows: int, sets: np.ndarray, sizes: np.ndarray, unseen: int
) -> np.ndarray:
    """How many rows independent columns would give with each set's values.

    A set's own rows say nothing of how common its values are; `unseen` rows stand in for them.
    """
    expected, is_small = np.full(len(sets), float(rows)), sizes <= max(2, rows / 10)
    for column in columns:
        codes, distinct = pd.factorize(column, use_na_sentinel=False)
        # A common pattern is an idle machine or an empty form, unless it repeats measurements.
        is_measured = ~pd.Index(distinct).isin([0, np.nan]) & (len(distinct) > _FEW_VALUES)
        shares = (np.bincount(codes)[codes[sets]] - sizes + unseen) / np.maximum(rows - sizes, 1)
        expected *= np.where(is_small | is_measured[codes[sets]], shares.clip(max=1), 1)
        if (expected < _MEASURED_CHANCE_ROWS).all():
            break
    return expected

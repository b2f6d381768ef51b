"""Rows that repeat each other, and so must never sit on both sides of a split.

Rows are duplicates when they agree on values too rare for chance. They are compared twice: on
everything, and on the measurements alone, which finds an export that was loaded again under
another `source`, date or target.
"""

from collections.abc import Collection, Iterator
from itertools import chain, compress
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
# So many columns settle the matter, however wide the table is.
_MAX_MEASURED, _MAX_WEIGHED = 200, 5000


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

    start = np.zeros(len(X), np.intp) if groups is None else pd.factorize(pd.Series(groups))[0]
    like, outcome = _first_equal(X, positions, start), pd.factorize(target)[0]
    first = _firsts(like * len(X) + outcome)
    sets, sizes = _sets(first)
    is_real = (
        _chance_rows(chain([target, start], _arrays(X, positions)), len(X), sets, sizes, 0)
        < _CHANCE_ROWS
    )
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

    sample = X.iloc[:: 1 + len(X) // 1000, positions[:: 1 + len(positions) // _MAX_MEASURED]]
    is_measured = [
        each.dtype.kind in "iuf" and each.nunique() > _FEW_VALUES for _, each in sample.items()
    ]
    measured = list(compress(positions[:: 1 + len(positions) // _MAX_MEASURED], is_measured))
    first = _first_equal(X, measured, np.zeros(len(X), np.intp))
    sets, sizes = _sets(first)
    is_real = sizes <= _MAX_RELOADS
    if sizes[is_real].sum() > sizes.sum() / 2:
        is_real &= (
            _chance_rows(_arrays(X, measured), len(X), sets, sizes, 1) < _MEASURED_CHANCE_ROWS
        )
    else:
        is_real[:] = False
    is_real &= (sizes - 1)[is_real].sum() >= max(2, _MIN_RELOADED_SHARE * len(X))
    rows = np.flatnonzero(np.isin(first, sets[is_real]))
    return np.array([rows, first[rows]])


def _first_equal(X: pd.DataFrame, positions: list[int], start: np.ndarray) -> np.ndarray:
    """The first row that equals each, in `start` and in these columns, by a 64-bit hash.

    It reads ever wider slabs of columns, and only for the rows that are still tied.
    """
    tied, hashes, done = np.arange(len(X)), start.astype(np.uint64), 0
    while done < len(positions) and len(tied):
        width = min(1 + done, 1 + 2**22 // len(tied))
        slab = X.iloc[:, positions[done : done + width]].take(tied)
        numbers = slab.select_dtypes("number")
        cells = [numbers.to_numpy(float, na_value=np.nan) + 0.0]
        cells += [pd.factorize(c)[0] for _, c in slab.select_dtypes(exclude="number").items()]
        cells = pd.util.hash_array(np.column_stack(cells).ravel()).reshape(len(tied), -1)
        odd = np.random.default_rng(done).integers(2**63, size=cells.shape[1], dtype=np.uint64)
        hashes = hashes + cells @ (2 * odd + 1)
        shared = pd.Series(hashes).duplicated(keep=False).to_numpy()
        tied, hashes, done = tied[shared], hashes[shared], done + width
    first = np.arange(len(X))
    first[tied] = tied[_firsts(hashes)]
    return first


def _firsts(labels: np.ndarray) -> np.ndarray:
    """Where each label first comes."""
    _, first, label = np.unique(labels, return_index=True, return_inverse=True)
    return first[label]


def _arrays(X: pd.DataFrame, positions: list[int]) -> Iterator[Any]:
    return (X.iloc[:, at].array for at in positions[:: 1 + len(positions) // _MAX_WEIGHED])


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
    for column in columns if len(sets) else ():
        codes, distinct = pd.factorize(column, use_na_sentinel=False)
        # A common pattern is an idle machine or an empty form, unless it repeats measurements.
        is_measured = ~pd.Index(distinct).isin([0, np.nan]) & (len(distinct) > _FEW_VALUES)
        shares = (np.bincount(codes)[codes[sets]] - sizes + unseen) / np.maximum(rows - sizes, 1)
        expected *= np.where(is_small | is_measured[codes[sets]], shares.clip(max=1), 1)
        if (expected < _MEASURED_CHANCE_ROWS).all():
            break
    return expected

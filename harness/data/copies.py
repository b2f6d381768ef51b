"""Rows that repeat each other, and so must never sit on both sides of a split."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from harness.data.formulas import information

# A pattern that chance would give this often, in expected rows, is a coincidence. Chance is
# reckoned for independent columns, so near copies, which related columns also make, need more.
CHANCE_ROWS, NEAR_CHANCE_ROWS = 0.1, 1e-5
LARGEST_SHARE = 0.1
MIN_NEAR_SHARE = 0.05
# Larger sets of rows with most columns in common are a site's or a product's, and no copies.
MAX_NEAR_COPIES = 6
MIN_REPLAYED = 30
_BANDS = 5
_FEW_VALUES = 20

Column = Callable[[int], Any]


class _Patterns(NamedTuple):
    """The sets of two or more rows that are equal in the `compared` columns."""

    compared: np.ndarray
    tied: np.ndarray
    pattern: np.ndarray  # of each tied row
    examples: np.ndarray  # a row of each pattern
    sizes: np.ndarray


def find_copies(frame: pd.DataFrame, y: Any, near: bool = True) -> np.ndarray | None:
    """A label for each row, shared by rows that repeat each other; None if there are none."""
    target = np.asarray(y)

    def column(position: int) -> Any:
        return frame.iloc[:, position - 1].array if position else target

    return label_copies(column, len(frame), frame.shape[1] + 1, near)


def label_copies(column: Column, rows: int, columns: int, near: bool) -> np.ndarray | None:
    """The same, for columns that are fetched only when needed. The first is the target.

    `near` copies may differ in the target, and in one fifth of the other columns, side by side:
    a measurement taken twice, or an export loaded twice with its `source` and `loaded_at`.
    """
    bands = np.array_split(np.arange(1, columns), min(_BANDS, max(1, columns - 1)))
    bands.insert(0, np.array([0]))
    labels = [_label_rows(map(column, band), rows) for band in bands]
    choices = [list(range(len(bands)))]
    if near and len(bands) > 2:
        # The target plays no part: joining only rows that agree in it would bias the folds.
        choices += [[at for at in range(1, len(bands)) if at != out] for out in range(len(bands))]
    found = [
        _patterns(
            _label_rows((labels[at] for at in choice), rows),
            np.isin(np.arange(columns), np.concatenate([bands[at] for at in choice])),
        )
        for choice in choices
    ]
    if not any(len(each.tied) for each in found):
        return None
    links = []
    verdicts = _beyond_chance(column, rows, found)
    verdicts[0] &= ~_recur_by_nature(_label_rows(labels[1:], rows), labels[0], found[0])
    for each, is_real in zip(found, verdicts, strict=True):
        repeats = (each.sizes - 1)[is_real].sum()
        bound = is_real[each.pattern]
        are_near_copies = repeats >= max(2, MIN_NEAR_SHARE * rows) and (
            np.median(each.sizes[each.pattern[bound]]) <= MAX_NEAR_COPIES
        )
        if repeats and (each is found[0] or are_near_copies):
            links.append((each.tied[bound], each.examples[each.pattern[bound]]))
    if not links:
        return None
    ends = np.hstack(links)
    graph = coo_array((np.ones(ends.shape[1]), tuple(ends)), (rows, rows))
    return connected_components(graph, directed=False)[1]


def replayed_rows(column: Column, rows: int, columns: int) -> np.ndarray:
    """Long stretches that repeat an earlier one row for row, as an export loaded twice does."""
    labels = _label_rows(map(column, range(columns)), rows)
    replayed = np.zeros(rows, bool)
    if labels.min() >= rows:
        return replayed
    _, firsts, pattern = np.unique(labels, return_index=True, return_inverse=True)
    lag, target = np.arange(rows) - firsts[pattern], pd.factorize(column(0))[0] + 1
    starts = np.flatnonzero(np.diff(lag, prepend=-1))
    ends = np.append(starts[1:], rows)
    is_long = (ends - starts >= MIN_REPLAYED) & (lag[starts] > 0)
    for start, end in zip(starts[is_long], ends[is_long], strict=True):
        # A calendar repeats itself too, but then not a target that varies.
        replayed[start:end] = information(target[start:end]) > 15
    return replayed


def _label_rows(columns: Iterable[Any], rows: int) -> np.ndarray:
    """A label that equal rows share. It stops reading columns once all rows are told apart."""
    tied, patterns = np.arange(rows), np.zeros(rows, dtype=np.int64)
    for column in columns:
        codes, distinct = pd.factorize(column[tied], use_na_sentinel=False)
        patterns = pd.factorize(patterns * len(distinct) + codes)[0]
        shared = np.bincount(patterns)[patterns] > 1
        tied, patterns = tied[shared], patterns[shared]
        if not len(tied):
            break
    labels = np.arange(rows, 2 * rows)
    labels[tied] = patterns
    return labels


def _patterns(labels: np.ndarray, compared: np.ndarray) -> _Patterns:
    tied = np.flatnonzero(labels < len(labels))
    _, first, pattern, sizes = np.unique(
        labels[tied], return_index=True, return_inverse=True, return_counts=True
    )
    return _Patterns(compared, tied, pattern, tied[first], sizes)


def _recur_by_nature(features: np.ndarray, target: np.ndarray, exact: _Patterns) -> np.ndarray:
    """Patterns whose features come with other targets too, like the orders of one product.

    Keeping these whole would train on one outcome of a product, and score on the other.
    """
    if len(exact.tied) == len(target) and np.gcd.reduce(exact.sizes) > 1:
        return np.zeros(len(exact.sizes), bool)  # The whole table is repeated.
    alike = np.bincount(features)[features[exact.examples]]
    share = (np.bincount(target)[target[exact.examples]] - exact.sizes) / len(target)
    return (alike > exact.sizes) & (alike * share >= CHANCE_ROWS)


def _beyond_chance(column: Column, rows: int, found: list[_Patterns]) -> list[np.ndarray]:
    """Which patterns independent columns would hardly ever give. The exact ones come first."""
    kind = np.repeat(np.arange(len(found)), [len(each.sizes) for each in found])
    examples = np.concatenate([each.examples for each in found])
    sizes = np.concatenate([each.sizes for each in found])
    is_small = sizes <= max(2, LARGEST_SHARE * rows)
    odds = rows / np.where(kind == 0, CHANCE_ROWS, NEAR_CHANCE_ROWS)
    for position, compared in enumerate(np.transpose([each.compared for each in found])):
        codes, distinct = pd.factorize(column(position), use_na_sentinel=False)
        # A common pattern is an idle machine or an empty form, unless it repeats measurements.
        is_measured = ~pd.Index(distinct).isin([0, np.nan]) & (len(distinct) > _FEW_VALUES)
        counts = compared[kind] & (is_small | ((kind == 0) & is_measured[codes[examples]]))
        # A pattern's own rows say nothing of how common its values are.
        others = np.bincount(codes)[codes[examples]] - sizes
        shares = (others + (kind > 0)) / np.maximum(rows - sizes, 1)
        odds *= np.where(counts, np.minimum(shares, 1), 1)
        if (odds[is_small | (kind == 0)] < 1).all():
            break
    return [odds[kind == at] < 1 for at in range(len(found))]

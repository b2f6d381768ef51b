"""The chi-squared test of counts against classes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import chdtrc, chdtri
from sklearn.utils import Tags

from harness.data.columns import Columns, extremes, take_columns
from harness.data.notes import listing
from harness.data.target import Target
from harness.errors import InputError
from harness.selectors.base import TakesSparse
from harness.selectors.moments import class_indicators
from harness.selectors.p_values import PValueSelector, effective_rows
from harness.selectors.problem import Problem

# Below this, a p-value cannot be turned back into a statistic, and the freedom no longer matters.
_MIN_P_VALUE = 1e-280


@dataclass(kw_only=True, repr=False, eq=False)
class Chi2Selector(TakesSparse, PValueSelector):
    """Reads columns as counts, in their own units; a negative derived one, from its least value.

    Levels, and being blank, are tested as contingency tables. Each feature gets the statistic that
    one column would need for the same p-value. `selection_` holds the p-values and q-values.

    Examples
    --------
    >>> counts = np.array([[9, 3], [8, 2], [0, 3], [1, 2]])
    >>> Chi2Selector(k=1).fit(counts, ["spam", "spam", "ham", "ham"]).get_support().tolist()
    [True, False]
    """

    task: str = "classification"

    evidence = "chi-squared"
    takes_weights = reads_counts = True

    def check(self, target: Target, key: str = "selector") -> None:
        if not target.n_classes:
            raise InputError(
                f"{key}=chi2 needs classes, but the task is {target.task}. "
                "Use selector=f_test or selector=mutual_info."
            )
        super().check(target, key)

    def check_columns(self, columns: Columns) -> None:
        super().check_columns(columns)
        numbers = columns.numbers
        lowest = extremes(numbers)[0] if columns.is_sparse else np.fmin.reduce(numbers, axis=0)
        if negative := [repr(columns.numeric_names[at]) for at in np.flatnonzero(lowest < 0)]:
            raise InputError(
                f"Negative values in data: {listing(negative)}. selector=chi2 reads "
                "columns as counts. Leave these out with dataset.drop, or use selector=f_test."
            )

    def measure(self, problem: Problem) -> np.ndarray:
        X, layout = problem.native, problem.native_layout
        members = class_indicators(problem.target) * problem.row_shares * effective_rows(problem)
        freedom, has_levels = max(1, len(members) - 1), layout.is_indicator
        statistic, tests = np.zeros(X.shape[1]), np.ones(X.shape[1])
        numeric = np.flatnonzero(~has_levels)
        numbers = take_columns(X, numeric) if has_levels.any() else X
        statistic[numeric], tests[numeric] = _of_counts(numbers, members)
        for column in np.flatnonzero(has_levels):
            level = np.unique(X[:, column], return_inverse=True)[1]
            table = np.array([np.bincount(level, each) for each in members])
            total = _pearson(table, members.sum(axis=1, keepdims=True)).sum()
            p_value = chdtrc(freedom * max(1, level.max()), total)
            statistic[column] = chdtri(freedom, p_value) if p_value > _MIN_P_VALUE else total
        # A bundle, or a column with blanks, is as good as its best test, by Bonferroni's rule.
        statistic, tests = np.maximum.reduceat(statistic, layout.starts), layout.total(tests)
        several = np.flatnonzero(tests > 1)
        p_value = (tests[several] * chdtrc(freedom, statistic[several])).clip(max=1)
        is_exact = p_value > _MIN_P_VALUE
        statistic[several[is_exact]] = chdtri(freedom, p_value[is_exact])
        return statistic

    def p_values(self, statistics: np.ndarray, problem: Problem) -> np.ndarray:
        return chdtrc(max(1, len(np.unique(problem.target.values)) - 1), statistics)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        return tags


def _of_counts(X: Any, members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's greater statistic, of its counts and of its blanks, and how many it has."""
    sizes = members.sum(axis=1, keepdims=True)
    if sparse.issparse(X):
        return _pearson(members @ X, sizes).sum(axis=0), np.ones(X.shape[1])
    observed, present = members @ X, np.repeat(sizes, X.shape[1], axis=1)
    has_blanks = np.isnan(observed[0])
    holed = X[:, has_blanks]
    observed[:, has_blanks] = members @ np.nan_to_num(holed)
    present[:, has_blanks] = members @ ~np.isnan(holed)
    # Only a derived feature, such as a logarithm, can be negative here.
    observed -= present * np.fmin.reduce(X, axis=0, initial=0.0)
    statistic = _pearson(observed, present).sum(axis=0)
    filled = present[:, has_blanks]
    of_blanks = (_pearson(filled, sizes) + _pearson((sizes - filled).clip(0), sizes)).sum(axis=0)
    statistic[has_blanks] = np.maximum(statistic[has_blanks], of_blanks)
    return statistic, 1 + has_blanks


def _pearson(observed: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Classes x columns of (observed - expected)² / expected, with shares as the classes' sizes."""
    expected = sizes / sizes.sum(axis=0).clip(1e-300) * observed.sum(axis=0)
    excess = observed - expected
    return excess * (excess / np.where(expected > 0, expected, np.inf))

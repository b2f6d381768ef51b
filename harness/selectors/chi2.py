"""The chi-squared test of counts against classes."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import chdtrc, chdtri
from sklearn.utils import Tags

from harness.data.columns import Columns, extremes
from harness.data.notes import listing
from harness.data.target import Target
from harness.errors import InputError
from harness.selectors.base import ScoreSelector, TakesSparse
from harness.selectors.moments import class_indicators
from harness.selectors.problem import Problem


@dataclass(kw_only=True, repr=False, eq=False)
class Chi2Selector(TakesSparse, ScoreSelector):
    """Reads columns as counts, in their own units; a negative derived one, from its least value.

    A categorical feature gets the statistic that one column would need for the same p-value.
    """

    task: str = "classification"

    evidence = "chi-squared"

    def check(self, target: Target, key: str = "selector") -> None:
        super().check(target, key)
        if not target.n_classes:
            raise InputError(
                f"{key}=chi2 needs classes, but the task is regression. "
                "Use selector=f_test or selector=mutual_info."
            )

    def check_columns(self, columns: Columns) -> None:
        _refuse_negative(columns.numeric_names, np.fmin.reduce(columns.numbers, axis=0))

    def measure(self, problem: Problem) -> np.ndarray:
        X, layout = problem.unscaled, problem.layout
        members = class_indicators(problem.target)
        observed = members @ X
        if sparse.issparse(X):
            _refuse_negative(layout.names, extremes(X)[0])
        else:
            # Only a derived feature, such as a logarithm, can be negative here.
            observed -= np.outer(members.sum(axis=1), X.min(axis=0).clip(max=0))
        expected = np.outer(members.mean(axis=1), observed.sum(axis=0))
        cells = (observed - expected) ** 2 / np.where(expected > 0, expected, np.inf)
        statistic, freedom = layout.total(cells.sum(axis=0)), max(1, len(members) - 1)
        several = layout.widths > 2
        p_value = chdtrc(freedom * (layout.widths[several] - 1), statistic[several])
        statistic[several] = np.where(
            p_value > 1e-280, chdtri(freedom, p_value), statistic[several]
        )
        return statistic

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        return tags


def _refuse_negative(names: list[str] | np.ndarray, lowest: np.ndarray) -> None:
    negative = [repr(names[at]) for at in np.flatnonzero(lowest < 0)]
    if negative:
        raise InputError(
            f"Negative values in data: {listing(negative)}. selector=chi2 reads "
            "columns as counts. Leave these out with dataset.drop, or use selector=f_test."
        )

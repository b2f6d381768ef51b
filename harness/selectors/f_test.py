"""The F-test of each feature by itself."""

from dataclasses import dataclass

import numpy as np
from scipy.special import betainc, betaincinv

from harness.selectors.base import ScoreSelector, TakesSparse
from harness.selectors.moments import class_indicators, spread_and_products
from harness.selectors.problem import Problem


@dataclass(kw_only=True, repr=False, eq=False)
class FTestSelector(TakesSparse, ScoreSelector):
    """The F statistic of a linear fit, or of an analysis of variance for classes."""

    evidence = "F statistic"

    def measure(self, problem: Problem) -> np.ndarray:
        return f_statistics(problem)


def f_statistics(problem: Problem) -> np.ndarray:
    """A categorical feature gets the F that one column would need for the same p-value."""
    layout, target, rows = problem.layout, problem.target, len(problem.target.values)
    # These vectors span the centred target, and their squared products add up to its projection.
    if target.n_classes:
        members = class_indicators(target)
        counts = members.sum(axis=1, keepdims=True)
        vectors, outputs = (members - counts / rows) / np.sqrt(counts), max(1, len(members) - 1)
    else:
        centred = target.values - target.values.mean()
        vectors, outputs = centred[None] / (np.linalg.norm(centred) or 1.0), 1
    variance, products = spread_and_products(problem.scaled, vectors)
    norms = rows * np.where(layout.is_indicator, problem.level_shares, variance)
    explained = layout.total((products**2).sum(axis=0) / np.where(norms > 0, norms, np.inf))
    unexplained, freedom = 1 - explained, max(1, rows - 1 - outputs)
    several = layout.widths > 2
    unexplained[several] = _as_one_column(
        explained[several], layout.widths[several] - 1, outputs, rows
    )
    explained[several] = 1 - unexplained[several]
    return explained / outputs / (np.maximum(unexplained, 1e-13) / freedom)


def _as_one_column(trace: np.ndarray, inputs: np.ndarray, outputs: int, rows: int) -> np.ndarray:
    """The unexplained share at which one column is as significant as Pillai's `trace`."""
    rank = np.minimum(inputs, outputs)
    freedom = np.maximum(1, rank * (rows - 1 - inputs - outputs + rank))
    unexplained = np.clip(1 - trace / rank, 0, 1)
    p_value = betainc(freedom / 2, inputs * outputs / 2, unexplained)
    matched = betaincinv(max(1, rows - 1 - outputs) / 2, outputs / 2, p_value)
    # Where the p-value underflows, the extra parameters no longer matter.
    return np.where(p_value > 1e-280, matched, unexplained**rank)

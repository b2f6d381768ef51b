"""The F-test of each feature by itself, beside the kept ones."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import betainc, betaincinv, fdtrc

from harness.data.columns import blocks
from harness.errors import InputError
from harness.selectors.base import TakesSparse
from harness.selectors.moments import (
    class_indicators,
    dense_columns,
    orthonormal,
    spread_and_products,
)
from harness.selectors.p_values import PValueSelector, effective_rows
from harness.selectors.problem import Problem

# A direction with less of its variance left than this is spanned by others, up to rounding.
_MIN_LEFT = 1e-10


@dataclass(kw_only=True, repr=False, eq=False)
class FTestSelector(TakesSparse, PValueSelector):
    """The F statistic of a linear fit, or of an analysis of variance for classes.

    It adjusts for the `keep` features. `selection_` holds the p-values and q-values.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(100, 4))
    >>> selector = FTestSelector(k=1).fit(X, X[:, 2] + X[:, 3] / 20)
    >>> (selector.selection_.q_value < 0.01).tolist()
    [False, False, True, False]
    """

    evidence = "F statistic"
    takes_weights = reads_residuals = True

    def measure(self, problem: Problem) -> np.ndarray:
        statistics = f_statistics(problem, _kept_basis(problem))
        return np.where(problem.keep, np.nan, statistics)

    def p_values(self, statistics: np.ndarray, problem: Problem) -> np.ndarray:
        outputs, rows = _freedoms(problem, _kept_basis(problem))
        return fdtrc(outputs, max(1, rows - outputs), statistics)


def f_statistics(problem: Problem, given: np.ndarray | None = None) -> np.ndarray:
    """Beside the `given` orthonormal columns, if any.

    A feature of several columns gets the F that one column would need for the same p-value.
    """
    layout, target, shares = problem.layout, problem.target, problem.row_shares
    given = np.empty((len(shares), 0)) if given is None else given
    responses = class_indicators(target).T if target.n_classes else target.values[:, None]
    responses = orthonormal(responses, target.weights)
    if given.size:
        shared = given.T @ (responses * shares[:, None])
        responses = (responses - given @ shared) @ _whitener(shared)
    # The squared products of these with an orthonormal basis add up to Pillai's trace.
    vectors, known = (np.hstack([given, responses]) * shares[:, None]).T, given.shape[1]
    variance, products = spread_and_products(problem.scaled, vectors, target.weights)
    is_level = layout.is_indicator & (layout.widths > 1)[layout.owner]
    norms = np.where(is_level, problem.level_shares, variance)
    products /= np.sqrt(np.where(norms > 0, norms, np.inf))
    left = 1 - (products[:known, layout.starts] ** 2).sum(axis=0)
    trace = (products[known:, layout.starts] ** 2).sum(axis=0)
    trace, inputs = trace / np.where(left > _MIN_LEFT, left, np.inf), np.ones(len(layout))
    for feature, block, rank in _wide_features(problem, vectors, products):
        trace[feature], inputs[feature] = _partial_trace(block[:known], block[known:], rank)
    outputs, rows = _freedoms(problem, given)
    unexplained, several = (1 - trace).clip(max=1), inputs > 1
    unexplained[several] = _as_one_column(trace[several], inputs[several], outputs, rows)
    explained = np.where(several, 1 - unexplained, trace)
    return explained / outputs / (np.maximum(unexplained, 1e-13) / max(1, rows - outputs))


def _kept_basis(problem: Problem) -> np.ndarray:
    """Rows x rank: an orthonormal basis of the kept features' columns."""
    if "kept basis" not in problem.scratch:
        basis = dense_columns(problem.scaled, problem.layout.columns(np.flatnonzero(problem.keep)))
        basis = orthonormal(basis, problem.target.weights) if basis.size else basis
        if basis.size and basis.shape[1] >= len(basis) - 2:
            raise InputError(
                f"selector=f_test cannot adjust for kept features of {basis.shape[1]} columns on "
                f"{len(basis)} rows. Keep fewer, or use selector=lasso."
            )
        problem.scratch["kept basis"] = basis
    return problem.scratch["kept basis"]


def _freedoms(problem: Problem, given: np.ndarray) -> tuple[int, float]:
    """Of the target, and of the rows once the mean and the `given` columns are fitted."""
    target = problem.target
    classes = int(np.count_nonzero(np.bincount(target.values))) if target.n_classes else 0
    return max(1, classes - 1), effective_rows(problem) - 1 - given.shape[1]


def _wide_features(
    problem: Problem, vectors: np.ndarray, products: np.ndarray
) -> Iterator[tuple[np.intp, np.ndarray, int]]:
    """Each feature that is not one number, the products of `vectors` with its basis, its rank."""
    layout, shares = problem.layout, problem.row_shares
    is_encoded = layout.categorical & layout.is_encoding[layout.starts]
    for feature in np.flatnonzero(is_encoded):
        # An encoding has seen the target, so its F would have no known distribution.
        codes = problem.native[:, problem.native_layout.starts[feature]]
        level = np.unique(codes, return_inverse=True)[1]
        sums = np.array([np.bincount(level, each) for each in (shares, *vectors)])
        yield feature, sums[1:] / np.sqrt(sums[0]), int(level.max())
    for feature in np.flatnonzero((layout.widths > 1) & ~layout.is_mixed):
        columns = layout.columns([feature])
        yield feature, products[:, columns], len(np.flatnonzero(problem.level_shares[columns])) - 1
    mixed = np.flatnonzero(layout.is_mixed & ~is_encoded)
    for block in blocks(len(mixed), len(shares)):
        part = layout.take(mixed[block])
        values = dense_columns(problem.scaled, layout.columns(mixed[block]))
        for feature, columns in zip(mixed[block], np.hsplit(values, part.starts[1:]), strict=True):
            basis = orthonormal(columns, problem.target.weights)
            yield feature, vectors @ basis, basis.shape[1]


def _whitener(shared: np.ndarray) -> np.ndarray:
    """Makes orthonormal columns so again, once their `shared` coordinates are taken out."""
    left, directions = np.linalg.eigh(np.eye(shared.shape[1]) - shared.T @ shared)
    return directions[:, left > _MIN_LEFT] / np.sqrt(left[left > _MIN_LEFT])


def _partial_trace(shared: np.ndarray, products: np.ndarray, rank: int) -> tuple[float, int]:
    """Pillai's trace and the rank of a basis, less what it has `shared` with the given columns."""
    trace = (products**2).sum()
    if shared.size:
        _, cosines, directions = np.linalg.svd(shared, full_matrices=False)
        left = 1 - cosines**2
        gains = np.where(left > _MIN_LEFT, cosines**2 / left.clip(_MIN_LEFT), 0.0)
        trace += ((products @ directions.T) ** 2 @ gains).sum()
        rank -= int(np.count_nonzero(left <= _MIN_LEFT))
    return (trace, rank) if rank > 0 else (0.0, 1)


def _as_one_column(trace: np.ndarray, inputs: np.ndarray, outputs: int, rows: float) -> np.ndarray:
    """The unexplained share at which one column is as significant as Pillai's `trace`."""
    rank = np.minimum(inputs, outputs)
    freedom = rank * (rows - inputs - outputs + rank)
    unexplained = np.clip(1 - trace / rank, 0, 1)
    p_value = betainc(freedom.clip(1) / 2, inputs * outputs / 2, unexplained)
    p_value[freedom < 1] = 1.0
    matched = betaincinv(max(1, rows - outputs) / 2, outputs / 2, p_value)
    # Where the p-value underflows, the extra parameters no longer matter.
    return np.where(p_value > 1e-280, matched, unexplained**rank)

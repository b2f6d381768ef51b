"""The derivatives of each training loss (Numba), for the booster and the linear model alike.

Scores, pulls and curvatures are outputs x rows. A pull is the negative gradient.
"""

from typing import NamedTuple

import numpy as np

from harness.jit import njit
from harness.models.losses import ABSOLUTE, COX, LOGISTIC, POISSON, SOFTMAX, SQUARED, TWEEDIE


class Outcome(NamedTuple):
    """What a loss needs of the rows."""

    loss: int
    y: np.ndarray
    event: np.ndarray  # for survival, with
    by_time: np.ndarray  # the rows from the earliest to the latest


@njit(error_model="numpy", forceinline=True, cache=False)
def _exp(x: float) -> float:
    """Good to nine digits. Unlike the C library's, it vectorises and is the same on any CPU."""
    x = min(max(x, -60.0), 60.0)
    power = np.floor(x * 1.4426950408889634 + 0.5)
    rest, series = x - power * 0.6931471805599453, 1.0
    for term in (1 / 8, 1 / 7, 1 / 6, 1 / 5, 1 / 4, 1 / 3, 1 / 2, 1.0):
        series = 1.0 + series * (rest * term)
    return series * np.int64((np.int64(np.int32(power)) + 1023) << 52).view(np.float64)


@njit(error_model="numpy")
def derivatives(
    outcome: Outcome,
    weights: np.ndarray,
    width: float,
    scores: np.ndarray,
    pulls: np.ndarray,
    curvatures: np.ndarray,
) -> None:
    """Fill in `pulls` and `curvatures`. The absolute loss is rounded off over `width`."""
    loss, y, score, pull, curvature = outcome.loss, outcome.y, scores[0], pulls[0], curvatures[0]
    if loss == SQUARED:
        for row in range(len(y)):
            pull[row], curvature[row] = weights[row] * (y[row] - score[row]), weights[row]
    elif loss == ABSOLUTE:
        # The curvature of the parabola that bounds the pseudo-Huber loss, so no step overshoots.
        for row in range(len(y)):
            error = y[row] - score[row]
            curvature[row] = weights[row] * width / np.sqrt(error * error + width * width)
            pull[row] = curvature[row] * error
    elif loss == LOGISTIC:
        for row in range(len(y)):
            share = 1 / (1 + _exp(-score[row]))
            pull[row] = weights[row] * (y[row] - share)
            curvature[row] = weights[row] * share * (1 - share)
    elif loss == POISSON:
        for row in range(len(y)):
            curvature[row] = weights[row] * _exp(score[row])
            pull[row] = weights[row] * y[row] - curvature[row]
    elif loss == TWEEDIE:
        for row in range(len(y)):
            root = _exp(score[row] / 2)
            pull[row] = weights[row] * (y[row] / root - root)
            curvature[row] = weights[row] * (y[row] / root + root) / 2
    elif loss == SOFTMAX:
        _softmax(y, weights, scores, pulls, curvatures)
    elif loss == COX:
        _breslow(outcome, weights, score, pull, curvature)


@njit(error_model="numpy")
def _softmax(
    y: np.ndarray, weights: np.ndarray, scores: np.ndarray, pulls: np.ndarray, shares: np.ndarray
) -> None:
    total = np.zeros(len(y))
    for output in range(len(scores)):
        score, share = scores[output], shares[output]
        for row in range(len(y)):
            share[row] = _exp(score[row])
            total[row] += share[row]
    for output in range(len(scores)):
        pull, share = pulls[output], shares[output]
        for row in range(len(y)):
            own = share[row] / total[row]
            pull[row] = weights[row] * ((y[row] == output) - own)
            share[row] = weights[row] * own * (1 - own)


@njit(error_model="numpy")
def _breslow(
    outcome: Outcome, weights: np.ndarray, score: np.ndarray, pull: np.ndarray, risk: np.ndarray
) -> None:
    """Cox's partial likelihood is a Poisson one, given Breslow's estimate of the base hazard."""
    order, times, at_risk, total = outcome.by_time, outcome.y, np.empty(len(score)), 0.0
    for at in range(len(order) - 1, -1, -1):
        risk[order[at]] = weights[order[at]] * _exp(score[order[at]])
        total += risk[order[at]]
        at_risk[at] = total
    start, hazard = 0, 0.0
    while start < len(order):
        end = start
        while end < len(order) and times[order[end]] == times[order[start]]:
            hazard += weights[order[end]] * outcome.event[order[end]] / max(at_risk[start], 1e-300)
            end += 1
        for row in order[start:end]:
            risk[row] *= hazard
            pull[row] = weights[row] * outcome.event[row] - risk[row]
        start = end

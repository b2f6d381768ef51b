"""The test of one direction that holds under unequal variances, and dependence within units."""

import numpy as np
from scipy.special import fdtrc

from harness.needed.forward import MIN_LEFT, Fit
from harness.needed.sample import Grouping


def robust_p_value(
    fit: Fit, units: Grouping, residual: np.ndarray, direction: np.ndarray, terms: int
) -> float:
    """`residual` and `direction`, of length 1, are both what `fit` leaves.

    The sandwich variance is corrected for leverage (Bell and McCaffrey 2002). The direction is the
    best mix of some `terms`, so its statistic is at most their joint Wald statistic, and is
    referred to the same distribution (Scheffé).
    """
    slope = direction @ residual
    errors = residual - slope * direction
    scores, leverage = units.sums(direction * np.array([errors, direction]))
    if leverage.max() > 1 - MIN_LEFT:
        return 1.0
    variance, left = (scores**2 / (1 - leverage)).sum(), _left_by(fit, units, direction)
    freedom = left * _freedom(units, errors, direction, leverage)
    statistic = left * slope**2 / max(variance, 1e-300) / terms
    return float(fdtrc(terms, max(freedom, MIN_LEFT), statistic))


def _freedom(
    units: Grouping, errors: np.ndarray, direction: np.ndarray, leverage: np.ndarray
) -> float:
    """Satterthwaite's degrees of freedom, under random effects (Imbens and Kolesár 2016).

    For a level of m independent rows this is Welch's m - 1.
    """
    shares = leverage
    if units.count < len(errors):
        of_errors, of_direction = units.sums(np.array([errors, direction])) ** 2
        others = (np.bincount(units.codes) ** 2).sum() / len(errors) - 1
        alike = np.clip(
            (of_errors.sum() / max(errors @ errors, 1e-300) - 1) / others, 0, 1 - MIN_LEFT
        )
        shares = (1 - alike) * leverage + alike * of_direction
    shares = shares / shares.sum()
    crossed = shares * leverage / (1 - leverage)
    return 1 / (shares @ shares + crossed.sum() ** 2 - crossed @ crossed)


def _left_by(fit: Fit, units: Grouping, direction: np.ndarray) -> float:
    """The share of the scores' variance, and of their freedom, that the fitted terms leave.

    It is the lesser of those for errors that are independent, and for errors shared by a unit.
    """
    if units.count == len(direction):
        return fit.freedom / fit.terms.sample.size
    chosen, left = fit.terms.vectors[fit.chosen], 1.0
    means = (units.sums(direction[None])[0] / np.bincount(units.codes))[units.codes]
    for each in (direction, means):
        shared = fit.solve(units.sums(chosen * each), transposed=True)
        left = min(left, 1 - (shared**2).sum() / max(each @ each, MIN_LEFT))
    return max(0.0, left)

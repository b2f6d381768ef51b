"""95% intervals from resampled scores. docs/method.md derives each rule."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, stdtrit

from harness.evidence.resampling import Bootstrap, Draws

ROUNDING = 1e-10
_Z = float(ndtri(0.975))
# Among folds that train each other, a pair of rows enters twice, and a bootstrap sees it once.
PAIRS_TWICE = np.sqrt(2)


@dataclass(frozen=True)
class Intervals:
    """An estimate and its 95% interval, for each candidate."""

    value: np.ndarray
    low: np.ndarray
    high: np.ndarray

    def __neg__(self) -> "Intervals":
        return Intervals(0.0 - self.value, 0.0 - self.high, 0.0 - self.low)

    def reaching_zero(self, which: np.ndarray) -> "Intervals":
        return Intervals(self.value, np.where(which, np.minimum(self.low, 0), self.low), self.high)

    @classmethod
    def least(cls, parts: Sequence["Intervals"]) -> "Intervals":
        """Of the smallest of several quantities: it is above 0 only if all of them are."""
        return cls(*np.min([(each.value, each.low, each.high) for each in parts], axis=0))


def gains(bootstrap: Bootstrap, candidates: Draws, reference: Draws) -> Intervals:
    """Each candidate's gain over a simpler predictor, with intervals that all hold at once."""
    rows = bootstrap.rows
    # Under a loss, fitting noise costs more than the shared rows seem to gain; but see `luck`.
    shared = rows.train_each_other and not bootstrap.metric.is_loss
    # In time, each fold has its own model and origin, so the folds at least are separate trials.
    return _jointly(bootstrap, _difference(candidates, reference), shared, fewest=rows.folds)


def differences(
    bootstrap: Bootstrap, candidates: Draws, reference: Draws, optimism: float = 0.0
) -> Intervals:
    """Each candidate's gain over another fitted model, less its `optimism` if it was picked."""
    difference, folds = _difference(candidates, reference), bootstrap.rows.folds
    gain, margin = difference.plain, _Z * standard_errors(bootstrap, difference)
    if folds == 1:
        return Intervals(gain, gain - margin, gain + margin)
    # A gain may be the other model's overfit, which falls as 1/n when all rows train it.
    bias = np.maximum(gain / folds, max(optimism, 0.0))
    low, high = gain - PAIRS_TWICE * margin - bias, gain + PAIRS_TWICE * margin
    return Intervals(np.minimum(gain - optimism, high), low, high)


def joint_differences(bootstrap: Bootstrap, candidates: Draws, reference: Draws) -> Intervals:
    """Each candidate's gain over a rival model, with intervals that all hold at once."""
    return _jointly(bootstrap, _difference(candidates, reference), bootstrap.rows.folds > 1)


def score_margins(
    bootstrap: Bootstrap, candidate: Draws, all_features: Draws | None
) -> tuple[float, float]:
    """How far below and above one candidate's signed score its model's true one may lie."""
    error = float(standard_errors(bootstrap, candidate)[0])
    if bootstrap.rows.folds > 1:
        # The part of the variance that depends on the training rows counts twice. The difference
        # from another good model holds that part of both; without one, all of it is taken to.
        apart = all_features and standard_errors(bootstrap, _difference(candidate, all_features))[0]
        error = float(np.sqrt(error**2 + (min(error**2, apart**2 / 2) if apart else error**2)))
    below = above = _Z * error
    influence = candidate.influence[:, 0]
    if influence.any():
        if bootstrap.metric.is_loss:
            below = error * _studentised(bootstrap, influence)
        # Wilson's term: were the true score worse, its variance would be greater by this slope.
        below += _Z**2 * max(0.0, -(influence**3).sum() / (influence @ influence))
    if not bootstrap.metric.is_loss:
        # No error among n units leaves room for a rate of 3/n, though no resample shows one.
        below = max(below, 3 / bootstrap.units_in_score)
    return below, above


def standard_errors(bootstrap: Bootstrap, draws: Draws, fewest: int = 1) -> np.ndarray:
    """The bootstrap's, scaled so that normal critical values allow for few or dependent units."""
    units = np.maximum(bootstrap.effective_units, _welch_units(draws.influence))
    variance = np.mean(draws.errors**2, axis=0)
    if bootstrap.rows.in_time:
        inflation = np.minimum(_serial_inflation(draws.influence), np.maximum(1.0, units / fewest))
        variance, units = variance * inflation, units / inflation
    # On two units, t is Cauchy's distribution, whose interval says nothing.
    units = np.maximum(units, 3.0 if bootstrap.units > 2 else 2.0)
    return np.sqrt(variance * units / (units - 1)) * stdtrit(units - 1, 0.975) / _Z


def _jointly(bootstrap: Bootstrap, gain: Draws, shared: bool, fewest: int = 1) -> Intervals:
    """By what the largest standardised error of any candidate stays under in 95% of resamples."""
    errors = gain.errors
    spread = np.sqrt(np.mean(errors**2, axis=0))
    critical = np.quantile(np.abs(errors / np.where(spread, spread, np.inf)).max(axis=1), 0.95)
    margin = critical * (PAIRS_TWICE if shared else 1) * standard_errors(bootstrap, gain, fewest)
    return Intervals(gain.plain, gain.plain - margin, gain.plain + margin)


def _welch_units(influence: np.ndarray) -> np.ndarray:
    """Satterthwaite's rule on the variances seen. A heavy unit may be as much more precise."""
    largest = np.abs(influence).max(axis=0)
    squares = (influence / np.where(largest, largest, 1.0)) ** 2
    return squares.sum(axis=0) ** 2 / np.maximum((squares**2).sum(axis=0), 1.0)


def _serial_inflation(influence: np.ndarray) -> np.ndarray:
    """The variance of a mean of AR(1) blocks, over that of independent ones."""
    blocks, squares = len(influence), (influence**2).sum(axis=0)
    rho = (influence[1:] * influence[:-1]).sum(axis=0) / np.where(squares, squares, 1.0)
    # Kendall's correction of bias; at the upper limit, all blocks are worth one.
    rho = np.clip(rho + (1 + 3 * rho) / blocks, 0.0, (blocks - 1) / (blocks + 1))
    return (1 + rho) / (1 - rho)


def _studentised(bootstrap: Bootstrap, influence: np.ndarray) -> float:
    """The bootstrap-t critical value: a sample without the large losses also has less spread."""
    shifts, squares = bootstrap.counts @ influence, bootstrap.counts @ influence**2
    # A resample of a single unit has no spread at all.
    variances = np.maximum(squares - shifts**2 / len(influence), 1e-2 * influence @ influence)
    return float(np.quantile(shifts / np.sqrt(variances), 0.975))


def _difference(candidates: Draws, reference: Draws) -> Draws:
    """Exactly 0 for a candidate that differs from the reference by rounding alone."""
    difference = candidates - reference
    largest = np.abs(np.vstack([difference.plain, difference.errors])).max(axis=0)
    is_same = largest <= ROUNDING * np.abs(reference.plain)
    return Draws(*(np.where(is_same, 0.0, each) for each in vars(difference).values()))

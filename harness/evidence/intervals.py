"""95% intervals from resampled scores. docs/method.md derives each rule."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, stdtrit

from harness.evidence.resampling import Bootstrap, Draws

ROUNDING = 1e-10
_Z = float(ndtri(0.975))


@dataclass(frozen=True)
class Intervals:
    """An estimate and its 95% interval, for each candidate."""

    value: np.ndarray
    low: np.ndarray
    high: np.ndarray

    def __neg__(self) -> "Intervals":
        return Intervals(0.0 - self.value, 0.0 - self.high, 0.0 - self.low)

    @classmethod
    def least(cls, parts: Sequence["Intervals"]) -> "Intervals":
        """Of the smallest of several quantities: it is above 0 only if all of them are."""
        return cls(*np.min([(each.value, each.low, each.high) for each in parts], axis=0))


def gains(bootstrap: Bootstrap, candidates: Draws, reference: Draws) -> Intervals:
    """Each candidate's gain over a simpler predictor, with intervals that all hold at once."""
    metric, difference = bootstrap.metric, _difference(candidates, reference)
    errors = difference.errors
    spread = np.sqrt(np.mean(errors**2, axis=0))
    critical = np.quantile((np.abs(errors) / np.where(spread, spread, np.inf)).max(axis=1), 0.95)
    # Under a loss, fitting noise costs more than the shared training rows can seem to gain.
    shared = _shared_training(bootstrap) if metric.judges_labels or metric.judges_ranks else 1.0
    return _around(difference.plain, critical * shared * standard_errors(bootstrap, difference))


def differences(bootstrap: Bootstrap, candidates: Draws, reference: Draws) -> Intervals:
    """Each candidate's gain over another fitted model, with an interval of its own."""
    difference = _difference(candidates, reference)
    margin = _Z * _shared_training(bootstrap) * standard_errors(bootstrap, difference)
    return _around(difference.plain, margin)


def score_margins(bootstrap: Bootstrap, candidate: Draws) -> tuple[float, float]:
    """How far below and above one candidate's signed score the true one may lie."""
    margin = float(_Z * standard_errors(bootstrap, candidate)[0])
    return margin, margin


def standard_errors(bootstrap: Bootstrap, draws: Draws) -> np.ndarray:
    """The bootstrap's, scaled so that normal critical values allow for few or dependent units."""
    units = bootstrap.effective_units
    inflation = _serial_inflation(draws.influence) if bootstrap.rows.in_time else 1.0
    variance = np.mean(draws.errors**2, axis=0) * inflation * units / max(1.0, units - 1)
    return np.sqrt(variance) * stdtrit(max(1.0, units - 1), 0.975) / _Z


def _shared_training(bootstrap: Bootstrap) -> float:
    """Each pair of rows enters twice, once with each as the training row; a bootstrap sees one."""
    return np.sqrt(2) if bootstrap.rows.train_each_other else 1.0


def _serial_inflation(influence: np.ndarray) -> np.ndarray:
    """The variance of a mean of AR(1) blocks, over that of independent ones."""
    blocks, squares = len(influence), (influence**2).sum(axis=0)
    rho = (influence[1:] * influence[:-1]).sum(axis=0) / np.where(squares, squares, 1.0)
    # Kendall's correction of bias; at the upper limit, all blocks are worth one.
    rho = np.clip(rho + (1 + 3 * rho) / blocks, 0.0, (blocks - 1) / (blocks + 1))
    return (1 + rho) / (1 - rho)


def _difference(candidates: Draws, reference: Draws) -> Draws:
    """Exactly 0 for a candidate that differs from the reference by rounding alone."""
    difference, size = candidates - reference, ROUNDING * np.abs(reference.plain)
    is_same = np.abs(np.vstack([difference.plain, difference.errors])).max(axis=0) <= size
    return Draws(*(np.where(is_same, 0.0, each) for each in vars(difference).values()))


def _around(value: np.ndarray, margin: np.ndarray) -> Intervals:
    return Intervals(value, value - margin, value + margin)

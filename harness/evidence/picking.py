"""Which candidate is delivered, and how much its score owes to having been picked."""

from dataclasses import dataclass

import numpy as np

from harness.evidence.intervals import ROUNDING
from harness.evidence.resampling import Draws, defined

PICKS = ("smallest", "best")
TOLERANCE = 0.01


@dataclass(frozen=True)
class Choice:
    """Positions among the candidates."""

    best: int
    smallest: int  # within the tolerance of the best
    picked: int
    picked_in_resamples: np.ndarray


def smallest_within(
    scores: np.ndarray, floor: np.ndarray | float, sizes: np.ndarray, tolerance: float
) -> np.ndarray:
    """For each row of signed `scores`: the smallest candidate within `tolerance` of the best.

    The tolerance is a share of the best's gain over `floor`. Of equal sizes, the better wins.
    """
    scores = np.nan_to_num(np.atleast_2d(scores), nan=-np.inf, neginf=-np.inf)
    top = scores.max(axis=1, keepdims=True)
    with np.errstate(invalid="ignore"):
        slack = np.fmax(tolerance * (top - floor), ROUNDING * np.abs(top))
    size = np.where(scores >= top - slack, sizes, sizes.max()).min(axis=1, keepdims=True)
    return np.where(sizes == size, scores, -np.inf).argmax(axis=1)


def optimism(draws: Draws, winner: int, picked_in_resamples: np.ndarray) -> float:
    """How much better the winner looks for having been picked.

    Each resample's own pick is scored on the rows that it left out (Tsamardinos et al. 2018,
    doi:10.1007/s10994-018-5714-4). Taking the difference from the winner on the same rows removes
    the resampling noise, so that a lone candidate is not corrected at all.
    """
    left_out = draws.outside[np.arange(len(draws.outside)), picked_in_resamples]
    return max(0.0, float(defined((draws.outside[:, winner] - left_out)[:, None]).mean()))

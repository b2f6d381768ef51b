"""From resampled merits to gains, verdicts, the pick, and the pick's corrected score."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from harness.evidence.metrics import Metric
from harness.evidence.old_resampling import Bootstrap, Draws, defined

PICKS = ("best", "smallest")
_ROUNDING = 1e-10


@dataclass(frozen=True)
class Gains:
    """Each candidate's gain over a reference, with 95% intervals that all hold at once."""

    value: np.ndarray
    low: np.ndarray
    high: np.ndarray

    def allowing_for(self, luck: float) -> "Gains":
        """A gain that `luck` alone can give has an interval that reaches 0."""
        low = np.where(self.value <= luck, np.minimum(self.low, self.value - luck), self.low)
        return Gains(self.value, low, self.high)


def gains_over(candidates: Draws, reference: Draws, widening: float) -> Gains:
    value = candidates.plain - reference.plain
    errors = defined(candidates.inside - reference.inside - value)
    rounding = _ROUNDING * np.abs(reference.plain)
    spread = np.sqrt(np.mean(errors**2, axis=0))
    standardised = np.abs(errors) / np.where(spread > rounding, spread, np.inf)
    margin = widening * np.quantile(standardised.max(axis=1), 0.95) * spread
    # Too few rows for any resample to differ is no evidence; nor is a gain of rounding size.
    margin = np.maximum(margin, rounding)
    return Gains(value, value - margin, value + margin)


def gains_over_all(candidates: Draws, references: Sequence[Draws], widening: float) -> Gains:
    """Each candidate's gain over whichever reference it beats least surely."""
    gains = [gains_over(candidates, each, widening) for each in references]
    table = np.array([(each.value, each.low, each.high) for each in gains])
    return Gains(*table[table[:, 1].argmin(axis=0), :, np.arange(table.shape[2])].T)


def verdict(low: float, high: float) -> str:
    return "better" if low > 0 else "worse" if high < 0 else "unclear"


@dataclass(frozen=True)
class Choice:
    best: int
    smallest: int
    tied: np.ndarray
    picked: int
    picked_in_resamples: np.ndarray


def choose(
    draws: Draws, sizes: np.ndarray, beats: np.ndarray, widening: float, pick: str, best: int | None
) -> Choice:
    """The best candidate, the smallest that cannot be told from it, and the `pick` of the two."""
    by_size = np.lexsort((-draws.plain, sizes))
    best = int(_first_best(draws.plain[None], by_size)[0]) if best is None else best
    against_best = gains_over(draws, draws[[best]], widening)
    # A subset that is not shown to beat the baseline is no stand-in for one that is.
    eligible = beats | ~beats[best]
    tied = eligible & (against_best.high >= 0)
    smallest = int(by_size[tied[by_size].argmax()])
    leaders = _first_best(draws.inside, by_size)
    if pick == "best":
        return Choice(best, smallest, tied, best, leaders)
    picks = leaders.copy()
    for leader in np.unique(leaders):
        against = gains_over(draws, draws[[leader]], widening)
        inside = draws.inside[leaders == leader]
        close = eligible & (inside - inside[:, [leader]] + against.high - against.value >= 0)
        close[:, leader] = True
        picks[leaders == leader] = by_size[close[:, by_size].argmax(axis=1)]
    return Choice(best, smallest, tied, smallest, picks)


@dataclass(frozen=True)
class Estimate:
    """A merit with its 95% interval, and how much was taken off it for having been picked."""

    value: float
    low: float
    high: float
    optimism: float

    def as_score(self, metric: Metric) -> dict[str, float]:
        value, *ends = np.clip(
            metric.sign * np.array([self.value, self.low, self.high]), *metric.bounds
        )
        return {"value": float(value), "low": float(min(ends)), "high": float(max(ends))}


def estimate(
    draws: Draws, winner: int, bootstrap: Bootstrap, picks: np.ndarray | None, stability: float
) -> Estimate:
    """The winner's merit. With each resample's own `picks`, it is corrected for the picking.

    Each resample's pick is scored on the rows that the resample left out (Tsamardinos et al.
    2018, doi:10.1007/s10994-018-5714-4). Taking the difference from the winner on the same rows
    removes the resampling noise, so that a lone candidate is not corrected at all.
    """
    plain = float(draws.plain[winner])
    below, above = bootstrap.margins(draws[[winner]])
    optimism = 0.0
    if picks is not None:
        left_out = draws.outside[np.arange(len(picks)), picks]
        pairs = defined(np.column_stack([left_out, draws.outside[:, winner]]) - plain)
        optimism = max(0.0, float(np.mean(pairs[:, 1] - pairs[:, 0])))
        lowest, highest = np.quantile(pairs[:, 0], [0.025, 0.975]) + optimism
        below, above = max(below, -lowest), max(above, highest)
        # The less the folds agree, the less they say of the one subset that is delivered.
        below, above = np.array([below, above]) * np.sqrt(2 - np.clip(stability, 0, 1))
    value = plain - optimism
    return Estimate(value, value - below, value + above, optimism)


def corrected_gain(gains: Gains, winner: int, optimism: float) -> dict[str, float | str]:
    """The winner's gain less its optimism. A simultaneous interval already allows for picking."""
    gain = float(gains.value[winner] - optimism)
    low, high = min(float(gains.low[winner]), gain), float(gains.high[winner])
    return {"gain": gain, "low": low, "high": high, "verdict": verdict(low, high)}


def _first_best(merits: np.ndarray, preference: np.ndarray) -> np.ndarray:
    merits = np.nan_to_num(merits[:, preference], nan=-np.inf, neginf=-np.inf)
    top = merits.max(axis=1, keepdims=True)
    return preference[(merits >= top - _ROUNDING * np.abs(top)).argmax(axis=1)]

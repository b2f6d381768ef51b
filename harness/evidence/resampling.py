"""A paired bootstrap of a table of predictions."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import ndtri, stdtrit

from harness.data.columns import blocks
from harness.data.target import Target
from harness.evidence.metrics import Metric, Tally

RESAMPLES = 1000
# More units than this are dealt into as many bundles at random. Sums of independent units are
# independent, so the bootstrap stays valid, and its cost stops growing with the rows.
_MOST_UNITS = 1000


@dataclass(frozen=True)
class ScoredRows:
    """The held-out rows of all folds, in the order of a table of predictions."""

    row: np.ndarray
    fold: np.ndarray
    unit: np.ndarray
    stratum: np.ndarray
    target: Target

    @property
    def tally(self) -> Tally:
        return Tally(self.target, None, self.stratum)


@dataclass(frozen=True)
class Draws:
    """Merits (higher is better) of some candidates: on all rows, and in and out of each resample."""

    plain: np.ndarray
    inside: np.ndarray
    outside: np.ndarray

    def __getitem__(self, candidates: Any) -> "Draws":
        return Draws(
            self.plain[candidates], self.inside[:, candidates], self.outside[:, candidates]
        )

    @classmethod
    def join(cls, parts: Sequence["Draws"]) -> Self:
        fields = zip(*((each.plain, each.inside, each.outside) for each in parts), strict=True)
        return cls(*(np.concatenate(field, axis=-1) for field in fields))

    def mean(self) -> "Draws":
        fields = (self.plain, self.inside, self.outside)
        return Draws(*(field.mean(axis=-1, keepdims=True) for field in fields))

    def at_least(self, floor: float) -> "Draws":
        if self.plain[0] > floor + 1e-12:
            return self
        return Draws(
            *(np.full_like(each, floor) for each in (self.plain, self.inside, self.outside))
        )


class Bootstrap:
    """The same resamples for every table of predictions on `rows`."""

    def __init__(self, metric: Metric, rows: ScoredRows) -> None:
        self.metric, self.rows = metric, rows
        unit, units = rows.unit, int(rows.unit.max()) + 1
        if units > _MOST_UNITS:
            unit = np.random.default_rng(0).permutation(units)[unit] % _MOST_UNITS
        self._tally = Tally(rows.target, unit, rows.stratum)
        self._weights = _weights(self._tally.n_units)

    def draws(self, predictions: Sequence[np.ndarray]) -> Draws:
        parts = blocks(len(predictions), predictions[0].size, cells=1 << 21)
        return Draws.join([self._draw(np.asarray(predictions[part])) for part in parts])

    def _draw(self, predictions: np.ndarray) -> Draws:
        sums = self.metric.sums(self._tally, predictions)
        merits = self.metric.merit(tuple(np.tensordot(self._weights, s, (1, 1)) for s in sums))
        return Draws(merits[0], merits[1 : RESAMPLES + 1], merits[RESAMPLES + 1 :])

    @functools.cached_property
    def widening(self) -> float:
        """How much wider than the bootstrap's own an honest interval is."""
        units = self._tally.n_units
        factor = np.sqrt(units / max(1, units - 1))
        freedom = units - 1.0
        if self.rows.target.n_classes and self.metric.name != "accuracy":
            # Such a score is a mean over classes, as uncertain as its rarest ones (Welch's rule).
            counts = np.count_nonzero(self._tally.class_rows[0], axis=0)
            counts = np.maximum(counts[counts > 0], 2)
            rarity = (1 / counts).sum() ** 2 / (1 / counts**2 / (counts - 1)).sum()
            freedom = min(freedom, rarity)
        if self.metric.judges_order and self.rows.fold.max() > 0:
            # Folds share training rows, which ties their ranks and labels together.
            factor *= np.sqrt(2)
        return float(factor * stdtrit(max(1.0, freedom), 0.975) / ndtri(0.975))


@functools.lru_cache(maxsize=2)
def _weights(units: int) -> np.ndarray:
    """How often each unit counts: once; in each resample; and in what each resample left out."""
    drawn = np.random.default_rng(0).integers(units, size=(RESAMPLES, units))
    drawn += units * np.arange(RESAMPLES)[:, None]
    counts = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape)
    return np.vstack([np.ones(units), counts, counts == 0])

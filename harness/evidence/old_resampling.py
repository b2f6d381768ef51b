"""A paired bootstrap of a table of predictions."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import ndtri, stdtrit

from harness.data.columns import blocks
from harness.evidence.metrics import Metric, Tally
from harness.evidence.resampling import ScoredRows

RESAMPLES = 1000
# More units than this are dealt into as many bundles at random. Sums of independent units are
# independent, so the bootstrap stays valid, and its cost stops growing with the rows.
_MAX_UNITS = 1000


@dataclass(frozen=True)
class Draws:
    """Candidates' merits (higher is better): on all rows, and in and out of each resample."""

    plain: np.ndarray
    inside: np.ndarray
    outside: np.ndarray
    without: np.ndarray  # with each unit in turn left out

    def __getitem__(self, candidates: Any) -> "Draws":
        return self._mapped(lambda merits: merits[..., candidates])

    @classmethod
    def join(cls, parts: Sequence["Draws"]) -> Self:
        fields = zip(*(vars(each).values() for each in parts), strict=True)
        return cls(*(np.concatenate(field, axis=-1) for field in fields))

    def mean(self) -> "Draws":
        return self._mapped(lambda merits: merits.mean(axis=-1, keepdims=True))

    def at_least(self, floor: float) -> "Draws":
        if self.plain[0] > floor + 1e-12:
            return self
        return self._mapped(lambda merits: np.full_like(merits, floor))

    def _mapped(self, function: Callable[[np.ndarray], np.ndarray]) -> "Draws":
        return Draws(*map(function, vars(self).values()))


class Bootstrap:
    """The same resamples for every table of predictions on `rows`."""

    def __init__(self, metric: Metric, rows: ScoredRows) -> None:
        self.metric, self.rows = metric, rows
        unit, units = rows.unit, int(rows.unit.max()) + 1
        if units > _MAX_UNITS:
            unit = np.random.default_rng(0).permutation(units)[unit] % _MAX_UNITS
        self._tally = Tally(rows.target, unit, rows.stratum)
        self._weights = _weights(self._tally.n_units)

    def draws(self, predictions: Sequence[np.ndarray]) -> Draws:
        parts = blocks(len(predictions), predictions[0].size, cells=1 << 21)
        return Draws.join([self._draw(np.asarray(predictions[part])) for part in parts])

    def _draw(self, predictions: np.ndarray) -> Draws:
        sums = self.metric.sums(self._tally, predictions)
        merits = self.metric.signed_score(
            tuple(np.tensordot(self._weights, s, (1, 1)) for s in sums)
        )
        without = self.metric.signed_score(tuple(s.sum(axis=1, keepdims=True) - s for s in sums)).T
        return Draws(merits[0], merits[1 : RESAMPLES + 1], merits[RESAMPLES + 1 :], without)

    def margins(self, candidate: Draws) -> np.ndarray:
        """How far below and above one candidate's merit its true merit may lie, at 95%."""
        errors = defined(candidate.inside - candidate.plain)
        margins = self.widening * np.abs(np.quantile(errors, [0.025, 0.975]))
        influence = np.nan_to_num(candidate.plain - candidate.without[:, 0])
        influence -= influence.mean()
        if self.metric.judges_labels or self.metric.judges_ranks:
            # No error among n rows leaves room for a rate of 3/n, though no resample shows one.
            margins[0] = max(margins[0], 3 / (len(self._class_units) * self._class_units.min()))
        elif influence.any():
            margins = np.maximum(margins, self._studentised(influence))
        if self.metric.name in ("rmse", "r2"):
            # Squares have long tails: leave room for unseen rows as bad as the worst one seen.
            margins[0] -= 2 * influence.min()
        if self.rows.in_time and influence.any():
            margins *= _persistence(influence)
        return margins

    def _studentised(self, influence: np.ndarray) -> np.ndarray:
        """With skewed losses, a sample that lacks the large ones also understates their spread."""
        weights = self._weights[1 : RESAMPLES + 1]
        shifts, squares = weights @ influence, weights @ influence**2
        variances = np.maximum(squares - shifts**2 / len(influence), 1e-2 * influence @ influence)
        upper, lower = np.quantile(shifts / np.sqrt(variances), [0.975, 0.025])
        return np.array([upper, -lower]) * np.linalg.norm(influence)

    @functools.cached_property
    def _class_units(self) -> np.ndarray:
        """How many units hold each class that occurs."""
        counts = np.count_nonzero(self._tally.class_rows[0], axis=0)
        return counts[counts > 0]

    @functools.cached_property
    def luck(self) -> float:
        """The gain in AUC that ranking at random can give, where each unit is of one class.

        A few rare rows may all rank high by chance, and then no resample shows any spread.
        """
        if self.metric.name != "roc_auc":
            return 0.0
        held = Tally(self.rows.target, self.rows.unit).class_rows[0] > 0
        members = held.sum(axis=0)[held.any(axis=0)]
        units = members.sum()
        if units > held.any(axis=1).sum() or len(members) < 2:
            return 0.0
        variances = (units + 1) / (12 * members * (units - members))  # Mann and Whitney's
        spread = np.sqrt(variances.mean() / (1 if len(members) == 2 else len(members)))
        # Stricter than 95%, since several candidates have their try.
        return float(ndtri(0.99) * self._fold_sharing * spread)

    @property
    def _fold_sharing(self) -> float:
        """Folds share training rows, which ties their ranks and labels together."""
        return (
            np.sqrt(2)
            if (self.metric.judges_labels or self.metric.judges_ranks) and self.rows.fold.max() > 0
            else 1.0
        )

    @functools.cached_property
    def widening(self) -> float:
        """How much wider than the bootstrap's own an honest interval is."""
        units = self._tally.n_units
        factor = np.sqrt(units / max(1, units - 1)) * self._fold_sharing
        freedom = units - 1.0
        if self.rows.target.n_classes and self.metric.name != "accuracy":
            # Such a score is a mean over classes, as uncertain as its rarest ones (Welch's rule).
            # Those few rows also train the other folds, so they count half.
            counts = np.maximum(self._class_units, 2)
            rarity = (1 / counts).sum() ** 2 / (1 / counts**2 / (counts - 1)).sum()
            freedom = min(freedom, rarity / 2)
        if self.metric.name == "roc_auc" and not self.rows.in_time:
            # Each stratum beyond the first spends a unit of each class on its own level.
            freedom = min(freedom, (units - 2 * self.rows.stratum.max()) / 2)
        return float(factor * stdtrit(max(1.0, freedom), 0.975) / ndtri(0.975))


def defined(values: np.ndarray) -> np.ndarray:
    """Without the resamples that lack what the metric needs, such as a class."""
    whole = values[np.isfinite(values).all(axis=1)]
    return whole if len(whole) else np.zeros((1, values.shape[1]))


def _persistence(influence: np.ndarray) -> float:
    """How much wider an interval must be where each block of time resembles the one before."""
    rho = influence[1:] @ influence[:-1] / (influence @ influence)
    rho = np.clip(rho + (1 + 3 * rho) / len(influence), 0.0, 0.8)  # Kendall's correction of bias
    return float(np.sqrt((1 + rho) / (1 - rho)))


@functools.lru_cache(maxsize=2)
def _weights(units: int) -> np.ndarray:
    """How often each unit counts: once; in each resample; and in what each resample left out."""
    drawn = np.random.default_rng(0).integers(units, size=(RESAMPLES, units))
    drawn += units * np.arange(RESAMPLES)[:, None]
    counts = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape)
    return np.vstack([np.ones(units), counts, counts == 0])

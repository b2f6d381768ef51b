"""A paired bootstrap of a table of predictions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from harness.data.columns import blocks
from harness.data.folds import Rows, Split
from harness.data.target import Target
from harness.evidence.metrics import Metric, Tally, with_decisions
from harness.evidence.metrics.base import Sums

RESAMPLES = 1000


@dataclass(frozen=True)
class ScoredRows:
    """The held-out rows of all folds, in the order of a table of predictions."""

    row: np.ndarray
    fold: np.ndarray
    unit: np.ndarray
    stratum: np.ndarray
    target: Target
    in_time: bool = False  # the units are blocks of time, in order

    @classmethod
    def of(cls, target: Target, rows: Rows, splits: Sequence[Split], repeats: int) -> Self:
        row = np.concatenate([split.test for split in splits])
        fold = np.repeat(np.arange(len(splits)), [len(split.test) for split in splits])
        # Under groups or time the folds' predictions differ in level, so ranks stay within each.
        stratum = fold * repeats // len(splits) if rows.scheme == "shuffled" else fold
        unit = rows.resampling_units(row)
        return cls(row, fold, unit, stratum, target.take(row), rows.scheme == "time")

    @property
    def tally(self) -> Tally:
        return Tally(self.target, None, self.stratum)

    @cached_property
    def folds(self) -> int:
        """In one repeat."""
        return round((self.fold.max() + 1) * len(np.unique(self.row)) / len(self.row))

    @property
    def train_each_other(self) -> bool:
        """Whether of two scored rows each can have trained the model that scored the other."""
        return bool(self.fold.max() > 0) and not self.in_time


@dataclass(frozen=True)
class Draws:
    """Signed scores (higher is better), with a last axis of candidates."""

    plain: np.ndarray  # on all rows
    inside: np.ndarray  # on each resample
    outside: np.ndarray  # on the rows that each resample left out
    without: np.ndarray  # with each unit in turn left out

    def __getitem__(self, candidates: Any) -> "Draws":
        return self._mapped(lambda scores: scores[..., candidates])

    def __sub__(self, other: "Draws") -> "Draws":
        return Draws(*map(np.subtract, vars(self).values(), vars(other).values()))

    @classmethod
    def join(cls, parts: Sequence["Draws"]) -> Self:
        fields = zip(*(vars(each).values() for each in parts), strict=True)
        return cls(*(np.concatenate(field, axis=-1) for field in fields))

    @property
    def errors(self) -> np.ndarray:
        # A candidate without any score must not take the others' resamples with it.
        return defined(np.where(np.isfinite(self.plain), self.inside - self.plain, 0.0))

    @property
    def influence(self) -> np.ndarray:
        """How much each unit raises the score."""
        changes = np.nan_to_num(self.plain - self.without)
        return changes - changes.mean(axis=0)

    def mean(self) -> "Draws":
        return self._mapped(lambda scores: scores.mean(axis=-1, keepdims=True))

    def at_least(self, floor: float) -> "Draws":
        if self.plain[0] > floor + 1e-12:
            return self
        return self._mapped(lambda scores: np.full_like(scores, floor))

    def _mapped(self, function: Callable[[np.ndarray], np.ndarray]) -> "Draws":
        return Draws(*map(function, vars(self).values()))


class Bootstrap:
    """The same resamples for every table of predictions on `rows`."""

    def __init__(self, metric: Metric, rows: ScoredRows) -> None:
        self.metric, self.rows = metric, rows
        rng, unit, units = np.random.default_rng(0), rows.unit, int(rows.unit.max()) + 1
        if units > metric.max_units:
            # Sums of independent units are independent, and the cost stops growing with the rows.
            order = np.arange(units) if rows.in_time else rng.permutation(units)
            unit, units = order[unit] * metric.max_units // units, metric.max_units
        self._bundle, self.units = unit, units
        self.tally = Tally(rows.target, unit, rows.stratum)
        drawn = rng.integers(units, size=(RESAMPLES, units)) + units * np.arange(RESAMPLES)[:, None]
        counts = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape)
        # How often each unit counts: once; in each resample; and in what each resample left out.
        self._weights = np.vstack([np.ones(units), counts, counts == 0])
        self.counts = self._weights[1 : RESAMPLES + 1]

    def sums(self, predictions: Sequence[np.ndarray]) -> Sums:
        widest = max(each.shape[-1] for each in predictions)
        alike = [p if p.shape[-1] == widest else with_decisions(p, 1.0) for p in predictions]
        return self.metric.sums(self.tally, np.asarray(alike))

    def draws(self, predictions: Sequence[np.ndarray]) -> Draws:
        parts = blocks(len(predictions), predictions[0].size, cells=1 << 21)
        return Draws.join([self.draws_of(self.sums(predictions[part])) for part in parts])

    def draws_of(self, sums: Sums) -> Draws:
        signed = self.metric.signed_score
        scores = signed(tuple(np.tensordot(self._weights, each, (1, 1)) for each in sums))
        without = signed(tuple(each.sum(axis=1, keepdims=True) - each for each in sums)).T
        return Draws(scores[0], scores[1 : RESAMPLES + 1], scores[RESAMPLES + 1 :], without)

    @cached_property
    def effective_units(self) -> float:
        """How many equal units would estimate a variance as well as these do.

        A unit with a share a of the score adds a variance in proportion to a², so Satterthwaite's
        rule gives (Σa²)² / Σa⁴. That is small with rare classes, unequal groups or uneven weights.
        """
        squares = self._shares(self._bundle) ** 2
        return float(squares.sum() ** 2 / (squares @ squares)) if squares.any() else 1.0

    @property
    def units_in_score(self) -> float:
        """How many units as influential as the most influential would make up the score."""
        return 1 / (self._shares(self.rows.unit).max() or 1.0)

    def _shares(self, unit: np.ndarray) -> np.ndarray:
        leverage = self.metric.leverage(self.rows.target)
        return np.bincount(unit, leverage / (leverage.sum() or 1.0))


def defined(values: np.ndarray) -> np.ndarray:
    """Without the resamples that lack what the metric needs, such as a class."""
    whole = values[np.isfinite(values).all(axis=1)]
    return whole if len(whole) else np.zeros((1, values.shape[1]))

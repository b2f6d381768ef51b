"""The rows that are tested: how many, with what responses, and which depend on each other."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse
from scipy.special import ndtri

from harness.data import encoding
from harness.data.folds import Rows
from harness.data.target import Counts, Survival, Target
from harness.needed.similarity import quantiles, unit_length

MAX_ROWS = 10_000
_MAX_CLASSES = 10
# With fewer units than this, a variance among them is too rough to be of use.
_MIN_UNITS = 20


@dataclass(frozen=True)
class Grouping:
    """Sums rows into units."""

    codes: np.ndarray

    @classmethod
    def of(cls, labels: np.ndarray) -> Self:
        return cls(np.unique(labels, return_inverse=True)[1])

    @cached_property
    def count(self) -> int:
        return int(self.codes.max()) + 1

    @cached_property
    def _matrix(self) -> sparse.csr_array:
        rows = len(self.codes)
        return sparse.csr_array((np.ones(rows), (self.codes, np.arange(rows))))

    def sums(self, vectors: np.ndarray) -> np.ndarray:
        """Vectors x units, from vectors x rows. Units of one row each keep the rows' order."""
        return vectors if self.count == len(self.codes) else (self._matrix @ vectors.T).T


@dataclass(frozen=True)
class Sample:
    """Every stratum has its own mean. Rows may depend on each other within any of the `units`."""

    rows: np.ndarray
    target: Target
    strata: Grouping
    units: list[Grouping]
    risk: np.ndarray | None = None  # for survival, the log hazard ratios of a first model

    @classmethod
    def of(cls, target: Target, rows: Rows, seed: int, most: int = MAX_ROWS) -> Self:
        taken = np.arange(len(rows.unit))
        if rows.scheme == "shuffled":
            taken = np.sort(np.unique(rows.unit, return_index=True)[1])
        if len(taken) > most:
            taken = taken[_thinned(target.take(taken), most, np.random.default_rng(seed))]
        unit = Grouping.of(rows.unit[taken])
        if rows.scheme != "time":
            return cls(taken, target.take(taken), Grouping(np.zeros(len(taken), int)), [unit])
        entity = None if rows.entity is None else Grouping.of(rows.entity[taken])
        return cls(taken, target.take(taken), *_in_time(unit, entity))

    def pooled(self) -> Self:
        return replace(self, strata=Grouping(np.zeros(len(self.rows), int)))

    @cached_property
    def size(self) -> int:
        return round(effective_size(self.target))

    @property
    def freedom(self) -> int:
        return self.size - self.strata.count

    @property
    def n_units(self) -> int:
        return min(each.count for each in self.units)

    @cached_property
    def root_weights(self) -> np.ndarray:
        return np.sqrt(self.target.row_weights / self.target.row_weights.mean())

    def standardised(self, vectors: np.ndarray) -> np.ndarray:
        """Centred in each stratum, weighted, and of length 1, or 0 if nothing is left."""
        weights = self.root_weights**2
        if self.strata.count == 1:
            means = (vectors @ weights / len(weights))[:, None]
        else:
            means = self.strata.sums(vectors * weights) / self.strata.sums(weights[None])
            means = means[:, self.strata.codes]
        centred = (vectors - means) * self.root_weights
        left, whole = (np.einsum("ij,ij->i", each, each) for each in (centred, vectors))
        centred[left <= 1e-20 * whole] = 0.0
        return unit_length(centred)

    def responses(self) -> list[np.ndarray]:
        """The forms in which the target can be modelled, each as responses x rows."""
        target, values = self.target, self.target.values
        if isinstance(target, Survival):
            return [_linearised(target, np.zeros(len(values)) if self.risk is None else self.risk)]
        if target.n_classes:
            return [encoding.responses(target, _MAX_CLASSES)]
        scaled = values[None] / (np.abs(values).max() or 1.0)
        if isinstance(target, Counts) and target.exposure is not None:
            # The rank of a rate depends on its exposure, even where its mean does not.
            return [scaled]
        return [scaled, ndtri(quantiles(scaled)[0])]

    def design_effects(self, vectors: np.ndarray, responses: np.ndarray) -> np.ndarray:
        """By what factor dependence raises the variance of each standardised vector's slope.

        The sandwich estimate sees any dependence, but is rough where units are few. Moulton's
        factor, 1 + (m - 1) times both intraclass correlations, is steady and sets a floor.
        """
        effects = np.ones(len(vectors))
        for units in (each for each in self.units if each.count < len(self.rows)):
            others = (np.bincount(units.codes) ** 2).sum() / len(self.rows) - 1
            ours, theirs = ((units.sums(v) ** 2).sum(axis=1) - 1 for v in (vectors, responses))
            effects = np.maximum(effects, 1 + ours.clip(0) * theirs.max() / others)
            leverage = units.sums(vectors**2)
            for response in responses:
                scores = units.sums(vectors * response)
                slopes = scores.sum(axis=1)
                errors = (scores - slopes[:, None] * leverage) ** 2 / (1 - leverage).clip(1e-8)
                usual = (1 - slopes**2).clip(1e-8) / self.freedom
                effects = np.maximum(effects, errors.sum(axis=1) / usual)
        return effects


def effective_size(target: Target, unit: np.ndarray | None = None) -> float:
    """Kish's effective number of rows under the weights, or of `unit`s with their rows' weights.

    An exposure makes a row more precise, not just more important, so it costs nothing here.
    """
    weights = target.row_weights
    if isinstance(target, Counts) and target.exposure is not None:
        weights = weights / target.exposure
    weights = (weights if unit is None else np.bincount(unit, weights)) / weights.max()
    return float(weights.sum() ** 2 / (weights @ weights))


def _linearised(target: Survival, risk: np.ndarray) -> np.ndarray:
    """The risk, plus its martingale residuals in the same units, with Breslow's baseline.

    The residuals of a right model have mean 0 whatever decides the censoring. Those of no model do
    not, and would make a column that only shortens the follow-up look needed.
    """
    step, weights = np.unique(target.values, return_inverse=True)[1], target.row_weights
    hazard_ratio = np.exp((risk - risk.mean()).clip(-30, 30))
    at_risk = np.cumsum(np.bincount(step, weights * hazard_ratio)[::-1])[::-1]
    baseline = np.cumsum(np.bincount(step, weights * target.event) / at_risk)
    return (target.event - baseline[step] * hazard_ratio + target.event.mean() * risk)[None]


def _thinned(target: Target, count: int, rng: np.random.Generator) -> np.ndarray:
    """`count` rows, shared equally among classes as far as they go.

    Sampling by class alone leaves a column that is not needed, not needed.
    """
    order = rng.permutation(len(target.values))
    if target.n_classes:
        order = order[np.argsort(target.values[order], kind="stable")]
        classes = target.values[order]
        place_in_class = np.arange(len(order)) - np.searchsorted(classes, classes)
        order = order[np.argsort(place_in_class, kind="stable")]
    return np.sort(order[:count])


def _in_time(stamps: Grouping, entity: Grouping | None) -> tuple[Grouping, list[Grouping]]:
    """Strata and units. Periods and entities each get their own means, or count as units.

    Even random walks, less their mean in a stretch of time, are independent among stretches.
    """
    rows = len(stamps.codes)
    count = max(1, min(round(np.sqrt(rows)), stamps.count // 4))
    stretches = Grouping(stamps.codes * count // stamps.count)
    across = entity or Grouping(np.arange(rows))
    if count < min(_MIN_UNITS, across.count) and rows >= 2 * stamps.count:
        return stamps, [across]
    if entity is None:
        return stretches, [stretches]
    if entity.count >= _MIN_UNITS:
        return stretches, [stretches, entity]
    return Grouping.of(stretches.codes * entity.count + entity.codes), [stretches]

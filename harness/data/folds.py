"""Which rows belong together, and the splits that respect it."""

from dataclasses import dataclass, replace
from math import isqrt
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from sklearn.model_selection import RepeatedKFold, RepeatedStratifiedKFold, train_test_split

from harness.data.target import Target
from harness.errors import InputError

# The default five forward folds need six periods. A shorter panel is split by entity instead.
MIN_PANEL_PERIODS = 6
_MIN_BLOCKS = 5


class Split(NamedTuple):
    train: np.ndarray
    test: np.ndarray


@dataclass(frozen=True)
class Rows:
    """Rows of one `unit` (a group, a timestamp, the duplicates of a row) are never split apart.

    `unit` counts from 0 without gaps, in time order under the scheme `time`. There, `entity` says
    whose row it is, if groups were given too. Wherever a time was given, `period` is its place on
    an even grid, on which a missing day leaves a gap.
    """

    scheme: str  # shuffled, groups or time
    unit: np.ndarray
    entity: np.ndarray | None = None
    period: np.ndarray | None = None

    @classmethod
    def of(cls, count: int, groups: Any = None, time: Any = None, copies: Any = None) -> Self:
        for name, labels in (("groups", groups), ("time", time), ("copies", copies)):
            if labels is not None and len(labels) != count:
                raise InputError(f"{name} has {len(labels)} values for {count} rows.")
        if time is not None:
            return cls._in_time(pd.Series(time).reset_index(drop=True), groups, copies)
        if groups is None:
            return cls("shuffled", np.arange(count) if copies is None else _codes(copies))
        if copies is None:
            return cls("groups", _codes(groups))
        links = coo_array(
            (np.ones(count), (_codes(groups), count + _codes(copies))), [2 * count] * 2
        )
        return cls("groups", _codes(connected_components(links, directed=False)[1][_codes(groups)]))

    @classmethod
    def _in_time(cls, time: pd.Series, groups: Any, copies: Any) -> Self:
        if time.hasnans:
            raise InputError("time has blanks. Fill them, or leave out those rows.")
        if groups is not None and time.nunique() < MIN_PANEL_PERIODS:
            return replace(cls.of(len(time), groups, None, copies), period=_periods(time))
        unit, period = _codes(time), _periods(time)
        if copies is not None:
            # A later duplicate would be scored by a model that has seen it, so it joins the first.
            first = pd.Series(unit).groupby(_codes(copies)).transform("idxmin").to_numpy()
            unit, period = _codes(unit[first]), period[first]
        return cls("time", unit, None if groups is None else _codes(groups), period)

    @property
    def n_units(self) -> int:
        return int(self.unit.max()) + 1

    @property
    def most_folds(self) -> int:
        return self.n_units - (self.scheme == "time")

    def take(self, rows: np.ndarray) -> "Rows":
        entity = None if self.entity is None else _renumbered(self.entity[rows])
        period = None if self.period is None else self.period[rows]
        return Rows(self.scheme, _renumbered(self.unit[rows]), entity, period)

    def folds(self, target: Target, count: int, seed: int, repeats: int = 1) -> list[Split]:
        """`count` folds for each repeat. Time has one order, so it is never repeated."""
        if count > self.most_folds or count < 2 - (self.scheme == "time"):
            what = {"shuffled": "distinct rows", "groups": "groups", "time": "timestamps"}
            raise InputError(
                f"validation.folds={count} needs more than the {self.n_units} {what[self.scheme]} "
                "that there are. Use fewer folds, or set dataset.groups=null dataset.time=null."
            )
        if self.scheme == "time":
            block = self._time_blocks(count + 1)
            return [_split(block < at, block == at) for at in range(1, count + 1)]
        # scikit-learn warns of rare classes, which the run reports itself. Dealing spreads them.
        sizes = np.bincount(target.values) if target.n_classes else np.array([count])
        if self.n_units == len(self.unit) and sizes[sizes > 0].min() >= count:
            return _plain_folds(target, count, seed, repeats)
        rng = np.random.default_rng(seed)
        dealt = [self._deal(target, count, rng) for _ in range(repeats)]
        return [_split(fold != at, fold == at) for fold in dealt for at in range(count)]

    def inner_folds(self, target: Target, count: int, seed: int) -> list[Split]:
        """As many folds as the rows allow, up to `count`."""
        return self.folds(target, max(1, min(count, self.most_folds)), seed)

    def holdout(self, target: Target, test_size: float, seed: int) -> Split:
        count = len(self.unit)
        if self.scheme == "time":
            held = test_size if test_size >= 1 else np.ceil(test_size * count)
            first = max(1, np.sort(self.unit)[max(0, count - int(held))])
            return _split(self.unit < first, self.unit >= first)
        if self.scheme == "groups":
            share = test_size / count if test_size >= 1 else test_size
            held = np.isin(self.unit, _drawn(self._unit_classes(target), share, seed))
            return _split(~held, held)
        held = np.zeros(count, bool)
        held[
            _drawn(target.values if target.n_classes else np.zeros(count, int), test_size, seed)
        ] = 1
        # Duplicates follow their first row to one side.
        held = held[np.unique(self.unit, return_index=True)[1]][self.unit]
        return _split(~held, held)

    def resampling_units(self, rows: np.ndarray) -> np.ndarray:
        """For each of `rows`, the unit that a bootstrap draws it with.

        In time these are blocks of whole periods, so that a shock to all entities stays in one
        unit. Their number is the root of the periods': more entities do not make time longer.
        """
        scored = self.take(rows)
        if self.scheme != "time":
            return scored.unit
        return scored._time_blocks(min(scored.n_units, max(_MIN_BLOCKS, isqrt(scored.n_units))))

    def _time_blocks(self, count: int) -> np.ndarray:
        """Each row's block, among `count` of about equal size that no timestamp straddles."""
        ends = np.cumsum(np.bincount(self.unit))
        steps = np.arange(1, count)
        cuts = np.searchsorted(ends, len(self.unit) * steps / count) + 1
        cuts = np.minimum(np.maximum.accumulate(cuts - steps), self.n_units - count) + steps
        return np.searchsorted(cuts, self.unit, side="right")

    def _unit_classes(self, target: Target) -> np.ndarray:
        """The rarest class in each unit: that is the one to spread over the folds."""
        classes = np.zeros(self.n_units, np.intp)
        if target.n_classes:
            for code in np.argsort(-np.bincount(target.values), kind="stable"):
                classes[self.unit[target.values == code]] = code
        return classes

    def _deal(self, target: Target, count: int, rng: np.random.Generator) -> np.ndarray:
        """Deal units to folds like cards, by class and rough size, so that folds are alike."""
        size_band = np.log2(np.bincount(self.unit)).astype(int)
        order = np.lexsort((rng.random(self.n_units), -size_band, self._unit_classes(target)))
        fold = np.empty(self.n_units, np.intp)
        fold[order] = np.arange(self.n_units) % count
        return fold[self.unit]


def _plain_folds(target: Target, count: int, seed: int, repeats: int) -> list[Split]:
    splitter = RepeatedStratifiedKFold if target.n_classes else RepeatedKFold
    splits = splitter(n_splits=count, n_repeats=repeats, random_state=seed)
    return [Split(*each) for each in splits.split(target.values, target.values)]


def _drawn(classes: np.ndarray, test_size: float, seed: int) -> np.ndarray:
    """The test part of `train_test_split`, stratified where the classes allow it."""
    counts = np.bincount(classes)
    # A class of one cannot be split, and is of more use in training.
    eligible = np.flatnonzero(counts[classes] > 1) if counts.max() > 1 else np.arange(len(classes))
    held = test_size if test_size >= 1 else np.ceil(test_size * len(eligible))
    if held >= len(eligible):
        raise InputError(f"validation.test_size={test_size} leaves nothing to train on. Lower it.")
    stratified = 1 < np.count_nonzero(counts > 1) <= min(held, len(eligible) - held)
    strata = classes[eligible] if stratified else None
    return train_test_split(eligible, test_size=int(held), random_state=seed, stratify=strata)[1]


def _codes(labels: Any) -> np.ndarray:
    return pd.factorize(pd.Series(labels), sort=True, use_na_sentinel=False)[0]


def _renumbered(codes: np.ndarray) -> np.ndarray:
    return (np.cumsum(np.bincount(codes) > 0) - 1)[codes]


def _periods(time: pd.Series) -> np.ndarray:
    """Each time as a whole number of steps from the first, so that seasons have a fixed length."""
    codes, distinct = pd.factorize(time, sort=True)
    if distinct.dtype.kind not in "iufM" or len(distinct) < 2:
        return codes
    is_date = distinct.dtype.kind == "M"
    elapsed = (distinct - distinct[0]).total_seconds() if is_date else distinct - distinct[0]
    gaps = np.diff(elapsed.to_numpy(float))
    steps = gaps / np.quantile(gaps, 0.5, method="lower")
    # Months differ in length by a tenth. Events at odd moments are counted by the clock.
    if is_date and np.mean(np.abs(steps - steps.round().clip(1)) > 0.15) > 0.1:
        tick = next((each for each in (1, 60, 3600) if each >= gaps.mean()), 86400)
        midnight = distinct[0].normalize()
        return ((distinct - midnight).total_seconds().to_numpy() // tick).astype(np.intp)[codes]
    return np.append(0, np.cumsum(steps.round().clip(1, len(distinct)))).astype(np.intp)[codes]


def _split(train: np.ndarray, test: np.ndarray) -> Split:
    return Split(np.flatnonzero(train), np.flatnonzero(test))

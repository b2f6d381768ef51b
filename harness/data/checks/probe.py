"""The part of a table that the tests for dependent rows read, so that any size is cheap."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from math import isqrt

import numpy as np
import pandas as pd

from harness.data.checks.likeness import as_numbers, ranks_of
from harness.data.checks.times import is_date, is_year

MAX_ROWS = 10_000
_MAX_WITNESSES = 40
_EDGE = 60


@dataclass(frozen=True)
class Probe:
    """`frame` has every column but the target. The `unusable` ones are no features."""

    frame: pd.DataFrame
    y: pd.Series | None
    unusable: Collection[str]
    clocks: Collection[str]
    duplicates: np.ndarray | None
    _codes: dict[str, tuple[np.ndarray, int]] = field(default_factory=dict)

    @cached_property
    def columns(self) -> dict[str, pd.Series]:
        """Possible keys. A wide table has them at its edges, unless they are dates or text."""
        width = self.frame.shape[1]
        typed = np.flatnonzero([dtype.kind != "f" for dtype in self.frame.dtypes])[:_EDGE]
        edges = np.r_[: min(_EDGE, width), max(0, width - _EDGE) : width]
        return {name: self.frame[name] for name in self.frame.columns[np.union1d(edges, typed)]}

    @cached_property
    def distinct(self) -> np.ndarray:
        """The rows that repeat no earlier one."""
        if self.duplicates is None:
            return np.arange(len(self.frame))
        return np.sort(np.unique(self.duplicates, return_index=True)[1])

    @cached_property
    def target(self) -> pd.Series:
        return pd.Series(np.zeros(len(self.frame))) if self.y is None else self.y

    @cached_property
    def calendars(self) -> set[str]:
        # Years are the smallest numbers that can be a calendar.
        large = [name for name, each in self.sample.items() if np.fmax.reduce(each) >= 1700]
        dates = [name for name, each in self.columns.items() if each.dtype.kind == "M"]
        return {n for n in (*large, *dates) if is_date(self.columns[n]) or is_year(self.columns[n])}

    @cached_property
    def sample(self) -> dict[str, np.ndarray]:
        """The possible keys on 10√n random rows: about 50 ties, if values come in pairs."""
        count = len(self.frame)
        rows = np.random.default_rng(0).choice(count, min(count, 10 * isqrt(count)), replace=False)
        return {name: as_numbers(each.iloc[rows]) for name, each in self.columns.items()}

    @cached_property
    def repeating(self) -> list[str]:
        """Possible keys with many ties."""
        found = []
        for name, values in self.sample.items():
            known = values[~np.isnan(values)]
            ties = len(known) - len(pd.unique(known))
            if len(values) ** 2 / (20 * len(self.frame)) <= ties < len(known) - 1:
                found.append(name)
        return found

    @cached_property
    def labels(self) -> set[str]:
        """Possible keys that hold text or whole numbers."""
        whole = {name for name, each in self.sample.items() if not (each % 1 > 0).any()}
        return {name for name in whole if self.columns[name].dtype.kind != "M"}

    def followers(self, name: str) -> int:
        """How many other columns agree wherever this one does, in the sample."""
        order = np.argsort(self.sample[name])
        tied = np.flatnonzero(np.diff(self.sample[name][order]) == 0)[:50]
        one, other = order[tied], order[tied + 1]
        return sum(np.array_equal(each[one], each[other]) for each in self.sample.values()) - 1

    @cached_property
    def witnesses(self) -> list[str]:
        """Features from all over the table, whose values show what the rows have in common."""
        names = [name for name in self.frame.columns.tolist() if name not in self.unusable]
        spaced = np.linspace(0, len(names) - 1, min(len(names), _MAX_WITNESSES))
        return [names[at] for at in spaced.round().astype(int)]

    def codes(self, name: str) -> np.ndarray:
        """Each row's value, numbered in order; -1 for a blank."""
        if name not in self._codes:
            codes, levels = pd.factorize(self.frame[name], sort=True)
            self._codes[name] = codes.astype(np.min_scalar_type(-len(levels) - 1)), len(levels)
        return self._codes[name][0]

    def levels(self, name: str) -> int:
        self.codes(name)
        return self._codes[name][1]

    def ranks(self, rows: np.ndarray, names: list[str]) -> np.ndarray:
        """Of the target, and then of the witnesses `names`."""
        if len(self.frame) > MAX_ROWS:
            return self._ranked(rows, names)
        columns = np.array([0, *(1 + self.witnesses.index(name) for name in names)])
        ranks = self._all_ranks[np.ix_(rows, columns)]
        if len(rows) == len(self.frame):
            return ranks
        spread = ranks.std(axis=0)
        return (ranks - ranks.mean(axis=0)) / np.where(spread > 1e-9, spread, np.inf)

    @cached_property
    def _all_ranks(self) -> np.ndarray:
        return self._ranked(np.arange(len(self.frame)), self.witnesses)

    def _ranked(self, rows: np.ndarray, names: list[str]) -> np.ndarray:
        return ranks_of([self.target.iloc[rows], *(self.frame[name].iloc[rows] for name in names)])

"""Which columns of a prepared matrix make up each feature."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from harness.data.columns import mask_of

CONSTANT = "constant"


@dataclass(frozen=True)
class Layout:
    """A feature is one number, one full set of indicators, or a mix (see `is_mixed`)."""

    names: np.ndarray
    categorical: np.ndarray
    widths: np.ndarray
    unusable: np.ndarray  # why a feature cannot be chosen, or ""
    # For each column. None if every categorical feature is indicators, and no other has any.
    roles: np.ndarray | None = None
    reads: Mapping[str, Sequence[str]] | None = None  # raw columns of bundles and derived features
    bundles: frozenset[str] = frozenset()

    # A set of indicators starts with a FIRST_LEVEL, so that sets side by side can be counted.
    NUMBER, ENCODING, BLANK, FIRST_LEVEL, LEVEL = range(5)

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def starts(self) -> np.ndarray:
        return np.cumsum(self.widths) - self.widths

    @cached_property
    def owner(self) -> np.ndarray:
        return np.repeat(np.arange(len(self)), self.widths)

    @cached_property
    def is_indicator(self) -> np.ndarray:
        """The 0/1 columns of levels and blanks. In a native matrix, the numbered levels."""
        return self.categorical[self.owner] if self.roles is None else self.roles >= self.BLANK

    @cached_property
    def is_encoding(self) -> np.ndarray:
        """The columns that hold a level's effect on the target."""
        if self.roles is None:
            return np.zeros(len(self.owner), bool)
        return self.roles == self.ENCODING

    @cached_property
    def is_mixed(self) -> np.ndarray:
        """Features of several columns that are not just the indicators of one column's levels."""
        return (self.widths > 1) & ~(self.categorical & self.is_indicator[self.starts])

    @cached_property
    def is_number(self) -> np.ndarray:
        """Features that are one numeric column, which comes first, and perhaps its blanks' flag."""
        if self.roles is None:
            return ~self.categorical
        return (self.total(self.roles != self.BLANK) == 1) & (
            self.roles[self.starts] == self.NUMBER
        )

    @cached_property
    def is_blank_flag(self) -> np.ndarray:
        return np.zeros(len(self.owner), bool) if self.roles is None else self.roles == self.BLANK

    @cached_property
    def freedom(self) -> np.ndarray:
        """Each feature's columns, less one for each set of indicators, which adds up to 1."""
        sets = (
            self.categorical if self.roles is None else self.total(self.roles == self.FIRST_LEVEL)
        )
        return np.maximum(1, self.widths - sets)

    @cached_property
    def members(self) -> list[Sequence[str]]:
        """The raw columns that each feature reads."""
        return [(self.reads or {}).get(name, [name]) for name in self.names]

    @cached_property
    def usable(self) -> np.ndarray:
        return np.flatnonzero(self.unusable == "")

    @cached_property
    def parts(self) -> "Layout":
        """The same columns with mixed features split into single columns and sets of indicators."""
        if self.roles is None or not self.is_mixed.any():
            return self
        starts = np.flatnonzero(self.roles != self.LEVEL)
        owner, is_set = self.owner[starts], self.roles[starts] == self.FIRST_LEVEL
        widths = np.diff(starts, append=len(self.roles))
        return Layout(self.names[owner], is_set, widths, self.unusable[owner], self.roles)

    def best(self, by_part: np.ndarray) -> np.ndarray:
        """Each feature's greatest value among those of its `parts`."""
        return np.maximum.reduceat(by_part, self.parts.owner[self.starts])

    def holding(self, names: Collection[str]) -> np.ndarray:
        """Which features have one of `names`, or are a bundle with one as a member."""
        names = set(names)
        for name, read in (self.reads or {}).items():
            if name in self.bundles and not names.isdisjoint(read):
                names.add(name)
        return np.array([name in names for name in self.names.tolist()], bool)

    def mask_of(self, wanted: Sequence[str | int] | str | None) -> np.ndarray:
        """The features given by name or position. A column in a bundle stands for the bundle."""
        if not self.bundles:
            return mask_of(wanted, self.names.tolist())
        known = [*self.names.tolist(), *(name for read in self.members for name in read)]
        return self.holding([known[at] for at in np.flatnonzero(mask_of(wanted, known))])

    def columns(self, features: Any) -> np.ndarray:
        features = np.asarray(features, dtype=np.intp)
        widths = self.widths[features]
        shift = self.starts[features] - (np.cumsum(widths) - widths)
        return np.repeat(shift, widths) + np.arange(widths.sum())

    def total(self, by_column: np.ndarray, axis: int = 0) -> np.ndarray:
        """Sum a quantity of columns into one of features."""
        if len(self.owner) == len(self):
            return by_column
        return np.add.reduceat(by_column, self.starts, axis=axis)

    def take(self, features: np.ndarray) -> "Layout":
        return replace(
            self,
            names=self.names[features],
            categorical=self.categorical[features],
            widths=self.widths[features],
            unusable=self.unusable[features],
            roles=None if self.roles is None else self.roles[self.columns(features)],
        )

    def as_native(self) -> "Layout":
        """One column for each feature, which must not be bundled yet."""
        roles = np.where(self.categorical, self.FIRST_LEVEL, self.NUMBER)
        return replace(self, widths=np.ones_like(self.widths), roles=roles)

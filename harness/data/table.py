"""A table whose numbers sit in one array, so that checks on wide tables need no column loop."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from pandas.api.internals import create_dataframe_from_blocks

from harness.data.columns import blocks
from harness.data.notes import Note

# Temporary arrays stay near this many cells, whatever the size of the table.
SLAB_CELLS = 2_000_000


@dataclass
class Table:
    """`numbers` has a column for every name; it is all NaN for the names in `others`."""

    names: list[str]
    numbers: np.ndarray
    others: dict[str, pd.Series]
    reading: dict[str, Any] = field(default_factory=dict)
    decisions: list[Note] = field(default_factory=list)
    warnings: list[Note] = field(default_factory=list)

    @classmethod
    def from_frame(cls, frame: pd.DataFrame, names: list[str]) -> Self:
        """A copy of `frame` under distinct `names`."""
        numeric = np.array([dtype.kind in "iuf" for dtype in frame.dtypes], dtype=bool)
        numbers = blank_numbers(*frame.shape)
        for slab in slabs(np.flatnonzero(numeric), len(frame)):
            numbers[:, slab] = frame.iloc[:, slab].to_numpy(dtype=float, na_value=np.nan)
        others = {
            names[position]: frame.iloc[:, position].reset_index(drop=True)
            for position in np.flatnonzero(~numeric)
        }
        return cls(names, numbers, others)

    def __len__(self) -> int:
        return len(self.numbers)

    @cached_property
    def positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.names)}

    def column(self, name: str) -> pd.Series:
        if name in self.others:
            return self.others[name].rename(name)
        return pd.Series(self.numbers[:, self.positions[name]], name=name)

    def set_column(self, name: str, values: pd.Series) -> None:
        numeric = values.dtype.kind == "f"
        self.numbers[:, self.positions[name]] = values if numeric else np.nan
        if numeric:
            self.others.pop(name, None)
        else:
            self.others[name] = values

    def take(self, rows: np.ndarray) -> Self:
        """The rows at these rising positions."""
        if not len(rows) or rows[-1] == len(rows) - 1:
            numbers = self.numbers[: len(rows)]
        else:
            numbers = self._gather(rows, np.arange(len(self.names)))
        others = {
            name: each.iloc[rows].reset_index(drop=True) for name, each in self.others.items()
        }
        return replace(self, numbers=numbers, others=others)

    def select(self, sources: dict[str, str]) -> Self:
        """A table whose columns are copies of their sources in this one."""
        numbers = self.numbers[:, [self.positions[source] for source in sources.values()]]
        others = {name: self.others[old] for name, old in sources.items() if old in self.others}
        return replace(self, names=list(sources), numbers=numbers, others=others)

    def frame(self, names: Sequence[str], rows: np.ndarray) -> pd.DataFrame:
        """A DataFrame indexed by `rows`, with all its numbers in one block."""
        places = [place for place, name in enumerate(names) if name not in self.others]
        columns = np.array([self.positions[names[place]] for place in places], dtype=int)
        parts: list[Any] = []
        if places:
            parts.append((self._gather(rows, columns).T, np.array(places)))
        for place, name in enumerate(names):
            if name in self.others:
                taken = self.others[name].iloc[rows]
                values = taken.to_numpy(copy=True)[None] if taken.dtype.kind == "M" else taken.array
                parts.append((values, np.array([place])))
        return create_dataframe_from_blocks(parts, pd.Index(rows), pd.Index(names, dtype="str"))

    def _gather(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        gathered = np.empty((len(rows), len(columns)), order="F")
        for slab in slabs(np.arange(len(columns) if len(rows) else 0), len(self)):
            gathered[:, slab] = self.numbers.T[columns[slab]].take(rows, axis=1).T
        return gathered


def blank_numbers(rows: int, columns: int) -> np.ndarray:
    return np.full((rows, columns), np.nan, order="F")


def slabs(columns: np.ndarray, rows: int) -> Iterator[np.ndarray]:
    """`columns` in runs that are small enough to copy."""
    return (columns[block] for block in blocks(len(columns), rows, SLAB_CELLS))


def clear_infinities(numbers: np.ndarray) -> None:
    for block in blocks(numbers.shape[1], len(numbers)):
        view = numbers[:, block]
        view[np.isinf(view)] = np.nan

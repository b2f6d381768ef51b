"""A table whose numbers sit in one array, so that checks on wide tables need no column loop."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from pandas.api.internals import create_dataframe_from_blocks

from harness.data.columns import blocks

# Temporary arrays stay near this many cells, whatever the size of the table.
SLAB_CELLS = 2_000_000


@dataclass(frozen=True)
class Table:
    """`numbers` has a column for every name; it is all NaN for the names in `others`.

    `declared` names the columns that the source itself calls categories.
    """

    names: list[str]
    numbers: np.ndarray
    others: dict[str, pd.Series]
    declared: frozenset[str] = frozenset()

    @classmethod
    def blank(cls, names: list[str], rows: int) -> Self:
        return cls(names, np.full((rows, len(names)), np.nan, order="F"), {})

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
        others = {
            name: each.iloc[rows].reset_index(drop=True) for name, each in self.others.items()
        }
        return replace(self, numbers=self._gather(rows, np.arange(len(self.names))), others=others)

    def frame(
        self, names: Sequence[str], rows: np.ndarray, extra: Mapping[str, pd.Series] | None = None
    ) -> pd.DataFrame:
        """A DataFrame indexed by the rising `rows`, with all its numbers in one block.

        The `extra` columns have only these rows already.
        """
        others = {name: self.others[name].iloc[rows] for name in self.others.keys() & set(names)}
        others |= extra or {}
        places = [place for place, name in enumerate(names) if name not in others]
        columns = np.array([self.positions[names[place]] for place in places], dtype=int)
        parts: list[Any] = [(self._gather(rows, columns).T, np.array(places))] if places else []
        for place, name in enumerate(names):
            if name in others:
                taken = others[name]
                values = (
                    taken.to_numpy(copy=True)[None] if taken.dtype.kind in "fM" else taken.array
                )
                parts.append((values, np.array([place])))
        return create_dataframe_from_blocks(parts, pd.Index(rows), pd.Index(names, dtype="str"))

    def _gather(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """A view, where the first rows of adjacent columns are wanted."""
        if len(rows) and len(columns) and rows[-1] < len(rows) and (np.diff(columns) == 1).all():
            return self.numbers[: len(rows), columns[0] : columns[-1] + 1]
        gathered = np.empty((len(rows), len(columns)), order="F")
        for slab in slabs(np.arange(len(columns) if len(rows) else 0), len(self)):
            gathered[:, slab] = self.numbers.T[columns[slab]].take(rows, axis=1).T
        return gathered


def clear_code(numbers: np.ndarray, code: float, columns: np.ndarray) -> np.ndarray:
    """Turn `code` into NaN in these columns. Returns how many cells of each column held it."""
    cleared = np.zeros(numbers.shape[1], dtype=int)
    for slab in slabs(columns, len(numbers)):
        rows, places = np.nonzero(numbers[:, slab] == code)
        numbers[rows, slab[places]] = np.nan
        cleared[slab] = np.bincount(places, minlength=len(slab))
    return cleared


def slabs(columns: np.ndarray, rows: int) -> Iterator[np.ndarray]:
    """`columns` in runs that are small enough to copy."""
    return (columns[block] for block in blocks(len(columns), rows, SLAB_CELLS))

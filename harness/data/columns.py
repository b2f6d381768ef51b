"""A table as two arrays, so that folds never pay for pandas."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils import check_array

from harness.errors import InputError, suggest

_BLOCK_CELLS = 1 << 18
# glibc keeps freed memory up to twice the largest block that it has seen go (see mallopt). Until
# then each block's temporaries are paged in anew, which takes a fifth of the time.
np.empty(8 * _BLOCK_CELLS)


def blocks(count: int, cells_each: int, cells: int = _BLOCK_CELLS) -> Iterator[slice]:
    """Slices of `count` items, each small enough that its temporaries stay in the CPU's cache."""
    size = max(1, cells // max(1, cells_each))
    return (slice(start, min(start + size, count)) for start in range(0, count, size))


def in_columns(values: np.ndarray) -> np.ndarray:
    """With each column contiguous. NumPy's own transposing copy is slow past the cache's size."""
    if values.flags.f_contiguous:
        return values
    copy = np.empty(values.shape, order="F")
    for rows in blocks(len(values), 1, cells=128):
        copy[rows] = values[rows]
    return copy


def take_rows(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """`values[rows]`, keeping each column contiguous."""
    return (
        np.take(values.T, rows, axis=1).T if values.flags.f_contiguous else in_columns(values[rows])
    )


def take_columns(values: Any, columns: np.ndarray) -> Any:
    """`values[:, columns]`, without a copy when that is all of them in order."""
    if len(columns) == values.shape[1] and (np.diff(columns) > 0).all():
        return values
    return values[:, columns]


@dataclass(frozen=True)
class Columns:
    names: list[str]
    categorical: np.ndarray
    numbers: np.ndarray  # rows x numeric columns, NaN where missing
    codes: np.ndarray  # rows x categorical columns: positions in `levels`
    levels: list[np.ndarray]  # labels; "" is the level of missing cells
    is_complete: bool  # no number is missing

    @classmethod
    def of(cls, X: Any, categorical: np.ndarray | None = None, order: Any = "F") -> Self:
        """From a DataFrame or an array. `categorical` imposes the kinds seen in training.

        Folds need each column contiguous; `order="K"` spares a single fit that copy.
        """
        if not isinstance(X, pd.DataFrame):
            X = pd.DataFrame(check_array(X, ensure_all_finite=False, dtype=float), copy=False)
        names = [
            name if isinstance(name, str) else f"x{at}"
            for at, name in enumerate(X.columns.tolist())
        ]
        if len(set(names)) < len(names):
            repeated = pd.Index(names)[pd.Index(names).duplicated()][0]
            raise InputError(f"The column name {repeated!r} is repeated. Rename one of them.")
        dtypes = X.dtypes.tolist()
        kinds = np.array([dtype.kind for dtype in dtypes], dtype="U1")
        if categorical is None:
            categorical = ~np.isin(kinds, list("fiubMm"))
            for at in (at for at in np.flatnonzero(categorical) if dtypes[at] == np.dtype(object)):
                categorical[at] = X.iloc[:, at].infer_objects().dtype.kind not in "fiu"
        coded = [_as_codes(X.iloc[:, at]) for at in np.flatnonzero(categorical)]
        codes = np.array([each for each, _ in coded], np.int32).reshape(len(coded), len(X)).T
        numeric = X.loc[:, ~categorical] if coded else X
        numbers = _as_numbers(numeric, np.isin(kinds[~categorical], list("Mm")))
        numbers = in_columns(numbers) if order == "F" else numbers
        with np.errstate(all="ignore"):
            is_complete = bool(np.isfinite(np.ones(len(numbers)) @ numbers).all())
        if not is_complete and (infinite := np.isinf(numbers)).any():
            numbers = np.where(infinite, np.nan, numbers)
        return cls(names, categorical, numbers, codes, [each for _, each in coded], is_complete)

    def __len__(self) -> int:
        return len(self.numbers)

    @property
    def numeric_names(self) -> list[str]:
        return [self.names[at] for at in np.flatnonzero(~self.categorical)]

    def take(self, rows: np.ndarray) -> Self:
        return replace(
            self, numbers=take_rows(self.numbers, rows), codes=take_rows(self.codes, rows)
        )


def mask_of(wanted: Sequence[str | int] | str | None, names: Sequence[str]) -> np.ndarray:
    """Which of `names` are the `keep` features, given by name or by position."""
    mask = np.zeros(len(names), bool)
    for item in [wanted] if isinstance(wanted, str) else [] if wanted is None else wanted:
        if item in names:
            mask[names.index(item)] = True
        elif not isinstance(item, str) and 0 <= item < len(names):
            mask[item] = True
        else:
            raise InputError(f"keep={item} is no column. {suggest(item, names)}")
    return mask


def _as_codes(column: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    codes, uniques = pd.factorize(column)
    labels = np.array([*map(str, uniques), ""], dtype=object)
    # Sorted levels make the indicators' order independent of the rows' order.
    position, levels = pd.factorize(labels, sort=True)
    return position[codes], levels


def _as_numbers(frame: pd.DataFrame, is_date: np.ndarray) -> np.ndarray:
    if is_date.any():
        frame = frame.copy(deep=False)
        for at in np.flatnonzero(is_date):
            column = frame.iloc[:, at]
            if column.dtype.kind == "M":
                column = column - pd.Timestamp(0, tz=column.dt.tz)
            frame.isetitem(at, column / pd.Timedelta(days=1))
    try:
        return frame.to_numpy(dtype=float)
    except TypeError:
        return frame.to_numpy(dtype=float, na_value=np.nan)

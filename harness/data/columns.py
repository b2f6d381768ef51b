"""A table as two arrays, so that folds never pay for pandas."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import check_array

from harness.errors import InputError, suggest

_BLOCK_CELLS = 1 << 18
# A sparse matrix of up to this many cells (128 MB) is simply made dense.
MAX_DENSIFIED_CELLS = 1 << 24
# Within 1e-60 to 1e60, even the fourth powers that correlations need stay in range.
_MODERATE = 1e60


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


def as_dense(values: Any) -> np.ndarray:
    return np.asarray(values.toarray(order="F") if sparse.issparse(values) else values, dtype=float)


def is_large_sparse(values: Any) -> bool:
    return sparse.issparse(values) and values.shape[0] * values.shape[1] > MAX_DENSIFIED_CELLS


def take_rows(values: Any, rows: np.ndarray) -> Any:
    """`values[rows]`, keeping each column contiguous."""
    if sparse.issparse(values):
        return values[rows]
    return (
        np.take(values.T, rows, axis=1).T if values.flags.f_contiguous else in_columns(values[rows])
    )


def take_columns(values: Any, columns: np.ndarray) -> Any:
    """`values[:, columns]`, without a copy when that is all of them in order.

    Columns of a sparse matrix come back dense, unless they are still a large matrix.
    """
    if len(columns) != values.shape[1] or not (np.diff(columns) > 0).all():
        values = values[:, columns]
    return as_dense(values) if sparse.issparse(values) and not is_large_sparse(values) else values


def extremes(numbers: Any) -> tuple[np.ndarray, np.ndarray]:
    """Each column's least and greatest value, in a dense or a sparse matrix."""
    return as_dense(numbers.min(axis=0)).ravel(), as_dense(numbers.max(axis=0)).ravel()


def is_constant(numbers: Any) -> np.ndarray:
    """Columns that differ by rounding at most: scaling them would blow that up into noise."""

    def is_flat(part: Any) -> np.ndarray:
        low, high = extremes(part)
        return high / 2 - low / 2 <= 5e-15 * np.maximum(np.abs(low), np.abs(high))

    if sparse.issparse(numbers):
        return is_flat(numbers)
    # The first rows clear nearly every column.
    constant = is_flat(numbers[:32])
    if constant.any():
        constant[constant] = is_flat(take_columns(numbers, np.flatnonzero(constant)))
    return constant


def medians_of(numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's median (0 if it is empty) and its share of missing cells."""
    medians, missing = np.empty((2, numbers.shape[1]))
    for block in blocks(numbers.shape[1], len(numbers)):
        ordered = np.sort(numbers[:, block].T, axis=1)
        each, present = np.arange(len(ordered)), np.full(len(ordered), len(numbers))
        holed = np.isnan(ordered[:, -1])
        present[holed] -= np.count_nonzero(np.isnan(ordered[holed]), axis=1)
        medians[block] = ordered[each, (present - 1) // 2] / 2 + ordered[each, present // 2] / 2
        missing[block] = 1 - present / len(numbers)
    return np.nan_to_num(medians), missing


def units_of(numbers: Any) -> np.ndarray | None:
    """Powers of two that bring columns too large or too small to square near 1; None if none is."""
    sizes = np.abs(extremes(numbers)).max(axis=0)
    is_extreme = (sizes > _MODERATE) | ((sizes > 0) & (sizes < 1 / _MODERATE))
    if not is_extreme.any():
        return None
    return np.where(is_extreme, np.ldexp(0.5, np.frexp(sizes)[1]), 1.0)


@dataclass(frozen=True)
class Columns:
    names: list[str]
    categorical: np.ndarray
    numbers: Any  # rows x numeric columns, NaN where missing; or a large sparse matrix
    codes: np.ndarray  # rows x categorical columns: positions in `levels`
    levels: list[np.ndarray]  # labels; "" is the level of missing cells
    is_complete: bool  # no number is missing
    is_moderate: bool = False  # every column is known to be of a size that can be squared

    @classmethod
    def of(cls, X: Any, categorical: np.ndarray | None = None, order: Any = "F") -> Self:
        """From a DataFrame or a matrix. `categorical` imposes the kinds seen in training.

        Folds need each column contiguous; `order="K"` spares a single fit that copy.
        """
        if is_large_sparse(X):
            return cls.of_sparse(X)
        if not isinstance(X, pd.DataFrame):
            X = as_dense(X) if sparse.issparse(X) else X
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
            sums = np.abs(np.ones(len(numbers)) @ numbers)
        # One pass clears nearly every column of blanks, infinities and extreme sizes.
        unclear = take_columns(numbers, np.flatnonzero(~((sums > 1e-50) & (sums < 1e50))))
        is_complete = bool(np.isfinite(unclear).all())
        if not is_complete and np.isinf(unclear).any():
            numbers = np.where(np.isinf(numbers), np.nan, numbers)
        is_moderate = is_complete and (not unclear.size or units_of(unclear) is None)
        levels = [each for _, each in coded]
        return cls(names, categorical, numbers, codes, levels, is_complete, is_moderate)

    @classmethod
    def of_sparse(cls, X: Any) -> Self:
        numbers, (rows, width) = sparse.csc_array(X, dtype=float), X.shape
        if not np.isfinite(numbers.data).all():
            raise InputError("The sparse matrix holds NaN or infinity. Fill those cells.")
        names, codes = [f"x{at}" for at in range(width)], np.empty((rows, 0), np.int32)
        sizes = np.abs(numbers.data[numbers.data != 0])
        is_moderate = bool(((sizes > 1 / _MODERATE) & (sizes < _MODERATE)).all())
        return cls(names, np.zeros(width, bool), numbers, codes, [], True, is_moderate)

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def is_sparse(self) -> bool:
        return sparse.issparse(self.numbers)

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
        if str(item) in names:
            mask[names.index(str(item))] = True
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

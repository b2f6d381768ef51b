"""Imputing, deriving, scaling and encoding: all that is fitted before a selector sees a fold."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator

from harness.data.columns import Columns, blocks, take_columns
from harness.data.encoding import MAX_NATIVE_LEVELS, Levels
from harness.data.folds import Rows
from harness.data.seeding import seeded
from harness.data.target import Target
from harness.data.transforms import ClippedScaler
from harness.errors import InputError, require_number

CONSTANT = "constant"
MOSTLY_MISSING = "mostly missing"


@dataclass(frozen=True)
class Layout:
    """Which columns of a prepared matrix make up each feature."""

    names: np.ndarray
    categorical: np.ndarray
    widths: np.ndarray
    unusable: np.ndarray  # why a feature cannot be chosen, or ""
    indicators: np.ndarray | None = None  # for each column; None if `categorical` tells
    reads: Mapping[str, Sequence[str]] | None = None  # raw columns of bundles and derived features

    @classmethod
    def numeric(cls, names: list[str], numbers: Any) -> Self:
        """Of a dense or sparse matrix without missing cells."""
        unusable = np.where(is_constant(numbers), CONSTANT, "").astype(object)
        flags, widths = np.zeros(len(names), bool), np.ones(len(names), np.intp)
        return cls(np.array(names, dtype=object), flags, widths, unusable)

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
        return self.categorical[self.owner] if self.indicators is None else self.indicators

    @cached_property
    def members(self) -> list[Sequence[str]]:
        """The raw columns that each feature reads."""
        return [(self.reads or {}).get(name, [name]) for name in self.names]

    @cached_property
    def usable(self) -> np.ndarray:
        return np.flatnonzero(self.unusable == "")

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
        fields = (self.names, self.categorical, self.widths, self.unusable)
        indicators = None if self.indicators is None else self.indicators[self.columns(features)]
        names, categorical, widths, unusable = (field[features] for field in fields)
        return Layout(names, categorical, widths, unusable, indicators, self.reads)


class Transforms(BaseEstimator):
    """How columns become a numeric matrix.

    `derive` transformers add features beside the numeric columns. `scale` transformers then
    replace every numeric feature, one for one ("standard" is `ClippedScaler`). Levels with under
    `min_level_rows` rows, or beyond the `max_levels` commonest, share one indicator.
    """

    def __init__(
        self,
        derive: Sequence[Any] = (),
        scale: Sequence[Any] | str = "standard",
        max_missing: float = 0.8,
        min_level_rows: int = 3,
        max_levels: int = 64,
    ) -> None:
        self.derive = derive
        self.scale = scale
        self.max_missing = max_missing
        self.min_level_rows = min_level_rows
        self.max_levels = max_levels

    def check(self) -> None:
        require_number("transforms.max_missing", self.max_missing, 0, 1)
        require_number("transforms.min_level_rows", self.min_level_rows, 1, whole=True)
        require_number("transforms.max_levels", self.max_levels, 1, whole=True)
        for key, steps in (("derive", self.derive), ("scale", self._scalers())):
            if not isinstance(steps, list | tuple) or not all(hasattr(s, "fit") for s in steps):
                raise InputError(
                    f"transforms.{key}={steps} is not valid. Give a list of transformers, "
                    "each with a _target_."
                )

    def fit_transform(
        self,
        columns: Columns,
        target: Any = None,
        copy: bool = True,
        seed: int = 0,
        *,
        rows: Rows | None = None,
        bundles: Mapping[str, Sequence[str]] | None = None,
    ) -> np.ndarray:
        """With `copy=False`, `columns.numbers` is used up."""
        y = target.values if isinstance(target, Target) else target
        # The standard scaler sorts every column too, and with nothing to impute once is enough.
        sorts_once = columns.is_complete and self.scale == "standard" and not self.derive
        width = columns.numbers.shape[1]
        medians, missing = (np.zeros(width),) * 2 if sorts_once else _medians(columns.numbers)
        self.medians_: np.ndarray = medians
        numbers = self._impute(columns, copy)
        self.derive_ = [seeded(step, seed).fit(numbers, y) for step in self.derive if numbers.size]
        derived_names = self._name_derived(columns)
        numbers = self._derive(numbers)
        missing = np.append(missing, 0.0)[self.sources_]
        constant = is_constant(numbers)
        self.scale_ = []
        for step in self._scalers() if numbers.size else ():
            self.scale_.append(seeded(step, seed).fit(numbers, y))
            numbers = _scale(self.scale_[-1], numbers)
            if sorts_once:
                self.medians_ = self.scale_[0].median_
        self._lay_out(columns, derived_names, missing, constant)
        return self._assemble(numbers, columns)

    def transform(self, columns: Columns, copy: bool = True) -> np.ndarray:
        numbers = self._derive(self._impute(columns, copy))
        for step in self.scale_:
            numbers = _scale(step, numbers)
        return self._assemble(numbers, columns)

    def observed(self, columns: Columns) -> np.ndarray:
        """The same matrix in the columns' own units, with missing cells left missing."""
        return self._assemble(self._with_blanks(columns), columns)

    def native(self, columns: Columns) -> np.ndarray:
        """One column for each raw or derived one: own units, NaN for blanks, numbered levels."""
        numbers, is_level = self._with_blanks(columns), self.native_layout_.is_indicator
        if not is_level.any():
            return numbers
        matrix = np.empty((len(columns), len(is_level)), order="F")
        matrix[:, ~is_level] = numbers
        for at, codes, labels, levels in zip(
            np.flatnonzero(is_level), columns.codes.T, columns.levels, self.numbered_, strict=True
        ):
            number = levels.of(codes, labels)
            matrix[:, at] = np.where(number < len(levels), number, np.nan)
        return matrix

    def _with_blanks(self, columns: Columns) -> np.ndarray:
        if not self.derive_:
            return columns.numbers
        numbers = self._derive(self._impute(columns, copy=True))
        absent = np.column_stack([np.isnan(columns.numbers), np.zeros(len(columns), bool)])
        numbers[absent[:, self.sources_]] = np.nan
        return numbers

    def _scalers(self) -> Sequence[Any]:
        return [ClippedScaler()] if self.scale == "standard" else self.scale

    def _impute(self, columns: Columns, copy: bool) -> np.ndarray:
        numbers = np.array(columns.numbers, order="F") if copy else columns.numbers
        for block in () if columns.is_complete else blocks(numbers.shape[1], len(numbers)):
            absent = np.isnan(numbers[:, block])
            if absent.any():
                np.copyto(numbers[:, block], self.medians_[block], where=absent)
        return numbers

    def _derive(self, numbers: np.ndarray) -> np.ndarray:
        if not self.derive_:
            return numbers
        parts = [numbers, *(_dense(step.transform(numbers)) for step in self.derive_)]
        return np.asfortranarray(np.hstack(parts)[:, self.distinct_])

    def _name_derived(self, columns: Columns) -> list[str]:
        """Name the new features, and note the one numeric column behind each (-1 if many)."""
        inputs = columns.numeric_names
        names, sources = list(inputs), list(range(len(inputs)))
        for step in self.derive_:
            outputs = [str(name) for name in step.get_feature_names_out(inputs)]
            if outputs == inputs:
                outputs = [f"{type(step).__name__.lower()}_{name}" for name in inputs]
            paired = len(outputs) == len(inputs) and all(map(str.endswith, outputs, inputs))
            sources += range(len(inputs)) if paired else [-1] * len(outputs)
            names += outputs
        # A derived name that exists already is that column: polynomial terms repeat their inputs.
        taken = set(columns.names)
        self.distinct_ = np.array(
            [at for at, name in enumerate(names) if at < len(inputs) or name not in taken], np.intp
        )
        self.sources_ = np.array(sources, np.intp)[self.distinct_]
        return [names[at] for at in self.distinct_[len(inputs) :]]

    def _lay_out(
        self, columns: Columns, derived: list[str], missing: np.ndarray, constant: np.ndarray
    ) -> None:
        categorical = np.append(columns.categorical, np.zeros(len(derived), bool))
        widths = np.ones(len(categorical), np.intp)
        unusable = np.full(len(categorical), "", dtype=object)
        unusable[np.flatnonzero(~categorical)[constant]] = CONSTANT
        unusable[np.flatnonzero(~categorical)[missing > self.max_missing]] = MOSTLY_MISSING
        self.levels_, self.numbered_ = [], []
        for at, codes, levels in zip(
            np.flatnonzero(categorical), columns.codes.T, columns.levels, strict=True
        ):
            counts = np.bincount(codes, minlength=len(levels))
            self.numbered_.append(Levels.commonest(levels, counts, MAX_NATIVE_LEVELS, 1))
            common = np.sort(np.argsort(-counts, kind="stable")[: self.max_levels])
            common = common[counts[common] >= self.min_level_rows]
            self.levels_.append({level: slot for slot, level in enumerate(levels[common])})
            widths[at] = len(common) + (counts[common].sum() < len(codes))
            if counts[levels == ""].sum() > self.max_missing * len(codes):
                unusable[at] = MOSTLY_MISSING
            elif widths[at] == 1:
                unusable[at] = CONSTANT if counts.max() == len(codes) else "only rare levels"
        names = np.array([*columns.names, *derived], dtype=object)
        self.layout_ = Layout(names, categorical, widths, unusable)
        self.native_layout_ = Layout(names, categorical, np.ones_like(widths), unusable)

    def _assemble(self, numbers: np.ndarray, columns: Columns) -> np.ndarray:
        layout = self.layout_
        if not self.levels_:
            return numbers
        matrix = np.zeros((len(columns), len(layout.owner)), order="F")
        matrix[:, ~layout.is_indicator] = numbers
        for at, codes, levels, slots in zip(
            np.flatnonzero(layout.categorical),
            columns.codes.T,
            columns.levels,
            self.levels_,
            strict=True,
        ):
            # An unseen level joins the rare ones, or sets no indicator if there were none.
            slot = np.array([slots.get(level, len(slots)) for level in levels])[codes]
            rows = np.flatnonzero(slot < layout.widths[at])
            matrix[rows, layout.starts[at] + slot[rows]] = 1.0
        return matrix


def encode(columns: Columns) -> tuple[Layout, np.ndarray, np.ndarray]:
    """The layout, the imputed matrix and the observed one, when no other rows will follow."""
    numbers, transforms = columns.numbers, Transforms(scale=(), max_missing=1.0)
    if not columns.categorical.any() and columns.is_complete:
        return Layout.numeric(columns.names, numbers), numbers, numbers
    imputed = transforms.fit_transform(columns)
    return transforms.layout_, imputed, transforms.observed(columns)


def is_constant(numbers: Any) -> np.ndarray:
    """Columns that differ by rounding at most: scaling them would blow that up into noise."""

    def is_flat(part: Any) -> np.ndarray:
        low, high = extremes(part)
        return high - low <= 1e-14 * np.maximum(np.abs(low), np.abs(high))

    # The first rows clear nearly every column.
    constant = is_flat(numbers[:32])
    if constant.any():
        constant[constant] = is_flat(take_columns(numbers, np.flatnonzero(constant)))
    return constant


def extremes(numbers: Any) -> tuple[np.ndarray, np.ndarray]:
    """Each column's least and greatest value, in a dense or a sparse matrix."""
    return _dense(numbers.min(axis=0)).ravel(), _dense(numbers.max(axis=0)).ravel()


def _medians(numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's median (0 if it is empty) and its share of missing cells."""
    medians, missing = np.empty((2, numbers.shape[1]))
    for block in blocks(numbers.shape[1], len(numbers)):
        ordered = np.sort(numbers[:, block].T, axis=1)
        each, present = np.arange(len(ordered)), np.full(len(ordered), len(numbers))
        holed = np.isnan(ordered[:, -1])
        present[holed] -= np.count_nonzero(np.isnan(ordered[holed]), axis=1)
        medians[block] = (ordered[each, (present - 1) // 2] + ordered[each, present // 2]) / 2
        missing[block] = 1 - present / len(numbers)
    return np.nan_to_num(medians), missing


def _scale(step: Any, numbers: np.ndarray) -> np.ndarray:
    if isinstance(step, ClippedScaler):
        return step.transform(numbers, copy=False)
    scaled = np.asfortranarray(_dense(step.transform(numbers)))
    if scaled.shape != numbers.shape:
        raise InputError(
            f"transforms.scale={type(step).__name__} changes the number of columns. "
            "Move it to transforms.derive."
        )
    return scaled


def _dense(values: Any) -> np.ndarray:
    return np.asarray(values.toarray() if sparse.issparse(values) else values, dtype=float)

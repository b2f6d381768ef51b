"""One class for each kind of column, which recognises it and reads it from any cells.

Training infers a kind and then applies it, so new rows go through the very same code.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd

from harness.data.column_types import ColumnType
from harness.data.frames import MAX_EXACT
from harness.data.notes import Doubt, Note, count, listing, override
from harness.data.schema import dates, numerals
from harness.data.schema.cells import MISSING_VALUE, Cells
from harness.errors import InputError

# A column with more distinct values than this is no list of options.
FEW_VALUES = 20
MAX_STRAY_SHARE = 0.1
FEW_STRAYS = 3
_SAMPLE = 5000


@dataclass(frozen=True)
class Conventions:
    """What settles cells that can be read in two ways.

    pandas reads the `NA` and `None` of a text file as NaN, hence `from_text` and `from_pandas`.
    """

    decimal: str | None = None
    dayfirst: bool | None = None
    na_values: tuple[str, ...] = ()
    from_text: bool = False
    from_pandas: bool = False


class Typed(NamedTuple):
    values: pd.Series
    type: ColumnType
    notes: tuple[Note, ...] = ()


@dataclass(frozen=True)
class Kind(ABC):
    """A kind of column, with what training `found` about one such column."""

    found: ColumnType

    @classmethod
    @abstractmethod
    def infer(cls, cells: Cells, given: Conventions) -> Typed | None:
        """The training column as this kind, or None if it is of another."""

    @abstractmethod
    def apply(self, column: pd.Series, given: Conventions) -> Typed:
        """New rows, typed as in training. Notes say what a model cannot use."""


class Values(Kind):
    """A kind whose cells are parsed one by one, and among which other text means missing."""

    held: ClassVar[str]

    @classmethod
    @abstractmethod
    def suggested_by(cls, text: pd.Series, written: pd.Series, given: Conventions) -> Self | None:
        """The conventions, if the filled cells may be of this kind. Some were `written` as text."""

    @abstractmethod
    def parse(self, cells: Cells, given: Conventions) -> np.ndarray:
        """A value for each distinct cell, or a missing one."""

    def doubts(self, cells: Cells, given: Conventions) -> tuple[Note, ...]:
        return ()

    @classmethod
    def infer(cls, cells: Cells, given: Conventions) -> Typed | None:
        filled = ~cells.among(MISSING_VALUE, given.na_values)
        kind = cls.suggested_by(
            cells.text[filled], cells.text[filled & np.isnan(cells.stored)], given
        )
        if kind is None:
            return None
        values = kind.parse(cells, Conventions())
        stray = filled & pd.isna(values)
        rows, distinct = int(cells.counts[stray].sum()), int((filled & ~stray).sum())
        rare = rows <= MAX_STRAY_SHARE * cells.counts[filled].sum()
        # Among many values a few words stand for "missing"; among few (1, 2, 3+) they are labels.
        fits = (rare or stray.sum() <= FEW_STRAYS) if distinct > FEW_VALUES else rare and rows <= 2
        if not distinct or not fits:
            return None
        strays = tuple(cells.text[stray][: FEW_STRAYS + 1])
        found = replace(
            kind.found, strays=strays[:FEW_STRAYS], ignores_text=len(strays) > FEW_STRAYS
        )
        notes = _stray_note(cells, stray, f"; {override('categorical', [cells.name])} keeps it")
        return Typed(_spread(cells, values, filled), found, kind.doubts(cells, given) + notes)

    def apply(self, column: pd.Series, given: Conventions) -> Typed:
        cells = Cells.of(column)
        filled = ~cells.among(MISSING_VALUE, (*given.na_values, *self.found.strays))
        values = self.parse(cells, given)
        stray = filled & pd.isna(values)
        if stray.any() and not self.found.ignores_text:
            raise InputError(
                f"Column {cells.name} held {self.held} in training, but row "
                f"{np.argmax(cells.codes == stray.argmax()) + 1} has "
                f"{cells.text[stray.argmax()]!r}. Correct that cell or leave it empty."
            )
        return Typed(_spread(cells, values, filled), self.found, _stray_note(cells, stray))


def _spread(cells: Cells, values: np.ndarray, filled: np.ndarray) -> pd.Series:
    missing = np.datetime64("NaT", "us") if values.dtype.kind == "M" else np.nan
    return pd.Series(cells.spread(np.where(filled, values, missing), missing))


def _stray_note(cells: Cells, stray: np.ndarray, fix: str = "") -> tuple[Note, ...]:
    if not stray.any():
        return ()
    message = (
        f"Text such as {cells.text[stray.argmax()][:40]!r} counts as missing in "
        f"{count(int(cells.counts[stray].sum()), 'cell')} of {cells.name}{fix}."
    )
    return (Doubt("stray_text", message, [cells.name]),)


def _mostly(text: pd.Series, pattern: str) -> bool:
    return len(text) > 0 and text.iloc[:200].str.fullmatch(pattern).mean() >= 0.5


class Clock(Values):
    """Times of day and durations, as hours."""

    held = "times"

    @classmethod
    def suggested_by(cls, text: pd.Series, written: pd.Series, given: Conventions) -> Self | None:
        # 18.00.00 is a time, but 18.03.04 may be a date.
        dotted = r"(?:0[1-9]|[1-3]\d)\.(?:0[1-9]|1[0-2])\.\d\d"
        fits = _mostly(text, dates.CLOCK) and not text.str.fullmatch(dotted).all()
        return cls(ColumnType("clock")) if fits else None

    def parse(self, cells: Cells, given: Conventions) -> np.ndarray:
        return np.where(np.isnan(cells.stored), dates.parse_clock(cells.text), cells.stored)


class Dates(Values):
    """Dates and times, in UTC without a zone."""

    held = "dates"

    @classmethod
    def suggested_by(cls, text: pd.Series, written: pd.Series, given: Conventions) -> Self | None:
        if not _mostly(text, dates.DATE):
            return None
        dayfirst = _first(dates.evident_dayfirst(text), given.dayfirst)
        if dayfirst is None and len(dates.of_either_order(text)):
            dayfirst = dates.likelier_dayfirst(text)
        last_year = dates.last_short_year(text, bool(dayfirst))
        return cls(ColumnType("date", dayfirst=dayfirst, last_year=last_year))

    def parse(self, cells: Cells, given: Conventions) -> np.ndarray:
        dayfirst = _first(dates.evident_dayfirst(cells.text), given.dayfirst, self.found.dayfirst)
        return dates.parse_dates(cells.text, bool(dayfirst), self.found.last_year)

    def doubts(self, cells: Cells, given: Conventions) -> tuple[Note, ...]:
        doubtful, dayfirst = dates.of_either_order(cells.text), bool(self.found.dayfirst)
        if doubtful.empty or _first(dates.evident_dayfirst(cells.text), given.dayfirst) is not None:
            return ()
        message = (
            f"Dates in {cells.name}, such as {doubtful.iloc[-1]}, are ambiguous and were read "
            f"{'day' if dayfirst else 'month'} first; dataset.dayfirst={str(not dayfirst).lower()} "
            "reads them the other way."
        )
        return (Doubt("ambiguous_dates", message, [cells.name]),)

    def apply(self, column: pd.Series, given: Conventions) -> Typed:
        if column.dtype.kind == "M":
            return Typed(pd.Series(dates.as_dates(column)), self.found)
        typed = super().apply(column, given)
        doubts = self.doubts(Cells.of(column), given) if self.found.dayfirst is None else ()
        return typed._replace(notes=typed.notes + doubts)


def _first(*choices: bool | None) -> bool | None:
    return next((choice for choice in choices if choice is not None), None)


class Numbers(Values):
    """Numbers as people write them. 12% is 0.12, which is what a workbook stores for it."""

    held = "numbers"

    @classmethod
    def suggested_by(cls, text: pd.Series, written: pd.Series, given: Conventions) -> Self | None:
        # Whole numbers such as 50- are open bands, unless they stand among many unsigned ones.
        banded = text.str.fullmatch(r"\d+-")
        if banded.any() and (len(text) <= FEW_VALUES or banded.mean() > 1 - MAX_STRAY_SHARE):
            return None
        unit = numerals.shared_unit(text)
        bare = numerals.bare_numerals(written.iloc[:_SAMPLE], unit)
        if len(bare) == _SAMPLE and np.isnan(numerals.parse_numerals(bare, ".")).all():
            return None
        return cls(ColumnType(decimal=numerals.evident_decimal(bare) or given.decimal, unit=unit))

    @classmethod
    def infer(cls, cells: Cells, given: Conventions) -> Typed | None:
        if (typed := super().infer(cells, given)) is None:
            return None
        marked = numerals.has_percent_sign(cells.text)
        is_marked = cells.spread(marked, False)
        shares, bare = (typed.values[rows].dropna().unique() for rows in (is_marked, ~is_marked))
        found = replace(typed.type, in_points=numerals.matches_as_points(100 * shares, bare))
        values = typed.values
        if len(shares) and found.in_points:
            values = _spread(cells, cls(found).parse(cells, Conventions()), marked).fillna(values)
        elif len(shares):
            # Ten times the usual share is as near to the usual number of points.
            sizes = np.abs(np.append(shares, bare))
            found = replace(found, max_share=float(max(sizes.max(), 10 * np.median(sizes))))
        return Typed(values, found, typed.notes)

    def parse(self, cells: Cells, given: Conventions) -> np.ndarray:
        written = np.isnan(cells.stored)
        bare = numerals.bare_numerals(cells.text[written], self.found.unit)
        decimal = numerals.evident_decimal(bare) or given.decimal or self.found.decimal or "."
        values = cells.stored.copy()
        values[written] = numerals.parse_numerals(bare, decimal)
        values[numerals.has_percent_sign(cells.text)] /= 1 if self.found.in_points else 100
        return values

    def doubts(self, cells: Cells, given: Conventions) -> tuple[Note, ...]:
        if self.found.decimal is None and (commas := cells.text.str.contains(",")).any():
            point, comma = (self.parse(cells, Conventions(mark)) for mark in ".,")
            if len(doubtful := cells.text[commas & (np.abs(point - comma) > 0)]):
                raise numerals.ambiguous_mark(doubtful.iloc[0], cells.name)
        if len(currencies := numerals.currencies(cells.text)) < 2:
            return ()
        message = (
            f"{cells.name} mixes {listing(currencies)}, and was read as if they were one currency; "
            f"convert them, or set {override('drop', [cells.name])}."
        )
        return (Doubt("mixed_currencies", message, [cells.name]),)

    def apply(self, column: pd.Series, given: Conventions) -> Typed:
        if column.dtype.kind == "m":
            column = column.dt.total_seconds()
        typed = super().apply(column, given)
        if self.found.max_share is not None:
            bare = typed.values[~numerals.has_percent_sign(column.astype("str"))]
            if len(large := bare[bare.abs() > self.found.max_share]):
                raise InputError(
                    f"Column {column.name} held percentages in training, but row "
                    f"{large.index[0] + 1} has a bare {large.iloc[0]:g}. Write "
                    f"{large.iloc[0]:g}%, or the share {large.iloc[0] / 100:g}."
                )
        return typed


def are_codes(text: pd.Series, padded: bool) -> bool:
    """Digits that a float cannot hold or, with `padded`, that are padded to one width."""
    if not text.str.fullmatch(r"-?[0-9]+").all():
        return False
    widths = text.str.len()
    if widths.max() > 15 and any(abs(float(cell)) >= MAX_EXACT for cell in text):
        return True
    # Many short ones, such as bearings from 000 to 359, are a quantity.
    quantity = widths.max() <= 3 and len(text) > FEW_VALUES
    is_padded = widths.min() == widths.max() > 1 and text.str.startswith("0").any()
    return bool(padded and is_padded and not quantity)

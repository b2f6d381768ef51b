"""How one raw column becomes numbers, dates or categories."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from harness.data import dates
from harness.data.cells import MISSING, MISSING_VALUE, Cells
from harness.data.labels import as_categories, respellings
from harness.data.names import has_id_name
from harness.data.notes import Note, count, listing, override
from harness.data.numerals import (
    ambiguous_mark,
    bare_numerals,
    currencies,
    evident_decimal,
    has_percent_sign,
    matches_as_points,
    odd_one_out,
    parse_numerals,
    shared_unit,
)

# A column with more distinct values than this is no list of options.
FEW_VALUES = 20
MAX_STRAY_SHARE = 0.1
FEW_STRAYS = 3
# Categories that pandas' own reader turns into NaN.
_LOST_LABELS = ("NA", "None")


@dataclass(frozen=True)
class ColumnType:
    """`kind` is numeric, clock (a time of day, held as hours), date or categorical."""

    kind: str = "numeric"
    decimal: str | None = None
    unit: str | None = None
    # The unmarked numbers are too large for shares, so 12% among them is 12 and not 0.12.
    in_points: bool = False
    dayfirst: bool | None = None
    last_year: int = dates.LAST_YEAR
    missing_codes: tuple[float, ...] = ()
    # Text that was read as missing among numbers or dates. With many kinds, any text is.
    strays: tuple[str, ...] = ()
    ignores_text: bool = False
    labels: tuple[str, ...] = ()
    # The label that NaN stands for in a frame that pandas read.
    blank: str | None = None


@dataclass(frozen=True)
class Conventions:
    """What settles the cells that can be read in two ways."""

    decimal: str | None = None
    dayfirst: bool | None = None
    na_values: tuple[str, ...] = ()


@dataclass(frozen=True)
class Typed:
    values: pd.Series
    type: ColumnType
    decisions: tuple[Note, ...] = ()
    warnings: tuple[Note, ...] = ()

    def warning(self, note: Note | None) -> "Typed":
        return replace(self, warnings=(*self.warnings, note)) if note else self


def infer_column(column: pd.Series, conventions: Conventions, padded_codes: bool = True) -> Typed:
    """Type a raw column. With `padded_codes`, digits such as 020 are labels."""
    if column.dtype.kind == "M":
        return Typed(pd.Series(dates.as_dates(column)), ColumnType("date"))
    name, cells = str(column.name), Cells.of(column)
    filled = ~cells.among(MISSING_VALUE, conventions.na_values)
    text = cells.text[filled]
    # A column of dashes is empty; one of `None` and `unknown` is two categories.
    if not len(text) and (~cells.among(MISSING, conventions.na_values)).sum() <= 1:
        return Typed(pd.Series(np.full(len(column), np.nan)), ColumnType())
    if text.str.contains("[0-9０-９]").any() and not (padded_codes and _are_codes(text)):
        for attempt in (_try_clock, _try_dates, _try_numbers):
            if typed := attempt(name, cells, filled, conventions):
                return typed
    typed = _categories(name, cells, conventions, merge=True)
    return typed.warning(_nearly_numbers(name, text))


def _nearly_numbers(name: str, text: pd.Series) -> Note | None:
    if len(text) <= FEW_VALUES or has_id_name(name) or (odd := odd_one_out(text)) is None:
        return None
    message = (
        f"{name} looks like numbers, but was read as text because of cells such as {odd[:40]!r}; "
        "give it one unit, or list such cells in dataset.na_values."
    )
    return Note("nearly_numbers", message, [name])


def force_categories(column: pd.Series, conventions: Conventions) -> Typed:
    return _categories(str(column.name), Cells.of(column), conventions, merge=False)


def _are_codes(text: pd.Series) -> bool:
    """Digits padded to one width, or more of them than a float holds."""
    if not text.str.isdigit().all():
        return False
    widths = text.str.len()
    # Many short ones, such as bearings from 000 to 359, are a quantity.
    quantity = widths.max() <= 3 and len(text) > FEW_VALUES
    padded = widths.min() == widths.max() > 1 and text.str.startswith("0").any()
    return bool((padded and not quantity) or widths.max() > 15)


def _mostly(text: pd.Series, pattern: str) -> bool:
    return text.iloc[:200].str.fullmatch(pattern).mean() >= 0.5


def _try_clock(name: str, cells: Cells, filled: np.ndarray, _: Conventions) -> Typed | None:
    text = cells.text[filled]
    if not _mostly(text, dates.CLOCK):
        return None
    # 18.00.00 is a time, but 18.03.04 may be a date.
    if text.str.fullmatch(r"(?:0[1-9]|[1-3]\d)\.(?:0[1-9]|1[0-2])\.\d\d").all():
        return None
    return _accept(name, cells, filled, dates.parse_clock(cells.text), ColumnType("clock"))


def _try_dates(name: str, cells: Cells, filled: np.ndarray, given: Conventions) -> Typed | None:
    text = cells.text[filled]
    if not _mostly(text, dates.DATE):
        return None
    dayfirst = dates.evident_dayfirst(text)
    if dayfirst is None:
        dayfirst = given.dayfirst
    doubtful = dates.of_either_order(text) if dayfirst is None else text[:0]
    if len(doubtful):
        dayfirst = dates.likelier_dayfirst(text)
    values = dates.parse_dates(cells.text, bool(dayfirst))
    found = ColumnType(
        "date", dayfirst=dayfirst, last_year=dates.last_short_year(cells.text, values)
    )
    if (values >= np.datetime64(str(found.last_year + 1))).any():
        values = dates.parse_dates(cells.text, bool(dayfirst), found.last_year)
    typed = _accept(name, cells, filled, values, found)
    return typed and typed.warning(ambiguous_dates(name, doubtful, bool(dayfirst)))


def ambiguous_dates(name: str, doubtful: pd.Series, dayfirst: bool) -> Note | None:
    if not len(doubtful):
        return None
    message = (
        f"Dates in {name}, such as {doubtful.iloc[-1]}, are ambiguous and were read "
        f"{'day' if dayfirst else 'month'} first; dataset.dayfirst={str(not dayfirst).lower()} "
        "reads them the other way."
    )
    return Note("ambiguous_dates", message, [name])


def _try_numbers(name: str, cells: Cells, filled: np.ndarray, given: Conventions) -> Typed | None:
    written = filled & np.isnan(cells.stored)
    unit = shared_unit(cells.text[filled])
    bare = bare_numerals(cells.text, unit)
    decimal = evident_decimal(bare[written]) or given.decimal
    values = numbers_of(cells, bare, decimal or ".")
    is_marked = has_percent_sign(cells.text)
    in_points = matches_as_points(values[is_marked], values[~is_marked])
    found = ColumnType(decimal=decimal, unit=unit, in_points=in_points)
    typed = _accept(name, cells, filled, with_percentages(values, cells, found), found)
    if typed and decimal is None:
        doubtful = cells.text[written & ~np.isnan(values) & bare.str.contains(",").to_numpy()]
        if len(doubtful) and (parse_numerals(bare, ",") != values)[doubtful.index].any():
            raise ambiguous_mark(doubtful.iloc[0], name)
    if typed and len(found_in := currencies(cells.text[filled])) > 1:
        message = (
            f"{name} mixes {listing(found_in)}, and was read as if they were one currency; convert "
            f"them, or set {override('drop', [name])}."
        )
        return typed.warning(Note("mixed_currencies", message, [name]))
    return typed


def numbers_of(cells: Cells, bare: pd.Series, decimal: str) -> np.ndarray:
    return np.where(np.isnan(cells.stored), parse_numerals(bare, decimal), cells.stored)


def with_percentages(values: np.ndarray, cells: Cells, known: ColumnType) -> np.ndarray:
    """12% is 0.12, which is what a workbook stores for it."""
    return (
        values if known.in_points else np.where(has_percent_sign(cells.text), values / 100, values)
    )


def _accept(
    name: str, cells: Cells, filled: np.ndarray, values: np.ndarray, found: ColumnType
) -> Typed | None:
    """The column under this type, unless too many of its cells are something else."""
    stray = filled & pd.isna(values)
    stray_rows, distinct = int(cells.counts[stray].sum()), int((filled & ~stray).sum())
    rare = stray_rows <= MAX_STRAY_SHARE * cells.counts[filled].sum()
    # Among many values a few words stand for "missing"; among few, as in 1, 2, 3+, they are labels.
    fits = (
        (rare or stray.sum() <= FEW_STRAYS) if distinct > FEW_VALUES else (rare and stray_rows <= 2)
    )
    if not distinct or not fits:
        return None
    strays = tuple(cells.text[stray])
    column = spread_filled(cells, values, filled)
    if not strays:
        return Typed(column, found)
    message = (
        f"Text such as {strays[0][:40]!r} counts as missing in {count(stray_rows, 'cell')} of "
        f"{name}; {override('categorical', [name])} keeps it."
    )
    warning = Note("stray_text", message, [name])
    found = replace(found, strays=strays[:FEW_STRAYS], ignores_text=len(strays) > FEW_STRAYS)
    return Typed(column, found, warnings=(warning,))


def spread_filled(cells: Cells, values: np.ndarray, filled: np.ndarray) -> pd.Series:
    missing = np.datetime64("NaT", "us") if values.dtype.kind == "M" else np.nan
    return pd.Series(cells.spread(np.where(filled, values, missing), missing))


def _categories(name: str, cells: Cells, given: Conventions, merge: bool) -> Typed:
    labels = cells.text.mask(cells.among(MISSING, given.na_values))
    present = labels.notna().to_numpy()
    merged = {}
    # Identifiers and free text are not worth a Python loop.
    if merge and present.sum() <= 10_000:
        merged = respellings(labels[present].tolist(), cells.counts[present].tolist())
    values = as_categories(cells, labels.replace(merged) if merged else labels)
    rows = {label: int((values == label).sum()) for label in _LOST_LABELS}
    lost = max(rows, key=rows.__getitem__)
    blank = lost if rows[lost] > values.isna().sum() else None
    found = ColumnType("categorical", labels=tuple(values.cat.categories.tolist()), blank=blank)
    if not merged:
        return Typed(values, found)
    variant, usual = next(iter(merged.items()))
    message = (
        f"In {name}, spellings such as {variant!r} and {usual!r} are one category; "
        f"{override('categorical', [name])} keeps them apart."
    )
    return Typed(values, found, decisions=(Note("spelling", message, [name]),))

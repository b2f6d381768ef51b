"""How one raw column becomes numbers, dates or categories: inferred once, applied to any file."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from harness.data import dates
from harness.data.cells import MISSING, MISSING_VALUE, Cells
from harness.data.labels import as_categories, label_key, respellings
from harness.data.notes import Note, count, override
from harness.data.numerals import bare_numerals, evident_decimal, parse_numerals, shared_unit
from harness.errors import InputError

# A column with more distinct values than this is no list of options.
FEW_VALUES = 20
MOST_STRAY_SHARE = 0.1
FEW_STRAYS = 3
# Categories that pandas' own reader turns into NaN.
_LOST_LABELS = ("NA", "None")


@dataclass(frozen=True)
class ColumnType:
    """`kind` is numeric, clock (a time of day, held as hours), date or categorical."""

    kind: str = "numeric"
    decimal: str | None = None
    unit: str | None = None
    dayfirst: bool | None = None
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
    return _categories(name, cells, conventions, merge=True)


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
    doubtful = text[text.str.match(r"\d{1,2}[/-]\d{1,2}[/-]\d\d")] if dayfirst is None else text[:0]
    if len(doubtful):
        dayfirst = dates.likelier_dayfirst(text)
    values = dates.parse_dates(cells.text, bool(dayfirst))
    typed = _accept(name, cells, filled, values, ColumnType("date", dayfirst=dayfirst))
    if typed is None or not len(doubtful):
        return typed
    message = (
        f"Dates in {name}, such as {doubtful.iloc[-1]}, are ambiguous and were read "
        f"{'day' if dayfirst else 'month'} first; dataset.dayfirst={str(not dayfirst).lower()} "
        "reads them the other way."
    )
    return replace(typed, warnings=(*typed.warnings, Note("ambiguous_dates", message, [name])))


def _try_numbers(name: str, cells: Cells, filled: np.ndarray, given: Conventions) -> Typed | None:
    written = filled & np.isnan(cells.stored)
    unit = shared_unit(cells.text[filled])
    bare = bare_numerals(cells.text, unit)
    decimal = evident_decimal(bare[written]) or given.decimal
    values = _numbers(cells, bare, decimal or ".")
    typed = _accept(name, cells, filled, values, ColumnType(decimal=decimal, unit=unit))
    if typed and decimal is None:
        doubtful = cells.text[written & ~np.isnan(values) & bare.str.contains(",").to_numpy()]
        if len(doubtful):
            raise InputError(
                f"{doubtful.iloc[0]!r} in column {name} is ambiguous: the comma may mark decimals "
                "or thousands. Set dataset.decimal=comma or dataset.decimal=point."
            )
    return typed


def _numbers(cells: Cells, bare: pd.Series, decimal: str) -> np.ndarray:
    return np.where(np.isnan(cells.stored), parse_numerals(bare, decimal), cells.stored)


def _accept(
    name: str, cells: Cells, filled: np.ndarray, values: np.ndarray, found: ColumnType
) -> Typed | None:
    """The column under this type, unless too many of its cells are something else."""
    stray = filled & pd.isna(values)
    stray_rows, distinct = int(cells.counts[stray].sum()), int((filled & ~stray).sum())
    rare = stray_rows <= MOST_STRAY_SHARE * cells.counts[filled].sum()
    # Among many values a few words stand for "missing"; among few, as in 1, 2, 3+, they are labels.
    fits = (
        (rare or stray.sum() <= FEW_STRAYS) if distinct > FEW_VALUES else (rare and stray_rows <= 2)
    )
    if not distinct or not fits:
        return None
    strays = tuple(cells.text[stray])
    column = _spread(cells, values, filled)
    if not strays:
        return Typed(column, found)
    message = (
        f"Text such as {strays[0][:40]!r} counts as missing in {count(stray_rows, 'cell')} of "
        f"{name}; {override('categorical', [name])} keeps it."
    )
    warning = Note("stray_text", message, [name])
    found = replace(found, strays=strays[:FEW_STRAYS], ignores_text=len(strays) > FEW_STRAYS)
    return Typed(column, found, warnings=(warning,))


def _spread(cells: Cells, values: np.ndarray, filled: np.ndarray) -> pd.Series:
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


def apply_type(column: pd.Series, known: ColumnType, given: Conventions) -> pd.Series:
    """A raw column typed as in training. `given` is the new file's own conventions."""
    if known.kind == "categorical":
        return _known_categories(column, known, given)
    if known.kind == "date" and column.dtype.kind == "M":
        return pd.Series(dates.as_dates(column))
    cells = Cells.of(column)
    filled = ~cells.among(MISSING_VALUE, (*given.na_values, *known.strays))
    values = _known_values(cells, filled, known, given)
    unread = np.flatnonzero(filled & pd.isna(values))
    if len(unread) and not known.ignores_text:
        text, row = cells.text[unread[0]], int(np.argmax(cells.codes == unread[0])) + 1
        held = {"numeric": "numbers", "date": "dates", "clock": "times of day"}[known.kind]
        raise InputError(
            f"Column {column.name} held {held} in training, but row {row} has {text!r}. "
            "Correct that cell or leave it empty."
        )
    return _spread(cells, values, filled)


def _known_values(
    cells: Cells, filled: np.ndarray, known: ColumnType, given: Conventions
) -> np.ndarray:
    if known.kind == "clock":
        return np.where(np.isnan(cells.stored), dates.parse_clock(cells.text), cells.stored)
    if known.kind == "date":
        orders = (dates.evident_dayfirst(cells.text[filled]), given.dayfirst, known.dayfirst)
        dayfirst = next((order for order in orders if order is not None), False)
        return dates.parse_dates(cells.text, dayfirst)
    bare = bare_numerals(cells.text, known.unit)
    evident = evident_decimal(bare[filled & np.isnan(cells.stored)])
    return _numbers(cells, bare, evident or given.decimal or known.decimal or ".")


def _known_categories(column: pd.Series, known: ColumnType, given: Conventions) -> pd.Series:
    # A category column has been through this already: its NaN is a real gap.
    typed = isinstance(column.dtype, pd.CategoricalDtype)
    if typed and tuple(column.cat.categories.tolist()) == known.labels:
        return column
    cells = Cells.of(column)
    labels = cells.text.mask(cells.among(MISSING, given.na_values))
    unseen = labels[labels.notna() & ~labels.isin(known.labels)]
    if len(unseen):
        by_key = {label_key(label): label for label in known.labels}
        labels[unseen.index] = [by_key.get(label_key(label), label) for label in unseen]
    return as_categories(cells, labels, None if typed else known.blank)

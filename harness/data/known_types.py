"""A raw column of new rows, typed as it was in training."""

import numpy as np
import pandas as pd

from harness.data import dates
from harness.data.cells import MISSING, MISSING_VALUE, Cells
from harness.data.column_types import (
    ColumnType,
    Conventions,
    Typed,
    ambiguous_dates,
    numbers_of,
    spread_filled,
    with_percentages,
)
from harness.data.labels import as_categories, known_spellings
from harness.data.notes import Note, count, listing
from harness.data.numerals import bare_numerals, evident_decimal
from harness.errors import InputError


def apply_type(column: pd.Series, known: ColumnType, given: Conventions) -> Typed:
    """`given` is the new file's own conventions. Warnings say what the model cannot use."""
    if known.kind == "categorical":
        return _known_categories(column, known, given)
    if known.kind == "date" and column.dtype.kind == "M":
        return Typed(pd.Series(dates.as_dates(column)), known)
    name, cells = str(column.name), Cells.of(column)
    filled = ~cells.among(MISSING_VALUE, (*given.na_values, *known.strays))
    values, doubt = _known_values(name, cells, filled, known, given)
    typed = Typed(spread_filled(cells, values, filled), known).warning(doubt)
    unread = np.flatnonzero(filled & pd.isna(values))
    if not len(unread):
        return typed
    text, row = cells.text[unread[0]], int(np.argmax(cells.codes == unread[0])) + 1
    if not known.ignores_text:
        held = {"numeric": "numbers", "date": "dates", "clock": "times of day"}[known.kind]
        raise InputError(
            f"Column {name} held {held} in training, but row {row} has {text!r}. "
            "Correct that cell or leave it empty."
        )
    rows = count(int(cells.counts[unread].sum()), "cell")
    message = f"Text such as {text[:40]!r} counts as missing in {rows} of {name}."
    return typed.warning(Note("stray_text", message, [name]))


def _known_values(
    name: str, cells: Cells, filled: np.ndarray, known: ColumnType, given: Conventions
) -> tuple[np.ndarray, Note | None]:
    if known.kind == "clock":
        return np.where(np.isnan(cells.stored), dates.parse_clock(cells.text), cells.stored), None
    if known.kind == "date":
        text = cells.text[filled]
        orders = (dates.evident_dayfirst(text), given.dayfirst, known.dayfirst)
        dayfirst = next((order for order in orders if order is not None), None)
        doubt = ambiguous_dates(name, dates.of_either_order(text), False)
        values = dates.parse_dates(cells.text, bool(dayfirst), known.last_year)
        return values, doubt if dayfirst is None else None
    bare = bare_numerals(cells.text, known.unit)
    evident = evident_decimal(bare[filled & np.isnan(cells.stored)])
    values = numbers_of(cells, bare, evident or given.decimal or known.decimal or ".")
    return with_percentages(values, cells, known), None


def _known_categories(column: pd.Series, known: ColumnType, given: Conventions) -> Typed:
    # A category column has been through this already: its NaN is a real gap.
    is_typed = isinstance(column.dtype, pd.CategoricalDtype)
    if is_typed and tuple(column.cat.categories.tolist()) == known.labels:
        return Typed(column, known)
    cells = Cells.of(column)
    labels = cells.text.mask(cells.among(MISSING, given.na_values))
    if len(other := labels[labels.notna() & ~labels.isin(known.labels)]):
        labels[other.index] = known_spellings(other, known.labels)
    typed = Typed(as_categories(cells, labels, None if is_typed else known.blank), known)
    unseen = (labels.notna() & ~labels.isin(known.labels)).to_numpy()
    if not unseen.any():
        return typed
    message = (
        f"{column.name} has levels that training did not, in "
        f"{count(int(cells.counts[unseen].sum()), 'row')}: {listing(labels[unseen])}."
    )
    return typed.warning(Note("unseen_levels", message, [str(column.name)]))

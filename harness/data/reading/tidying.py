"""Naming a table's columns, and removing the rows that are not records."""

import re

import numpy as np
import pandas as pd

from harness.data.cells import Cells
from harness.data.columns import blocks
from harness.data.names import clean_name, unique_names
from harness.data.notes import Note, count, listing
from harness.data.reading.header import Layout
from harness.data.reading.request import Request
from harness.data.table import Table, blank_numbers
from harness.errors import InputError

_TOTAL = re.compile(
    r"(?i)((grand )?totals?|sum|summe|gesamt|totale|totaal|итого|合计|总计|合計) ?:?"
)
# Also a grade, which a few new rows may hold only once.
_AVERAGE = re.compile(r"(?i)(average|avg|mean) ?:?")


def no_rows(request: Request) -> InputError:
    return InputError(f"{request.path.name} has no rows of data. Export the table again.")


def empty_table(layout: Layout, rows: int) -> Table:
    names, renamed = unique_names(layout.names)
    table = Table(names, blank_numbers(rows, len(names)), {})
    table.reading = {
        "header_rows": [position + 1 for position in layout.header],
        "first_data_row": layout.start + 1,
        "renamed": renamed,
        "unnamed": [name for name, given in zip(names, layout.names, strict=True) if not given],
    }
    if renamed:
        message = f"Repeated column names were told apart as {listing(renamed)}."
        table.decisions.append(Note("renamed", message, list(renamed)))
    return table


def drop_non_records(table: Table, request: Request) -> Table:
    """Empty rows, repeats of the header, and totals and notes below the data."""
    filled = _filled_cells(table)
    wanted = filled > 0
    if request.predicting:
        # An empty row can be a record with nothing known, unless it merely pads the file.
        has_spare_columns = len(table.names) > len(request.expected)
        last = np.flatnonzero(wanted).max(initial=-1) if has_spare_columns else len(table)
        wanted = np.arange(len(table)) <= last
    elif len(repeats := _header_repeats(table)):
        wanted[repeats] = False
        message = f"Left out {count(len(repeats), 'row')} repeating the header."
        table.decisions.append(Note("repeated_header", message))
    rows = np.flatnonzero(wanted)
    for _ in range(10 if request.spec.totals else 0):
        label = _footer_label(table, rows, filled, request) if len(rows) > 2 else None
        if label is None:
            break
        message = f"Left out the row {label[:40]!r} below the data, as a total or a note."
        table.decisions.append(Note("footer", message))
        rows = rows[:-1]
    return table if len(rows) == len(table) else table.take(rows)


def _filled_cells(table: Table) -> np.ndarray:
    filled = np.zeros(len(table), dtype=int)
    for block in blocks(len(table.names), len(table)):
        filled += (~np.isnan(table.numbers[:, block])).sum(axis=1)
    for column in table.others.values():
        # Rows with three cells are records, so most tables need no look at their text.
        sparse = np.flatnonzero(filled < 3)
        if len(sparse):
            cells = Cells.of(column.iloc[sparse])
            filled[sparse] += cells.spread((cells.text != "").to_numpy(), False)
    return filled


def _header_repeats(table: Table) -> np.ndarray:
    """Files joined end to end repeat their header, which makes every column text."""
    unnamed = set(table.reading["unnamed"])
    named = [name for name in table.names if name not in unnamed]
    if len(named) < 2 or not table.others.keys() >= set(named[:3]):
        return np.arange(0)
    rows = _rows_holding(table, np.arange(len(table)), dict.fromkeys(named[:3], named))
    # Where every row is made of the names, they are a ranking.
    for row in rows[:20] if len(rows) < len(table) / 2 else ():
        again = [clean_name(str(table.column(name).iloc[row])) for name in named]
        if again != named and sorted(again) == sorted(named):
            raise InputError(
                f"The header comes again in data row {row + 1}, in another order "
                f"({listing(again)}). Give the joined tables the same order of columns."
            )
    return _rows_holding(table, rows, {name: [name] for name in named[:3]})


def _rows_holding(table: Table, rows: np.ndarray, texts: dict[str, list[str]]) -> np.ndarray:
    for name, wanted in texts.items():
        cells = Cells.of(table.others[name].iloc[rows])
        rows = rows[cells.spread(cells.text.isin(wanted).to_numpy(), False)]
    return rows


def _footer_label(
    table: Table, rows: np.ndarray, filled: np.ndarray, request: Request
) -> str | None:
    last, above = rows[-1], rows[-1001:-1]
    leading = [table.others[name] for name in table.names[:10] if name in table.others]
    for column in leading:
        cell = column.iloc[last]
        label = clean_name(cell) if isinstance(cell, str) else ""
        if not label or (column.iloc[above] == cell).any():
            continue
        lone = filled[last] == 1 and np.median(filled[above]) > 1
        is_likely = _AVERAGE.fullmatch(label) or (lone and _is_prose(label, column.iloc[above]))
        if _TOTAL.fullmatch(label) or (is_likely and not request.predicting):
            return label
    return None


def _is_prose(label: str, above: pd.Series) -> bool:
    """A lone cell is a note if it has words or marks that a record's cell would not."""
    return not re.search(r"\d", label) or label.count(" ") > str(above.iloc[-1]).strip().count(" ")

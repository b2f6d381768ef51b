"""Rows of a text file or a sheet that are no records."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from harness.data.columns import blocks
from harness.data.names import clean_name
from harness.data.notes import Note, count, listing
from harness.data.reading.header import VALUE
from harness.data.reading.request import Read, Request
from harness.data.schema.cells import MISSING_VALUE, Cells, spell
from harness.data.table import Table
from harness.errors import InputError


def drop_non_records(read: Read, request: Request) -> Read:
    """Empty rows, repeats of the header, and notes below the data."""
    table, notes = read.table, list(read.notes)
    filled = _filled_cells(table)
    wanted = filled > 0
    if request.predicting:
        # An empty row can be a record with nothing known, unless it merely pads the file.
        has_spare_columns = len(table.names) > len(request.expected)
        last = np.flatnonzero(wanted).max(initial=-1) if has_spare_columns else len(table)
        return replace(read, table=table.take(np.arange(min(last + 1, len(table)))))
    named = [name for name, given in zip(table.names, read.header, strict=True) if given]
    if repeats := _header_repeats(table, named, request):
        wanted[repeats] = False
        message = f"Left out {count(len(repeats), 'row')} repeating the header."
        notes.append(Note("repeated_header", message))
    rows = np.flatnonzero(wanted)
    if request.spec.totals and len(footer := _notes_below(table, rows, filled)):
        message = (
            f"Left out {count(len(footer), 'row')} of notes below the data, from "
            f"{footer.iloc[0][:40]!r}; dataset.totals=null keeps them."
        )
        notes.append(Note("footer", message))
        rows = rows[: -len(footer)]
    return replace(read, table=table if len(rows) == len(table) else table.take(rows), notes=notes)


def _filled_cells(table: Table) -> np.ndarray:
    """For each row, counted until it has three: most tables then need no further look."""
    filled = np.zeros(len(table), dtype=int)
    for block in blocks(len(table.names), len(table)):
        if (filled < 3).any():
            filled += (~np.isnan(table.numbers[:, block])).sum(axis=1)
    for column in table.others.values():
        if len(sparse := np.flatnonzero(filled < 3)):
            cells = Cells.of(column.iloc[sparse])
            filled[sparse] += cells.spread((cells.text != "").to_numpy(), False)
    return filled


def _is_word(text: pd.Series) -> np.ndarray:
    return ~(text.str.lower().isin(MISSING_VALUE) | text.map(VALUE.fullmatch).notna()).to_numpy()


def _header_repeats(table: Table, named: list[str], request: Request) -> list[int]:
    """Files joined end to end repeat their header, which makes its columns text.

    Any other row of names over columns of values starts a second table.
    """
    if len(named) < 2 or not table.others.keys() >= set(named[:2]):
        return []
    rows = np.arange(len(table))
    for name in named[:2]:
        cells = Cells.of(table.others[name].iloc[rows])
        # A name occurs once for each table, while a label recurs, and a number starts with a digit.
        is_name = (cells.counts == 1) & ~cells.text.str.match(r"$|[-+.]?\d").to_numpy()
        rows = rows[cells.spread(is_name | cells.text.isin(named).to_numpy(), False)]
    # Where most rows are made of the names, they are a ranking.
    if len(rows) >= len(table) / 2:
        return []
    texts = [name for name in named if name in table.others]
    found = pd.DataFrame({name: table.others[name].iloc[rows] for name in texts})
    found = found.map(lambda cell: clean_name(spell(cell)))
    is_repeat = (found[texts[:3]] == texts[:3]).all(axis=1)
    for row, again in found[~is_repeat][:20].iterrows():
        if sorted(again) == sorted(named):
            raise InputError(
                f"The header comes again in data row {row + 1}, in another order "
                f"({listing(again)}). Give the joined tables the same order of columns."
            )
        if request.spec.totals and _starts_a_table(table, row, again[again != ""]):
            raise InputError(
                f"A second table starts in data row {row + 1} ({listing(again[again != ''])}). "
                "Save each table in a file of its own; dataset.totals=null reads it as rows."
            )
    return found.index[is_repeat].tolist()


def _starts_a_table(table: Table, row: int, names: pd.Series) -> bool:
    """Distinct words and nothing else, where a column held values, with values further down."""

    def values(rows: slice) -> list[float]:
        texts = (
            table.others[name].iloc[rows].map(spell).astype("str") for name in names.index[:20]
        )
        return [text.map(VALUE.fullmatch).notna().mean() for text in texts]

    is_names = names.is_unique and _is_word(names).all() and np.isnan(table.numbers[row]).all()
    above, below = slice(max(row - 20, 0), row), slice(row + 1, row + 3)
    return bool(is_names and row > 4 and max(values(above)) > 0.5 and max(values(below)) > 0)


def _notes_below(table: Table, rows: np.ndarray, filled: np.ndarray) -> pd.Series:
    """The last rows that hold one cell of text, unlike the records and any label of theirs."""
    records = np.flatnonzero(filled[rows] > 1)
    leading = [table.others[name] for name in table.names[:10] if name in table.others]
    if not leading or 2 * len(records) < min(len(rows), 20) or records[-1] == len(rows) - 1:
        return pd.Series()
    cells, first = pd.concat(leading, axis=1).iloc[rows[records[-1] + 1 :]], rows[records[-1000:]]
    labels = {cell for column in leading for cell in column.iloc[first]}
    notes = pd.Series(["".join(c for c in row if isinstance(c, str)) for row in cells.to_numpy()])
    # A record with only its identifier, such as H41, has a digit and no space.
    is_note = [note not in labels and not re.fullmatch(r"\S*\d\S*|\s*", note) for note in notes]
    return notes[np.cumsum(is_note) > 0]

"""Rows that add up other rows: totals and subtotals, whatever they are called."""

import numpy as np
import pandas as pd

from harness.data.table import Table

# What follows a grand total this near the end is more summary, or notes.
FOOTER_ROWS = 10
_TOTAL_WORD = r"(?i)total|\bsum|summe|ergebnis|итого|[合小总]计|[合小]計"
_MOST_COLUMNS = 30


def rows_called_total(table: Table) -> np.ndarray:
    """In a raw table, before a label in a column of numbers is lost."""
    called = np.zeros(len(table), bool)
    for name in (name for name in table.names[:5] if name in table.others):
        codes, cells = pd.factorize(table.others[name])
        matches = pd.Series(cells).astype("str").str.contains(_TOTAL_WORD).to_numpy(dtype=bool)
        called |= np.append(matches, False)[codes]
    return np.flatnonzero(called)


def find_totals(table: Table, called_total: np.ndarray) -> np.ndarray:
    """Positions in a typed table. A subtotal needs its label too, or small counts would pass."""
    numeric = [at for at, name in enumerate(table.names[:1000]) if name not in table.others]
    numbers = table.numbers[:, numeric[:_MOST_COLUMNS]]
    is_total = _subtotals(numbers, called_total)
    if len(called_total) > 1 and not is_total.any():
        called_total = called_total[:0]
    if is_total.sum() == 1 and (row := is_total.argmax()) >= max(
        FOOTER_ROWS, len(table) - FOOTER_ROWS
    ):
        is_total[row:] = True
    if len(table) <= FOOTER_ROWS:
        return np.flatnonzero(is_total)
    records = numbers[~is_total] if is_total.any() else numbers
    positions = np.flatnonzero(~is_total)
    footer = max(FOOTER_ROWS, len(records) - FOOTER_ROWS)
    sums = np.nansum(records[:footer], axis=0)
    for at in range(footer, len(records)):
        if _matches(records[at], sums, records[:at], least=2 - (positions[at] in called_total)):
            is_total[positions[at] :] = True
            return np.flatnonzero(is_total)
        sums += np.nan_to_num(records[at])
    rest = sums - np.nan_to_num(records[0])
    is_total[positions[0]] = _matches(records[0], rest, records[1:], least=2 - (0 in called_total))
    return np.flatnonzero(is_total)


def _subtotals(numbers: np.ndarray, called: np.ndarray) -> np.ndarray:
    """Rows that add up those since the last one. Unless nearly all do, `Total` is a category."""
    is_total, misses = np.zeros(len(numbers), bool), 0
    for start, row in zip([0, *(called + 1)], called, strict=False):
        parts = numbers[start:row]
        is_total[row] = _matches(numbers[row], np.nansum(parts, axis=0), parts, least=1)
        # The last may be the grand total.
        misses += not is_total[row] and row != called[-1]
        if misses > len(called) / 10:
            return np.zeros(len(numbers), bool)
    return is_total


def _matches(row: np.ndarray, sums: np.ndarray, parts: np.ndarray, least: int) -> bool:
    """At least `least` of the row's numbers are the sums, and a third of all that it has."""
    # Shown values are rounded, and a total is taken before that.
    equal = (np.abs(row - sums) <= 2e-3 * np.abs(sums)) & (sums != 0)
    if equal.sum() < max(least, np.count_nonzero(np.nan_to_num(row)) / 3):
        return False
    # A sum that one value makes up, or whose parts cancel, is matched by ordinary rows too.
    beyond = np.abs(sums[equal]) > 2 * np.nanmax(np.abs(parts[:, equal]), axis=0)
    return least == 1 or beyond.any()

"""Rows that add up other rows: totals and subtotals, whatever they are called."""

import numpy as np

from harness.data.cells import Cells
from harness.data.table import Table

# What follows a grand total this near the end is more summary, or notes.
FOOTER_ROWS = 10
_TOTAL_WORD = r"(?i)tota(?:l|le|ls|al)\b|\bsum\b|summe\b|ergebnis|итого|[合小总]计|[合小]計"
_MAX_COLUMNS = 30


def rows_called_total(table: Table) -> np.ndarray:
    """In a raw table, before a label in a column of numbers is lost."""
    called = np.zeros(len(table), bool)
    for name in (name for name in table.names[:5] if name in table.others):
        cells = Cells.of(table.others[name])
        called |= cells.spread(cells.text.str.contains(_TOTAL_WORD).to_numpy(dtype=bool), False)
    return np.flatnonzero(called)


def find_totals(table: Table, called_total: np.ndarray) -> np.ndarray:
    """Positions in a typed table. A subtotal needs its label too, or small counts would pass."""
    numeric = [at for at, name in enumerate(table.names[:1000]) if name not in table.others]
    numbers = table.numbers[:, numeric[:_MAX_COLUMNS]]
    is_total = _subtotals(numbers, called_total)
    if is_total.sum() == 1 and is_total.argmax() >= max(FOOTER_ROWS, len(table) - FOOTER_ROWS):
        is_total[is_total.argmax() :] = True
    positions = np.flatnonzero(~is_total)
    if len(positions) <= FOOTER_ROWS:
        return np.flatnonzero(is_total)
    records = numbers[positions] if is_total.any() else numbers

    def adds_up(at: int, sums: np.ndarray, parts: np.ndarray) -> bool:
        equal = _matches(records[at], sums)
        least = 1 if positions[at] in called_total else 2
        return equal.sum() >= least and _is_telling(equal, sums, parts)

    footer = max(FOOTER_ROWS, len(records) - FOOTER_ROWS)
    sums = np.nansum(records[:footer], axis=0)
    for at in range(footer, len(records)):
        if adds_up(at, sums, records[:at]):
            is_total[positions[at] :] = True
            return np.flatnonzero(is_total)
        sums += np.nan_to_num(records[at])
    is_total[positions[0]] = adds_up(0, sums - np.nan_to_num(records[0]), records[1:])
    return np.flatnonzero(is_total)


def _subtotals(numbers: np.ndarray, called: np.ndarray) -> np.ndarray:
    """Rows that add up those since the last one. Unless nearly all do, `Total` is a category."""
    is_total, misses, is_proven = np.zeros(len(numbers), bool), 0, False
    for start, row in zip([0, *(called + 1)], called, strict=False):
        sums = np.nansum(numbers[start:row], axis=0)
        equal = _matches(numbers[row], sums)
        is_total[row] = equal.any()
        is_proven = is_proven or _is_telling(equal, sums, numbers[start:row])
        # The last may be the grand total.
        misses += not is_total[row] and row != called[-1]
        if misses > len(called) / 10:
            return np.zeros(len(numbers), bool)
    return is_total & is_proven


def _matches(row: np.ndarray, sums: np.ndarray) -> np.ndarray:
    """Which of the row's numbers are the sums; none, unless a third of all that it has are."""
    # Shown values are rounded, and a total is taken before that.
    equal = (np.abs(row - sums) <= 2e-3 * np.abs(sums)) & (sums != 0)
    return equal & (equal.sum() >= np.count_nonzero(np.nan_to_num(row)) / 3)


def _is_telling(equal: np.ndarray, sums: np.ndarray, parts: np.ndarray) -> bool:
    """A sum that one value makes up, or whose parts cancel, is matched by ordinary rows too."""
    largest = np.nanmax(np.abs(parts[:, equal]), axis=0, initial=0.0)
    return bool((np.abs(sums[equal]) > 2 * largest).any())

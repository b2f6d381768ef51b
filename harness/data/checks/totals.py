"""Rows that add up other rows: totals and subtotals, whatever they are called."""

import numpy as np

from harness.data.schema.cells import Cells
from harness.data.table import Table

# What follows a grand total this near the end is more summary, or notes.
FOOTER_ROWS = 10
# Such a label only lowers the evidence that the numbers must give, unless it closes the table.
_TOTAL = r"(?:tota(?:l|le|ls|al)|\bsum|summe|gesamt|ergebnis)\b|итого|[合小总]计|[合小]計"
_MAX_COLUMNS = 30


def find_totals(raw: Table, typed: Table) -> np.ndarray:
    """Their positions. `raw` still has the labels that stood in columns of numbers."""
    numeric = [at for at, name in enumerate(typed.names[:1000]) if name not in typed.others]
    numbers = np.nan_to_num(typed.numbers[:, numeric[:_MAX_COLUMNS]], copy=False)
    worded = [typed.column(name) for name in raw.names[:5] if name in raw.others]
    labels = [Cells.of(raw.column(str(c.name))) for c in worded if c.dtype.kind == "O" or c.hasnans]
    called, is_total = np.zeros((2, len(raw)), bool)
    for cells in labels:
        called |= cells.spread(cells.text.str.contains(f"(?i){_TOTAL}").to_numpy(bool), False)
    is_total[len(raw) - closing_rows(raw, "|average|avg|mean") :] = True
    with np.errstate(over="ignore", invalid="ignore"):
        for rows in [np.flatnonzero(called), *_rows_labelled_as_a_sum(numbers, labels)]:
            is_total[rows] |= _are_subtotals(numbers, rows, 1 if called[rows].all() else 3)
        if is_total.sum() == 1 and is_total.argmax() >= max(FOOTER_ROWS, len(raw) - FOOTER_ROWS):
            is_total[is_total.argmax() :] = True
        records = np.flatnonzero(~is_total)
        numbers, called = (each[records] if is_total.any() else each for each in (numbers, called))
        is_total[records[_grand_total(numbers, called)]] = True
    return np.flatnonzero(is_total)


def closing_rows(raw: Table, also: str = "") -> int:
    """How many last rows are labelled just Total, as no other is. They may hold means or rates."""
    closes = np.zeros(min(len(raw), 1000), bool)
    for name in (name for name in raw.names[:10] if name in raw.others):
        cells = Cells.of(raw.others[name].iloc[-1000:])
        is_bare = cells.text.str.fullmatch(f"(?i)(?:grand )?(?:{_TOTAL}{also}) ?:?").to_numpy(bool)
        closes |= cells.spread(is_bare & (cells.counts == 1), False)
    return int(closes[::-1].argmin()) if len(raw) > 2 else 0


def _rows_labelled_as_a_sum(numbers: np.ndarray, labels: list[Cells]) -> list[np.ndarray]:
    """A first subtotal adds up all above it, and shares a label or a blank with the others."""
    head = numbers[:2000]
    above, largest = np.cumsum(head, axis=0)[:-1], np.maximum.accumulate(np.abs(head))[:-1]
    firsts = 1 + np.flatnonzero((_equal(head[1:], above) & (np.abs(above) > largest)).any(axis=1))
    return [np.flatnonzero(each.codes == each.codes[row]) for row in firsts[:5] for each in labels]


def _are_subtotals(numbers: np.ndarray, rows: np.ndarray, least: int) -> bool:
    """Whether in some column nearly each adds up the rows since the last, `least` tellingly."""
    if not 0 < len(rows) <= len(numbers) / 2:
        return False
    # One that is last or follows another may be of a higher level, and a few may cover hidden rows.
    misses, proofs = np.zeros((2, numbers.shape[1]))
    for start, row in zip([0, *(rows + 1)], rows, strict=False):
        parts = numbers[start:row]
        equal = (_equal if len(rows) > 2 else _mostly_equal)(numbers[row], parts.sum(axis=0))
        misses += ~equal & (start < row < rows[-1])
        proofs += equal & _is_telling(numbers[row], parts)
        if (misses > len(rows) / 10).all():
            return False
    return bool(proofs[misses <= len(rows) / 10].sum() >= least)


def _grand_total(numbers: np.ndarray, called: np.ndarray) -> slice:
    """A row near the end that adds up all above it, with what follows; or such a first row."""

    def adds_up(at: int, sums: np.ndarray, parts: np.ndarray) -> bool:
        equal = _mostly_equal(numbers[at], sums)
        is_enough = equal.sum() >= (1 if called[at] else 2)
        return is_enough and bool(_is_telling(sums[equal], parts[:, equal]).any())

    if len(numbers) <= FOOTER_ROWS:
        return slice(0)
    footer = max(FOOTER_ROWS, len(numbers) - FOOTER_ROWS)
    sums = numbers[:footer].sum(axis=0)
    for at in range(footer, len(numbers)):
        if adds_up(at, sums, numbers[:at]):
            return slice(at, None)
        sums += numbers[at]
    return slice(int(adds_up(0, sums - numbers[0], numbers[1:])))


def _equal(row: np.ndarray, sums: np.ndarray) -> np.ndarray:
    # Shown values are rounded, and a total is taken before that.
    return np.isfinite(sums) & (np.abs(row - sums) <= 2e-3 * np.abs(sums))


def _mostly_equal(row: np.ndarray, sums: np.ndarray) -> np.ndarray:
    """One row alone can match by chance, so a third of its numbers must."""
    equal = _equal(row, sums) & (sums != 0)
    return equal & (equal.sum() >= np.count_nonzero(row) / 3)


def _is_telling(sums: np.ndarray, parts: np.ndarray) -> np.ndarray:
    """A sum that one value makes up, or whose parts cancel, is matched by ordinary rows too."""
    return np.abs(sums) > 2 * np.abs(parts).max(axis=0, initial=0.0)

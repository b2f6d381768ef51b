"""Numbers such as -999 that stand for "missing"."""

import re
from collections.abc import Iterable

import numpy as np

from harness.data.cells import spell
from harness.data.notes import Note, count, listing, override
from harness.data.table import Table, slabs

_NINES = re.compile(r"-?99+(?:\.9+)?|-999\.25")


def clear_missing_codes(table: Table, wanted: str | Iterable[float]) -> dict[float, np.ndarray]:
    """Turn codes into NaN. Returns, for each, the positions of the columns where it is a code."""
    found = {}
    if wanted == "auto":
        for code in _candidates(table.numbers):
            if len(columns := _judge(table, code)):
                found[code] = columns
                _clear_and_report(table, code, columns)
    else:
        for given in wanted:
            found[float(given)] = np.arange(len(table.names))
            _clear_and_report(table, float(given), found[float(given)])
    return found


def clear_code(numbers: np.ndarray, code: float, columns: np.ndarray) -> np.ndarray:
    """Returns how many cells of each column held the code."""
    cleared = np.zeros(numbers.shape[1], dtype=int)
    for slab in slabs(columns, len(numbers)):
        rows, places = np.nonzero(numbers[:, slab] == code)
        numbers[rows, slab[places]] = np.nan
        cleared[slab] = np.bincount(places, minlength=len(slab))
    return cleared


def _candidates(numbers: np.ndarray) -> list[float]:
    """Extremes that look like codes: all nines, or negative, whole and shared by columns."""
    extremes = np.concatenate([np.fmin.reduce(numbers), np.fmax.reduce(numbers)])
    values, columns = np.unique(extremes[np.abs(extremes) >= 9], return_counts=True)
    order = np.argsort(-columns, kind="stable")[:1000]
    return [
        value
        for value, shared in zip(values[order].tolist(), columns[order], strict=True)
        if _NINES.fullmatch(spell(value)) or (value < 0 and value.is_integer() and shared > 1)
    ][:5]


def _judge(table: Table, code: float) -> np.ndarray:
    cells, low, high = _other_values(table.numbers, code)
    with np.errstate(invalid="ignore", over="ignore"):
        gap, span = np.maximum(low - code, code - high), high - low
        # A column with one other value, as in 0 or -10, has no spread to be far from.
        far = (cells > 0) & (span > 0) & (gap > span)
        outside = (gap > span / 4) | ((code < 0) & (low >= 0))
    # In a wide table a few columns share an extreme by chance.
    if far.sum() >= max(2, len(table.names) / 200) and (cells[far] > 1).any():
        return np.flatnonzero(outside | ((cells > 0) & np.isnan(low)))
    lone = [table.names[position] for position in np.flatnonzero(far & (cells > 1))]
    if lone and abs(code) > 99 and _NINES.fullmatch(spell(code)):
        message = (
            f"{spell(code)} recurs far from the other values of {listing(lone)} and was kept; "
            f"if it means missing, set {override('missing_codes', [spell(code)])}."
        )
        table.warnings.append(Note("possible_missing_code", message, lone))
    return np.empty(0, dtype=int)


def _other_values(numbers: np.ndarray, code: float) -> np.ndarray:
    """For each column: the cells that hold the code, and the least and greatest of the rest."""
    found = np.empty((3, numbers.shape[1]))
    for slab in slabs(np.arange(numbers.shape[1]), len(numbers)):
        values = numbers[:, slab]
        coded = values == code
        values[coded] = np.nan
        found[:, slab] = coded.sum(axis=0), np.fmin.reduce(values), np.fmax.reduce(values)
    return found


def _clear_and_report(table: Table, code: float, columns: np.ndarray) -> None:
    cleared = clear_code(table.numbers, code, columns)
    names = [table.names[position] for position in np.flatnonzero(cleared)]
    if names:
        message = (
            f"{spell(code)} means missing in {count(int(cleared.sum()), 'cell')} of "
            f"{count(len(names), 'column')}; dataset.missing_codes=null keeps it as a number."
        )
        table.decisions.append(Note("missing_code", message, names))

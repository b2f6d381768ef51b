"""Numbers such as -999 that stand for "missing"."""

import re

import numpy as np

from harness.data.notes import Doubt, Note, listing, override
from harness.data.schema.cells import spell
from harness.data.table import Table, slabs

_NINES = re.compile(r"-?9+(?:\.9+)?|-999\.25")


def find_missing_codes(
    table: Table, target: str | None
) -> tuple[dict[float, np.ndarray], list[Note]]:
    """For each code, the positions of the columns in which it is one; and doubts about others."""
    found: dict[float, np.ndarray] = {}
    doubts: list[Note] = []
    is_target = np.arange(len(table.names)) == table.positions.get(str(target), -1)
    candidates = _candidates(table.numbers)
    for code in candidates:
        cells, low, high = _other_values(table.numbers, code, [*found])
        with np.errstate(invalid="ignore", over="ignore"):
            gap, span = np.maximum(low - code, code - high), high - low
            # A column with one other value, as in 0 or -10, has no spread to be far from.
            far, apart = (span > 0) & (gap > span), gap > span / 4
            is_impossible = (code < 0) & (low >= 0)
        recurs, is_nines = cells > 1, bool(_NINES.fullmatch(spell(code)))
        coded = is_impossible & recurs & (span > 0) & is_nines
        # In a wide table a few columns share an extreme by chance.
        chance = len(table.names) / 200
        if (far & (cells > 0)).sum() >= max(2, chance) and (far & recurs).any():
            # A code in the target costs rows, so there the other columns are no evidence for it.
            coded |= is_impossible | (far & (recurs | ~is_target | (abs(code) > 99)))
            coded |= ~is_target & ((apart & recurs) | ((cells > 0) & np.isnan(low)))
        if coded.any():
            found[code] = np.flatnonzero(coded)
        kept = [table.names[at] for at in np.flatnonzero(far & recurs & ~coded)]
        if kept and abs(code) > 99 and is_nines:
            message = (
                f"{spell(code)} recurs far from the other values of {listing(kept)} and was kept; "
                f"if it means missing, set {override('missing_codes', [spell(code)])}."
            )
            doubts.append(Doubt("possible_missing_code", message, kept))
    return found, doubts


def _candidates(numbers: np.ndarray) -> list[float]:
    """Extremes that look like codes: all nines, or negative, whole and shared by columns."""
    extremes = np.concatenate([np.fmin.reduce(numbers), np.fmax.reduce(numbers)])
    values, columns = np.unique(extremes[(extremes <= -9) | (extremes >= 99)], return_counts=True)
    order = np.argsort(-columns, kind="stable")[:1000]
    return [
        value
        for value, shared in zip(values[order].tolist(), columns[order], strict=True)
        if _NINES.fullmatch(spell(value)) or (value < 0 and value.is_integer() and shared > 1)
    ][:5]


def _other_values(numbers: np.ndarray, code: float, earlier: list[float]) -> np.ndarray:
    """For each column: the cells that hold the code, and the least and greatest of the rest."""
    found = np.empty((3, numbers.shape[1]))
    for slab in slabs(np.arange(numbers.shape[1]), len(numbers)):
        values = numbers[:, slab]
        found[0, slab] = (values == code).sum(axis=0)
        values[np.isin(values, [code, *earlier])] = np.nan
        found[1:, slab] = np.fmin.reduce(values), np.fmax.reduce(values)
    return found

"""Columns that cannot be features: row identifiers, free text and empty ones."""

import numpy as np
import pandas as pd

from harness.data.frames import MAX_EXACT
from harness.data.names import has_id_name, is_called_id
from harness.data.table import Table, slabs

IDENTIFIER, FREE_TEXT, EMPTY = "row identifier", "free text", "empty"
NEARLY_UNIQUE = 0.95
# Whole numbers up to here are as likely to be ages, distances or percentages, one row for each.
MAX_SCALE = 200


def unusable_columns(table: Table) -> dict[str, str]:
    """The reason for each. All rows are looked at, so that no filter changes the answer."""
    reasons = {}
    empty = np.isnan(np.fmax.reduce(table.numbers))
    whole = _nearly_distinct_integers(table.numbers) & ~empty
    for position, name in enumerate(table.names):
        if name in table.others:
            reason = _text_reason(table.others[name])
        elif whole[position] and _numbers_rows(name, table.numbers[:, position]):
            reason = IDENTIFIER
        else:
            reason = EMPTY if empty[position] else None
        if reason:
            reasons[name] = reason
    return reasons


def _nearly_distinct_integers(numbers: np.ndarray) -> np.ndarray:
    """A screen on the first rows, which spares nearly every column a closer look."""
    head = numbers[:200]
    passed = np.empty(numbers.shape[1], dtype=bool)
    for slab in slabs(np.arange(numbers.shape[1]), len(head)):
        values = np.sort(head[:, slab], axis=0)
        fractional = (values != np.round(values)) & ~np.isnan(values)
        repeats = (values[1:] == values[:-1]).sum(axis=0)
        passed[slab] = ~fractional.any(axis=0) & (repeats <= len(head) / 4)
    return passed


def _numbers_rows(name: str, column: np.ndarray) -> bool:
    """Whether distinct whole numbers were handed out in turn, rather than measured."""
    values = column[~np.isnan(column)]
    if len(values) < 5 or (values != np.round(values)).any() or np.abs(values).max() > MAX_EXACT:
        return False
    distinct = np.unique(values)
    if len(distinct) < NEARLY_UNIQUE * len(values):
        return False
    if is_called_id(name):
        return True
    # Measurements this close together would have ties: about one for each unit of this sum.
    gaps = np.diff(distinct)
    if gaps.min() > 1 or (1 / gaps).sum() < max(4, len(values) / 25):
        return False
    # The index that pandas writes has no name, and may have been shuffled.
    if has_id_name(name) or (name == "column_1" and distinct[0] == 0 and gaps.max() == 1):
        return True
    steps = np.diff(values) * np.sign(values[-1] - values[0])
    is_scale = distinct[0] not in (0, 1) and distinct[-1] <= MAX_SCALE
    is_year = distinct[0] >= 1700 and distinct[-1] <= 2100
    return bool((steps > 0).all() and 2 * len(values) >= len(column) and not (is_scale or is_year))


def _text_reason(column: pd.Series) -> str | None:
    filled = int(column.count())
    if not filled:
        return EMPTY
    if column.dtype != "category":
        return None
    labels = column.cat.remove_unused_categories().cat.categories
    share = len(labels) / filled
    if share <= 0.2 or len(labels) < 10:
        return None
    wordy = labels[:1000].str.count(" ").to_numpy().mean() >= 4
    if share >= NEARLY_UNIQUE:
        return FREE_TEXT if wordy else IDENTIFIER
    return FREE_TEXT if len(labels) > 50 and (wordy or share > 0.5) else None

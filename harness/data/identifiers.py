"""Columns that cannot be features: row identifiers, free text and empty ones."""

import numpy as np
import pandas as pd

from harness.data.names import has_id_name, name_words
from harness.data.table import Table, slabs

IDENTIFIER, FREE_TEXT, EMPTY = "row identifier", "free text", "empty"
NEARLY_UNIQUE = 0.95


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
    values = column[~np.isnan(column)]
    if len(values) < 5 or (values != np.round(values)).any():
        return False
    if has_id_name(name):
        return len(pd.unique(values)) >= NEARLY_UNIQUE * len(values)
    if _is_year(name, values) or len(values) < len(column) / 2:
        return False
    steps = np.diff(values) * np.sign(values[-1] - values[0])
    if (steps <= 0).any():
        # The index that pandas writes has no name, and may have been shuffled.
        return name == "column_1" and np.ptp(values) + 1 == len(values) == len(pd.unique(values))
    # Sorted measurements this close together would have ties: about one for each unit here.
    return bool((steps == steps[0]).all() or (1 / steps).sum() >= max(5, len(values) / 25))


def _is_year(name: str, values: np.ndarray) -> bool:
    named = not {"year", "yr", "years", "jahr", "année", "año", "年", "年份"}.isdisjoint(
        name_words(name)
    )
    return named or (values.min() >= 1700 and values.max() <= 2100)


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

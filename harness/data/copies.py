"""Rows that repeat each other, and so must never sit on both sides of a split."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

# A pattern that chance would give this often, in expected rows, is a coincidence.
CHANCE_ROWS = 0.1
LARGEST_SHARE = 0.1


def find_copies(frame: pd.DataFrame, y: Any) -> np.ndarray | None:
    """A label for each row, shared by rows equal in `frame` and `y`; None if there are none."""
    target = np.asarray(y)

    def column(position: int) -> Any:
        return frame.iloc[:, position - 1].array if position else target

    return label_copies(column, len(frame), frame.shape[1] + 1)


def label_copies(column: Callable[[int], Any], rows: int, columns: int) -> np.ndarray | None:
    """The same, for columns that are fetched only while some rows are still tied."""
    tied, patterns = np.arange(rows), np.zeros(rows, dtype=np.int64)
    for position in range(columns):
        codes, distinct = pd.factorize(column(position)[tied], use_na_sentinel=False)
        patterns = pd.factorize(patterns * len(distinct) + codes)[0]
        shared = np.bincount(patterns)[patterns] > 1
        tied, patterns = tied[shared], patterns[shared]
        if not len(tied):
            return None
    _, first, patterns, sizes = np.unique(
        patterns, return_index=True, return_inverse=True, return_counts=True
    )
    bound = _beyond_chance(column, rows, columns, tied[first], sizes)
    bound &= sizes <= max(2, LARGEST_SHARE * rows)
    if not bound.any():
        return None
    labels = np.arange(rows)
    labels[tied[bound[patterns]]] = tied[first][patterns[bound[patterns]]]
    return pd.factorize(labels)[0]


def _beyond_chance(
    column: Callable[[int], Any], rows: int, columns: int, examples: np.ndarray, sizes: np.ndarray
) -> np.ndarray:
    """Which patterns independent columns would hardly ever give."""
    expected = np.full(len(examples), float(rows))
    for position in range(columns):
        codes = pd.factorize(column(position), use_na_sentinel=False)[0]
        # A pattern's own rows say nothing of how common its values are.
        expected *= (np.bincount(codes)[codes[examples]] - sizes) / np.maximum(rows - sizes, 1)
        if (expected < CHANCE_ROWS).all():
            break
    return expected < CHANCE_ROWS

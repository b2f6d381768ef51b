"""Columns as ordered bins (Numba). The forest has 64, one byte a cell."""

from typing import NamedTuple

import numpy as np

from harness.data.columns import blocks
from harness.jit import njit

BINS = 64
# A list of rare cells is read instead of a node's rows when those are this many times more.
RARE = 2
_MAX_ROWS = 50_000


class RareCells(NamedTuple):
    """For columns that are mostly in one bin, such as flags and word counts, the other cells."""

    occupied: np.ndarray  # a mask of the bins that each column uses
    usual: np.ndarray  # its commonest bin
    counts: np.ndarray  # how many rows are in others
    starts: np.ndarray  # where those are in `rows` and `codes`, if they are few
    rows: np.ndarray
    codes: np.ndarray


def bin_edges(X: np.ndarray, bins: int = BINS) -> np.ndarray:
    """Columns x `bins` upper edges; the unused ones are infinite. NaN is passed over."""
    sample = X[:: -(-len(X) // _MAX_ROWS)]
    edges = np.full((X.shape[1], bins), np.inf)
    for block in blocks(X.shape[1], len(sample)):
        _fill_edges(np.ascontiguousarray(np.sort(sample[:, block].T, axis=1)), edges[block])
    return edges


def binned(X: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Rows x columns, each row contiguous: a tree's node reads many columns of few rows."""
    bins = np.empty(X.shape, np.uint8)
    for rows in blocks(len(X), X.shape[1]):
        _fill_bins(np.array(X[rows].T, dtype=float, order="C"), edges, 0, bins[rows].T)
    return bins


def bin_numbers(X: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Columns x rows, each column contiguous: 0 for NaN, and from 1 for the ordered bins."""
    bins = np.empty(X.shape[::-1], np.uint16)
    for block in blocks(X.shape[1], len(X)):
        _fill_bins(np.array(X[:, block].T, dtype=float, order="C"), edges[block], 1, bins[block])
    return bins


def rare_cells(bins: np.ndarray) -> RareCells:
    sizes = np.zeros((bins.shape[1], BINS), np.int32)
    _count_bins(bins, sizes)
    counts, usual = len(bins) - sizes.max(axis=1), sizes.argmax(axis=1)
    few = np.flatnonzero((counts > 0) & (RARE * counts < len(bins)))
    starts = np.zeros(len(counts), np.intp)
    starts[few] = np.cumsum(counts[few]) - counts[few]
    rows, codes = np.empty(counts[few].sum(), np.uint32), np.empty(counts[few].sum(), np.uint8)
    occupied = np.packbits(sizes > 0, axis=1, bitorder="little").view("<u8").ravel()
    rare = RareCells(occupied, usual, counts, starts, rows, codes)
    _list_rare(bins, few, starts.copy(), rare)
    return rare


@njit
def _count_bins(bins: np.ndarray, sizes: np.ndarray) -> None:
    for row in range(len(bins)):
        for column in range(bins.shape[1]):
            sizes[column, bins[row, column]] += 1


@njit
def _list_rare(bins: np.ndarray, columns: np.ndarray, cursor: np.ndarray, rare: RareCells) -> None:
    for row in range(len(bins)):
        for column in columns:
            if bins[row, column] != rare.usual[column]:
                rare.rows[cursor[column]], rare.codes[cursor[column]] = row, bins[row, column]
                cursor[column] += 1


@njit
def _fill_edges(ordered: np.ndarray, edges: np.ndarray) -> None:
    """Edges at equal steps of a mix of rank and value, so that long tails get bins too."""
    rows, bins = ordered.shape[1], edges.shape[1]
    middles, runs, gaps = np.empty(rows), np.empty(rows), np.empty(rows)
    for column in range(len(ordered)):
        values, count, start = ordered[column], 0, 0
        for row in range(1, rows):
            if values[row] > values[row - 1]:
                gaps[count], runs[count] = values[row] - values[row - 1], row - start
                middles[count] = values[row - 1] / 2 + values[row] / 2
                count, start = count + 1, row
        if count < bins:
            edges[column, :count] = middles[:count]
            continue
        # One common value, or one wide gap, can use only one edge, so its share is capped.
        mass = 3 * _capped_shares(runs[:count], bins) + _capped_shares(gaps[:count], bins)
        left, filled, used = 4.0, 0.0, 0
        for gap in range(count):
            filled += mass[gap]
            if used < bins - 1 and filled >= left / (bins - used):
                edges[column, used] = middles[gap]
                left, filled, used = left - filled, 0.0, used + 1


@njit
def _capped_shares(sizes: np.ndarray, bins: int) -> np.ndarray:
    for _ in range(2):
        sizes = np.minimum(sizes, 2 * sizes.sum() / bins)
    return sizes / sizes.sum()


@njit
def _fill_bins(columns: np.ndarray, edges: np.ndarray, first: int, bins: np.ndarray) -> None:
    """Bins count from `first`, and NaN gets 0.

    A binary search without branches, in which all the rows take each step together.
    """
    low = np.empty(columns.shape[1], np.uint32)
    for column in range(len(columns)):
        upper, values, size = edges[column], columns[column], 1
        while upper[size - 1] < np.inf:
            size *= 2
        for row in range(len(low)):
            low[row] = 0
        while size := size // 2:
            half, last = np.uint32(size), np.uint32(size - 1)
            for row in range(len(low)):
                low[row] += half * np.uint32(values[row] > upper[np.uint32(low[row] + last)])
        for row in range(len(low)):
            bins[column, row] = low[row] + first * (values[row] == values[row])

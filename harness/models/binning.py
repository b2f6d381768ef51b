"""Columns as 64 ordered bins, one byte a cell (Numba)."""

from typing import NamedTuple

import numpy as np
from numba import njit

from harness.data.columns import blocks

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


def bin_edges(X: np.ndarray) -> np.ndarray:
    """Columns x 64 upper edges; the unused ones are infinite."""
    sample = X[:: -(-len(X) // _MAX_ROWS)]
    edges = np.full((X.shape[1], BINS), np.inf)
    for block in blocks(X.shape[1], len(sample)):
        _fill_edges(np.ascontiguousarray(np.sort(sample[:, block].T, axis=1)), edges[block])
    return edges


def binned(X: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Rows x columns, each row contiguous: a tree's node reads many columns of few rows."""
    bins = np.empty(X.shape, np.uint8)
    for rows in blocks(len(X), X.shape[1]):
        _fill_bins(np.array(X[rows].T, dtype=float, order="C"), edges, bins[rows])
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


@njit(cache=True, nogil=True)
def _count_bins(bins: np.ndarray, sizes: np.ndarray) -> None:
    for row in range(len(bins)):
        for column in range(bins.shape[1]):
            sizes[column, bins[row, column]] += 1


@njit(cache=True, nogil=True)
def _list_rare(bins: np.ndarray, columns: np.ndarray, cursor: np.ndarray, rare: RareCells) -> None:
    for row in range(len(bins)):
        for column in columns:
            if bins[row, column] != rare.usual[column]:
                rare.rows[cursor[column]], rare.codes[cursor[column]] = row, bins[row, column]
                cursor[column] += 1


@njit(cache=True, nogil=True)
def _fill_edges(ordered: np.ndarray, edges: np.ndarray) -> None:
    """Edges at equal steps of a mix of rank and value, so that long tails get bins too."""
    rows = ordered.shape[1]
    middles, runs, gaps = np.empty(rows), np.empty(rows), np.empty(rows)
    for column in range(len(ordered)):
        values, count, start = ordered[column], 0, 0
        for row in range(1, rows):
            if values[row] > values[row - 1]:
                gaps[count], runs[count] = values[row] - values[row - 1], row - start
                middles[count] = values[row - 1] / 2 + values[row] / 2
                count, start = count + 1, row
        if count < BINS:
            edges[column, :count] = middles[:count]
            continue
        # One common value, or one wide gap, can use only one edge, so its share is capped.
        mass = 3 * _capped_shares(runs[:count]) + _capped_shares(gaps[:count])
        left, filled, used = 4.0, 0.0, 0
        for gap in range(count):
            filled += mass[gap]
            if used < BINS - 1 and filled >= left / (BINS - used):
                edges[column, used] = middles[gap]
                left, filled, used = left - filled, 0.0, used + 1


@njit(cache=True, nogil=True)
def _capped_shares(sizes: np.ndarray) -> np.ndarray:
    for _ in range(2):
        sizes = np.minimum(sizes, sizes.sum() / 32)
    return sizes / sizes.sum()


@njit(cache=True, nogil=True)
def _fill_bins(columns: np.ndarray, edges: np.ndarray, bins: np.ndarray) -> None:
    for column in range(len(columns)):
        upper = edges[column]
        for row in range(columns.shape[1]):
            value, low = columns[column, row], np.uint64(0)
            for shift in range(5, -1, -1):
                half = np.uint64(1 << shift)
                low += half * np.uint64(value > upper[low + half - np.uint64(1)])
            bins[row, column] = low

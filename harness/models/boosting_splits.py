"""Growing one boosted tree, best leaf first (Numba).

A histogram cell is one integer, with a pull in its high half and a curvature in its low half, both
in fixed point. So a row costs one addition, and sums are exact. A node's histograms are stored as
running sums, one position for each possible split: a sibling is then one subtraction, and the
search one vectorised loop. Indices are unsigned because Numba checks signed ones for wrap-around.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import float32, int32, int64, uint64

from harness.jit import njit

NUMERIC, WITH_BLANKS, CATEGORICAL = range(3)

# Called from kernels only. Those that allocate nothing need not count references to their arrays.
_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
}
inner = njit(**_OPTIONS, cache=False, _nrt=False)
allocating = njit(**_OPTIONS, cache=False)


class Binned(NamedTuple):
    """Columns x rows of bin numbers. Bin 0 holds blanks, or levels that training did not have."""

    bins: np.ndarray
    sizes: np.ndarray  # how many bins each column has
    kinds: np.ndarray


class Search(NamedTuple):
    """The columns that one tree may split, and where their sums stand."""

    columns: np.ndarray
    starts: np.ndarray  # of each column's bins in `histogram` and `order`
    offsets: np.ndarray  # of each column's splits in a row of running sums
    histogram: np.ndarray
    order: np.ndarray  # a categorical column's levels, by their mean pull at the root
    handicap: np.ndarray  # for each split, the gain that so ordering pure noise would give
    gains: np.ndarray


@inner
def lay_out(data: Binned, search: Search, count: int) -> None:
    """A column with blanks has each split twice: with the blanks on the left, and on the right."""
    for at in range(count):
        size, kind = data.sizes[search.columns[at]], data.kinds[search.columns[at]]
        splits = size - 2 if kind == NUMERIC else size - 1 if kind == CATEGORICAL else 2 * size - 3
        search.starts[at + 1] = search.starts[at] + size
        search.offsets[at + 1] = search.offsets[at] + splits


@inner
def fill(bins: np.ndarray, search: Search, count: int, rows: np.ndarray, cells: np.ndarray) -> None:
    """Add each row's cell to its bins. Four columns at a time keep the additions independent."""
    columns, starts, histogram = search.columns, search.starts, search.histogram
    for at in range(0, count - 3, 4):
        a, b, c, d = (
            bins[columns[at]],
            bins[columns[at + 1]],
            bins[columns[at + 2]],
            bins[columns[at + 3]],
        )
        to_a, to_b = histogram[starts[at] :], histogram[starts[at + 1] :]
        to_c, to_d = histogram[starts[at + 2] :], histogram[starts[at + 3] :]
        for each in range(uint64(len(rows))):
            row, cell = rows[each], cells[each]
            in_a, in_b, in_c, in_d = a[row], b[row], c[row], d[row]
            to_a[in_a] += cell
            to_b[in_b] += cell
            to_c[in_c] += cell
            to_d[in_d] += cell
    for at in range(count - count % 4, count):
        a, to_a = bins[columns[at]], histogram[starts[at] :]
        for each in range(uint64(len(rows))):
            to_a[a[rows[each]]] += cells[each]


@inner
def order_levels(data: Binned, search: Search, count: int, total: int, noise: float) -> None:
    """Order each categorical column's levels for this tree, from the root's histogram.

    Splitting k standard normals at 0 gains (sum |z|)² / k: about 2 k / pi, give or take the root
    of k. That and two such deviations is luck, and is taken off, so many levels are no advantage.
    """
    whole = total & 0xFFFFFFFF
    for at in range(count):
        luck, start, size = 0.0, search.starts[at], data.sizes[search.columns[at]]
        if data.kinds[search.columns[at]] == CATEGORICAL:
            means, present = search.gains[:size], 0
            for level in range(size):
                cell = search.histogram[start + level]
                weight = cell & 0xFFFFFFFF
                excess = (cell >> 32) - (total >> 32) * (weight / whole)
                means[level] = excess / (weight + whole / (4 * size))
                present += weight > 0
            _sort(means, search.order[start : start + size])
            luck = noise * (2 / np.pi * max(0, present - 2) + 2 * np.sqrt(max(0, present - 4)))
        for split in range(uint64(search.offsets[at]), uint64(search.offsets[at + 1])):
            search.handicap[split] = luck / whole


@inner
def _sort(values: np.ndarray, order: np.ndarray) -> None:
    """Shell's sort, which unlike NumPy's compiles in a moment."""
    for at in range(len(order)):
        order[at] = at
    for gap in (301, 132, 57, 23, 10, 4, 1):
        for at in range(gap, len(order)):
            moving, to = order[at], at
            while to >= gap and values[order[to - gap]] > values[moving]:
                order[to], to = order[to - gap], to - gap
            order[to] = moving


@inner
def accumulate(data: Binned, search: Search, count: int, sums: np.ndarray) -> None:
    """Turn the histogram into each split's sum on the left, and clear it."""
    histogram, one = search.histogram, uint64(1)
    for at in range(count):
        start, end = uint64(search.starts[at]), uint64(search.starts[at + 1])
        kind, to, left = data.kinds[search.columns[at]], uint64(search.offsets[at]), 0
        if kind == CATEGORICAL:
            for each in range(start, end - one):
                left += histogram[start + uint64(search.order[each])]
                sums[to], to = left, to + one
            continue
        for each in range(start + one, end - one):
            left += histogram[each]
            sums[to], to = left, to + one
        if kind == WITH_BLANKS:
            splits, blanks = end - start - uint64(2), histogram[start]
            sums[to] = blanks
            for each in range(splits):
                sums[to + one + each] = sums[to - splits + each] + blanks
    for each in range(uint64(search.starts[count])):
        histogram[each] = 0


@inner
def best_split(
    search: Search, sums: np.ndarray, splits: int, total: int, ridge: float, least: float
) -> tuple[float, int]:
    """The largest gain, and its position. Each side needs a curvature of `least`."""
    pull, weight = float32(total >> 32), float32(total & 0xFFFFFFFF)
    penalty, floor, gains, handicap = float32(ridge), float32(least), search.gains, search.handicap
    unsplit, top = pull * pull / (weight + penalty), int32(0)
    for at in range(uint64(splits)):
        left, right = sums[at], total - sums[at]
        on_left, on_right = float32(int32(left)), float32(int32(right))
        to_left, to_right = float32(int32(left >> 32)), float32(int32(right >> 32))
        gain = to_left * to_left / (on_left + penalty) + to_right * to_right / (on_right + penalty)
        gain = gain - unsplit - handicap[at] * weight
        gains[at] = gain if (on_left >= floor) & (on_right >= floor) else float32(0)
    # Positive floats order as their bits do, and a maximum of integers vectorises.
    bits = gains.view(np.int32)
    for at in range(uint64(splits)):
        top = int32(max(top, bits[at]))
    first = int32(splits)
    for at in range(uint64(splits if top > 0 else 0)):
        first = int32(min(first, int32(at) if bits[at] == top else int32(splits)))
    return (float(gains[first]), int64(first)) if top > 0 else (0.0, 0)


@inner
def partition(
    column: np.ndarray, goes_right: np.ndarray, rows: np.ndarray, spare: np.ndarray
) -> int:
    """Put the rows that go left first, keeping their order, and count them."""
    left, right = uint64(0), uint64(0)
    for at in range(uint64(len(rows))):
        row = rows[at]
        side = uint64(goes_right[column[row]])
        rows[left], spare[right] = row, row
        left, right = left + uint64(1) - side, right + side
    for at in range(right):
        rows[left + at] = spare[at]
    return int64(left)

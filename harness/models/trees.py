"""Growing decision trees on binned columns (Numba).

A histogram cell is one integer. For one output (regression, or two classes, whose Gini impurity
is the variance of 0 and 1) its low bits hold the rows' weight and its high bits their weighted
target in fixed point, so a row costs one addition and ties are exact. With more classes there is
a cell of weight for each class. Indices are unsigned because Numba checks signed ones for
wrap-around.
"""

from typing import NamedTuple

import numpy as np
from numba import int64, uint64
from numba.cpython.unsafe.numbers import trailing_zeros

from harness.jit import njit
from harness.models.binning import BINS, RARE, RareCells
from harness.models.branchless import either, if_under

_CHUNK = 16  # columns whose histograms fit in the first-level cache together
_MIN_STEPS = 2**20  # of fixed point across a node; with fewer, its cells are packed anew
_FEW_ROWS = 96  # up to here, noting which bins are occupied is cheaper than scanning all

# Called from kernels only: without wrappers for Python they compile in a fraction of the time.
_inner = njit(
    cache=False,
    error_model="numpy",
    no_cpython_wrapper=True,
    no_cfunc_wrapper=True,
    forceinline=True,
)


class Trees(NamedTuple):
    """Several trees in flat arrays. A leaf has column -1, and `child` is its row of `values`."""

    roots: np.ndarray
    column: np.ndarray
    last_left_bin: np.ndarray
    child: np.ndarray  # the left one; the right one follows it
    values: np.ndarray
    importance: np.ndarray  # summed over the trees, each of which adds up to 1


class Rules(NamedTuple):
    outputs: int
    max_features: int
    min_leaf: int
    max_depth: int
    bootstrap: bool


@_inner
def _below(state: np.ndarray, bound: int) -> int:
    """A random integer under `bound`, from the high bits of a 64-bit linear congruence."""
    state[0] = state[0] * uint64(6364136223846793005) + uint64(1442695040888963407)
    return ((state[0] >> uint64(32)) * uint64(bound)) >> uint64(32)


@njit
def row_counts(state: np.ndarray, rows: int, ends: np.ndarray, bootstrap: bool) -> np.ndarray:
    """How often a tree counts each row. `ends` is the weights' running total, or is empty."""
    counts = np.zeros(rows, np.int64)
    if not len(ends):
        for row in range(rows):
            counts[_below(state, rows) if bootstrap else uint64(row)] += 1
    elif bootstrap:
        for _ in range(rows):
            point, low, high = _below(state, 1 << 31) / (1 << 31) * ends[-1], 0, rows - 1
            while low < high:
                middle = (low + high) // 2
                low, high = (middle + 1, high) if ends[middle] <= point else (low, middle)
            counts[low] += 1
    else:
        # Rounding from a random offset is right on average, and leaves whole weights as they are.
        offset, passed = _below(state.copy(), 1 << 20) / (1 << 20), 0
        for row in range(rows):
            counts[row] = int64(ends[row] + offset) - passed
            passed += counts[row]
    return counts


@njit
def grow(
    bins: np.ndarray,
    rare: RareCells,
    y: np.ndarray,
    ends: np.ndarray,
    rules: Rules,
    seeds: np.ndarray,
) -> Trees:
    """One tree for each seed."""
    most_leaves = len(seeds) * len(y)
    trees = Trees(
        np.empty(len(seeds), np.int32),
        np.empty(2 * most_leaves, np.int32),
        np.zeros(2 * most_leaves, np.uint8),
        np.empty(2 * most_leaves, np.int32),
        np.empty((most_leaves, rules.outputs)),
        np.zeros(bins.shape[1]),
    )
    nodes = leaves = 0
    for tree in range(len(seeds)):
        trees.roots[tree] = nodes
        state = seeds[tree : tree + 1].copy()
        weights = row_counts(state, len(y), ends, rules.bootstrap)
        nodes, leaves = _grow_tree(bins, rare, y, weights, rules, state, trees, nodes, leaves)
    return Trees(
        trees.roots,
        trees.column[:nodes].copy(),
        trees.last_left_bin[:nodes].copy(),
        trees.child[:nodes].copy(),
        trees.values[:leaves].copy(),
        trees.importance,
    )


@_inner
def _grow_tree(
    bins: np.ndarray,
    rare: RareCells,
    y: np.ndarray,
    weights: np.ndarray,
    rules: Rules,
    state: np.ndarray,
    trees: Trees,
    root: int,
    leaves: int,
) -> tuple[int, int]:
    rows, count, total, outputs = np.empty(len(y), np.uint32), 0, 0, rules.outputs
    spare, cells, slots = np.empty_like(rows), weights.copy(), np.zeros_like(rows)
    # Zero outside the node, for reading by column.
    node_cells, fewest_rare = np.zeros_like(cells), rare.counts.min()
    for row in range(len(y)):
        rows[count], slots[row] = row, y[row] if outputs > 1 else 0
        count, total = count + (weights[row] > 0), total + weights[row]
    columns = np.empty(bins.shape[1], np.uint32)
    for column in range(len(columns)):
        columns[column] = column
    histogram, occupied = np.zeros(_CHUNK * BINS * outputs, np.int64), np.zeros(_CHUNK, np.uint64)
    totals, left, gains = np.zeros(outputs), np.zeros(outputs), np.zeros(len(columns))
    # `columns` starts with the `flat` ones, known to be constant in the node and all below it.
    # `total` is the sum of the node's cells. At the root they hold weights alone.
    pending = [(root, 0, count, 0, 0, total, 62, 1.0 if outputs > 1 else np.inf)]
    nodes, total_gain = root + 1, 0.0
    while pending:
        node, start, end, depth, flat, total, shift, unit = pending.pop()
        weight = total & ((1 << shift) - 1)
        best, best_column, best_bin, best_total = -1.0, -1, 0, 0
        may_split = depth < rules.max_depth and end - start >= 2 * rules.min_leaf
        gap = _first_gap(y, rows, start, end) if may_split else 0.0
        if gap > 0:
            if outputs > 1:
                _add_up(y, weights, rows, start, end, totals)
            elif gap < _MIN_STEPS * unit:
                total, shift, unit = _pack(y, weights, rows, start, end, weight, cells)
            # A leaf needs the weight of `min_leaf` typical rows, since cells do not count rows.
            least = 1 + (rules.min_leaf - 1) * weight / (end - start)
            # Any column that parts two rows is as good as another.
            wanted = (
                1
                if end - start == 2
                else _varying_among(rules.max_features, flat, len(columns), state)
            )
            drawn, has_rare = flat, RARE * fewest_rare < end - start
            for at in range(uint64(start), uint64(end if has_rare else start)):
                node_cells[rows[at]] = cells[rows[at]]
            while drawn < len(columns) and (wanted > 0 or best_column < 0):
                count = dense = min(_CHUNK, len(columns) - drawn, max(wanted, 1))
                for at in range(uint64(drawn), uint64(drawn + count)):
                    other = at + _below(state, uint64(len(columns)) - at)
                    columns[at], columns[other] = columns[other], columns[at]
                # Those that are quicker to read from their lists go last.
                for at in range(count - 1 if has_rare else -1, -1, -1):
                    column = columns[drawn + at]
                    if RARE * rare.counts[column] < end - start:
                        dense -= 1
                        columns[drawn + at], columns[drawn + dense] = columns[drawn + dense], column
                        occupied[dense] = _fill_rare(
                            rare, column, node_cells, slots, total, totals, dense, histogram
                        )
                if dense:
                    _fill(
                        bins, rare.occupied, rows, cells, slots, start, end, columns, drawn, dense,
                        outputs, histogram, occupied,
                    )  # fmt: skip
                for at in range(count):
                    if outputs == 1:
                        gain, last, on_left, varies = _scan(
                            histogram, at, occupied[at], weight, total, shift, least, best
                        )
                    else:
                        gain, last, on_left, varies = _scan_classes(
                            histogram, at, occupied[at], weight, totals, left, least, best
                        )
                    column = columns[drawn + at]
                    better, best = if_under(best, gain), gain
                    best_column = either(better, column, best_column)
                    best_bin = either(better, last, best_bin)
                    best_total = either(better, on_left, best_total)
                    if not varies:
                        columns[drawn + at], columns[flat], flat = columns[flat], column, flat + 1
                drawn, wanted = drawn + count, wanted - count
            for at in range(uint64(start), uint64(end if has_rare else start)):
                node_cells[rows[at]] = 0
        trees.column[node] = best_column
        if best_column < 0:
            _add_up(y, weights, rows, start, end, totals)
            for output in range(outputs):
                trees.values[leaves, output] = totals[output] / weight
            trees.child[node], leaves = leaves, leaves + 1
            continue
        gains[best_column] += best * unit * unit * weight
        total_gain += best * unit * unit * weight
        middle, trees.last_left_bin[node] = _partition(
            bins, rows, spare, start, end, best_column, best_bin
        )
        trees.child[node] = nodes
        pending.append((nodes + 1, middle, end, depth + 1, flat, total - best_total, shift, unit))
        pending.append((nodes, start, middle, depth + 1, flat, best_total, shift, unit))
        nodes += 2
    for column in range(len(gains) if total_gain > 0 else 0):
        trees.importance[column] += gains[column] / total_gain
    return nodes, leaves


@_inner
def _varying_among(draws: int, flat: int, columns: int, state: np.ndarray) -> int:
    """How many of `draws` columns miss the flat ones, which count as tried at no cost."""
    hits = 0
    for draw in range(draws if flat else 0):
        hits += _below(state, columns - draw) < uint64(flat - hits)
    return draws - hits


@_inner
def _first_gap(y: np.ndarray, rows: np.ndarray, start: int, end: int) -> float:
    """The first difference between targets: 0 in a pure node, and never more than their range."""
    first, gap, at = y[rows[uint64(start)]], 0.0, uint64(start + 1)
    while gap == 0 and at < uint64(end):
        gap, at = abs(y[rows[at]] - first), at + uint64(1)
    return gap


@_inner
def _add_up(
    y: np.ndarray, weights: np.ndarray, rows: np.ndarray, start: int, end: int, totals: np.ndarray
) -> None:
    """`totals` gets each output's weighted sum."""
    for output in range(len(totals)):
        totals[output] = 0.0
    for at in range(uint64(start), uint64(end)):
        if len(totals) > 1:
            totals[uint64(y[rows[at]])] += weights[rows[at]]
        else:
            totals[0] += weights[rows[at]] * y[rows[at]]


@_inner
def _pack(
    y: np.ndarray,
    weights: np.ndarray,
    rows: np.ndarray,
    start: int,
    end: int,
    weight: int,
    cells: np.ndarray,
) -> tuple[int, int, float]:
    """What each row adds to a cell. Returns their sum, and the fixed point's shift and unit."""
    low, high, shift = np.inf, -np.inf, 12
    for at in range(uint64(start), uint64(end)):
        low, high = min(low, y[rows[at]]), max(high, y[rows[at]])
    while weight >> shift:
        shift += 1
    steps, total = (1 << (62 - 2 * shift)) / (high - low), 0
    for at in range(uint64(start), uint64(end)):
        row = rows[at]
        cells[row] = weights[row] * ((int64((y[row] - low) * steps) << shift) + 1)
        total += cells[row]
    return total, shift, 1 / steps


@_inner
def _fill(
    bins: np.ndarray,
    used: np.ndarray,
    rows: np.ndarray,
    cells: np.ndarray,
    slots: np.ndarray,
    start: int,
    end: int,
    columns: np.ndarray,
    first: int,
    count: int,
    outputs: int,
    histogram: np.ndarray,
    occupied: np.ndarray,
) -> None:
    """The histograms of `count` columns, and a mask of the bins that may be occupied in each."""
    stride, is_few = uint64(outputs), end - start <= _FEW_ROWS
    for at in range(uint64(count)):
        occupied[at] = uint64(0) if is_few else used[columns[uint64(first) + at]]
    for each in range(uint64(start), uint64(end)):
        row = rows[each]
        cell, slot = cells[row], slots[row]
        for at in range(uint64(count)):
            code = uint64(bins[row, columns[uint64(first) + at]])
            histogram[(at * uint64(BINS) + code) * stride + slot] += cell
            if is_few:
                occupied[at] |= uint64(1) << code


@_inner
def _fill_rare(
    rare: RareCells,
    column: int,
    node_cells: np.ndarray,
    slots: np.ndarray,
    total: int,
    totals: np.ndarray,
    at: int,
    histogram: np.ndarray,
) -> int:
    """`_fill` for one column: all goes in the usual bin, and the rare cells move out of it."""
    stride, first = uint64(len(totals)), uint64(rare.starts[column])
    usual = uint64(at * BINS + rare.usual[column]) * stride
    for output in range(stride):
        histogram[usual + output] = total if stride == 1 else int64(totals[output])
    for each in range(first, first + uint64(rare.counts[column])):
        row = rare.rows[each]
        cell, slot = node_cells[row], slots[row]
        histogram[(uint64(at * BINS) + rare.codes[each]) * stride + slot] += cell
        histogram[usual + slot] -= cell
    return rare.occupied[column]


@_inner
def _scan(
    histogram: np.ndarray,
    at: int,
    mask: int,
    weight: int,
    total: int,
    shift: int,
    least: float,
    best: float,
) -> tuple[float, int, int, bool]:
    """The split that beats `best` (squared error saved, over the weight), and if there is any.

    A split is its last bin on the left, and the sum of the cells there. Clears the histogram.
    """
    left, last, best_left, mean, varies = 0, 0, 0, (total >> shift) / weight, False
    while mask:
        code = uint64(trailing_zeros(mask))
        mask &= mask - uint64(1)
        left += histogram[uint64(at * BINS) + code]
        histogram[uint64(at * BINS) + code] = 0
        on_left = float(left & ((1 << shift) - 1))
        on_right = weight - on_left
        varies |= on_left * on_right > 0
        gain = (float(left >> shift) - on_left * mean) ** 2 / (on_left * on_right + 1e-300)
        # Written so that it compiles without branches, which would be mispredicted.
        gain = min(gain, np.copysign(np.inf, min(on_left, on_right) - least))
        last, best_left = (int64(code), left) if gain > best else (last, best_left)
        best = max(best, gain)
    return best, last, best_left, varies


@_inner
def _scan_classes(
    histogram: np.ndarray,
    at: int,
    mask: int,
    weight: int,
    totals: np.ndarray,
    left: np.ndarray,
    least: float,
    best: float,
) -> tuple[float, int, int, bool]:
    """`_scan` for Gini impurity, which is the squared error of all the classes' indicators."""
    classes, on_left, last, best_left, varies = uint64(len(totals)), 0.0, 0, 0, False
    per_weight = 1 / weight
    for each in range(classes):
        left[each] = 0.0
    while mask:
        code = uint64(trailing_zeros(mask))
        mask &= mask - uint64(1)
        offset, added = (uint64(at * BINS) + code) * classes, 0
        for each in range(classes):
            added += histogram[offset + each]
        if added:
            on_left += added
            on_right, share, excess = weight - on_left, on_left * per_weight, 0.0
            varies |= on_right > 0
            for each in range(classes):
                left[each] += histogram[offset + each]
                histogram[offset + each] = 0
                excess += (left[each] - share * totals[each]) ** 2
            if (excess > best * on_left * on_right) & (min(on_left, on_right) >= least):
                best, last, best_left = excess / (on_left * on_right), int64(code), int64(on_left)
    return best, last, best_left, varies


@_inner
def _partition(
    bins: np.ndarray,
    rows: np.ndarray,
    spare: np.ndarray,
    start: int,
    end: int,
    column: int,
    last: int,
) -> tuple[int, int]:
    """Part the rows, keeping their order. The threshold goes midway across the empty bins."""
    left, right, seen = uint64(start), uint64(0), uint64(0)
    for at in range(uint64(start), uint64(end)):
        row = rows[at]
        code = uint64(bins[row, uint64(column)])
        # A comparison would compile to a branch, mispredicted half the time.
        goes_right = (uint64(last) - code) >> uint64(63)
        rows[left], spare[right] = row, row
        left, right = left + uint64(1) - goes_right, right + goes_right
        seen |= uint64(1) << code
    for at in range(right):
        rows[left + at] = spare[at]
    return int64(left), last + int64(trailing_zeros(seen >> uint64(last + 1))) // 2

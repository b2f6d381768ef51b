"""Rounds of gradient boosting (Numba): sample, grow a tree, and move the scores."""

from typing import NamedTuple

import numpy as np
from numba import int32, int64, uint64

from harness.jit import njit
from harness.models.boosting_splits import (
    CATEGORICAL,
    Binned,
    Search,
    accumulate,
    allocating,
    best_split,
    fill,
    inner,
    lay_out,
    order_levels,
    partition,
)
from harness.models.boosting_walks import Trees, find_leaves
from harness.models.gradients import Outcome, derivatives
from harness.models.losses import ABSOLUTE, SQUARED

_FIXED_POINT = 2.0**29
# Where curvature vanishes, as it does for a rare class, a Newton step has no bound.
_MAX_STEP = 3.0
_MANY_BINS = 32


class Rules(NamedTuple):
    learning_rate: float
    max_leaves: int
    max_depth: int
    min_leaf: float
    ridge: float
    row_share: float
    column_share: float
    min_gain: float  # in units of the gain that one split of pure noise is expected to give
    cuts: int = 1 << 20  # a tree tries about this many of a number's thresholds


@inner
def _next(seed: int) -> int:
    """A linear congruence, whose high bits are the random ones."""
    return seed * uint64(6364136223846793005) + uint64(1442695040888963407)


@allocating
def _new_search(data: Binned, columns: np.ndarray) -> Search:
    size = 1
    for column in columns:
        size += data.sizes[column]
    return Search(
        columns.copy(),
        np.zeros(len(columns) + 1, np.int64),
        np.zeros(len(columns) + 1, np.int64),
        np.zeros(size, np.int64),
        np.zeros(size, np.int64),
        np.zeros(2 * size, np.float32),
        np.zeros(2 * size, np.float32),
    )


@inner
def _sample(trained: np.ndarray, share: float, state: np.ndarray, rows: np.ndarray) -> int:
    """Put about that `share` of the `trained` rows in `rows`, and count them."""
    count, seed, bound = uint64(0), state[0], uint64(share * 2.0**24)
    for at in range(uint64(len(trained))):
        rows[count] = trained[at]
        if share < 1:
            seed = _next(seed)
        count += uint64(seed >> uint64(40) < bound)
    state[0] = seed
    return int64(count)


@njit(error_model="numpy", fastmath={"reassoc"}, cache=False)
def _pack(pull: np.ndarray, curvature: np.ndarray, cells: np.ndarray) -> tuple[float, float, float]:
    """Fill in the rows' cells. Returns the two units, and the gain that is expected of noise."""
    pulls, weights, squares = 1e-100, 1e-100, 0.0
    for row in range(len(cells)):
        pulls, weights = pulls + abs(pull[row]), weights + curvature[row]
        squares += pull[row] * pull[row]
    # Powers of two, so that the order in which a CPU adds cannot show in the cells.
    per_pull = 2.0 ** np.ceil(np.log2(_FIXED_POINT / pulls))
    per_weight = 2.0 ** np.ceil(np.log2(_FIXED_POINT / weights))
    for row in range(len(cells)):
        high, low = int32(pull[row] * per_pull), int32(curvature[row] * per_weight)
        cells[row] = (int64(high) << 32) + int64(low) + 1
    return per_pull, per_weight, squares * per_pull * per_pull / (weights * per_weight)


@inner
def _sum_up(
    data: Binned, search: Search, count: int, rows: np.ndarray, cells: np.ndarray, spare: np.ndarray
) -> int:
    """Fill the histogram of `rows`, and return the sum of their cells."""
    total = 0
    for at in range(uint64(len(rows))):
        spare[at] = cells[rows[at]]
        total += spare[at]
    fill(data.bins, search, count, rows, spare)
    return total


@njit(error_model="numpy")
def stump_gains(
    data: Binned, pull: np.ndarray, curvature: np.ndarray, rows: np.ndarray, min_leaf: float
) -> np.ndarray:
    """Each column's best single split, in units of the gain expected of noise."""
    cells, gains = np.zeros(len(pull), np.int64), np.zeros(len(data.sizes))
    noise, spare = _pack(pull, curvature, cells)[2], np.empty(len(rows), np.int64)
    for first in range(0, len(gains), 64):
        count = min(64, len(gains) - first)
        search = _new_search(data, np.arange(first, first + count))
        sums = np.zeros(len(search.gains), np.int64)
        lay_out(data, search, count)
        total = _sum_up(data, search, count, rows, cells, spare)
        order_levels(data, search, count, total, noise)
        accumulate(data, search, count, sums)
        least = (min_leaf - 0.5) * (total & 0xFFFFFFFF) / len(rows)
        best_split(search, sums, search.offsets[count], total, 1.0, least)
        for at in range(count):
            for split in range(search.offsets[at], search.offsets[at + 1]):
                gains[first + at] = max(gains[first + at], search.gains[split] / (noise + 1e-300))
    return gains


@njit(error_model="numpy")
def boost(
    data: Binned,
    columns: np.ndarray,
    outcome: Outcome,
    trained: np.ndarray,
    weights: np.ndarray,
    scores: np.ndarray,
    widths: np.ndarray,
    rules: Rules,
    state: np.ndarray,
    trees: Trees,
) -> int:
    """Fill in `trees`, and move the scores of all rows. Returns how much of `sides` is used.

    `weights`, `scores` and `widths` have an entry for each of one or two models. The first, whose
    rows are the `trained` ones, chooses the splits, and the last gives the leaf values that are
    kept: so rows that were held out to stop early still teach the delivered model. With several
    outputs, a tree is grown for one in turn, and its leaves move them all. `state` holds the random
    state and the next output.
    """
    outputs, count_rows = scores.shape[1], scores.shape[2]
    pulls, curvatures = np.empty((outputs, count_rows)), np.empty((outputs, count_rows))
    search, cells = _new_search(data, columns), np.empty(count_rows, np.int64)
    rows, leaves = np.empty(len(trained) + 1, np.uint32), np.empty(count_rows, np.uint16)
    sums = np.empty((rules.max_leaves, len(search.gains)), np.int64)
    count, used = min(len(columns), int(np.ceil(rules.column_share * len(columns)))), int64(0)
    for tree in range(len(trees.column)):
        sampled = rows[: _sample(trained, rules.row_share, state, rows)]
        for at in range(count if count < len(columns) else 0):
            state[0] = _next(state[0])
            other = at + (int64(state[0] >> uint64(40)) * (len(columns) - at) >> 24)
            search.columns[at], search.columns[other] = search.columns[other], search.columns[at]
        derivatives(outcome, weights[0], widths[0], scores[0], pulls, curvatures)
        output, state[1] = int64(state[1]), (state[1] + uint64(1)) % uint64(outputs)
        # The absolute loss has no true curvature, so its splits are by least squares of the pulls.
        curvature = weights[0] if outcome.loss == ABSOLUTE else curvatures[output]
        units = _pack(pulls[output], curvature, cells)
        used = _grow(data, search, count, sampled, cells, units, sums, rules, trees, tree, used)
        find_leaves(trees, tree, data.bins, int64(0), leaves)
        bound = np.inf if outcome.loss in (SQUARED, ABSOLUTE) else _MAX_STEP
        for model in range(len(scores)):
            if model:
                derivatives(
                    outcome, weights[model], widths[model], scores[model], pulls, curvatures
                )
            for each in range(outputs):
                values = trees.values[tree, :, each]
                _step(
                    pulls[each], curvatures[each], leaves, rules, bound, values, scores[model, each]
                )
    return used


@allocating
def _step(
    pull: np.ndarray,
    curvature: np.ndarray,
    leaves: np.ndarray,
    rules: Rules,
    bound: float,
    values: np.ndarray,
    score: np.ndarray,
) -> None:
    """Move each leaf's rows by a share of their Newton step, and note that in `values`."""
    # Neighbouring rows add to different sums, so that none waits for the last.
    sums, steps = np.zeros((len(values), 4, 2)), np.empty(len(values))
    for row in range(uint64(len(leaves))):
        leaf, lane, pulled, curved = leaves[row], row & uint64(3), pull[row], curvature[row]
        sums[leaf, lane, 0] += pulled
        sums[leaf, lane, 1] += curved
    for leaf in range(len(values)):
        pulled, curved = 0.0, rules.ridge + 1e-12
        for lane in range(4):
            pulled, curved = pulled + sums[leaf, lane, 0], curved + sums[leaf, lane, 1]
        values[leaf] = steps[leaf] = rules.learning_rate * min(max(pulled / curved, -bound), bound)
    for row in range(uint64(len(leaves))):
        score[row] += steps[leaves[row]]


@allocating
def _grow(
    data: Binned,
    search: Search,
    count: int,
    rows: np.ndarray,
    cells: np.ndarray,
    units: tuple[float, float, float],
    sums: np.ndarray,
    rules: Rules,
    trees: Trees,
    tree: int,
    used: int,
) -> int:
    """Split the best leaf until none is worth it. Returns how much of `sides` is then used."""
    per_pull, per_weight, noise = units
    ridge, size = rules.ridge * per_weight + 1, 2 * rules.max_leaves
    spare_rows, spare_cells = np.empty(len(rows), np.uint32), np.empty(len(rows), np.int64)
    goes_right, gains = np.empty(len(search.histogram), np.uint8), np.zeros(size)
    book = np.zeros((6, size), np.int64)
    starts, ends, totals, slots, depths, positions = (
        book[0],
        book[1],
        book[2],
        book[3],
        book[4],
        book[5],
    )
    lay_out(data, search, count)
    totals[0], ends[0] = _sum_up(data, search, count, rows, cells, spare_cells), len(rows)
    order_levels(data, search, count, totals[0], noise)
    _thin_out(data, search, count, rules.cuts, _next(uint64(totals[0] + tree)))
    accumulate(data, search, count, sums[0])
    splits, nodes = search.offsets[count], 1
    while nodes + 2 < size:
        for node in range(max(0, nodes - 2), nodes):
            members = ends[node] - starts[node]
            if members >= 2 * rules.min_leaf and depths[node] < rules.max_depth:
                # Cells do not count rows, so a leaf needs the curvature of that many typical ones.
                least = (rules.min_leaf - 0.5) * (totals[node] & 0xFFFFFFFF) / members
                gains[node], positions[node] = best_split(
                    search, sums[slots[node]], splits, totals[node], ridge, least
                )
        node = int64(0)
        for other in range(nodes):
            node = other if gains[other] > gains[node] else node
        if gains[node] <= (rules.min_gain * noise if node else 0.0):
            break
        trees.gain[tree, node], gains[node] = gains[node] * per_weight / per_pull**2, 0.0
        trees.child[tree, node], left, right = nodes, nodes, nodes + 1
        used = _record(data, search, positions[node], goes_right, trees, tree, node, used)
        column, start, end = data.bins[trees.column[tree, node]], starts[node], ends[node]
        middle = start + partition(column, goes_right, rows[start:end], spare_rows)
        starts[left], ends[left], starts[right], ends[right] = start, middle, middle, end
        trees.cover[tree, left], trees.cover[tree, right] = middle - start, end - middle
        parent = sums[slots[node]]
        totals[left] = parent[positions[node]]
        totals[right] = totals[node] - totals[left]
        depths[left] = depths[right] = depths[node] + 1
        small, large = (left, right) if 2 * middle <= start + end else (right, left)
        slots[small], slots[large], nodes = right // 2, slots[node], nodes + 2
        may_split = ends[large] - starts[large] >= 2 * rules.min_leaf
        if may_split and nodes + 2 < size and depths[small] < rules.max_depth:
            own = sums[slots[small]]
            _sum_up(data, search, count, rows[starts[small] : ends[small]], cells, spare_cells)
            accumulate(data, search, count, own)
            for at in range(uint64(splits)):
                parent[at] -= own[at]
    return used


@inner
def _thin_out(data: Binned, search: Search, count: int, cuts: int, seed: int) -> None:
    """Bar all but about `cuts` evenly spaced thresholds of each number that has many values.

    Each tree draws its own, so together they follow a slope more smoothly than the best would.
    """
    for at in range(count):
        size, seed = data.sizes[search.columns[at]], _next(seed)
        if size >= max(_MANY_BINS, 2 * cuts) and data.kinds[search.columns[at]] != CATEGORICAL:
            stride = size // cuts
            phase = int64(seed >> uint64(40)) % stride
            for split in range(search.offsets[at], search.offsets[at + 1]):
                search.handicap[split] = 0.0 if split % stride == phase else np.inf


@inner
def _record(
    data: Binned,
    search: Search,
    position: int,
    goes_right: np.ndarray,
    trees: Trees,
    tree: int,
    node: int,
    used: int,
) -> int:
    """Write down the split at `position`, and each bin's side in `goes_right`."""
    at = 0
    while search.offsets[at + 1] <= position:
        at += 1
    column, split = search.columns[at], position - search.offsets[at]
    size, trees.column[tree, node] = data.sizes[column], column
    if data.kinds[column] == CATEGORICAL:
        for rank in range(size):
            level = search.order[search.starts[at] + rank]
            goes_right[level] = trees.sides[used + level] = rank > split
        trees.table[tree, node] = used
        return used + size
    blank_right = split < size - 2
    last_left = split + 1 if blank_right else split - (size - 2)
    trees.last_left[tree, node], trees.blank_right[tree, node] = last_left, blank_right
    for code in range(size):
        goes_right[code] = code > last_left
    goes_right[0] = blank_right
    return used

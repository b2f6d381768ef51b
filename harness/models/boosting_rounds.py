"""Rounds of gradient boosting (Numba): sample, grow a tree, and move the scores."""

from typing import NamedTuple

import numpy as np
from numba import int64, uint64

from harness.jit import njit
from harness.models.boosting_splits import (
    CATEGORICAL,
    Binned,
    Search,
    accumulate,
    best_split,
    fill,
    inner,
    lay_out,
    order_levels,
    partition,
)
from harness.models.gradients import Outcome, derivatives
from harness.models.losses import ABSOLUTE

_FIXED_POINT = 2.0**30
# Where curvature vanishes, as it does for a rare class, a Newton step has no bound.
_MAX_STEP = 3.0


class Rules(NamedTuple):
    learning_rate: float
    max_leaves: int
    max_depth: int
    min_leaf: float
    ridge: float
    row_share: float
    column_share: float
    min_gain: float  # in units of the gain that one split of pure noise is expected to give


class Trees(NamedTuple):
    """Trees x nodes. A node's children are `child` and the next one; a leaf has column -1.

    A row goes right if its bin is above `last_left`, and a blank if `blank_right`. A categorical
    split has a `table` instead: where its run of `sides` starts, with a 1 for each level that does.
    """

    column: np.ndarray
    last_left: np.ndarray
    blank_right: np.ndarray
    table: np.ndarray
    child: np.ndarray
    cover: np.ndarray  # the weight of the training rows in a leaf
    gain: np.ndarray
    values: np.ndarray  # trees x nodes x outputs
    sides: np.ndarray


@inner
def _draw(state: np.ndarray) -> float:
    state[0] = state[0] * uint64(6364136223846793005) + uint64(1442695040888963407)
    return (state[0] >> uint64(40)) / 2.0**24


@inner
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
def _pack(
    pull: np.ndarray, curvature: np.ndarray, rows: np.ndarray, cells: np.ndarray
) -> tuple[int, float, float, float]:
    """The cells of `rows`. Returns their sum, the two units, and the gain expected of noise."""
    pulls, weights, squares = 1e-300, 1e-300, 0.0
    for row in rows:
        pulls, weights = pulls + abs(pull[row]), weights + curvature[row]
        squares += pull[row] * pull[row]
    per_pull, per_weight, total = (
        _FIXED_POINT / max(pulls, 1e-100),
        _FIXED_POINT / max(weights, 1e-100),
        0,
    )
    for row in rows:
        cells[row] = (int64(pull[row] * per_pull) << 32) + int64(curvature[row] * per_weight) + 1
        total += cells[row]
    return total, per_pull, per_weight, squares * per_pull * per_pull / _FIXED_POINT


@inner
def _sum_up(
    data: Binned, search: Search, count: int, rows: np.ndarray, cells: np.ndarray, spare: np.ndarray
) -> None:
    for at in range(uint64(len(rows))):
        spare[at] = cells[rows[at]]
    fill(data.bins, search, count, rows, spare)


@njit(error_model="numpy")
def stump_gains(
    data: Binned, pull: np.ndarray, curvature: np.ndarray, rows: np.ndarray, min_leaf: float
) -> np.ndarray:
    """Each column's best single split, in units of the gain expected of noise."""
    cells, gains = np.zeros(len(pull), np.int64), np.zeros(len(data.sizes))
    total, _, _, noise = _pack(pull, curvature, rows, cells)
    least, spare = min_leaf * _FIXED_POINT / len(rows), np.empty(len(rows), np.int64)
    for first in range(0, len(gains), 16):
        count = min(16, len(gains) - first)
        search = _new_search(data, np.arange(first, first + count))
        sums = np.zeros(len(search.gains), np.int64)
        lay_out(data, search, count)
        _sum_up(data, search, count, rows, cells, spare)
        order_levels(data, search, count, total, noise)
        accumulate(data, search, count, sums)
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
    weights: np.ndarray,
    scores: np.ndarray,
    widths: np.ndarray,
    rules: Rules,
    state: np.ndarray,
    trees: Trees,
) -> int:
    """Fill in `trees`, and move the scores of all rows. Returns how much of `sides` is used.

    `weights`, `scores` and `widths` have an entry for each of one or two models. The first chooses
    the splits, and the last gives the leaf values that are kept: so rows that were held out to
    stop early still teach the delivered model. With several outputs, a tree is grown for one in
    turn, and its leaves move them all. `state` holds the random state and the next output.
    """
    outputs, count_rows = scores.shape[1], scores.shape[2]
    pulls, curvatures = np.empty((outputs, count_rows)), np.empty((outputs, count_rows))
    search, cells = _new_search(data, columns), np.zeros(count_rows, np.int64)
    rows = np.empty((2, count_rows + 1), np.uint32)  # those sampled for this tree, and the rest
    spans = np.zeros((2 * rules.max_leaves, 2, 2), np.int64)
    sums = np.empty((rules.max_leaves, len(search.gains)), np.int64)
    count, used = min(len(columns), int(np.ceil(rules.column_share * len(columns)))), 0
    for tree in range(len(trees.column)):
        sampled, others, trained = uint64(0), uint64(0), weights[0]
        seed, bound = state[0], uint64(rules.row_share * 2.0**24)
        for row in range(count_rows):
            seed = seed * uint64(6364136223846793005) + uint64(1442695040888963407)
            rows[0, sampled], rows[1, others] = row, row
            is_in = uint64((seed >> uint64(40) < bound) & (trained[row] > 0))
            sampled, others = sampled + is_in, others + uint64(1) - is_in
        state[0], spans[0, 0, 1], spans[0, 1, 1] = seed, sampled, others
        for at in range(count if count < len(columns) else 0):
            other = at + int(_draw(state) * (len(columns) - at))
            search.columns[at], search.columns[other] = search.columns[other], search.columns[at]
        derivatives(outcome, trained, widths[0], scores[0], pulls, curvatures)
        output, state[1] = int64(state[1]), (state[1] + uint64(1)) % uint64(outputs)
        # The absolute loss has no true curvature, so its splits are by least squares of the pulls.
        curvature = trained if outcome.loss == ABSOLUTE else curvatures[output]
        packed = _pack(pulls[output], curvature, rows[0, :sampled], cells)
        nodes, used = _grow(
            data, search, count, rows, spans, cells, packed, sums, rules, trees, tree, used
        )
        for model in range(len(scores)):
            if model:
                derivatives(
                    outcome, weights[model], widths[model], scores[model], pulls, curvatures
                )
            for node in range(nodes):
                if trees.column[tree, node] < 0:
                    inside = rows[0, spans[node, 0, 0] : spans[node, 0, 1]]
                    outside = rows[1, spans[node, 1, 0] : spans[node, 1, 1]]
                    trees.cover[tree, node] = len(inside) + len(outside)
                    for each in range(outputs):
                        trees.values[tree, node, each] = _step(
                            pulls[each],
                            curvatures[each],
                            inside,
                            outside,
                            rules,
                            scores[model, each],
                            outcome.loss > ABSOLUTE,
                        )
    return used


@inner
def _step(
    pull: np.ndarray,
    curvature: np.ndarray,
    inside: np.ndarray,
    outside: np.ndarray,
    rules: Rules,
    score: np.ndarray,
    is_bounded: bool,
) -> float:
    """Move a leaf's rows by a share of their Newton step."""
    pulled, weight = 0.0, rules.ridge + 1e-12
    for rows in (inside, outside):
        for at in range(uint64(len(rows))):
            pulled, weight = pulled + pull[rows[at]], weight + curvature[rows[at]]
    step = min(max(pulled / weight, -_MAX_STEP), _MAX_STEP) if is_bounded else pulled / weight
    step *= rules.learning_rate
    for rows in (inside, outside):
        for at in range(uint64(len(rows))):
            score[rows[at]] += step
    return step


@inner
def _grow(
    data: Binned,
    search: Search,
    count: int,
    rows: np.ndarray,
    spans: np.ndarray,
    cells: np.ndarray,
    packed: tuple[int, float, float, float],
    sums: np.ndarray,
    rules: Rules,
    trees: Trees,
    tree: int,
    used: int,
) -> tuple[int, int]:
    """Split the best leaf until none is worth it. Returns the nodes, and the `sides` used."""
    total, per_pull, per_weight, noise = packed
    ridge, size = rules.ridge * per_weight + 1, 2 * rules.max_leaves
    spare_rows, spare_cells = np.empty(rows.shape[1], np.uint32), np.empty(rows.shape[1], np.int64)
    goes_right = np.empty(len(search.histogram), np.uint8)
    totals, slots, depths = (
        np.zeros(size, np.int64),
        np.zeros(size, np.int64),
        np.zeros(size, np.int64),
    )
    gains, positions = np.zeros(size), np.zeros(size, np.int64)
    lay_out(data, search, count)
    _sum_up(data, search, count, rows[0, : spans[0, 0, 1]], cells, spare_cells)
    order_levels(data, search, count, total, noise)
    accumulate(data, search, count, sums[0])
    splits, totals[0], nodes = search.offsets[count], total, 1
    while nodes + 2 < size:
        for node in range(max(0, nodes - 2), nodes):
            members = spans[node, 0, 1] - spans[node, 0, 0]
            if members >= 2 * rules.min_leaf and depths[node] < rules.max_depth:
                # Cells do not count rows, so a leaf needs the curvature of that many typical ones.
                least = (rules.min_leaf - 0.5) * (totals[node] & 0xFFFFFFFF) / members
                gains[node], positions[node] = best_split(
                    search, sums[slots[node]], splits, totals[node], ridge, least
                )
        node = 0
        for other in range(nodes):
            node = other if gains[other] > gains[node] else node
        if gains[node] <= (rules.min_gain * noise if node else 0.0):
            break
        trees.gain[tree, node], gains[node] = gains[node] * per_weight / per_pull**2, 0.0
        trees.child[tree, node] = nodes
        used = _record(data, search, positions[node], goes_right, trees, tree, node, used)
        for part in range(2):
            start, end = spans[node, part, 0], spans[node, part, 1]
            column = data.bins[trees.column[tree, node]]
            middle = start + partition(column, goes_right, rows[part, start:end], spare_rows)
            spans[nodes, part, 0], spans[nodes, part, 1] = start, middle
            spans[nodes + 1, part, 0], spans[nodes + 1, part, 1] = middle, end
        parent = sums[slots[node]]
        totals[nodes] = parent[positions[node]]
        totals[nodes + 1] = totals[node] - totals[nodes]
        depths[nodes] = depths[nodes + 1] = depths[node] + 1
        small = nodes + (2 * spans[nodes, 0, 1] > spans[node, 0, 0] + spans[node, 0, 1])
        slots[small], slots[2 * nodes + 1 - small] = (nodes + 1) // 2, slots[node]
        nodes += 2
        if nodes + 2 < size and depths[small] < rules.max_depth:
            own = sums[slots[small]]
            _sum_up(
                data,
                search,
                count,
                rows[0, spans[small, 0, 0] : spans[small, 0, 1]],
                cells,
                spare_cells,
            )
            accumulate(data, search, count, own)
            for at in range(uint64(splits)):
                parent[at] -= own[at]
    return nodes, used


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

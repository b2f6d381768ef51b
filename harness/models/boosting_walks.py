"""Grown boosted trees, and their leaves, scores and SHAP values (Numba)."""

from typing import NamedTuple

import numpy as np
from numba import uint16, uint64

from harness.jit import njit
from harness.models.boosting_splits import inner

_TOGETHER = 2048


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
    cover: np.ndarray  # how many of the rows that grew the tree reach the node
    gain: np.ndarray
    values: np.ndarray  # trees x nodes x outputs
    sides: np.ndarray


@njit(error_model="numpy", forceinline=True, cache=False)
def _goes_right(trees: Trees, tree: int, node: int, code: int) -> bool:
    if trees.table[tree, node] >= 0:
        return trees.sides[trees.table[tree, node] + code] > 0
    return code > trees.last_left[tree, node] if code else trees.blank_right[tree, node]


@inner
def find_leaves(trees: Trees, tree: int, bins: np.ndarray, first: int, leaves: np.ndarray) -> None:
    """The leaf of each row from `first` on.

    Each split is applied to a block of rows at once, which vectorises where a walk would not. A
    child is numbered after its parent, so one pass over the nodes takes every row to its leaf.
    """
    for start in range(0, len(leaves), _TOGETHER):
        places = leaves[start : start + _TOGETHER]
        count = uint64(len(places))
        for at in range(count):
            places[at] = 0
        for node in range(trees.column.shape[1]):
            if trees.column[tree, node] < 0:
                continue
            codes, here = bins[trees.column[tree, node], first + start :], uint16(node)
            left = uint16(trees.child[tree, node])
            if trees.table[tree, node] >= 0:
                sides = trees.sides[trees.table[tree, node] :]
                # Arithmetic, since a branch here would be mispredicted.
                for at in range(count):
                    step = uint16(left - here + sides[codes[at]])
                    places[at] = uint16(places[at] + step * uint16(places[at] == here))
                continue
            # Taking 1 from bin 0 wraps around, and so sends blanks to the right.
            shift = uint16(trees.blank_right[tree, node])
            last = uint16(trees.last_left[tree, node] - shift)
            for at in range(count):
                moved = uint16(left + uint16(uint16(codes[at] - shift) > last))
                places[at] = moved if places[at] == here else places[at]


@njit
def add_scores(trees: Trees, bins: np.ndarray, scores: np.ndarray) -> None:
    for start in range(0, bins.shape[1], _TOGETHER):
        leaves = np.empty(min(_TOGETHER, bins.shape[1] - start), np.uint16)
        for tree in range(len(trees.column)):
            find_leaves(trees, tree, bins, start, leaves)
            for output in range(len(scores)):
                score, values = scores[output, start:], trees.values[tree, :, output]
                for at in range(uint64(len(leaves))):
                    score[at] += values[leaves[at]]


@njit(error_model="numpy")
def add_shap_values(
    trees: Trees, bins: np.ndarray, points: np.ndarray, masses: np.ndarray, values: np.ndarray
) -> None:
    """Path-dependent TreeSHAP (Lundberg et al. 2020), into outputs x columns x rows.

    A leaf gives column i its value times (o_i - z_i) times the integral over t from 0 to 1 of the
    product over its path's other columns of (z_j + t (o_j - z_j)). There z is the share of the
    training rows that follow the path at that column, and o whether this row does. The integrand is
    a polynomial, so Gauss's `points` and `masses` are exact.
    """
    nodes, rows = trees.column.shape[1], bins.shape[1]
    parents, path = np.zeros(nodes, np.int64), np.empty(nodes, np.int64)
    shares, follows = np.empty(nodes), np.empty((nodes, rows))
    products, parts = np.empty(rows), np.empty(rows)
    for tree in range(len(trees.column)):
        cover, last = trees.cover[tree].copy(), 0
        for node in range(nodes - 1, -1, -1):
            if trees.column[tree, node] >= 0:
                child = trees.child[tree, node]
                cover[node], last = cover[child] + cover[child + 1], max(last, child + 1)
                parents[child] = parents[child + 1] = node
        for leaf in range(1, last + 1):
            node, depth = leaf if trees.column[tree, leaf] < 0 else 0, 0
            while node:
                parent, at = parents[node], 0
                column = path[depth] = trees.column[tree, parent]
                while path[at] != column:
                    at += 1
                if at == depth:
                    shares[at], depth = 1.0, depth + 1
                    follows[at] = 1.0
                shares[at] *= max(cover[node], 1e-9) / max(cover[parent], 1e-9)
                is_right = node > trees.child[tree, parent]
                for row in range(rows):
                    follows[at, row] *= (
                        _goes_right(trees, tree, parent, bins[column, row]) == is_right
                    )
                node = parent
            rule = (depth + 1) // 2
            for point in range(rule):
                t = points[rule, point]
                products[:] = masses[rule, point]
                for at in range(depth):
                    for row in range(rows):
                        products[row] *= shares[at] + t * (follows[at, row] - shares[at])
                for at in range(depth):
                    for row in range(rows):
                        gap = follows[at, row] - shares[at]
                        parts[row] = products[row] * gap / (shares[at] + t * gap)
                    for output in range(values.shape[0]):
                        value, to = trees.values[tree, leaf, output], values[output, path[at]]
                        for row in range(rows):
                            to[row] += value * parts[row]

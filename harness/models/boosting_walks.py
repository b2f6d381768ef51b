"""Scores and SHAP values from boosted trees (Numba)."""

import numpy as np
from numba import uint64

from harness.jit import njit
from harness.models.boosting_rounds import Trees

_TOGETHER = 512


@njit(error_model="numpy", forceinline=True, cache=False)
def _goes_right(trees: Trees, tree: int, node: int, code: int) -> bool:
    if trees.table[tree, node] >= 0:
        return trees.sides[trees.table[tree, node] + code] > 0
    return code > trees.last_left[tree, node] if code else trees.blank_right[tree, node]


@njit
def add_scores(trees: Trees, bins: np.ndarray, scores: np.ndarray) -> None:
    """Each split is applied to a block of rows at once, which vectorises where a walk would not."""
    places = np.empty(_TOGETHER, np.uint16)
    for start in range(0, bins.shape[1], _TOGETHER):
        count = uint64(min(_TOGETHER, bins.shape[1] - start))
        for tree in range(len(trees.column)):
            for at in range(count):
                places[at] = 0
            # A child is numbered after its parent, so one pass takes every row to its leaf.
            for node in range(trees.column.shape[1]):
                if trees.column[tree, node] < 0:
                    continue
                codes, here = bins[trees.column[tree, node], start:], np.uint16(node)
                left = np.uint16(trees.child[tree, node])
                if trees.table[tree, node] >= 0:
                    sides = trees.sides[trees.table[tree, node] :]
                    for at in range(count):
                        moved = np.uint16(left + sides[codes[at]])
                        places[at] = moved if places[at] == here else places[at]
                    continue
                # Taking 1 from bin 0 wraps around, and so sends blanks to the right.
                shift = np.uint16(trees.blank_right[tree, node])
                last = np.uint16(trees.last_left[tree, node] - shift)
                for at in range(count):
                    moved = np.uint16(left + np.uint16(np.uint16(codes[at] - shift) > last))
                    places[at] = moved if places[at] == here else places[at]
            for output in range(len(scores)):
                score, values = scores[output, start:], trees.values[tree, :, output]
                for at in range(count):
                    score[at] += values[places[at]]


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

"""Walking grown trees (Numba)."""

import numpy as np
from numba import uint64

from harness.jit import njit
from harness.models.trees import Trees

_TOGETHER = 128


@njit
def add_predictions(
    trees: Trees, first: int, last: int, bins: np.ndarray, sums: np.ndarray
) -> None:
    """Many rows take each step together, so that none waits for memory."""
    column, last_left_bin, child = trees.column, trees.last_left_bin, trees.child
    nodes, walking = np.empty(_TOGETHER, np.uint32), np.empty(_TOGETHER, np.uint32)
    for root in trees.roots[first:last]:
        for start in range(0, len(bins), _TOGETHER):
            rows = uint64(min(_TOGETHER, len(bins) - start))
            for at in range(rows):
                nodes[at], walking[at] = root, at
            count = rows if column[root] >= 0 else uint64(0)
            while count:
                steps, count = count, uint64(0)
                for step in range(steps):
                    at = walking[step]
                    node = nodes[at]
                    code = bins[uint64(start) + at, uint64(column[node])]
                    nodes[at], walking[count] = child[node] + (code > last_left_bin[node]), at
                    count += uint64(column[nodes[at]] >= 0)
            for at in range(rows):
                for output in range(sums.shape[1]):
                    sums[uint64(start) + at, output] += trees.values[child[nodes[at]], output]


@njit
def add_swap_effects(
    trees: Trees, bins: np.ndarray, donors: np.ndarray, feature_of: np.ndarray, effects: np.ndarray
) -> None:
    """Add to `effects[f, row]` the change when the row takes feature f from its donor row.

    Only the features on a row's path can change its leaf. Columns of feature -1 are passed over.
    """
    column, last_left_bin, child = trees.column, trees.last_left_bin, trees.child
    seen, changed = np.full(len(effects), -1), np.empty((len(effects), 2), np.int64)
    for tree, root in enumerate(trees.roots):
        for row in range(len(bins)):
            node, count, visit = root, 0, tree * len(bins) + row
            while column[node] >= 0:
                feature = feature_of[column[node]]
                if feature >= 0 and seen[feature] != visit:
                    seen[feature], other = visit, node
                    while column[other] >= 0:
                        source = donors[row] if feature_of[column[other]] == feature else row
                        other = child[other] + (bins[source, column[other]] > last_left_bin[other])
                    changed[count, 0], changed[count, 1], count = feature, child[other], count + 1
                node = child[node] + (bins[row, column[node]] > last_left_bin[node])
            for at in range(count):
                for output in range(effects.shape[2]):
                    effects[changed[at, 0], row, output] += (
                        trees.values[changed[at, 1], output] - trees.values[child[node], output]
                    )

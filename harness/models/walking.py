"""Walking grown trees (Numba)."""

import numpy as np
from numba import njit, uint64

from harness.models.trees import Trees


@njit(cache=True, nogil=True)
def add_predictions(
    trees: Trees, first: int, last: int, bins: np.ndarray, sums: np.ndarray
) -> None:
    column, last_left_bin, child = trees.column, trees.last_left_bin, trees.child
    for root in trees.roots[first:last]:
        for row in range(len(bins)):
            node = uint64(root)
            while column[node] >= 0:
                node = uint64(child[node] + (bins[row, uint64(column[node])] > last_left_bin[node]))
            for output in range(sums.shape[1]):
                sums[row, output] += trees.values[child[node], output]


@njit(cache=True, nogil=True)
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

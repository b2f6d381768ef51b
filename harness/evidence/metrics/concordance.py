"""The C-index's pairs, counted in n log n steps with a Fenwick tree."""

import numpy as np

from harness.jit import njit


@njit
def pairs_before(
    order: np.ndarray, step: np.ndarray, rank: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each row, the weight at the steps before its own in `order`: of lower rank, and in all.

    An equal rank counts half.
    """
    count = len(order)
    tree, at_rank = np.zeros(count + 1), np.zeros(count)
    lower, before = np.zeros(count), np.zeros(count)
    added, total = 0, 0.0
    for row in order:
        while step[order[added]] != step[row]:
            other = order[added]
            total += weights[other]
            at_rank[rank[other]] += weights[other]
            node = rank[other] + 1
            while node <= count:
                tree[node] += weights[other]
                node += node & -node
            added += 1
        before[row], lower[row] = total, at_rank[rank[row]] / 2
        node = rank[row]
        while node > 0:
            lower[row] += tree[node]
            node -= node & -node
    return lower, before

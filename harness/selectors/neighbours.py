"""The neighbour search of ReliefF (Numba)."""

import numpy as np

from harness.jit import njit


@njit(fastmath={"reassoc", "nsz"})
def _distance(X: np.ndarray, one: int, other: int) -> float:
    total = 0.0
    for column in range(X.shape[1]):
        total += abs(X[one, column] - X[other, column])
    # Rounding makes equal distances equal whatever the order of summing, so the earlier row wins.
    return np.rint(total * 1e9)


@njit
def add_relief(
    X: np.ndarray,
    y: np.ndarray,
    class_shares: np.ndarray,
    hit_radius: float,
    anchors: np.ndarray,
    neighbours: int,
    weights: np.ndarray,
) -> None:
    """Add the anchors' part of the weights. Each row is read once for the whole block of them.

    Neighbours are sought in each class; in regression, among hits (0) and among misses (1).
    """
    shape = (len(anchors), max(2, len(class_shares)), neighbours)
    distances, nearest = np.full(shape, np.inf), np.full(shape, -1)
    for row in range(len(X)):
        for at in range(len(anchors)):
            anchor = anchors[at]
            kind = int(y[row]) if len(class_shares) else int(abs(y[row] - y[anchor]) >= hit_radius)
            distance, slot = _distance(X, anchor, row), neighbours - 1
            if distance < distances[at, kind, slot] and row != anchor:
                while slot and distance < distances[at, kind, slot - 1]:
                    distances[at, kind, slot] = distances[at, kind, slot - 1]
                    nearest[at, kind, slot] = nearest[at, kind, slot - 1]
                    slot -= 1
                distances[at, kind, slot], nearest[at, kind, slot] = distance, row
    for at, anchor in enumerate(anchors):
        own = int(y[anchor]) if len(class_shares) else 0
        for kind in range(shape[1]):
            found = 0
            while found < neighbours and nearest[at, kind, found] >= 0:
                found += 1
            weight = -1.0 if kind == own else 1.0
            if kind != own and found and len(class_shares):
                weight = class_shares[kind] / (1 - class_shares[own])
            for row in nearest[at, kind, :found]:
                for column in range(X.shape[1]):
                    weights[column] += weight / found * abs(X[anchor, column] - X[row, column])

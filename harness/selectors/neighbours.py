"""The neighbour search of ReliefF (Numba)."""

from typing import NamedTuple

import numpy as np
from numba import int32, uint64

from harness.data.columns import blocks
from harness.jit import njit

_STEPS = 255
_LANES = 64  # padding to whole vectors spares each distance a scalar tail


class Sketch(NamedTuple):
    """The rows at one byte a cell, whose distances take a fraction of the time."""

    cells: np.ndarray
    errors: np.ndarray  # each row's distance from its sketch, in steps


def sketch_of(X: np.ndarray) -> Sketch:
    """Of columns whose range is at most 1."""
    cells = np.zeros((len(X), -(-X.shape[1] // _LANES) * _LANES), np.uint8)
    errors, low = np.empty(len(X)), X.min(axis=0)
    for rows in blocks(*X.shape):
        exact = (X[rows] - low) * _STEPS
        cells[rows, : X.shape[1]] = rounded = np.rint(exact).clip(0, _STEPS)
        errors[rows] = np.abs(exact - rounded).sum(axis=1) + 1e-3
    return Sketch(cells, errors)


@njit(locals={"total": int32})
def _sketched_distance(cells: np.ndarray, one: int, other: int) -> int:
    total = 0
    for column in range(uint64(cells.shape[1])):
        a, b = cells[uint64(one), column], cells[uint64(other), column]
        total += max(a, b) - min(a, b)
    return total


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
    sketch: Sketch,
    y: np.ndarray,
    row_weights: np.ndarray,
    class_shares: np.ndarray,
    hit_radius: float,
    anchors: np.ndarray,
    neighbours: int,
    scores: np.ndarray,
) -> None:
    """Add the anchors' part of the scores. Each row is read once for the whole block of them.

    Neighbours are sought in each class; in regression, among hits (0) and among misses (1).
    """
    shape = (len(anchors), max(2, len(class_shares)), neighbours)
    distances, nearest = np.full(shape, np.inf), np.full(shape, -1)
    cells, errors = sketch
    for row in range(len(X)):
        for at in range(len(anchors)):
            anchor = anchors[at]
            kind = int(y[row]) if len(class_shares) else int(abs(y[row] - y[anchor]) >= hit_radius)
            # By the triangle inequality the row is at least this far, which rules out most.
            at_least = _sketched_distance(cells, anchor, row) - errors[anchor] - errors[row]
            if at_least * (1e9 / _STEPS) > distances[at, kind, neighbours - 1]:
                continue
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
            total = 0.0
            for row in nearest[at, kind, :found]:
                total += row_weights[row]
            for row in nearest[at, kind, :found]:
                share = weight * row_weights[anchor] * row_weights[row] / total
                for column in range(X.shape[1]):
                    scores[column] += share * abs(X[anchor, column] - X[row, column])

"""Nearest-neighbour estimates of mutual information (Numba).

Two continuous variables: Kraskov, Stögbauer and Grassberger 2004. One discrete: Ross 2014.
"""

import numpy as np
from numba import njit, uint64
from scipy.special import digamma, xlogy

from harness.data.target import Target


class Estimator:
    """The information that columns hold about one target."""

    def __init__(self, target: Target, neighbours: int, rng: np.random.Generator) -> None:
        rows = len(target.values)
        self._target, self._neighbours = target, min(neighbours, rows - 1)
        self._digamma = digamma(np.arange(rows + 1).clip(1))
        # Distances need ties broken. All columns get the same noise, so that copies score alike.
        self._noise, target_noise = 1e-10 * rng.standard_normal((2, rows))
        if not target.n_classes:
            y = _standardised(target.values, target_noise)
            self._by_y = np.argsort(y)
            self._y = y[self._by_y]

    def of_numbers(self, values: np.ndarray) -> float:
        x = _standardised(values, self._noise)
        if self._target.n_classes:
            order = np.argsort(x)
            return self._mixed(x[order], self._target.values[order])
        x = x[self._by_y]
        return _continuous(x, np.argsort(x), self._y, self._neighbours, self._digamma)

    def of_levels(self, codes: np.ndarray) -> float:
        classes = self._target.n_classes
        if not classes:
            return self._mixed(self._y, codes[self._by_y])
        counts = np.bincount(
            codes * classes + self._target.values, minlength=(codes.max() + 1) * classes
        )
        joint = counts.reshape(-1, classes) / len(codes)
        both, one, other = (xlogy(p, p).sum() for p in (joint, joint.sum(0), joint.sum(1)))
        return both - one - other

    def _mixed(self, ordered: np.ndarray, labels: np.ndarray) -> float:
        counts = np.bincount(labels)
        if (counts == 1).any():
            # A label that occurs once has no neighbour to measure against.
            ordered, labels = ordered[counts[labels] > 1], labels[counts[labels] > 1]
            counts[counts == 1] = 0
        return (
            _mixed(ordered, labels, counts, self._neighbours, self._digamma) if len(labels) else 0.0
        )


def _standardised(values: np.ndarray, noise: np.ndarray) -> np.ndarray:
    centred = values - values.mean()
    return centred / (np.sqrt(centred @ centred / len(values)) or 1.0) + noise


@njit(cache=True, nogil=True)
def _count_within(ordered: np.ndarray, at: int, radius: float) -> int:
    """How many of `ordered` are nearer than `radius` to the one at `at`, itself included."""
    centre, count = ordered[uint64(at)], 1
    for direction, room in ((1, len(ordered) - 1 - at), (-1, at)):
        reach = 4
        while reach < room and abs(ordered[uint64(at + direction * reach)] - centre) < radius:
            reach *= 4
        found = 0
        while reach:
            trial = min(found + reach, room)
            found = (
                trial if abs(ordered[uint64(at + direction * trial)] - centre) < radius else found
            )
            reach >>= 1
        count += found
    return count


@njit(cache=True, nogil=True)
def _mixed(
    ordered: np.ndarray,
    labels: np.ndarray,
    counts: np.ndarray,
    neighbours: int,
    digammas: np.ndarray,
) -> float:
    """Within a label, a point's nearest neighbours are a window of the sorted values."""
    ends = np.cumsum(counts)
    cursor, position = ends - counts, np.empty(len(ordered), np.int64)
    for at in range(len(ordered)):
        position[cursor[labels[at]]] = at
        cursor[labels[at]] += 1
    total = 0.0
    for label in range(len(counts)):
        own = position[ends[label] - counts[label] : ends[label]]
        values, k = ordered[own], min(neighbours, len(own) - 1)
        for at in range(len(own)):
            radius = np.inf
            for first in range(max(0, at - k), min(at, len(own) - 1 - k) + 1):
                left, right = values[uint64(first)], values[uint64(first + k)]
                radius = min(radius, max(values[at] - left, right - values[at]))
            total += digammas[k] - digammas[len(own)]
            total -= digammas[_count_within(ordered, own[at], radius)]
    return digammas[len(ordered)] + total / len(ordered)


@njit(cache=True, nogil=True)
def _continuous(
    x: np.ndarray, by_x: np.ndarray, y: np.ndarray, neighbours: int, digammas: np.ndarray
) -> float:
    """`y` is sorted. Points are cut into strips by x, and each strip is in y order.

    Sweeping in y order keeps every strip's cursor level with the point, so a search starts there.
    """
    rows = len(x)
    width = int(1.5 * np.sqrt(rows * neighbours)) + 1
    ordered, rank = x[by_x], np.empty(rows, np.int64)
    for at in range(rows):
        rank[by_x[at]] = at
    cursor, strip_x, strip_y = np.arange(0, rows, width), np.empty(rows), np.empty(rows)
    for at in range(rows):
        strip = rank[at] // width
        strip_x[cursor[strip]], strip_y[cursor[strip]] = x[at], y[at]
        cursor[strip] += 1
    cursor, nearest, total = np.arange(0, rows, width), np.empty(neighbours), 0.0
    for at in range(rows):
        home = rank[at] // width
        nearest[:] = np.inf
        for direction in (1, -1):
            strip = home if direction == 1 else home - 1
            while 0 <= strip < len(cursor):
                first, end = strip * width, min(rows, (strip + 1) * width)
                gap = max(ordered[first] - x[at], x[at] - ordered[end - 1])
                if gap >= nearest[0]:
                    break
                above = cursor[strip] + (strip == home)
                _search(strip_x, strip_y, x[at], y[at], cursor[strip] - 1, first - 1, -1, nearest)
                _search(strip_x, strip_y, x[at], y[at], above, end, 1, nearest)
                strip += direction
        cursor[home] += 1
        total += digammas[_count_within(ordered, rank[at], nearest[0])]
        total += digammas[_count_within(y, at, nearest[0])]
    return digammas[rows] + digammas[neighbours] - total / rows


@njit(cache=True, nogil=True, inline="always")
def _search(
    xs: np.ndarray,
    ys: np.ndarray,
    x: float,
    y: float,
    at: int,
    end: int,
    step: int,
    nearest: np.ndarray,
) -> None:
    """Walk along a strip, keeping the smallest distances in `nearest`, largest first."""
    last = uint64(len(nearest) - 1)
    while at != end and abs(ys[uint64(at)] - y) < nearest[0]:
        distance = max(abs(xs[uint64(at)] - x), abs(ys[uint64(at)] - y))
        for slot in range(last):
            nearest[slot] = min(nearest[slot], max(distance, nearest[slot + uint64(1)]))
        nearest[last] = min(nearest[last], distance)
        at += step

"""Nearest-neighbour estimates of mutual information (Numba).

Two continuous variables: Kraskov, Stögbauer and Grassberger 2004. One discrete: Ross 2014.
"""

import numpy as np
from numba import uint64
from scipy.special import digamma, xlogy

from harness.data.target import Target
from harness.jit import njit
from harness.models.branchless import if_under

_TOGETHER = 64
_FAR = 1e30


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


@njit
def _crowding(ordered: np.ndarray, radii: np.ndarray, digammas: np.ndarray) -> float:
    """The sum of the digammas of how many values are nearer to each than its radius, itself too.

    The binary searches of many values advance together, so that none waits for memory.
    """
    total, last = 0.0, len(ordered) - 1
    lows, highs = np.empty(_TOGETHER, np.int64), np.empty(_TOGETHER, np.int64)
    for first in range(0, len(ordered), _TOGETHER):
        centres, radius = ordered[first : first + _TOGETHER], radii[first : first + _TOGETHER]
        low, high = np.inf, -np.inf
        for at in range(len(centres)):
            lows[at] = highs[at] = first + at
            low, high = min(low, centres[at] - radius[at]), max(high, centres[at] + radius[at])
        span, reach = np.searchsorted(ordered, high, "right") - np.searchsorted(ordered, low), 1
        while 2 * reach <= span + 1:
            reach *= 2
        while reach:
            for at in range(uint64(len(centres))):
                down, up = min(reach, lows[at]), min(reach, last - highs[at])
                below, above = ordered[uint64(lows[at] - down)], ordered[uint64(highs[at] + up)]
                lows[at] -= down & if_under(centres[at] - below, radius[at])
                highs[at] += up & if_under(above - centres[at], radius[at])
            reach >>= 1
        for at in range(len(centres)):
            total += digammas[uint64(highs[at] - lows[at] + 1)]
    return total


@njit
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
    total, radii = 0.0, np.empty(len(ordered))
    for label in range(len(counts)):
        own = position[ends[label] - counts[label] : ends[label]]
        values, k = ordered[own], min(neighbours, len(own) - 1)
        for at in range(len(own)):
            radius = np.inf
            for first in range(max(0, at - k), min(at, len(own) - 1 - k) + 1):
                left, right = values[uint64(first)], values[uint64(first + k)]
                radius = min(radius, max(values[at] - left, right - values[at]))
            total += digammas[k] - digammas[len(own)]
            radii[own[at]] = radius
    return digammas[len(ordered)] + (total - _crowding(ordered, radii, digammas)) / len(ordered)


@njit
def _continuous(
    x: np.ndarray, by_x: np.ndarray, y: np.ndarray, neighbours: int, digammas: np.ndarray
) -> float:
    """`y` is sorted. Points are cut into strips by x, and each strip is in y order.

    Most neighbours are beside a point in its own strip. For the rest, sweeping in y order keeps
    every strip's cursor level with the point, so a search starts there.
    """
    rows, window = len(x), 3 * neighbours
    width = int(4 * np.sqrt(rows * neighbours)) + 1
    ordered, home_of = x[by_x], np.empty(rows, np.int32)
    starts = np.arange((rows - 1) // width + 1) * (width + window) + window
    for strip in range(len(starts)):
        for at in by_x[strip * width : (strip + 1) * width]:
            home_of[at] = strip
    # Far points between the strips end every walk, and fill every window.
    xs, ys = np.full((2, rows + (len(starts) + 1) * window), _FAR)
    cursor = starts.copy()
    for at in range(rows):
        xs[cursor[home_of[at]]], ys[cursor[home_of[at]]] = x[at], y[at]
        cursor[home_of[at]] += 1
    nearest, radii = _nearest_in_window(xs, ys, window, neighbours), np.empty(rows)
    cursor = starts.copy()
    for at in range(rows):
        home = home_of[at]
        place = cursor[home]
        for step in (-1, 1):
            if abs(ys[uint64(place + step * window)] - y[at]) < nearest[0, place]:
                _walk(xs, ys, place, place + step * (window + 1), step, nearest)
        strip = home + 1
        while strip < len(starts) and ordered[strip * width] - x[at] < nearest[0, place]:
            _walk(xs, ys, place, cursor[strip] - 1, -1, nearest)
            _walk(xs, ys, place, cursor[strip], 1, nearest)
            strip += 1
        strip = home - 1
        while strip >= 0 and x[at] - ordered[(strip + 1) * width - 1] < nearest[0, place]:
            _walk(xs, ys, place, cursor[strip] - 1, -1, nearest)
            _walk(xs, ys, place, cursor[strip], 1, nearest)
            strip -= 1
        cursor[home] += 1
        radii[at] = nearest[0, place]
    total = _crowding(ordered, radii[by_x], digammas) + _crowding(y, radii, digammas)
    return digammas[rows] + digammas[neighbours] - total / rows


@njit(fastmath={"nnan", "nsz"})
def _nearest_in_window(xs: np.ndarray, ys: np.ndarray, window: int, neighbours: int) -> np.ndarray:
    """Each point's smallest distances to those beside it, largest first, and a row of zeros."""
    nearest, distances = np.full((neighbours + 1, len(xs)), _FAR / 2), np.empty(4 * _TOGETHER)
    nearest[neighbours] = 0.0
    for first in range(window, len(xs) - window, len(distances)):
        here, count = uint64(first), uint64(min(len(distances), len(xs) - window - first))
        for beside in range(first - window, first + window + 1):
            if beside == first:
                continue
            for at in range(count):
                there = uint64(beside) + at
                distances[at] = max(abs(xs[there] - xs[here + at]), abs(ys[there] - ys[here + at]))
            for slot in range(uint64(neighbours)):
                for at in range(count):
                    _admit(nearest, slot, here + at, distances[at])
    return nearest


@njit(cache=False, forceinline=True, error_model="numpy", fastmath={"nnan", "nsz"})
def _walk(
    xs: np.ndarray, ys: np.ndarray, place: int, at: int, step: int, nearest: np.ndarray
) -> None:
    """Go along a strip from `at`, while its points may be among the nearest to that at `place`."""
    x, y = xs[uint64(place)], ys[uint64(place)]
    while abs(ys[uint64(at)] - y) < nearest[0, uint64(place)]:
        distance = max(abs(xs[uint64(at)] - x), abs(ys[uint64(at)] - y))
        if distance < nearest[0, uint64(place)]:
            for slot in range(uint64(len(nearest) - 1)):
                _admit(nearest, slot, uint64(place), distance)
        at += step


@njit(cache=False, forceinline=True, error_model="numpy", fastmath={"nnan", "nsz"})
def _admit(nearest: np.ndarray, slot: int, place: int, distance: float) -> None:
    nearest[slot, place] = min(
        nearest[slot, place], max(distance, nearest[slot + uint64(1), place])
    )

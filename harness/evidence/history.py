"""Many short or long series at once, and the level or line that each one's past suggests."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array

_MAX_TRIALS = 20_000


def centres(
    values: np.ndarray, weights: np.ndarray, group: np.ndarray, groups: int, median: bool = False
) -> np.ndarray:
    """The weighted mean or median of rows x outputs in each group; 0 for an empty one."""
    total = np.bincount(group, weights, groups)
    if not median:
        sums = csr_array((weights, (group, np.arange(len(group)))), (groups, len(group))) @ values
        return sums / np.where(total > 0, total, 1)[:, None]
    order = np.lexsort((values[:, 0], group))
    reached, half = np.cumsum(weights[order]), np.cumsum(total) - total / 2
    # Where exactly half the weight lies on each side, the two middle values are averaged.
    middle = np.searchsorted(reached, half + np.outer([-1e-6, 1e-6], total)).clip(0, len(order) - 1)
    return np.where(total[:, None] > 0, values[order[middle]].mean(axis=0), 0.0)


@dataclass(frozen=True)
class History:
    """One cell for each series and period, in that order. `values` is cells x outputs."""

    series: np.ndarray
    period: np.ndarray
    values: np.ndarray
    weights: np.ndarray
    n_series: int
    median: bool

    @classmethod
    def of(
        cls,
        series: np.ndarray,
        period: np.ndarray,
        values: np.ndarray,
        weights: np.ndarray,
        n_series: int,
        median: bool,
    ) -> Self:
        """From rows, of which several may share a cell."""
        width = int(period.max()) + 1
        keys, cell = np.unique(series * width + period, return_inverse=True)
        values = centres(values, weights, cell, len(keys), median and len(keys) < len(cell))
        return cls(
            keys // width, keys % width, values, np.bincount(cell, weights), n_series, median
        )

    def less(self, values: np.ndarray) -> Self:
        return replace(self, values=self.values - values)

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.bincount(self.series, minlength=self.n_series)

    @cached_property
    def _position(self) -> np.ndarray:
        """How many cells of its series come before each."""
        return np.arange(len(self.series)) - (np.cumsum(self.lengths) - self.lengths)[self.series]

    def level(self, window: int | None = None, shrink: bool = False) -> np.ndarray:
        """The centre of each series' last `window` cells, or of all."""
        late = self.lengths[self.series] - self._position <= (window or len(self.series))
        series, weights = self.series[late], self.weights[late]
        levels = centres(self.values[late], weights, series, self.n_series, self.median)
        if not shrink:
            return levels
        return self._shrunk(levels, np.bincount(series, weights, self.n_series))

    def steady_level(self) -> np.ndarray:
        """Each series' shrunk mean, where noise may persist: it is measured between two halves."""
        half = 2 * self._position // self.lengths[self.series]
        halves = History.of(self.series, half, self.values, self.weights, self.n_series, False)
        return halves.level(shrink=True)

    def slope(self, shrink: bool = False) -> np.ndarray:
        """Each series' slope for one period, by weighted least squares."""
        mean = centres(self.period[:, None], self.weights, self.series, self.n_series)
        ahead = self.period - mean[self.series, 0]
        spread = np.bincount(self.series, self.weights * ahead**2, self.n_series)
        products = centres(self.values * ahead[:, None], self.weights, self.series, self.n_series)
        total = np.bincount(self.series, self.weights, self.n_series)
        slopes = products * (total / np.where(spread > 1e-9 * total, spread, np.inf))[:, None]
        return self._shrunk(slopes, spread) if shrink else slopes

    def best_window(self, ahead: int) -> int:
        """The power of 2 whose moving mean best foretold the cell so many periods `ahead`."""
        longest = int(self.lengths.max())
        ahead = max(1, min(ahead, longest // 3))
        later = np.flatnonzero(self._position >= ahead)
        later = later[:: 1 + len(later) // _MAX_TRIALS]
        end, known = later - ahead + 1, self._position[later] - ahead + 1
        weighted = np.column_stack([self.values, np.ones(len(self.values))]).T * self.weights
        sums = np.pad(np.cumsum(weighted, axis=1), ((0, 0), (1, 0)))
        windows, errors = 2 ** np.arange((longest - 1).bit_length() + 1), []
        for window in windows:
            past = sums[:, end] - sums[:, end - np.minimum(known, window)]
            misses = np.abs(self.values[later].T - past[:-1] / past[-1].clip(1e-300))
            errors.append((misses if self.median else misses**2).sum(axis=0) @ self.weights[later])
        return int(windows[np.argmin(errors)])

    def _shrunk(self, estimates: np.ndarray, information: np.ndarray) -> np.ndarray:
        """Bühlmann-Straub credibility, for estimates around 0 with variance noise / information.

        The noise comes from successive differences, so that a wandering level does not count.
        """
        later = np.flatnonzero(self._position)
        if not len(later) or not information.any():
            return estimates
        steps = self.values[later] - self.values[later - 1]
        noise = np.mean(
            steps.T**2 / (1 / self.weights[later] + 1 / self.weights[later - 1]), axis=1
        )
        between = information @ estimates**2 - np.count_nonzero(information) * noise
        signal = np.outer(information, between.clip(0) / information.sum())
        return estimates * signal / np.where(signal > 0, signal + noise, 1)

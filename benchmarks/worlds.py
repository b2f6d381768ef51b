"""Seeded processes that make tables with a known amount to find, and fresh rows to score on."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.signal import lfilter
from scipy.special import ndtri

PLANTED = 3


class Sample(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    groups: np.ndarray | None
    time: np.ndarray | None


@dataclass(frozen=True)
class World:
    """The target is a weighted sum of the first three columns, plus noise.

    `signal` is the share of its variance that they explain. With `shares`, it is cut into classes.
    """

    rows: int = 200
    columns: int = 30
    signal: float = 0.0
    shares: tuple[float, ...] = ()
    skewed: bool = False
    copies: int = 1
    subjects: int = 0
    memory: float | None = None  # a series' autocorrelation; 1 is a random walk

    def sample(self, rng: np.random.Generator) -> Sample:
        values = rng.standard_normal((self.rows // self.copies, self.columns + 1))
        groups = time = None
        if self.subjects:
            groups = np.arange(len(values)) % self.subjects
            levels = rng.standard_normal((self.subjects, self.columns + 1))
            values = np.sqrt(0.8) * levels[groups] + np.sqrt(0.2) * values
        if self.memory is not None:
            step = np.sqrt(1 - self.memory**2) or 0.1
            values[0] /= step
            values, time = lfilter([step], [1, -self.memory], values, axis=0), np.arange(self.rows)
        X, noise = values[:, 1:], values[:, 0]
        planted = X[:, :PLANTED] @ np.array([1.0, -1.0, 1.0]) / np.sqrt(PLANTED)
        y = np.sqrt(self.signal) * planted + np.sqrt(1 - self.signal) * noise
        if self.shares:
            # A random walk has no fixed level, so its classes are cut at its own quantiles.
            cuts = np.cumsum(self.shares)[:-1]
            edges = ndtri(cuts) if self.memory is None else np.quantile(y, cuts)
            y = np.searchsorted(edges, y)
        elif self.skewed:
            y = np.exp(y)
        rows = np.tile(np.arange(len(y)), self.copies)
        return Sample(X[rows], y[rows], groups, time)

    def fresh(self, rng: np.random.Generator, rows: int = 10_000) -> Sample:
        """Enough new rows, of new subjects, to take a model's true score from."""
        return replace(self, rows=rows, copies=1, subjects=0).sample(rng)

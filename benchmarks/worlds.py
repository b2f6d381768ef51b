"""Seeded processes that make tables with a known amount to find, and fresh rows to score on."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.special import ndtri

PLANTED = 3
ROLES = ("weights", "exposure", "event")


@dataclass(frozen=True)
class World:
    """The target `y` follows a weighted sum of the first three columns, plus noise.

    `signal` is the share of its variance that they explain, before it is given its `shape`:
    plain, skewed, heavy (t noise on 3 degrees of freedom), counts, amounts or survival. With
    `shares`, it is cut into classes. With `kept`, the last column explains that share more.
    """

    rows: int = 200
    columns: int = 30
    signal: float = 0.0
    shape: str = "plain"
    shares: tuple[float, ...] = ()
    kept: float = 0.0
    weighted: bool = False
    copies: int = 1
    subjects: int = 0
    unequal: bool = False  # the subjects' numbers of rows are lognormal
    memory: float | None = None  # a series' autocorrelation

    @property
    def keep(self) -> list[str]:
        return [f"x{self.columns - 1}"] if self.kept else []

    def table(self, rng: np.random.Generator) -> pd.DataFrame:
        """With at least two rows of every class."""
        while True:
            table = self._table(rng)
            if not self.shares or np.bincount(table["y"], minlength=len(self.shares)).min() >= 2:
                return table.iloc[np.tile(np.arange(len(table)), self.copies)]

    def fresh(self, rng: np.random.Generator, rows: int) -> pd.DataFrame:
        """New rows, of new subjects, to take a model's true score from."""
        return replace(self, rows=rows, copies=1, subjects=0).table(rng)

    def _table(self, rng: np.random.Generator) -> pd.DataFrame:
        count, more = self.rows // self.copies, {}
        values = rng.standard_normal((count, self.columns + 1))
        if self.subjects:
            subject = np.arange(count) % self.subjects
            if self.unequal:
                sizes = rng.lognormal(size=self.subjects)
                subject = rng.choice(self.subjects, count, p=sizes / sizes.sum())
            levels = rng.standard_normal((self.subjects, self.columns + 1))
            values = np.sqrt(0.8) * levels[subject] + np.sqrt(0.2) * values
            more["subject"] = np.char.add("s", subject.astype(str))
        if self.memory is not None:
            step = np.sqrt(1 - self.memory**2)
            values[0] /= step
            values = lfilter([step], [1, -self.memory], values, axis=0)
            more["hour"] = pd.date_range("2020-01-01", periods=count, freq="h")
        X, noise = values[:, 1:], values[:, 0]
        if self.shape == "heavy":
            noise = noise / np.sqrt(rng.chisquare(3, count))
        planted = X[:, :PLANTED] @ np.array([1.0, -1.0, 1.0]) / np.sqrt(PLANTED)
        y = np.sqrt(self.signal) * planted + np.sqrt(self.kept) * X[:, -1]
        y += np.sqrt(1 - self.signal - self.kept) * noise
        if self.weighted:
            more["weights"] = rng.lognormal(sigma=0.75, size=count)
        return pd.DataFrame(X).add_prefix("x").assign(**more, **self._shaped(y, rng))

    def _shaped(self, y: np.ndarray, rng: np.random.Generator) -> dict[str, np.ndarray]:
        if self.shares:
            return {"y": np.searchsorted(ndtri(np.cumsum(self.shares)[:-1]), y)}
        if self.shape == "counts":
            exposure = rng.uniform(0.3, 2, len(y))
            return {"y": rng.poisson(exposure * np.exp(y / 2)), "exposure": exposure}
        if self.shape == "amounts":
            return {"y": rng.gamma(2 * rng.poisson(0.3 * np.exp(y)), 50)}
        if self.shape == "survival":
            time, end = np.exp(-y), rng.exponential(2, len(y))
            return {"y": np.minimum(time, end), "event": (time <= end).astype(int)}
        return {"y": np.exp(y) if self.shape == "skewed" else y}
